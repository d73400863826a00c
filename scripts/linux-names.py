#!/usr/bin/python3
"""Write src/arch/linux_names.h: each guest's syscall, errno and signal names.

The numbers are Linux's ABI. They are read from the kernel's tables as QEMU's
source carries them, so they are just those that this QEMU reports.

usage: scripts/linux-names.py QEMU_SOURCE > src/arch/linux_names.h
"""
import re
import sys
import textwrap
from pathlib import Path

Table = dict[int, str]

FOLDERS = {"or1k": "openrisc", "ppc64": "ppc", "sparc64": "sparc"}
BASES = {"o32": 4000, "n64": 5000, "n32": 6000}


def read_config(path: Path) -> dict[str, str]:
    pairs = re.findall(r"^TARGET_(\w+)=(.*)$", path.read_text(), re.M)
    return dict(pairs)


def folder_of(source: Path, config: dict[str, str]) -> Path:
    name = config["ARCH"]
    name = FOLDERS.get(name, name)
    own = source / "linux-user" / name
    return own if own.is_dir() else own.with_name(config["BASE_ARCH"])


def syscalls(folder: Path, config: dict[str, str]) -> Table:
    abis = config["SYSTBL_ABI"].split(",")
    base = BASES.get(abis[0], 0)
    text = (folder / config["SYSTBL"]).read_text()
    rows = re.findall(r"^(\d+)\s+(\w+)\s+(\w+)", text, re.M)
    return {base + int(n): name for n, abi, name in rows if abi in abis}


def defines(path: Path, prefix: str, limit: int) -> Table:
    """The numbered macros of a header and of those that it includes."""
    numbers: dict[str, int] = {}

    def read(header: Path) -> None:
        for line in header.read_text().splitlines():
            if m := re.match(r'#include "(\.\./.*)"', line):
                read(header.parent / m[1])
            elif m := re.match(rf"#define TARGET_({prefix}[A-Z0-9]+)\s+(\d+)\b", line):
                numbers.pop(m[1], None)
                numbers[m[1]] = int(m[2])

    read(path)
    table: Table = {}
    for name, number in numbers.items():
        if number < limit and name not in ("SIGIOT", "SIGUNUSED", "SIGSTKSZ"):
            table[number] = name
    return table


def wrap(words: list[str]) -> str:
    lines = textwrap.wrap(" ".join(words), 92)
    return "".join(f"\t{line}\n" for line in lines)


def runs(table: Table, index: dict[str, int]) -> list[str]:
    words, expected = [], 0
    for number, name in sorted(table.items()):
        place = number - base_of(table)
        prefix = "" if place == expected else f"[{place}]="
        words.append(f"{prefix}{index[name]},")
        expected = place + 1
    return words


def base_of(table: Table) -> int:
    return min(table) // 1000 * 1000


def read_guests(source: Path) -> dict[str, dict[str, Table]]:
    guests = {}
    for path in sorted(source.glob("configs/targets/*-linux-user.mak")):
        config = read_config(path)
        folder = folder_of(source, config)
        guests[path.name.split("-")[0]] = {
            "syscalls": syscalls(folder, config),
            "errnos": defines(folder / "target_errno_defs.h", "E", 2000),
            "signals": defines(folder / "target_signal.h", "SIG", 32),
        }
    return guests


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    guests = read_guests(Path(sys.argv[1]))
    names = sorted({name for guest in guests.values() for table in guest.values()
                    for name in table.values()})
    index = {name: i + 1 for i, name in enumerate(names)}
    print("/* Made by scripts/linux-names.py. Tables hold indexes into the names. */")
    print("/* clang-format off */\nstatic const char *const linux_names[] = {")
    print(wrap(["NULL,"] + [f'"{name}",' for name in names]) + "};")
    known: dict[str, str] = {}
    rows = ""
    for target, guest in guests.items():
        cells = []
        for kind, table in guest.items():
            body = wrap(runs(table, index))
            if body not in known:
                known[body] = f"{target}_{kind}"
                print(f"\nstatic const uint16_t {known[body]}[] = {{\n{body}}};")
            cells.append(f"NAMES({base_of(table)}, {known[body]})")
        rows += f'\t{{ "{target}", {cells[0]},\n\t  {cells[1]}, {cells[2]} }},\n'
    print(f"\nstatic const struct linux_abi linux_abis[] = {{\n{rows}}};")
    print("/* clang-format on */")


if __name__ == "__main__":
    main()
