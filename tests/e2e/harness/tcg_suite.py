"""QEMU's own tests of user mode, tests/tcg, built from its source by its own makefiles."""

import os
import re
import shlex
import sys

from .process import BUILD, run
from .qemu import qemu_source
from .targets import Program

BUILD_SECONDS = 900  # x86's test-avx takes minutes


class Suite:
    def __init__(self, target):
        self.target = target
        # Parallel test runners each build in a folder of their own.
        runner = os.environ.get("PYTEST_XDIST_WORKER", "main")
        self.folder = BUILD / "guests" / f"tcg-{runner}" / target.name
        self.folder.mkdir(parents=True, exist_ok=True)
        # The makefiles depend on these, which QEMU's configure would make.
        for name in "Makefile", "config-target.mak":
            if not (self.folder / name).exists():
                (self.folder / name).touch()

    def make(self, *goals, **options):
        source = qemu_source()
        flags = "-w -g0"
        if self.target.name == "riscv32":
            # QEMU has its semihosting call only under riscv64, and musl hides readdir64().
            flags += f" -I{source}/tests/tcg/riscv64 -D_LARGEFILE64_SOURCE"
        settings = {"SRC_PATH": source, "TARGET": f"{self.target.name}-linux-user",
                    "TARGET_NAME": self.target.name, "BUILD_STATIC": "y", "QEMU": "@QEMU@",
                    "CC": shlex.join(map(str, self.target.compiler())), "EXTRA_CFLAGS": flags,
                    "PYTHON": sys.executable}
        return run("make", "-C", self.folder, "-f", source / "tests/tcg/Makefile.target",
                   *[f"{name}={value}" for name, value in settings.items()], *goals, **options)

    def tests(self):
        """From the name of each program that QEMU runs on this guest to its options for QEMU."""
        commands = re.findall(r" @QEMU@ +((?:-cpu \S+ +)*)([\w-]+) .*\.out$",
                              self.make("--dry-run", "run").stdout, re.MULTILINE)
        return {name: options.split() for options, name in commands}

    def build(self, name):
        self.make(name, timeout=BUILD_SECONDS)
        return Program(self.folder / name, self.target)
