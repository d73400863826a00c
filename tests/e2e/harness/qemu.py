"""QEMU's programs and plugins, built on first use."""

import os
import re

from .process import BUILD, compile_cached, provide, run


def qemu(target, stock=False):
    """The path of a QEMU; target is like aarch64 or system-aarch64."""
    return provide(BUILD / "qtrail", "qemu", *["--stock"] * stock, target)


def qemu_source():
    return provide("qemu/build.sh", "--source")


def contrib_source(name):
    source = qemu_source() / "contrib/plugins" / f"{name}.c"
    return source if source.exists() else qemu_source() / "tests/tcg/plugins" / f"{name}.c"


def contrib_plugin(name, unlimited=False):
    """One of QEMU's own plugins: execlog, cache and so on, or the insn and mem of its tests.

    Most print only their top rows. If unlimited, that one number is raised in a copy.
    """
    source = contrib_source(name)
    if unlimited:
        text = re.sub(r"\blimit = \d+;", "limit = 1 << 30;", source.read_text())
        source = BUILD / "guests" / f"unlimited-{name}.c"
        source.parent.mkdir(exist_ok=True)
        partial = source.with_suffix(f".{os.getpid()}")
        partial.write_text(text)
        partial.rename(source)
    glib = run("pkg-config", "--cflags", "--libs", "glib-2.0").stdout.split()
    command = ["cc", "-O2", "-shared", "-fPIC", f"-I{qemu_source()}/include/qemu", source, *glib]
    return compile_cached(f"lib{name}.so", command, [source])
