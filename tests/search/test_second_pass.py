"""A second pass that is added from outside the package, and minimum Bayes risk."""

import numpy as np
import pytest
from systems import sentences

import hopefear
from hopefear.runtime.arrays import owners_of
from hopefear.search.mbr import expected_bleu
from hopefear.search.second_pass import SecondPass, translate_batch
from hopefear.search.source import Sources
from hopefear.search.translations import Wanted
from hopefear.text.store import Texts

LINES = ["", *sentences(1, 12)]


@pytest.fixture(params=["small_model", "small_hiero"])
def folder(request):
    return request.getfixturevalue(request.param)


def translate(translator, wanted, second_pass):
    decoding = translator.decoding
    sources = Sources.of(decoding.model, Texts.of(LINES), decoding.search)
    return translate_batch(decoding, sources, wanted, second_pass)


def count_us(batch):
    return {"Us": np.array([tokens.count("u") for tokens in batch.tokens], float)}


def test_a_new_column_reranks_the_candidates(folder):
    translator = hopefear.load(folder)
    second_pass = SecondPass([count_us], {**translator.weights, "Us": 2.5}, candidates=20)
    batch = translate(translator, Wanted(3, traces=True), second_pass)
    first = translator.nbest(LINES, 20)
    expected = [sorted(x, key=lambda y: -y.score - 2.5 * y.tokens.count("u"))[:3] for x in first]
    assert list(batch.objects()) == expected != [found[:3] for found in first]
    rows = [each for found in expected for each in found]
    assert batch.added["Us"].tolist() == [each.tokens.count("u") for each in rows]
    assert [trace.tree for trace in batch.traces] == [each.tree for each in rows]


def test_sparse_counts_follow_their_candidates(folder):
    def by_candidate(batch):
        found = {}
        for sentence, counts in enumerate(batch.sparse):
            starts, columns, values = counts.sparse
            rows = batch.starts[sentence] + owners_of(starts)
            for row, column, value in zip(rows, columns, values):
                found.setdefault((sentence, batch.texts[row]), {})[counts.names[column]] = value
        return found

    translator = hopefear.load(folder, sparse="rule")
    every = by_candidate(translate(translator, Wanted(20, sparse=True), None))
    second_pass = SecondPass([count_us], {"Us": 1.0}, candidates=20)
    kept = by_candidate(translate(translator, Wanted(2, sparse=True), second_pass))
    assert len(LINES) < len(kept) < len(every)
    assert kept == {key: every[key] for key in kept}


def test_minimum_bayes_risk_chooses_the_output_and_leaves_lists(folder):
    plain, by_risk = hopefear.load(folder), hopefear.load(folder, mbr=True)
    expected = []
    for found in plain.nbest(LINES, 200, distinct=False):
        scores = 2 / plain.decoding.weight_norm * np.array([each.score for each in found])
        gains = expected_bleu(Texts.of(x.text for x in found), np.array([0, len(found)]), scores)
        expected.append(found[gains.argmax()])
    assert by_risk.translate(LINES) == expected != plain.translate(LINES)
    assert by_risk.nbest(LINES, 3) == plain.nbest(LINES, 3)
