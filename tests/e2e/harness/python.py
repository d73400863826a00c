"""The checkout's Python package, as `api`, on the library under test."""

import os
import sys

from .process import BUILD, ROOT

os.environ["QTRAIL_LIBRARY"] = str(BUILD / "lib/libqtrail.so")
sys.path.insert(0, str(ROOT / "python"))
ENVIRONMENT = os.environ | {"PYTHONPATH": str(ROOT / "python")}

import qtrail as api  # noqa: E402

__all__ = ["ENVIRONMENT", "api"]
