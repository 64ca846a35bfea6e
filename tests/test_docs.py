"""The manual's examples, run as written."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import hopefear

ROOT = Path(__file__).parents[1]


def blocks(page, language):
    return re.findall(
        rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text("utf-8"), re.DOTALL
    )


def run_commands(page):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    command = ["bash", "-euc", "".join(blocks(page, "sh"))]
    environment = os.environ | {"PATH": path}
    return subprocess.run(
        command, env=environment, check=True, capture_output=True, text=True
    ).stdout


@pytest.mark.usefixtures("write")
@pytest.mark.filterwarnings("ignore:.*discounts")
def test_python_examples():
    names = {}
    exec("\n".join(blocks("python.md", "python")), names)
    assert names["winners"] == names["references"]


def test_json_layouts_are_the_same_list(write):
    for line in blocks("formats.md", "json")[0].splitlines():
        winners = hopefear.rerank(write("list", line), {"lm": 1})
        assert (winners.ids, winners, winners.records[0]["lm"]) == (["u1"], ["red door"], -9.5)


@pytest.mark.usefixtures("write")
def test_best_of_n():
    shutil.copytree(ROOT / "examples", "examples")
    assert "Tuning helps" in run_commands("best-of-n.md")
    assert Path("chosen.jsonl").read_text().count('"correct": true') > 0.75 * 500


def test_speech_commands_with_a_stand_in_for_the_model(write):
    """benchmarks/speech.py runs them with the real model."""
    write("examples/lm_scores.py", "import sys", "for line in sys.stdin: print(-line.count('X'))")
    keys = [f"{speaker}-0" for speaker in range(20)]
    for name in ("dev", "test"):
        write(f"{name}.ref", *(f"{key} A B C" for key in keys))
        for rank, text in enumerate(["A X C", "A B C", "A"], 1):
            write(f"{name}/{rank}best_recog/text", *(f"{key} {text}" for key in keys))
            write(f"{name}/{rank}best_recog/score", *(f"{key} tensor(-{rank}.)" for key in keys))
    assert run_commands("speech.md").splitlines()[-1].startswith("WER 0.00")
