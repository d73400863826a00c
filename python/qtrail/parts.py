"""Running a tool on ranges of a file's frames, and merging the parts."""

import ctypes
from collections.abc import Iterable
from typing import Any

from . import _types as t
from ._library import Name, library, unsigned, view, warn
from .tools import Pass, Result, Tool, as_tool
from .trace import frame_span, open


def splits(tool: Tool) -> bool:
    with Pass([tool]) as analysis:
        return bool(library().qt_pass_splits(analysis.handle))


def part(path: Name, tool: Tool | Name, frames: range, *, warmup: int = 1, workers: int = 0,
         **options: Any) -> bytes:
    """Count a range of frames. A tool that carries state first reads `warmup` frames before it."""
    first, count = frame_span(frames)
    opts = t.qt_part_opts(first=first, count=count, warmup=unsigned("warmup", warmup))
    out = t.qt_part()
    with open(path, **options) as trace, Pass([as_tool(tool)], workers) as analysis:
        try:
            analysis.run(library().qt_pass_run_part, trace._source, ctypes.byref(opts),
                         ctypes.byref(out))
            return bytes(view(out.data, out.size))
        finally:
            library().free(out.data)


def merge(path: Name, tool: Tool | Name, parts: Iterable[bytes], **options: Any) -> Result:
    """The tool's tables for the sum of `parts`, which it made from the same trace."""
    kept = list(map(bytes, parts))
    listed = (t.qt_part * len(kept))(
        *[t.qt_part(ctypes.cast(ctypes.c_char_p(data), ctypes.c_void_p), len(data))
          for data in kept])
    with open(path, **options) as trace, Pass([as_tool(tool)]) as analysis:
        verdict = analysis.run(library().qt_pass_merge, trace._source, listed, len(kept))
        result = analysis.result(verdict, trace._mailbox.take())
    warn(result.warnings)
    return result
