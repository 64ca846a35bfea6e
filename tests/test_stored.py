"""What users stored with an earlier release must keep opening.

`python tests/test_stored.py FOLDER` writes the files of a new format version; keep those whose
format changed. Those of old versions are never written again.
"""

import json
import shutil
import sys
import warnings
from contextlib import chdir, suppress
from pathlib import Path
from unittest.mock import patch

import pytest
from samples import TEST, train_stored

import hopefear
from hopefear.training import building
from hopefear.tuning import loop

pytestmark = pytest.mark.filterwarnings("ignore::hopefear.errors.InputWarning")

LINES = [*TEST[0][6:12], "Der gartenhaus malt den Zog."]
RECORDS = [
    {"id": key, "text": text, "lm": -len(text) - at % 2, "good": text == "b"}
    for key in range(6)
    for at, text in enumerate(["a a", "b", "c"])
]
MODELS = {
    "phrase": {"method": "maxvio", "epochs": 1, "guard": "none", "sparse": "rule", "retune": False},
    "hiero": {"model": "hiero", "method": "none"},
}


def results():
    found = {
        name: [(each.text, round(each.score, 3)) for each in hopefear.load(name).translate(LINES)]
        for name in MODELS
    }
    found |= {name: hopefear.rerank(RECORDS, name) for name in ("weights.txt", "weights.json")}
    return json.loads(json.dumps(found))


def store():
    for name, options in MODELS.items():
        train_stored(name, **options)
    for name in ("weights.txt", "weights.json"):
        hopefear.tune(RECORDS, gain="good", add="chars", output=name)
    stopping = patch.object(loop.GrowingPool, "add", side_effect=KeyboardInterrupt)
    with stopping, suppress(KeyboardInterrupt):
        train_stored("stopped", features="moses")
    Path("results.json").write_text(json.dumps(results(), indent=1))


@pytest.mark.parametrize("version", ["1", "2", "new"])
def test_models_weights_and_checkpoints_open(write, monkeypatch, caplog, version):
    if version == "new":
        store()
    else:
        # A version has copies of only what changed in it.
        for folder in sorted((Path(__file__).parent / "stored").iterdir())[: int(version)]:
            shutil.rmtree("stopped", ignore_errors=True)
            shutil.copytree(folder, ".", dirs_exist_ok=True)
    assert results() == json.loads(Path("results.json").read_text())
    assert results()["weights.txt"] == ["b"] * 6
    monkeypatch.setattr(building.Builder, "build", None)
    with caplog.at_level("INFO"):
        assert train_stored("stopped", features="moses").tuning.score > 50
    assert "resuming" in caplog.text


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    Path(sys.argv[1]).mkdir(parents=True)
    with chdir(sys.argv[1]):
        store()
