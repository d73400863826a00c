"""Run clang-tidy on the files named, or on all that CMake compiles.

A file that passed is not checked again until it, a header of its own or the settings change.
"""

import hashlib
import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build"
USER_CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
PASSED = Path(os.environ.get("QTRAIL_CACHE") or USER_CACHE / "qtrail") / "tidy"


def fingerprint(source: Path, entry: dict[str, str], version: bytes) -> str:
    command = shlex.split(entry["command"])
    output = command.index("-o")
    del command[output:output + 2]
    rule = subprocess.run([*command, "-MM"], cwd=entry["directory"], text=True,
                          capture_output=True).stdout
    inputs = [Path(entry["directory"], name) for name in rule.replace("\\\n", "").split()[1:]]
    settings = [folder / ".clang-tidy" for folder in source.parents]
    digest = hashlib.sha256(version + " ".join(command).replace(str(ROOT), "").encode())
    for path in [source, *inputs, *settings]:
        if path.is_file():
            digest.update(path.read_bytes())
    return digest.hexdigest()


def check(source: Path, entry: dict[str, str], version: bytes) -> bool:
    stamp = PASSED / fingerprint(source, entry, version)
    if stamp.exists():
        return True
    result = subprocess.run(
        ["clang-tidy", "--quiet", "-p", BUILD, "--extra-arg=-Wno-unknown-warning-option",
         "--extra-arg=-Wno-ignored-optimization-argument", source],
        text=True, capture_output=True)
    if result.returncode:
        print(result.stdout or result.stderr, end="", flush=True)
        return False
    stamp.touch()
    return True


def main() -> int:
    entries = {Path(entry["file"]): entry
               for entry in json.loads((BUILD / "compile_commands.json").read_text())}
    named = [Path(name).resolve() for name in sys.argv[1:]]
    sources = [source for source in entries if not source.is_relative_to(BUILD)
               and (not named or any(source.is_relative_to(name) for name in named))]
    version = subprocess.check_output(["clang-tidy", "--version"]).partition(b"Host CPU")[0]
    PASSED.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        passed = list(pool.map(lambda source: check(source, entries[source], version), sources))
    print(f"clang-tidy: {sum(passed)} of {len(passed)} files are clean")
    return 0 if passed and all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
