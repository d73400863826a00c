"""The tools, exports and options that qtrail's help lists, so that tests meet new ones too."""

import functools
import re

from .command import listed
from .process import BUILD, run


@functools.cache
def _help(*words):
    return run(BUILD / "qtrail", "help", *words).stdout


def _section(text, title):
    return text.partition(f"\n{title}")[2].split("\n\n")[0]


def tools():
    return listed(_help(), "Tools")


def writers():
    """The words of each command that writes a file of its own, and no tables."""
    formats = listed(_help("export"), "Formats")
    return [["record"], ["report"], ["simpoint"], *(["export", name] for name in formats)]


def commands():
    """The words of everything that reads a trace and takes -o."""
    return [[tool] for tool in tools()] + writers()


def options(*command, own=False):
    """From each option to the name of its value, which is empty for a switch."""
    text = _section(_help(*command), "Options of") if own else _help(*command)
    return dict(re.findall(r"^  (?:-\w, )?(--[\w.-]+)(?: (\S+))?(?:  |$)", text, re.M))
