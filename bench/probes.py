"""The command lines that measure probes, and gdb doing the same."""

import json
import re
import subprocess
from pathlib import Path

from .case import ENVIRONMENT, PRODUCT, SCRATCH, Case
from .tools import Command, qemu

GDB_SHARE = 250  # gdb gets one call in so many
WITH_GDB = """
    "$0" -g gdb.sock "$1" "$2" &
    until [ -S gdb.sock ]; do sleep 0.01; done
    gdb-multiarch -batch -nx -ex 'target remote gdb.sock' -ex "$3" -ex continue "$1" >"$4"
    wait $! && rm -f gdb.sock
"""


def cold_probes(case: Case, count: int) -> Path:
    """A file of probes on functions of the C library that the case never calls."""
    profile = SCRATCH / "profile.json"
    if not profile.exists():
        subprocess.run(case.live("probe", "-e", "p libc.so.6:*", "--filter", "common_pid == 0",
                                 "--format", "json", to=profile),
                       env=ENVIRONMENT, stdout=subprocess.DEVNULL, check=True)
    names = [re.findall(r"# (\w+)", row["definition"])[0]
             for row in json.loads(profile.read_text())["profile"] if not row["hits"]]
    names = list(dict.fromkeys(names))[:count]
    if len(names) < count:
        raise ChildProcessError(f"only {len(names)} functions are cold")
    path = SCRATCH / f"cold-{count}"
    path.write_text("".join(f"p {name} a=$arg1 b=$arg2\n" for name in names))
    return path


def calls(case: Case) -> int:
    return int(str(case.command[-1]))


def gdb_calls(case: Case) -> int:
    return max(1, calls(case) // GDB_SHARE)


def dprintf(case: Case, function: str) -> Command:
    return ["sh", "-c", WITH_GDB, qemu(case.guest, True), case.command[0], str(gdb_calls(case)),
            f'dprintf *{function},"a=%#lx b=%#lx\\n",$x0,$x1', PRODUCT]
