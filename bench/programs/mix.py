"""Parses, compiles, serialises and compares text, for as many rounds as the argument says."""

import ast
import difflib
import json
import re
import sys
from pathlib import Path


def work(source: str, number: int) -> int:
    tree = ast.parse(source)
    compile(tree, "mix", "exec")
    words = re.findall(r"\w+", ast.unparse(tree))
    table = {f"{word}{number}": [index, index / 7] for index, word in enumerate(words)}
    copy = json.loads(json.dumps(table, indent=1, sort_keys=True))
    return len(copy) + len(difflib.SequenceMatcher(None, words, words[::-1]).get_opcodes())


own_source = Path(__file__).read_text()
print(sum(work(own_source, number) for number in range(int(sys.argv[1]))))
