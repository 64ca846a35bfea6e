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
from samples import SOURCE, TARGET, TEST, made_up_words, pronounced, train_stored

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
SYSTEMS = [record | {"system": f"s{len(record['text'])}"} for record in RECORDS]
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


def results_of_format_2():
    """Of what format 1 could not hold."""
    lines = [f"{SOURCE[0][:-1]} ({{x}}).", "Der §hund sieht den %d. Der HUND malt den 'haus'."]
    found = {
        "protecting": [
            (x.text, x.from_memory) for x in hopefear.load("protecting").translate(lines)
        ],
        "words": [x.text for x in hopefear.load("words").translate(made_up_words(130)[115:])],
        "systems": hopefear.rerank(SYSTEMS, "systems.txt"),
    }
    return json.loads(json.dumps(found))


def store_format_2():
    sides = ([*side[:30], *[f"{side[0][:-1]} (%s)."] * 2] for side in (SOURCE, TARGET))
    hopefear.train(*sides, output="protecting", method="none", protect=r"§\w+")
    words = made_up_words(120)
    hopefear.train(words, list(map(pronounced, words)), output="words", tokenize="char")
    options = {"categorical": "system", "normalize": "z-score", "add": "consensus"}
    hopefear.tune(SYSTEMS, gain="good", output="systems.txt", **options)
    Path("results.2.json").write_text(json.dumps(results_of_format_2(), indent=1))


def store():
    store_format_2()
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
    if version != "1":
        assert results_of_format_2() == json.loads(Path("results.2.json").read_text())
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
