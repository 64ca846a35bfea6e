from itertools import combinations

import numpy as np
import pytest
from runs import ORACLE, by_trec_eval, made_up, rank_fusion

import hopefear
from hopefear.learners import swaps
from hopefear.learners.line_search import error_surface
from hopefear.learners.ranked_pairs import ranked_pairs
from hopefear.learners.smooth_ranks import SmoothRanks
from hopefear.lists.features import Features
from hopefear.lists.rankings.pool import RankingPool
from hopefear.metrics.ranking import RankingMetric
from hopefear.runtime.arrays import starts_of

METRICS = [*ORACLE, "mrr@3", "ndcg@1"]


def random_pool(seed, name, is_coarse=False, longest=30):
    """Coarse values make ties, parallel lines, and many lines that cross at one point."""
    random = np.random.default_rng(seed)
    starts = starts_of(random.integers(1, longest, 5))
    shape = 3, starts[-1]
    values = random.integers(-2, 3, shape) if is_coarse else random.normal(size=shape)
    metric, grades = RankingMetric.parse(name), random.choice([0.0, 0, 0, 1, 2], starts[-1])
    shares = metric.gains(grades) / metric.norms(grades, starts).repeat(np.diff(starts))
    features = Features.of_columns("abc", values)
    return RankingPool.of(features, starts, shares, metric.measure(longest))


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("reach", [np.inf, 0.75])
def test_line_search_equals_brute_force(metric, reach):
    for seed in range(8):
        pool, random = random_pool(seed, metric, seed % 2), np.random.default_rng(seed)
        weights, direction = (
            random.integers(-2, 3, (2, 3)) / 1.0 if seed % 2 else random.normal(size=(2, 3))
        )
        edges, gains = error_surface(
            swaps.space_of(pool).envelope(weights, direction, reach), pool.scorer, 1.0
        )
        a, b = map(pool.features.scores, (weights, direction))
        lists = map(range, pool.starts, pool.starts[1:])
        pairs = (pair for rows in lists for pair in combinations(rows, 2))
        crossings = [(a[i] - a[j]) / (b[j] - b[i]) for i, j in pairs if b[i] != b[j]]
        steps = np.unique(np.clip([*crossings, -1e7, 1e7], -reach, reach))
        middles = (steps[1:] + steps[:-1]) / 2
        expected = [pool.scorer.gain(pool.totals(pool.chosen(a + x * b))) for x in middles]
        assert gains[edges.searchsorted(middles) - 1] == pytest.approx(expected, abs=1e-12)
        if reach == np.inf:
            step = hopefear.line_search(pool, weights, direction).step
            reached = pool.scorer.gain(pool.totals(pool.chosen(a + step * b)))
            assert reached == pytest.approx(max(expected))


@pytest.mark.parametrize("metric", METRICS)
def test_a_shortlist_keeps_the_score(metric):
    pool, weights = random_pool(1, metric), np.array([1.0, -0.5, 0.2])
    assert swaps.space_of(pool).near(weights, 0).gain(weights) == pool.gain(weights)


def test_too_many_swaps_are_refused(monkeypatch):
    monkeypatch.setattr(swaps, "MAX_SWAPS", 2000)
    with pytest.raises(hopefear.InputError, match="past the limit of 2,000 swaps"):
        hopefear.line_search(random_pool(0, "map", longest=200), [1, 1, 1], "a")


@pytest.mark.parametrize("metric", ["ndcg", "ndcg@3", "map", "mrr", "recall@7"])
def test_smooth_ranks_have_the_right_gradient(metric):
    pool, weights = random_pool(2, metric), np.array([1.0, -0.5, 0.2])
    smooth = SmoothRanks(pool, weights)
    rises = [smooth(weights + x)[0] - smooth(weights - x)[0] for x in 1e-6 * np.eye(3)]
    assert smooth(weights)[1] == pytest.approx(np.array(rises) / 2e-6, rel=1e-4)
    if metric in ("ndcg", "map"):
        assert smooth(30 * weights)[0] / pool.sentences == pytest.approx(pool.gain(weights), 0.03)


def test_sampled_pairs_stand_for_all():
    pool = random_pool(3, "ndcg@10", longest=100)
    scores, expected = pool.features.dense[0], np.zeros(len(pool.shares))
    for first, end in zip(pool.starts, pool.starts[1:]):
        order = first + np.argsort(-scores[first:end])
        for (at, one), (_, other) in combinations(enumerate(order), 2):
            gap = pool.shares[one] - pool.shares[other]
            expected[one if gap > 0 else other] += abs(gap) / (1 + at / 10)
    pairs = ranked_pairs(pool, scores, np.random.default_rng(0))
    assert (pool.shares[pairs.one] > pool.shares[pairs.other]).all()
    drawn = np.bincount(pairs.one, pairs.shares, len(expected))
    assert (
        np.abs(drawn / drawn.sum() - expected / expected.sum()).max()
        < pairs.shares.max() / drawn.sum()
    )


@pytest.mark.parametrize("method", ["auto", "mert", "pro", "risk"])
@pytest.mark.parametrize("metric", ["ndcg@10", "map", "mrr"])
def test_learners_beat_rank_fusion_on_new_queries(method, metric):
    noises = ("good", 0.7), ("poor", 3.0), ("useless", 50.0)
    (runs, qrels), (new_runs, new_qrels) = (made_up(x, noises=noises) for x in (0, 1))
    tuning = hopefear.tune(runs, qrels, metric=metric, method=method)
    assert tuning.start.score == pytest.approx(by_trec_eval(rank_fusion(runs), qrels, metric))
    assert tuning.best_single == ("good", pytest.approx(by_trec_eval(runs["good"], qrels, metric)))
    again = hopefear.rerank(runs, tuning.weights).as_run()
    assert by_trec_eval(again, qrels, metric) == pytest.approx(tuning.score)
    tuned = by_trec_eval(hopefear.rerank(new_runs, tuning.weights).as_run(), new_qrels, metric)
    assert tuned > by_trec_eval(rank_fusion(new_runs), new_qrels, metric) + 0.04


@pytest.mark.parametrize("method", ["mira", "perceptron", "maxent"])
def test_learners_of_winners_say_so(method):
    with pytest.raises(hopefear.InputError, match=r"not the order.*auto, mert, pro, risk"):
        hopefear.tune(*made_up(queries=2), method=method)


@pytest.mark.filterwarnings("ignore::hopefear.InputWarning")
def test_noise_brings_no_claim():
    noises = [(name, 1e4) for name in "abcd"]
    tunings = (hopefear.tune(*made_up(x, 25, 30, noises), repeats=1) for x in range(40))
    assert sum(bool(each.significant) for each in tunings) <= 2


def test_repeated_queries_share_a_fold():
    runs, qrels = made_up(queries=10)

    def twice(by_query):
        return by_query | {f"{query}b": found for query, found in by_query.items()}

    tuning = hopefear.tune({name: twice(run) for name, run in runs.items()}, twice(qrels))
    assert (tuning.groups.size, tuning.grouped_by) == (10, ["relevant documents"])


def test_threads_and_scales_change_nothing():
    runs, qrels = made_up()
    first = hopefear.tune(runs, qrels, threads=1)
    assert dict(hopefear.tune(runs, qrels, threads=3).weights) == dict(first.weights)
    runs["dense"] = {
        query: {name: int(query) * 1e9 * score - 7 for name, score in found.items()}
        for query, found in runs["dense"].items()
    }
    assert dict(hopefear.tune(runs, qrels).weights) == pytest.approx(dict(first.weights), 1e-4)


def test_fixed_and_bounded_weights():
    runs, qrels = made_up()
    tuning = hopefear.tune(runs, qrels, fusion="scores", fix={"bm25": 2})
    assert tuning.weights["dense"] > tuning.weights["bm25"] == 2
    assert tuning.start.score == pytest.approx(by_trec_eval(rank_fusion(runs), qrels))
    with pytest.warns(hopefear.InputWarning, match="worse than reciprocal rank fusion"):
        bounded = hopefear.tune(runs, qrels, fusion="scores", sign={"dense": "-"})
    assert dict(bounded.weights) == {"bm25": 1, "dense": 0}


def test_a_sentinel_does_not_switch_its_feature_off():
    runs, qrels = made_up()
    options = {"fusion": "scores", "normalize": "none"}
    clean = hopefear.tune(runs, qrels, **options)
    runs["dense"]["1"][min(runs["dense"]["1"], key=runs["dense"]["1"].get)] = -1e9
    spoilt = hopefear.tune(runs, qrels, **options)
    assert clean.pool.score(spoilt.weights) > clean.score - 0.01
