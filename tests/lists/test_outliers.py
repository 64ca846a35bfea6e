import logging
from dataclasses import replace
from itertools import pairwise

import naive
import numpy as np
import pytest

import hopefear
from hopefear.learners.methods import METHODS
from hopefear.lists.outliers import find_outliers
from hopefear.runtime.arrays import starts_of

SCALES, OFFSETS = np.array([1, 30, 0.01, 1, 0]), np.array([0, -200, 0, 0, 1])
START = {"f0": 1, "f1": 0.01, "f2": 0, "f3": 1, "f4": 1}
LEARNERS = [
    *({"method": method} for method in METHODS if method not in ("auto", "mert")),
    {"method": "auto", "repeats": 1},
    {"method": "mert", "restarts": 4},
    {"method": "mira", "update": "hinge"},
    {"method": "maxent", "solver": "gis", "iterations": 200},
]
each_learner = pytest.mark.parametrize(
    "learner", LEARNERS, ids=lambda x: "-".join(map(str, x.values()))
)


def answers(random, sentences):
    """Three features that help, one of noise and one that is constant; and who is right."""
    values = random.normal(size=(sentences, 6, 5))
    merits = values @ [1, 0.8, -0.6, 0, 0] + random.normal(size=(sentences, 6))
    return values * SCALES + OFFSETS, (merits > 0.5) * 100.0


def pool_of(values, gains, dense=5):
    pool = hopefear.Pool.from_arrays(values, gains)
    return replace(pool, features=naive.features_of(values.reshape(-1, values.shape[-1]), dense))


@pytest.fixture(scope="module")
def held_out():
    return pool_of(*answers(np.random.default_rng(99), 3000))


def gain_on(held_out, pool, **options):
    weights = hopefear.tune(pool, threads=1, **options).weights
    return held_out.score(weights) - held_out.score(np.zeros(5))


@each_learner
def test_no_one_value_costs_a_tenth_of_the_gain(held_out, learner):
    kept = {value: [] for value in [1e100, -1e100, -1e9, 9999, -17, 1e-100]}
    for seed in range(5):
        random = np.random.default_rng(seed)
        values, gains = answers(random, 200)
        options = learner | {"seed": seed, "init": START if seed % 2 else None}
        dense = 0 if seed == 1 else 5
        clean = gain_on(held_out, pool_of(values, gains, dense), **options)
        for value, shares in kept.items():
            spoilt, sentence = values.copy(), random.integers(200)
            # The best candidate's cell does the most harm. Each seed spoils another feature.
            spoilt[sentence, gains[sentence].argmax(), seed] = value
            shares.append(gain_on(held_out, pool_of(spoilt, gains, dense), **options) / clean)
    assert {value: np.mean(shares) for value, shares in kept.items() if np.mean(shares) < 0.9} == {}


@each_learner
def test_a_scorer_that_often_fails_still_counts(held_out, learner):
    random = np.random.default_rng(0)
    values, gains = answers(random, 300)
    clean = gain_on(held_out, pool_of(values, gains), **learner)
    values[random.random(gains.shape) < 0.1, 0] = -1e9
    assert gain_on(held_out, pool_of(values, gains), **learner) > 0.9 * clean


@each_learner
def test_frequent_sentinels_never_win_by_a_weak_weight(learner):
    random = np.random.default_rng(1)
    values, gains = answers(random, 300)
    failed = random.random(gains.shape) < 0.1
    values[failed, 2], gains[failed] = -1e9, 0
    pool = pool_of(values, gains)
    chosen = pool.choose(pool.vector(hopefear.tune(pool, **learner).weights))
    assert failed.ravel()[chosen].mean() < 0.02


def test_far_values_that_are_the_signal_are_kept():
    random = np.random.default_rng(2)
    values, _ = answers(random, 300)
    marked = random.random((300, 6)) < 0.1
    values[..., 3] = marked + 1e-6 * values[..., 3] * ~marked
    gains = 10 * marked + 10 * values[..., 0]
    tuning = hopefear.tune(pool_of(values, gains), method="pro")
    assert tuning.weights["f3"] / tuning.weights["f0"] == pytest.approx(1, rel=0.3)


@pytest.mark.parametrize("dense", [0, 3])
def test_outliers_are_the_cells_that_were_spoilt(dense):
    for seed in range(20):
        random = np.random.default_rng(seed)
        starts = starts_of(random.integers(3, 9, 80))
        table = random.normal(size=(starts[-1], 3)) * [1, 1e-4, 1e4]
        table[:, 2] *= random.random(len(table)) < 0.3
        assert not len(find_outliers(naive.features_of(table, dense), starts).rows)
        rows = starts[random.choice(80, 6, replace=False)] + random.integers(3, size=6)
        cells = rows, np.arange(6) % 3
        table[cells] = random.choice([-1e9, 1e100, 3e6], 6)
        features = naive.features_of(table, dense)
        found = find_outliers(features, starts)
        assert set(zip(found.rows, found.columns)) == set(zip(*cells))
        ordinary = found.replaced_in(features)
        for row, column in zip(*cells):
            first, end = next(ends for ends in pairwise(starts) if ends[1] > row)
            substitute = ordinary.column(f"f{column}", "")[row]
            assert substitute in [0, *np.delete(table[first:end, column], row - first)]


def test_a_long_tail_holds_no_outliers():
    posteriors = np.exp(-30 * np.random.default_rng(0).random((300, 10)))
    assert not len(hopefear.Pool.from_arrays(posteriors.ravel(), posteriors).outliers.rows)


@pytest.mark.parametrize("size", [1, 2])
def test_a_whole_list_of_sentinels_drowns_no_sum(size):
    random = np.random.default_rng(3)
    values, gains = (list(each) for each in answers(random, 200))
    clean = hopefear.tune(hopefear.Pool.from_arrays(values, gains), method="maxent")
    values.append(np.full((size, 5), 1e100))
    spoilt = hopefear.tune(hopefear.Pool.from_arrays(values, [*gains, [0] * size]), method="maxent")
    assert dict(spoilt.weights) == pytest.approx(dict(clean.weights), abs=0.01)


def test_the_start_is_recovered_despite_a_wild_total(caplog):
    random = np.random.default_rng(4)
    values = random.normal(size=(300, 2))
    values[7, 0] = -1e9
    lines = [
        f"{row // 6} ||| w{int(a + b < 0)} ||| a= {a} b= {b} ||| {a + 3 * b}"
        for row, (a, b) in enumerate(values)
    ]
    with caplog.at_level(logging.INFO):
        start = hopefear.tune(lines, ["w0"] * 50, metric="wer", method="pro").start_weights
    assert start == pytest.approx([1, 3])
    assert "1 outlier among the scores, such as a -1e+09 in id 1" in caplog.text


@pytest.mark.parametrize("sentinel", [-1e9, -9999])
def test_a_sentinel_in_real_lists_is_the_only_outlier(data, sentinel):
    """benchmarks/sentinel.py has each learner's test BLEU."""
    folder = data / "multi30k"
    lists, references = folder / "nbest/dev.run1.nbest.xz", folder / "dev.en.xz"
    clean = hopefear.tune(lists, references, tokenize="none", method="mira")
    dense = clean.pool.features.dense.copy()
    dense[clean.pool.column("LM0"), 500] = sentinel
    pool = replace(clean.pool, features=replace(clean.pool.features, dense=dense))
    assert pool.outliers.rows.tolist() == [500]
    assert pool.spreads == pytest.approx(clean.pool.spreads, rel=1e-3)


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ({"typo": 1}, "no feature typo among am, lm"),
        ({"am": 1, "lmm": 1}, "no feature lmm"),
        ({"am": np.nan}, "am is 'nan'"),
        (hopefear.Weights({"am": 1, "lm": np.inf}), "lm is inf"),
        ([1, np.nan], "lm is nan"),
        ([1], "expected 2 weights"),
    ],
)
def test_weights_that_name_nothing_or_are_no_numbers(weights, message):
    pool = hopefear.Pool.from_arrays({"am": [[0, 1]], "lm": [[1, 0]]}, [[2, 3]])
    with pytest.raises(hopefear.InputError, match=message):
        pool.score(weights)
    assert pool.score({"am": 1}) == pool.score({"am": 1, "lm": 0, "spare": 1}) == 3
