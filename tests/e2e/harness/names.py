"""What qtrail, gdb and llvm-symbolizer say about the addresses of a file, and comparing them."""

import json
import os
import re
from collections import namedtuple
from pathlib import Path

from .process import BUILD, run

Frame = namedtuple("Frame", "function file line")
Names = namedtuple("Names", "symbol offset frames")
Gdb = namedtuple("Gdb", "symbol file line functions")


def as_input(addresses):
    return "".join(f"{address:#x}\n" for address in addresses)


def code_addresses(path, most=1500):
    """Some instructions of every part of the code."""
    listing = run("llvm-objdump-19", "-d", "--no-show-raw-insn", path).stdout
    found = [int(address, 16) for address, text in re.findall(r"^ *(\w+): +\t(.*)", listing, re.M)
             if not text.startswith(".")]
    assert found
    return found[::len(found) // most + 1]


def qtrail_names(path, addresses, **options):
    result = []
    for line in run(BUILD / "e2e/names", path, input=as_input(addresses),
                    **options).stdout.splitlines():
        symbol, offset, *rest = line.split("\t")
        frames = [Frame(*rest[i:i + 2], int(rest[i + 2])) for i in range(0, len(rest), 3)]
        result.append(Names(symbol, int(offset), frames))
    assert len(result) == len(addresses)
    return result


def gdb_names(path, addresses):
    printed = run("gdb-multiarch", "-nx", "-batch", "-iex", "set auto-load off", "-iex",
                  "set debuginfod enabled off", "-x", Path(__file__).with_name("gdb_names.py"),
                  path, input=as_input(addresses)).stdout
    result = [Gdb(*json.loads(line[2:])) for line in printed.splitlines() if line[:2] == "= "]
    assert len(result) == len(addresses)
    return result


def llvm_lines(path, addresses):
    """The file's name and the line of each frame."""
    printed = run("llvm-symbolizer-19", "--no-debuginfod", "--output-style=JSON", f"--obj={path}",
                  input=as_input(addresses)).stdout
    return [[(os.path.basename(frame["FileName"]), frame["Line"])
             for frame in json.loads(line)["Symbol"] if frame["FileName"]]
            for line in printed.splitlines()]


def places(names):
    return [(os.path.basename(frame.file), frame.line) for frame in names.frames]


def gdb_offset(symbol):
    offset = re.search(r" \+ (\d+) in section", symbol)
    return int(offset[1]) if offset else 0


def assert_like_gdb(path, addresses=None, optimised=True):
    """Wherever gdb has a symbol, a function or a line, qtrail has the same.

    Of several rows for an address gdb prefers a statement's, and it shows line 0 as the one before.
    So in optimised code it is llvm-symbolizer that says which line is right.
    """
    addresses = addresses or code_addresses(path)
    ours = qtrail_names(path, addresses)
    theirs, lines = gdb_names(path, addresses), llvm_lines(path, addresses)
    assert any(gdb.symbol and gdb.functions and gdb.line and llvm
               for gdb, llvm in zip(theirs, lines)), f"gdb and llvm name nothing in {path}"
    for address, names, gdb, llvm in zip(addresses, ours, theirs, lines, strict=True):
        where = f"{address:#x} in {path}: {names}, but {gdb} and {llvm}"
        if gdb.symbol and not re.search(r"@plt|\$|in section \.i?plt", gdb.symbol):
            assert names.symbol and names.offset == gdb_offset(gdb.symbol) or (
                names.offset < gdb_offset(gdb.symbol) and names.symbol == "__wrap_main"), where
        if gdb.line and (gdb.functions or llvm):
            assert names.frames, where
        if gdb.functions and gdb.line:
            assert len(names.frames) == len(gdb.functions), where
            for frame, function in zip(names.frames, gdb.functions):
                assert same_function(frame.function, function), where
        if not optimised and gdb.line and names.frames and names.frames[0].line:
            assert places(names)[0] == (os.path.basename(gdb.file), gdb.line), where
        if llvm and gdb.line:
            assert places(names) == llvm, where
    return ours


def same_function(ours, gdbs):
    """Each spells arguments in its own way, and has the scope only if DWARF makes it easy."""
    def own_name(name):
        while (shorter := re.sub(r"<[^<>]*>|\([^()]*\)|\[[^]]*]", "", name)) != name:
            name = shorter
        return re.findall(r"\w+", re.sub(r"^__GI_|\b(const|volatile)\b", "", name))[-1:]

    return own_name(ours) == own_name(gdbs) or "operator" in gdbs
