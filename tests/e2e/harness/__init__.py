"""What the end-to-end tests share. docs/development.md shows how to use it."""

from .command import Qtrail
from .process import BUILD, ROOT, run
from .qemu import contrib_plugin, qemu, qemu_source
from .targets import NAMED, TARGETS, Program, Target, sysroot
from .trace import Trace

__all__ = ["BUILD", "NAMED", "ROOT", "TARGETS", "Program", "Qtrail", "Target", "Trace",
           "contrib_plugin", "qemu", "qemu_source", "run", "sysroot"]
