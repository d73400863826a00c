"""How much memory a command takes, without the programs that it starts."""

import ctypes
import os
import re
import subprocess
import tempfile
import time
from collections import namedtuple
from pathlib import Path

from .process import spawn

TRACEME, CONT, DETACH, SETOPTIONS = 0, 7, 17, 0x4200
STOP_AT_EXIT, EVENT_EXIT = 0x40, 6
LIBC = ctypes.CDLL(None, use_errno=True)

# How many rings are in use at once depends on scheduling, so they are counted apart.
Peak = namedtuple("Peak", "own rings")


def ptrace(request, pid=0, data=0):
    if LIBC.ptrace(request, pid, None, ctypes.c_long(data)):
        raise OSError(ctypes.get_errno(), "ptrace")


def status_kb(pid, field):
    return int(re.search(rf"{field}:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1])


def peak_kb(qtrail, *args):
    """It is stopped as it exits, when the peak is final and can still be read.

    What wait4() gives may be the peak of a QEMU, or of Python before its exec.
    """
    rings = 0
    with tempfile.TemporaryFile("w+") as errors, \
            spawn(qtrail.path, *args, cwd=qtrail.folder, stdout=subprocess.DEVNULL, stderr=errors,
                  preexec_fn=lambda: ptrace(TRACEME)) as process:
        pid = process.pid
        os.waitpid(pid, 0)
        ptrace(SETOPTIONS, pid, STOP_AT_EXIT)
        ptrace(CONT, pid)
        while (stop := os.waitpid(pid, os.WNOHANG)[1]) >> 16 != EVENT_EXIT:
            if stop:
                ptrace(CONT, pid, os.WSTOPSIG(stop))
            else:
                rings = max(rings, status_kb(pid, "RssShmem"))
                time.sleep(0.005)
        peak = status_kb(pid, "VmHWM")
        ptrace(DETACH, pid)
        status = process.wait()
        errors.seek(0)
        assert status == 0, f"{args}: {errors.read()}"
    return Peak(peak - rings, rings)
