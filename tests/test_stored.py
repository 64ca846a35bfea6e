"""What users stored with an earlier release must keep opening.

`python tests/test_stored.py FOLDER` writes the files of a new format version; keep those whose
format changed. Those of old versions are never written again.
"""

import json
import shutil
import subprocess
import sys
import warnings
from contextlib import chdir, suppress
from itertools import chain
from pathlib import Path
from unittest.mock import patch

import pytest
from samples import SOURCE, TARGET, TEST, made_up_words, pronounced, train_stored

import hopefear
from hopefear.models.neural import stored
from hopefear.training import building
from hopefear.tuning import loop

pytestmark = pytest.mark.filterwarnings("ignore::hopefear.errors.InputWarning")

STORED = Path(__file__).parent / "stored"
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


def results_with_classes():
    found = hopefear.load("classes", exact_matches=False).translate(LINES)
    assert all(each.features["SparseClasses0"] for each in found[:-1])
    return [[each.text, round(each.score, 3)] for each in found]


def store_with_classes():
    noisy = [x.replace("sees", "looks at") if at % 3 else x for at, x in enumerate(TARGET[:30])]
    options = {"method": "xbleu", "min_count": 1, "l1": 0, "folds": 2, "retune": False, "rounds": 1}
    options |= {"sparse": "classes,orientation,bigrams", "features": "moses", "classes": 4}
    hopefear.train(SOURCE[:30], noisy, output="classes", dev=TEST, **options)
    Path("results.classes.json").write_text(json.dumps(results_with_classes(), indent=1))


def store_format_2():
    sides = ([*side[:30], *[f"{side[0][:-1]} (%s)."] * 2] for side in (SOURCE, TARGET))
    hopefear.train(*sides, output="protecting", method="none", protect=r"§\w+")
    words = made_up_words(120)
    hopefear.train(words, list(map(pronounced, words)), output="words", tokenize="char")
    options = {"categorical": "system", "normalize": "z-score", "add": "consensus"}
    hopefear.tune(SYSTEMS, gain="good", output="systems.txt", **options)
    Path("results.2.json").write_text(json.dumps(results_of_format_2(), indent=1))


def store():
    store_with_classes()
    store_format_2()
    for name, options in MODELS.items():
        train_stored(name, **options)
    for name in ("weights.txt", "weights.json"):
        hopefear.tune(RECORDS, gain="good", add="chars", output=name)
    stopping = patch.object(loop.GrowingPool, "add", side_effect=KeyboardInterrupt)
    with stopping, suppress(KeyboardInterrupt):
        train_stored("stopped", features="moses")
    Path("results.json").write_text(json.dumps(results(), indent=1))


def test_weights_of_rankings_open():
    """They were tuned with `rrf_k=10`, on runs of which `knn` has distances."""
    path = Path(__file__).parent / "stored/2/fusion.txt"
    w = hopefear.read_weights(path)
    ranked = hopefear.Reranker(path).rank({"bm25": {"a": 9, "b": 5}, "knn": {"b": 0.1, "c": 0.3}})
    totals = {
        "a": w["bm25"] + w["bm25.rrf"] / 11,
        "b": w["knn"] + w["bm25.rrf"] / 12 + w["knn.rrf"] / 11,
        "c": w["knn.rrf"] / 12,
    }
    assert dict(zip(ranked, ranked.totals)) == pytest.approx(totals)


@pytest.mark.parametrize("version", ["1", "2", "new"])
def test_models_weights_and_checkpoints_open(write, monkeypatch, caplog, version):
    if version == "new":
        store()
    else:
        # A version has copies of only what changed in it.
        for folder in sorted(STORED.iterdir())[: int(version)]:
            shutil.rmtree("stopped", ignore_errors=True)
            shutil.copytree(folder, ".", dirs_exist_ok=True)
    assert results() == json.loads(Path("results.json").read_text())
    if version != "1":
        assert results_of_format_2() == json.loads(Path("results.2.json").read_text())
        assert results_with_classes() == json.loads(Path("results.classes.json").read_text())
    assert results()["weights.txt"] == ["b"] * 6
    monkeypatch.setattr(building.Builder, "build", None)
    with caplog.at_level("INFO"):
        assert train_stored("stopped", features="moses").tuning.score > 50
    assert "resuming" in caplog.text


def translated_by(folder, **options):
    found = hopefear.load(folder, exact_matches=False, **options).nbest(LINES, 3)
    return [[each.text, each.score] for each in chain.from_iterable(found)]


def store_networks():
    from hopefear.training.neural import sizing

    with patch.multiple(sizing, _NARROWEST=16, _WIDEST=16):
        train_stored("neural", neural_minutes=0.02, features="moses")
    found = {name: translated_by("neural", neural=name == "both") for name in ("first", "both")}
    Path("results.neural.json").write_text(json.dumps(found, indent=1))


@pytest.mark.parametrize("passes", ["first", "both"])
def test_networks_open(passes):
    if passes == "both":
        pytest.importorskip("torch", reason="needs the neural extra")
    found = translated_by(STORED / "2" / "neural", neural=passes == "both")
    expected = json.loads((STORED / "2" / "results.neural.json").read_text())[passes]
    assert found == [[text, pytest.approx(score, abs=1e-3)] for text, score in expected]


def test_without_pytorch_a_model_with_networks_names_the_remedies(cli, write, monkeypatch):
    monkeypatch.setattr(stored, "find_spec", lambda _: None)
    write("in", *LINES)
    folder, remedy = STORED / "2" / "neural", 'pip install "hopefear[neural]"'
    cli("translate -i in", folder).fails_naming(remedy, "--no-neural")
    assert "Forward0" in cli("weights", folder).out
    cli("train in in -o m --neural").fails_naming(remedy)
    assert not Path("m").exists()
    script = f"import hopefear, sys; hopefear.load({str(folder)!r}, neural=False).translate('a')"
    subprocess.run(
        [sys.executable, "-c", f"{script}; assert 'torch' not in sys.modules"], check=True
    )


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    Path(sys.argv[1]).mkdir(parents=True)
    with chdir(sys.argv[1]):
        store()
        store_networks()
