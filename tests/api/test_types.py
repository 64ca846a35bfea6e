"""What `mypy --strict` makes of users' scripts."""

import re
import subprocess
import sys
from pathlib import Path

PAGES = sorted((Path(__file__).parents[2] / "docs").glob("*.md"))
MISTAKES = {
    'hopefear.tune("list", "ref", restart=3)': "call-arg",
    'hopefear.tune("list", "ref", restarts="3")': "arg-type",
    'hopefear.train("corpus.tsv")': "call-arg",
    'hopefear.load("model", pop_limit=1.5)': "arg-type",
    'hopefear.rerank("list", "weights", winners_under={})': "call-arg",
    'hopefear.lm("text", oder=3)': "call-arg",
    'hopefear.tune("list", "ref").weigths': "attr-defined",
    'hopefear.tune("list", "ref").gain.low': "union-attr",
    'hopefear.score("out", "ref").score.upper()': "attr-defined",
    'hopefear.load("model").translate("a").text + 1': "operator",
    'hopefear.Reranker("weights", top=3)': "call-arg",
    'hopefear.Reranker("weights").rank(["a"]).totals[0].real': "union-attr",
    "hopefear.tuen": "attr-defined",
}


def test_the_manual_s_examples_pass_and_mistakes_do_not(tmp_path):
    for page in PAGES:
        examples = re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL)
        script = tmp_path / f"page_{page.stem.replace('-', '_')}.py"
        script.write_text("\n".join(["import hopefear", *examples]), "utf-8")
    (tmp_path / "mistakes.py").write_text("\n".join(["import hopefear", *MISTAKES]))
    # A launcher for clusters is the user's to install.
    (tmp_path / "mypy.ini").write_text(
        "[mypy]\n[mypy-dask_jobqueue]\nignore_missing_imports = True"
    )
    command = [sys.executable, "-m", "mypy", "--strict", "."]
    printed = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout
    errors = re.findall(r"^(\S+):(\d+): error: .*\[([\w-]+)\]$", printed, re.MULTILINE)
    expected = [("mistakes.py", str(line), code) for line, code in enumerate(MISTAKES.values(), 2)]
    assert errors == expected, printed
