"""QEMU's programs and plugins, built on first use."""

from .process import BUILD, compile_cached, provide, run


def qemu(target, stock=False):
    """The path of a QEMU; target is like aarch64 or system-aarch64."""
    return provide(BUILD / "qtrail", "qemu", *["--stock"] * stock, target)


def qemu_source():
    return provide("qemu/build.sh", "--source")


def contrib_plugin(name):
    """One of QEMU's own plugins: execlog, cache and so on, or the insn and mem of its tests."""
    root = qemu_source()
    source = root / "contrib/plugins" / f"{name}.c"
    if not source.exists():
        source = root / "tests/tcg/plugins" / f"{name}.c"
    glib = run("pkg-config", "--cflags", "--libs", "glib-2.0").stdout.split()
    command = ["cc", "-O2", "-shared", "-fPIC", f"-I{root}/include/qemu", source, *glib]
    return compile_cached(f"lib{name}.so", command, [source])
