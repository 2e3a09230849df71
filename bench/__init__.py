"""Benchmarks. They set up their nodes with the tests' own tools, in tests/support."""

import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build"
sys.path.insert(0, str(ROOT / "tests"))
