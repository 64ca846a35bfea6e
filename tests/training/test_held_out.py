"""Held-out pairs that training repeats."""

import os
from pathlib import Path

import numpy as np
import pytest
from samples import SOURCE, TARGET, corpus, model_files

import hopefear
from hopefear.training import building

pytestmark = pytest.mark.filterwarnings("ignore::hopefear.errors.InputWarning")

# Each pair has a word of its own, which a model knows only if it has learnt from that pair.
NAMES = [a + b + c for a in "bdgklmnp" for b in ("aa", "ee", "ii", "oo", "uu") for c in "bdgklmnp"]
OLD = [f"{line} {name}." for line, name in zip(SOURCE, NAMES)]
NEW = [f"{line} {name}x." for line, name in zip(TARGET, NAMES)]
FRESH = [[f"{line} {line}" for line in side] for side in corpus(200, seed=2)]
MAXVIO = {"method": "maxvio", "epochs": 1, "folds": 2, "sparse": "rule", "retune": False}


def train(folder, **options):
    return hopefear.train(OLD, NEW, output=folder, **{"rounds": 1, "features": "moses"} | options)


def arrays(folder):
    return {x: data for x, data in model_files(folder).items() if not x.startswith(("w", "sparse"))}


def mixed(repeats, others=20):
    return [side[:repeats] + fresh[:others] for side, fresh in zip((OLD, NEW), FRESH)]


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    return arrays(train(tmp_path_factory.mktemp("whole"), method="none").model)


@pytest.fixture
def builds(monkeypatch):
    """The number of pairs that each model's rules came from."""
    sizes, build = [], building.Builder.build

    def counting(builder, for_rules, *arguments, **options):
        sizes.append(int(for_rules.sum()))
        return build(builder, for_rules, *arguments, **options)

    monkeypatch.setattr(building.Builder, "build", counting)
    return sizes


def test_the_test_set_changes_nothing_and_its_repeats_are_scored_apart(tmp_path):
    test = mixed(10)
    test[1][-1] = "Something else altogether."
    plain, tested = train(tmp_path / "a"), train(tmp_path / "b", test=test)
    assert model_files(plain.model) == model_files(tested.model)
    rest = hopefear.score(tested.test.translations[10:], test[1][10:])
    summary = tested.as_dict()
    assert (summary["pairs"], summary["test"]["repeats"]) == (300, 10)
    assert summary["test"]["unseen"]["score"] == rest.score != summary["score"]
    assert f"repeats 10 of the 30 test pairs; on the other 20: BLEU {rest.rounded}" in str(tested)


def test_a_test_set_may_be_the_whole_corpus(tmp_path):
    test = train(tmp_path, method="none", test=[OLD, NEW]).as_dict()["test"]
    assert (test["repeats"], test["unseen"], test["unknown_rate"]) == (300, None, 0)


@pytest.mark.parametrize(
    ("options", "sizes"),
    [
        ({}, [270, 300]),
        ({"hold_out": 2}, [298, 300]),
        ({"dev": mixed(3)}, [297, 300]),
        ({"dev": mixed(3, 200)}, [300]),
        ({"dev": mixed(40)}, [260, 300]),
        ({"dev": mixed(40), "method": "none"}, [300]),
        ({"dev": mixed(40), "guard": "none", **MAXVIO}, [260, 300]),
        ({"hold_out": 2, "guard": "none", **MAXVIO}, [298, 300]),
    ],
)
def test_the_saved_model_has_learnt_from_every_pair(tmp_path, whole, builds, options, sizes):
    assert train(tmp_path, **options).pairs == 300
    assert builds == sizes
    assert arrays(tmp_path) == whole


def test_tuning_is_not_fooled_by_repeats(tmp_path):
    with pytest.warns(hopefear.InputWarning, match="3 of 203 development pairs .* the rest"):
        few = train(tmp_path / "few", dev=mixed(3, 200))
    assert few.tuning.weights == train(tmp_path / "none", dev=FRESH).tuning.weights
    only_repeats = train(tmp_path / "all", dev=[OLD[:30], NEW[:30]], test=[OLD[:30], NEW[:30]])
    assert only_repeats.tuning.score < 85 < 95 < only_repeats.test.score.score


def test_both_models_share_one_alignment(tmp_path, builds, monkeypatch):
    calls, align = [], building.align_directions
    monkeypatch.setattr(building, "align_directions", lambda *x: calls.append(x) or align(*x))
    train(tmp_path)
    assert (len(calls), builds) == (1, [270, 300])


def test_inputs_that_can_be_read_once_reach_both_models(tmp_path):
    reader, writer = os.pipe()
    os.write(writer, b"maus\tmouse\n")
    os.close(writer)
    train(tmp_path, dictionary=f"/dev/fd/{reader}", monolingual=[iter(NEW)])
    os.close(reader)
    assert hopefear.load(tmp_path).translate("maus").text.lower() == "mouse"


def test_further_text_is_the_same_in_every_form(tmp_path):
    path = tmp_path / "more"
    path.write_text("\n".join(FRESH[1]))
    forms = [path], str(path), [FRESH[1]], [iter(FRESH[1])]
    models = [train(tmp_path / str(at), monolingual=x).model for at, x in enumerate(forms)]
    assert all(arrays(each) == arrays(models[0]) for each in models[1:])


@pytest.mark.parametrize("tokenize", ["char", "none"])
def test_repeats_among_running_words_are_no_leak(tmp_path, builds, tokenize):
    ranks = np.minimum(np.random.default_rng(0).zipf(1.5, 700), 200)
    old = [NAMES[rank] for rank in ranks]
    new = [word.replace("aa", "ah") for word in old]
    options = {"output": tmp_path, "tokenize": tokenize, "rounds": 1, "features": "moses"}
    held = [old[600:], new[600:]]
    assert hopefear.train(old[:600], new[:600], test=held, **options).tuning
    assert hopefear.train(old[:600], new[:600], dev=held, **options).pairs == 600
    assert builds == [540, 600, 600]


def test_a_lexicon_that_is_given_twice_is_no_running_text(tmp_path, builds):
    options = {"tokenize": "char", "features": "moses", "hold_out": 1, "rounds": 1}
    hopefear.train(NAMES * 2, NAMES * 2, output=tmp_path, **options)
    assert builds == [638, 640]


def test_a_real_word_list_keeps_its_pairs(data, cli):
    train, test = (data / f"histnorm/ridges.{part}.tsv.xz" for part in ("train", "test"))
    result = cli("train --tokenize char --method none --json -o m", train, "--test", test).json
    assert result["pairs"] == 10_000
    assert result["test"]["unseen"]["score"] > result["score"]
    assert Path("m/manifest.json").exists()


def test_what_is_not_used_is_named(cli, write):
    write("src", *OLD[:20]), write("tgt", *NEW[:20]), write("test", "a ||| b", "", "c |||")
    command = "train src tgt -o m --features moses --rounds 1"
    said = cli(f"{command} --hold-out 0 --test test").err
    assert "--hold-out is 0" in said
    assert "skipped 1 test pair with an empty side (line 3)" in said
    assert "--hold-out is not used" in cli(f"{command} --hold-out 5 --dev test").err
