"""Machine code is reused exactly when nothing that went into it has changed."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from samples import edit

CALLEE = """
from typing import NamedTuple
import numpy as np
from hopefear.runtime.kernel import inlined

STEP = 10
TABLE = np.array([100])
UNUSED = 0

class Pair(NamedTuple):
    left: int
    right: int

@inlined
def _inner(x):
    return x + 1

@inlined
def outer(x):
    return _inner(x)
"""
# Each import, and the prefix that it gives to the callee's names.
SPELLINGS = [
    ("from package.callee import STEP, TABLE, outer", ""),
    ("from package.callee import *", ""),
    ("from package import callee", "callee."),
    ("import package.callee", "package.callee."),
    ("import package.callee as other", "other."),
    ("from .callee import STEP, TABLE, outer", ""),
    ("from . import callee", "callee."),
    ("if True:\n    from package.callee import STEP, TABLE, outer", ""),
    ("from package.reexports import STEP, TABLE, outer", ""),
]
CALLER = """
from hopefear.runtime.kernel import kernel
{0}

@kernel
def total(pair):
    return {1}outer(pair.left) + {1}STEP + {1}TABLE[0]
"""
MAIN = f"""
from importlib import import_module
from package.callee import Pair

for number in range({len(SPELLINGS)}):
    print(import_module(f"package.caller{{number}}").total(Pair(0, 5000)))
"""


@pytest.fixture
def run(write):
    """Gives a function that calls every spelling's kernel in a new process."""
    write("package/callee.py", CALLEE)
    write("package/reexports.py", "from package.callee import *")
    for number, spelling in enumerate(SPELLINGS):
        write(f"package/caller{number}.py", CALLER.format(*spelling))

    def run():
        # Without -B, Python may take an edit within the same second for no edit.
        command = [sys.executable, "-B", write("main.py", MAIN)]
        environment = os.environ | {"HOPEFEAR_CACHE": "cache"}
        return set(map(int, subprocess.check_output(command, env=environment).split()))

    return run


def test_kernels_are_recompiled_for_what_they_use_however_it_was_imported(run):
    assert run() == {111}
    entries = set(Path("cache").iterdir())
    assert len(entries) == len(SPELLINGS)

    edit("package/callee.py", "UNUSED = 0", "# Every later line moves.\nUNUSED = 1")
    assert run() == {111}
    assert set(Path("cache").iterdir()) == entries

    for old, new, expected in [
        ("x + 1", "x + 2", 112),
        ("STEP = 10", "STEP = 20", 122),
        ("[100]", "[200]", 222),
        ("left: int\n    right: int", "right: int\n    left: int", 5222),
    ]:
        edit("package/callee.py", old, new)
        assert run() == {expected}, new
