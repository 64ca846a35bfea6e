from dataclasses import replace
from itertools import combinations, pairwise

import numpy as np
import pytest
from scipy.optimize import minimize

import hopefear
from hopefear.learners.softmax import softmax
from hopefear.learners.start import Start
from hopefear.learners.task import Task
from hopefear.learners.top_pairs import (
    Likelihood,
    draw_pairs,
    fit_top_pairs,
    logistic_likelihood,
    shrunk,
)
from hopefear.lists.features import Features, sparse_of_entries
from hopefear.runtime.arrays import starts_of

HIDDEN = np.array([1.0, -2.0, 0.5, 0.0])


def linear_task(sentences=200):
    random = np.random.default_rng(0)
    features = random.normal(size=(sentences, 8, 4))
    gains = features @ HIDDEN + random.normal(size=(sentences, 8))
    pool = hopefear.Pool.from_arrays(features, gains)
    return Task(pool, Start.of(pool, np.ones(4)), pool.starts[:-1])


def fit(task):
    return fit_top_pairs(task, None, task.start.weights)


@pytest.fixture(params=["Newton", "L-BFGS"])
def solver(request, monkeypatch):
    if request.param == "L-BFGS":
        monkeypatch.setattr("hopefear.learners.top_pairs.MAX_FEATURES", 0)


def cosine(one, other):
    return one @ other / np.linalg.norm(one) / np.linalg.norm(other)


def test_short_lists_give_every_pair_once():
    starts, random = starts_of([1, 2, 5, 6, 1]), np.random.default_rng(0)
    chances = softmax(random.normal(size=starts[-1]), starts)[0]
    pairs = draw_pairs(chances, starts, 15, random)
    found = dict(zip(map(frozenset, zip(pairs.one, pairs.other)), pairs.shares))
    expected = {
        frozenset(pair): chances[list(pair)].sum() / (end - first)
        for first, end in pairwise(starts)
        for pair in combinations(range(first, end), 2)
    }
    assert len(pairs.one) == len(expected)
    assert found == pytest.approx(expected)


def test_a_sample_of_pairs_has_the_shares_of_all_of_them():
    starts, random = starts_of([6] * 20_000), np.random.default_rng(0)
    chances = softmax(np.tile(np.arange(6.0), 20_000), starts)[0]

    def shares(count):
        pairs, table = draw_pairs(chances, starts, count, random), np.zeros((6, 6))
        assert (pairs.one // 6 == pairs.sentences).all()
        assert (pairs.other // 6 == pairs.sentences).all()
        np.add.at(table, (pairs.one % 6, pairs.other % 6), pairs.shares / 20_000)
        return table + table.T

    assert shares(4) == pytest.approx(shares(15), abs=0.003)


def test_newtons_method_agrees_with_scipy():
    random = np.random.default_rng(0)
    table, importances = random.normal(0.3, 1, (3, 500)), random.random(500)
    curvature, pull, _ = logistic_likelihood(table, importances, np.arange(500))
    expected = minimize(
        lambda w: importances @ np.logaddexp(0, -w @ table) + 0.3 / 2 * w @ w, np.zeros(3)
    ).x
    assert np.linalg.solve(curvature + 0.3 * np.eye(3), pull) == pytest.approx(expected, rel=1e-3)


def test_copies_of_a_sentences_pairs_are_no_more_evidence():
    table = np.random.default_rng(0).normal(0.1, 1, (3, 500))
    once = logistic_likelihood(table, np.ones(500), np.arange(500))
    copied = logistic_likelihood(table.repeat(5, axis=1), np.ones(2500), np.arange(500).repeat(5))
    assert once.noise == pytest.approx(1, abs=0.1)
    assert copied.noise == pytest.approx(5 * once.noise, rel=0.01)


def test_the_prior_shrinks_noise_and_spares_a_rare_feature_that_matters():
    curvatures, estimates = np.array([2.0] + [100] * 8), np.array([4.0] + [0.1, -0.05] * 4)
    kept = shrunk(Likelihood(np.diag(curvatures), curvatures * estimates, 1.0)) / estimates
    assert kept[0] > 0.8
    assert (kept[1:] < 0.5).all()


@pytest.mark.usefixtures("solver")
def test_hidden_weights_are_found():
    assert cosine(fit(linear_task()), HIDDEN) > 0.995


@pytest.mark.usefixtures("solver")
def test_sparse_columns_are_as_dense_ones():
    task = linear_task(30)
    features = task.pool.features
    columns, rows = np.indices(features.dense.shape)[:, 1:].reshape(2, -1)
    entries = sparse_of_entries(rows, columns, features.dense[1:].ravel(), len(features))
    pool = replace(task.pool, features=Features(features.names, features.dense[:1], entries))
    for free in ([0, 1, 2, 3], [1, 3]):
        dense = replace(task, start=replace(task.start, free=np.array(free)))
        assert fit(replace(dense, pool=pool)) == pytest.approx(fit(dense))


@pytest.mark.usefixtures("solver")
@pytest.mark.parametrize("held", [1.0, -1.0])
def test_a_held_weight_keeps_its_sign(held):
    task = linear_task()
    start = replace(task.start, weights=np.array([held, 1, 1, 1]), free=np.arange(1, 4))
    weights = fit(replace(task, start=start))
    assert np.sign(weights[0]) == held
    assert cosine(weights, HIDDEN * [held > 0, 1, 1, 1]) > 0.99


@pytest.mark.usefixtures("solver")
def test_one_sentence_is_enough():
    assert cosine(fit(linear_task(1)), HIDDEN) > 0.5
