from itertools import pairwise, product

import naive
import numpy as np
import pytest

from hopefear.runtime.hashing import number_distinct


def test_choices_match_brute_force():
    random = np.random.default_rng(0)
    for _ in range(30):
        pool, table = naive.random_pool(random)
        weights = random.integers(-2, 3, 4).astype(float)
        assert pool.choose(weights).tolist() == naive.best_rows(table @ weights, pool.starts)


def test_spreads_are_mean_deviations_of_the_lists_that_vary():
    random = np.random.default_rng(1)
    for _ in range(30):
        pool, table = naive.random_pool(random, most=4)
        deviations = np.array([table[a:b].std(axis=0) for a, b in pairwise(pool.starts)])
        expected = deviations.sum(axis=0) / np.maximum((deviations > 0).sum(axis=0), 1)
        assert pool.features.spreads(pool.starts) == pytest.approx(expected)


@pytest.mark.parametrize("dense", [0, 1])
def test_a_constant_has_no_spread_despite_rounding(dense):
    assert naive.features_of(np.full((7, 1), 0.1), dense).spreads(np.array([0, 7])) == 0


def test_the_oracle_is_exact_for_error_rates():
    pool, _ = naive.random_pool(np.random.default_rng(2), "wer", sentences=5, most=4)
    choices = product(*(range(*ends) for ends in pairwise(pool.starts)))
    best = max(pool.scorer.gain(pool.totals(list(rows))) for rows in choices)
    assert pool.scorer.gain(pool.totals(pool.oracle([pool.starts[:-1]]))) == best


@pytest.mark.parametrize("count", [0, 10, 50_000])
def test_number_distinct(count):
    keys = np.random.default_rng(3).integers(count + 1, size=count).astype(np.uint64)
    seen = {}
    numbers, firsts = number_distinct(keys)
    assert numbers.tolist() == [seen.setdefault(key, len(seen)) for key in keys.tolist()]
    assert keys[firsts].tolist() == list(seen)
