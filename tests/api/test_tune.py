import json
from pathlib import Path

import naive
import numpy as np
import pytest

import hopefear
from hopefear.api.demo import generate_lists
from hopefear.learners.methods import METHODS
from hopefear.metrics.metric import METRICS

COLLAPSE = ["0 ||| a b c x ||| f= 1 g= 0 k= 1 ||| 0", "0 ||| a b c d ||| f= 0 g= 1 k= 1 ||| 0"]


def tune(generated, **options):
    return naive.tune(generated, **{"method": "mert", "restarts": 5} | options)


@pytest.fixture
def collapse(write):
    write("list", *COLLAPSE)
    write("ref", "a b c d")


@pytest.mark.parametrize("metric", METRICS)
def test_written_weights_reproduce_the_score(generated, tmp_path, metric):
    tuning = tune(generated, metric=metric, output=tmp_path / "weights")
    winners = hopefear.rerank(
        generated.candidates, tmp_path / "weights", features=generated.features
    )
    assert hopefear.score(winners, generated.references, metric=metric) == tuning.tuned
    sign = 1 if tuning.tuned.higher_is_better else -1
    assert sign * tuning.start.score < sign * tuning.score <= sign * tuning.oracle.score


@pytest.mark.filterwarnings("ignore::hopefear.InputWarning")
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"smooth": 3},
        {"smooth": 1, "smooth_by": "min"},
        {"restart_from": "uniform"},
        {"restarts": 0},
    ],
)
def test_mert_is_never_worse_than_its_start(options):
    random = np.random.default_rng(0)
    for seed in range(15):
        lists = generate_lists(sentences=5, size=6, seed=seed)
        # Whole numbers, so that the start often rests on ties that only the order breaks.
        features, init = random.integers(2, size=(30, 3)), random.integers(-1, 2, 3)
        tuning = tune(lists, features=features, init=init, seed=seed, **options)
        assert tuning.score >= tuning.start.score
        winners = hopefear.rerank(lists.candidates, tuning.weights, features=features)
        assert hopefear.score(winners, lists.references).score == tuning.score


def test_the_seed_alone_decides_the_weights(generated):
    one, many, other = (
        tune(generated, threads=n, seed=seed) for n, seed in [(1, 0), (3, 0), (1, 1)]
    )
    assert one.weights == many.weights != other.weights


def test_a_feature_s_scale_changes_no_choice(generated):
    scaled = generated.features | {"language": generated.features["language"] * 2.0**30}
    assert tune(generated, features=scaled).score == tune(generated).score


def test_fixed_weights_stay(generated):
    init = dict.fromkeys(generated.features, 1.0)
    tuning = tune(generated, init=init, fix=["translation", "noise=0"])
    assert (tuning.weights["translation"], tuning.weights["noise"]) == (1, 0)
    assert tuning.score > tuning.start.score
    assert tune(generated, fix={"translation": 2}).weights["translation"] == 2
    with pytest.raises(hopefear.InputError, match="needs a value"):
        tune(generated, fix="noise")
    with pytest.raises(hopefear.InputError, match="nosie: no such feature"):
        tune(generated, fix="nosie=1")


@pytest.mark.parametrize("method", METHODS)
def test_collapse(cli, collapse, method):
    tuning = cli("tune list --ref ref -o weights --json --method", method).json
    assert tuning["score"] == 100
    assert abs(tuning["weights"]["k"]) <= max(abs(tuning["weights"][name]) for name in "fg")
    assert cli("rerank list --weights weights").out == "a b c d\n"


def test_extra_weights_and_the_scale_are_kept(cli, write, collapse):
    write("init", "f 30", "g 10", "k 7", "UnknownWordPenalty0= 1", "unseen_word 0.25")
    tuning = cli("tune list --ref ref --init init --json").json
    weights = tuning["weights"]
    assert tuning["score"] == 100
    assert [weights[name] for name in ("k", "UnknownWordPenalty0", "unseen_word")] == [7, 1, 0.25]
    assert abs(weights["f"]) + abs(weights["g"]) == pytest.approx(40)


def test_nothing_to_learn(cli, write):
    write("list", "0 |||  ||| f= 1 ||| 0", "0 |||  ||| f= 2 ||| 0")
    write("ref", "a b")
    write("init", "f 0.5")
    outcome = cli("tune list --ref ref --init init --json")
    assert "cannot distinguish" in outcome.err
    assert outcome.json["weights"] == {"f": 0.5}
    assert "not tuned" in cli("tune list --ref ref").out


@pytest.mark.parametrize("shift", ["all", "second half", "shuffled"])
def test_shifted_references(generated, shift):
    lines = generated.references
    moved = {
        "all": lines[1:] + lines[:1],
        "second half": lines[:75] + lines[76:] + lines[75:76],
        "shuffled": lines[7:] + lines[:7],
    }
    with pytest.warns(hopefear.InputWarning, match="may not line up"):
        tune(generated._replace(references=moved[shift]))


def test_keyed_references_and_output(cli, write):
    rows = [("b", "x", 1), ("a", "y", 0), ("b", "z", 0), ("a", "w", 1)]
    write("list", *(json.dumps({"id": key, "text": text, "f": f}) for key, text, f in rows))
    write("ref", "a y", "b z")
    assert cli("tune list --ref ref --metric wer -o weights --json").json["score"] == 0
    assert cli("rerank list --weights weights").out == "b z\na y\n"
    assert cli("rerank list --weights weights --output text").out == "z\ny\n"
    assert cli("rerank list --weights weights --output trn").out == "z (b)\ny (a)\n"
    write("ref", "a y")
    cli("tune list --ref ref").fails_naming("ref has no line for id b")


def test_the_output_path(cli, write, collapse):
    assert cli("tune list --ref ref -o new/w.txt").status == 0
    assert list(hopefear.read_weights("new/w.txt")) == ["f", "g", "k"]
    Path("link").symlink_to("list")
    # The lists are missing, so these refusals come before any work.
    for output in ("ref", "./new/../ref", "new/w.txt"):
        cli(f"tune absent --ref ref --init new/w.txt -o {output}").fails_naming(
            "overwrite an input"
        )
    cli("tune list --ref ref -o link").fails_naming("overwrite an input")
    cli("tune absent --ref ref -o ref/w.txt").fails_naming("cannot write ref/w.txt")
    cli("tune absent --ref ref -o new").fails_naming("folder")
    assert Path("ref").read_text() == "a b c d\n"


def test_the_summary(cli, collapse):
    rows = [line.split() for line in cli("tune list --ref ref").out.splitlines()]
    assert ["start", "59.46", "1.000"] in rows
    assert ["tuned", "100.00", "1.000"] in rows
    assert ["oracle", "100.00", "1.000"] in rows
    assert [row[0] for row in rows[-3:]] == ["f", "g", "k"]


@pytest.mark.parametrize(
    ("nbest", "features"),
    [
        (COLLAPSE, None),
        ([{"id": 0, "text": "a b c x", "f": 1}, {"id": 0, "text": "a b c d", "f": 0}], None),
        ([["a b c x", "a b c d"]], [[1, 0], [0, 1]]),
        ([["a b c x", "a b c d"]], [np.eye(2)]),
        ({"u1": ["a b c x", "a b c d"]}, {"f": [[1, 0]], "g": [0, 1]}),
    ],
)
def test_lists_in_memory(nbest, features):
    tuning = hopefear.tune(nbest, ["a b c d"], features=features)
    assert tuning.score == 100
    assert hopefear.rerank(nbest, tuning.weights, features=features) == ["a b c d"]


@pytest.mark.parametrize(
    ("features", "message"),
    [(None, "no numeric field"), ([1, 2, 3], "2 candidates"), ({"f": [1, np.nan]}, "f is nan")],
)
def test_bad_arrays(features, message):
    with pytest.raises(hopefear.InputError, match=message):
        hopefear.tune([["a", "b"]], ["a"], features=features)


def test_limits_on_lines_and_features(cli, write, collapse, monkeypatch):
    write("wide", *(f"0 ||| {x} ||| f= {f'{x} ' * 10_001}||| 0" for x in (1, 2)))
    cli("tune wide --ref ref").fails_naming("wide", "10,001 dense", "10,000")
    monkeypatch.setattr("hopefear.lists.readers.moses_features.MAX_FEATURES", 2)
    cli("tune list --ref ref").fails_naming("list has 3 features", "limit of 2")
    monkeypatch.setattr("hopefear.files.lines._BLOCK_BYTES", 8)
    monkeypatch.setattr("hopefear.lists.readers.MAX_LINES", 1)
    cli("tune list --ref ref").fails_naming("list", "limit of 1 line")


def test_the_start_is_recovered_from_many_dense_features(write):
    random = np.random.default_rng(0)
    values, hidden = random.normal(size=(900, 600)).round(2), random.normal(size=600)
    rows = enumerate(zip(values.tolist(), values @ hidden))
    write(
        "list",
        *(f"{at // 30} ||| w{at} ||| f= {' '.join(map(str, x))} ||| {y}" for at, (x, y) in rows),
    )
    tuning = hopefear.tune("list", gain=lambda row: len(row["text"]), method="perceptron")
    assert np.corrcoef(tuning.start_weights, hidden)[0, 1] > 0.999
