import warnings
from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest
from systems import UNPRUNED, HieroSystem, PhraseSystem, check_lists, sentences

import hopefear
from hopefear.models.folder import load_model, save_model
from hopefear.models.layout import Feature
from hopefear.models.word_groups import WordGroups
from hopefear.runtime.arrays import starts_of
from hopefear.runtime.parallel import Workers
from hopefear.text.store import Texts
from hopefear.text.vocabulary import Sentences

GROUPS = {"a": ["u"], "b": ["u", "v"], "c": ["é"]}
COSTS, WEIGHT = {"a": 1.0, "b": 0.5, "c": 0.25}, -1.7


def with_groups(source, folder):
    model = load_model(source)
    rows = [GROUPS.get(word, []) for word in model.source_vocabulary]
    words = model.target_vocabulary.find(Texts.of(word for row in rows for word in row))
    translations = Sentences(words.astype(np.int32), starts_of(list(map(len, rows))))
    costs = np.array([COSTS.get(word, 0) for word in model.source_vocabulary], np.float32)
    counting = replace(
        model,
        word_groups=WordGroups(translations, costs),
        features=[*model.features, Feature("Lost", "lost")],
        weights=model.weights.updated({"Lost": WEIGHT}),
    )
    save_model(counting, folder, Workers(1))
    return folder


def lost(line, text):
    return sum(
        COSTS[word] * max(line.split().count(word) - sum(map(text.split().count, group)), 0)
        for word, group in GROUPS.items()
    )


@pytest.mark.parametrize("kind", ["small_model", "small_hiero"])
def test_losses_are_counted_over_the_whole_sentence(kind, request, tmp_path):
    translator = hopefear.load(with_groups(request.getfixturevalue(kind), tmp_path), **UNPRUNED)
    for words in [*permutations("abcd", 3), "aa", "bdca"]:
        line = " ".join(words)
        if kind == "small_model":
            plain = PhraseSystem(0).derivations(list(words), 6)
        else:
            plain = HieroSystem(0).derivations(list(words))
        if len(set(words)) == len(words):
            naive = [(score + WEIGHT * lost(line, text), text) for score, text in plain]
            check_lists(translator, line, sorted(naive, reverse=True))
        # A balance holds one of each word, so a repeated one is counted only roughly.
        for each in translator.nbest(line, 200, distinct=False):
            assert abs(each.features["Lost"] - lost(line, each.text)) <= len(words) - len({*words})


@pytest.mark.parametrize("kind", ["small_model", "small_hiero"])
def test_a_glossary_term_is_never_lost(kind, request, tmp_path):
    model = with_groups(request.getfixturevalue(kind), tmp_path)
    result = hopefear.load(model, glossary={"a": "x"}).translate("a")
    assert (result.text, result.features["Lost"]) == ("x", 0)


@pytest.mark.filterwarnings("ignore:the text is too small")
@pytest.mark.parametrize("model", ["phrase", "hiero"])
def test_a_trained_model_keeps_a_negation_that_its_rules_may_drop(model, tmp_path):
    """`nicht` is far from `cannot`, and mostly linked to the verb."""
    rows = [(f"cannot v{n % 5} the n{n}", f"kann das N{n} nicht V{n % 5}") for n in range(30)]
    links = [f"0-0 {int(n % 4 > 0)}-3 1-4 2-1 3-2" for n in range(30)]
    rows += [("cannot", "kann nicht"), ("sing", "singen"), ("can sing", "kann singen")] * 2
    links += ["0-0 0-1", "0-0", "0-0 1-1"] * 2
    rows += [("never sing", "nicht singen"), *((f"the n{n}", f"das N{n}") for n in range(99))]
    links += ["0-0 1-1"] * 100
    options = {"model": model, "tokenize": "none", "alignment": links, "method": "none"}
    hopefear.train(*map(list, zip(*rows)), output=tmp_path, **options)
    translator = hopefear.load(tmp_path)
    assert "nicht" in translator.translate("cannot sing").tokens
    unguarded = hopefear.load(tmp_path, weights=translator.weights.updated({"LostWords0": 0}))
    assert unguarded.translate("cannot sing").text == "kann singen"


@pytest.mark.parametrize("method", ["auto", "mert"])
def test_tuning_cannot_drown_the_fixed_weight(method, small_model, tmp_path):
    """The references lose words freely."""
    model, lines = load_model(with_groups(small_model, tmp_path)), sentences(0, 40, 6)
    fixed = replace(model.weights, frozen=model.weights.frozen | {"Lost"})
    save_model(replace(model, weights=fixed), tmp_path, Workers(1))
    references = [each.text for each in hopefear.load(small_model).translate(lines)]
    options = {"model": tmp_path, "source": lines, "method": method, "rounds": 2, "nbest_size": 20}
    tuned = hopefear.tune(None, references, **options).weights
    assert tuned["Lost"] == WEIGHT
    assert sum(map(abs, tuned.values())) == pytest.approx(sum(map(abs, fixed.values())))


def test_symbols_may_vanish(tmp_path):
    sides = ["b o o k", "t o p"] * 5, ["b u k", "t o p"] * 5
    for features, is_guarded in ((None, False), (["default", "lost-words"], True)):
        options = {"tokenize": "none", "method": "none", "features": features}
        with warnings.catch_warnings(action="ignore"):
            hopefear.train(*sides, output=tmp_path, **options)
        assert ("LostWords0" in hopefear.load(tmp_path).weights) == is_guarded
