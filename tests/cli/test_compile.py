"""After `hopefear compile`, no command compiles anything.

`conftest.py` holds the other half: no test gives a kernel types that it does not declare.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

from samples import SOURCE, TARGET

import hopefear
from hopefear.runtime.compiling import ahead
from hopefear.runtime.compiling.processors import portable_processor
from hopefear.runtime.parallel import Workers

COMMANDS = """
train src tgt --hold-out 30 --rounds 1 -o phrases
train src tgt --hold-out 30 --rounds 1 -o hiero --model hiero
translate phrases -i src --nbest 5 -o lists
translate hiero -i src --mbr -o output
tune lists --ref tgt --method mert --metric ter -o weights
rerank lists --weights weights
compare --system output --system tgt --ref tgt --metric chrf
force phrases src tgt
align src tgt
lm tgt
"""


def run(command, **environment):
    words = [sys.executable, "-m", "hopefear", *command.split()]
    return subprocess.run(words, capture_output=True, text=True, env=os.environ | environment)


def test_no_command_compiles_afterwards(write):
    sources = (path.read_text("utf-8") for path in Path(hopefear.__file__).parent.rglob("*.py"))
    kernels = sum(len(re.findall(r"^ *@(?:kernel|frequent|brief)$", x, re.M)) for x in sources)
    assert f"has all {kernels} kernels" in run("compile").stdout
    assert run("compile").stdout.endswith("; 0 were new.\n")
    write("src", *SOURCE), write("tgt", *TARGET)
    for command in COMMANDS.strip().splitlines():
        outcome = run(command)
        assert outcome.returncode == 0, outcome.stderr
        assert "compiling" not in outcome.stderr, command


def test_portable_code_serves_another_processor_from_a_cache_that_is_only_read(write, monkeypatch):
    monkeypatch.setenv("HOPEFEAR_CACHE", "cache")
    variants = ahead._variants_in(["hopefear.runtime.grouping"])
    ahead._compile_elsewhere(variants, portable_processor(), Workers(1), waits=True)
    entries = {path: path.stat().st_mtime_ns for path in Path("cache").iterdir()}
    script = "import numpy as np; from hopefear.runtime.grouping import group_items as group\n"
    script += "print(*group(np.array([1, 0, 1], np.int32), 2)[1])"
    another = os.environ | {"NUMBA_CPU_FEATURES": ""}
    output = subprocess.check_output([sys.executable, "-c", script], env=another, text=True)
    assert output == "1 0 2\n"
    assert {path: path.stat().st_mtime_ns for path in Path("cache").iterdir()} == entries


def test_a_cache_that_cannot_be_written_is_named(write):
    outcome = run("compile", HOPEFEAR_CACHE=write("file") + "/cache")
    assert outcome.returncode == 1
    assert "cannot write file/cache" in outcome.stderr
