from itertools import pairwise

import naive
import numpy as np
import pytest

from hopefear.learners.envelope import PoolSpace
from hopefear.learners.line_search import Surface, best_step, error_surface, smoothed
from hopefear.lists.pool import Pool


@pytest.mark.parametrize("metric", ["bleu", "chrf", "wer"])
@pytest.mark.parametrize("whole", [True, False])
def test_the_surface_equals_brute_force(metric, whole):
    random = np.random.default_rng(0)
    for trial in range(40):
        pool, table = naive.random_pool(random, metric, whole=whole, most=[4, 12][trial % 2])
        space, weights = PoolSpace(pool), random.integers(-2, 3, 4).astype(float)
        for direction in [np.eye(4)[trial % 4], random.integers(-2, 3, 4).astype(float)]:
            edges, gains = naive.error_surface(pool, table, weights, direction)
            surface = error_surface(space.envelope(weights, direction), pool.scorer, 1.0)
            assert surface.gains.tolist() == gains
            assert surface.edges == pytest.approx(edges, rel=1e-9)

            step = best_step(surface, 1.0)
            exact = naive.error_surface(
                pool, table, weights + round(step * 2**30) / 2**30 * direction, np.zeros(4)
            )
            assert exact[1] == [max(gains)]
            weights = weights + direction


@pytest.mark.parametrize("whole", [True, False])
def test_a_short_search_is_the_middle_of_the_whole_one(whole):
    random = np.random.default_rng(1)
    for _ in range(60):
        pool, _ = naive.random_pool(random, most=150, whole=whole)
        weights, direction = random.integers(-3, 4, (2, 4)).astype(float)
        space, reach = PoolSpace(pool), random.choice([0.25, 1, 3])
        edges, gains = error_surface(space.envelope(weights, direction), pool.scorer, 1.0)
        short = error_surface(space.envelope(weights, direction, reach), pool.scorer, 1.0)
        inside = (edges[1:] > -reach) & (edges[:-1] < reach)
        assert short.gains.tolist() == gains[inside].tolist()
        assert short.edges == pytest.approx([-reach, *edges[:-1][inside][1:], reach])


@pytest.mark.parametrize("curved", [False, True])
def test_long_lists_have_the_right_winner_on_every_segment(curved):
    random = np.random.default_rng(2)
    slopes = random.normal(size=700)
    table = np.column_stack([-(slopes**2) if curved else random.normal(size=700), slopes])
    pool = Pool(naive.features_of(table, 2), np.array([0, 700]), np.zeros((700, 1), np.int32), None)
    lefts, rows, *_ = PoolSpace(pool).envelope(*np.eye(2))
    middles = [(a + b) / 2 for a, b in pairwise([lefts[1] - 1e6, *lefts[1:], lefts[-1] + 1e6])]
    assert rows.tolist() == [np.argmax(table @ [1, step]) for step in middles]
    assert len(rows) == 700 or not curved


def test_a_shortlist_keeps_the_candidates_within_its_margin():
    pool, table = naive.random_pool(np.random.default_rng(4), sentences=20, most=30, whole=False)
    weights, nearby = np.array([1, -2, 0.5, 1]), np.array([1.01, -2, 0.51, 1])
    shortlist = PoolSpace(pool).near(weights, margin=1)
    assert shortlist.gain(nearby) == pool.gain(nearby)
    scores = np.split(table @ weights, pool.starts[1:-1])
    close = np.concatenate([own >= own.max() - 1 for own in scores])
    rows = naive.best_rows(np.where(close, table @ -weights, -np.inf), pool.starts)
    assert shortlist.gain(-weights) == pool.scorer.gain(pool.totals(rows)) != pool.gain(-weights)


def test_crossings_that_differ_only_by_rounding_make_no_plateau():
    # Both sentences switch at 0.3, one for the better and one for the worse.
    table = np.array([[0.3, 0], [0, 1], [0.1 + 0.2, 0], [0, 1]])
    statistics = np.array([[1, 1, errors, 1] for errors in (1, 0, 0, 1)], np.int32)
    scorer = naive.random_pool(np.random.default_rng(0), "wer")[0].scorer
    pool = Pool(naive.features_of(table, 2), np.array([0, 2, 4]), statistics, scorer)
    assert error_surface(PoolSpace(pool).envelope(*np.eye(2)), scorer, 1.0).gains.tolist() == [-50]


@pytest.mark.parametrize(("by", "combine"), [("mean", np.mean), ("min", np.min)])
@pytest.mark.parametrize("neighbours", [1, 3, 50])
def test_smoothing(by, combine, neighbours):
    gains = np.random.default_rng(3).normal(size=12)
    windows = [gains[max(0, at - neighbours) : at + neighbours + 1] for at in range(12)]
    assert smoothed(gains, neighbours, by) == pytest.approx(list(map(combine, windows)))


def test_smoothing_prefers_a_broad_hill_to_a_spike():
    surface = Surface(np.array([-np.inf, *range(7), np.inf]), np.array([0.0, 9, 0, 1, 6, 7, 6, 1]))
    assert best_step(surface, 1.0) == 0.5
    assert best_step(surface, 1.0, 1) == 4.5
