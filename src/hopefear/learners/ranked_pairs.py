"""Logistic regression on the pairs that decide a ranking, with a prior that they all count alike.

A pair is two documents of different grades near the top of a first ranking. It counts by what
their order is worth to the metric, and more the higher it stands.
"""

import numpy as np

from hopefear.learners.start import Start
from hopefear.learners.top_pairs import (
    Likelihood,
    Pairs,
    differences,
    logistic_likelihood,
    weights_from,
    with_validated_prior,
)
from hopefear.lists.rankings.pool import RRF, RankingPool
from hopefear.runtime.arrays import Floats, IntMatrix, Ints
from hopefear.runtime.kernel import inlined, kernel
from hopefear.runtime.sorting import top_rows

# Newton's method takes time in the square of the features.
_MAX_FEATURES = 256
_PAIRS, _FEWEST_PER_QUERY, _MOST_PER_QUERY = 10_000, 8, 80
_LEAST_DEPTH, _MOST_DEPTH = 80, 1000
# How far weights may differ from each other, in units of their features' spreads.
_VARIANCES = 10.0 ** np.arange(-2.5, 0.6, 0.5)
_SURELY = 3.0  # standard deviations
_WORTHWHILE = 0.29  # a discount; nDCG's falls to this at the tenth place


def fit_ranked_pairs(pool: RankingPool, start: Start, guess: Floats, seed: int) -> Floats:
    """`guess` gives the first ranking."""
    pairs = ranked_pairs(pool, pool.features.scores(guess), np.random.default_rng(seed))
    if not len(pairs.one):
        return start.weights
    if len(start.free) > _MAX_FEATURES:
        return with_validated_prior(pool.features, start, pairs)
    table = differences(pool.features, start, pairs)
    likelihood = logistic_likelihood(table, pairs.shares, pairs.sentences)
    mean, covariance = _posterior(likelihood, _shared_variance(pool, start))
    if pool.fuses:
        mean = _without_doubtful_negatives(mean, covariance)
    return weights_from(start, mean)


def ranked_pairs(pool: RankingPool, scores: Floats, random: np.random.Generator) -> Pairs:
    """A sample that stands for all of them. The better of each pair is first."""
    depth = len(pool.measure.discounts)
    rows, starts = top_rows(scores, pool.starts, int(np.clip(3 * depth, _LEAST_DEPTH, _MOST_DEPTH)))
    # Recall at 100 cares as much for the hundredth place as for the first, and MAP does not.
    reach = max(10, int(np.count_nonzero(pool.measure.discounts > _WORTHWHILE)))
    stakes = 1 / (1 + np.arange(_MOST_DEPTH) / reach)
    count = int(np.clip(_PAIRS // pool.sentences, _FEWEST_PER_QUERY, _MOST_PER_QUERY))
    room = pool.sentences * (count + 1)
    places, shares = np.empty((2, room), np.int64), np.empty(room)
    offsets = random.random(pool.sentences)
    found = _draw(pool.shares[rows], starts, stakes, count, offsets, places, shares)
    (better, worse), shares = places[:, :found], shares[:found]
    queries = starts.searchsorted(better, "right") - 1
    shares *= np.count_nonzero(np.diff(queries, prepend=-1)) / (shares.sum() or 1.0)
    return Pairs(rows[better], rows[worse], shares, queries)


def _shared_variance(pool: RankingPool, start: Start) -> Floats:
    """The prior is wide along the start, all scores together, all ranks, and the held weights."""
    directions = [(start.weights * start.spreads)[start.free]]
    if pool.fuses:
        is_rank = np.array([pool.features.names[at].endswith(RRF) for at in start.free])
        directions += [1.0 * is_rank, 1.0 * ~is_rank]
    variance = np.zeros((len(start.free) + 1, len(start.free) + 1))
    variance[-1, -1] = 1
    for each in directions:
        variance[:-1, :-1] += np.outer(each, each) / (each @ each or 1.0)
    return variance


def _posterior(likelihood: Likelihood, shared: Floats) -> tuple[Floats, Floats]:
    """Average over how much the weights differ, by the evidence for each. Also their covariance."""
    curvature, pull = likelihood.curvature / likelihood.noise, likelihood.pull / likelihood.noise
    priors = shared + _VARIANCES[:, None, None] * np.eye(len(pull))
    covariances = np.linalg.inv(np.linalg.inv(priors) + curvature)
    means = covariances @ pull
    logs = means @ pull + np.linalg.slogdet(covariances)[1] - np.linalg.slogdet(priors)[1]
    chances = np.exp((logs - logs.max()) / 2)
    chances /= chances.sum()
    return chances @ means, np.tensordot(chances, covariances, 1)


def _without_doubtful_negatives(mean: Floats, covariance: Floats) -> Floats:
    """Being found by a retriever does not count against a document, unless that is plain."""
    is_open = np.ones(len(mean), bool)
    while True:
        deviations = np.sqrt(covariance.diagonal().clip(min=1e-300))
        depths = np.where(is_open & (mean > -_SURELY * deviations), -mean / deviations, 0)
        if depths.max() <= 0:
            return np.where(is_open, mean, 0)
        # The other weights are those that go with a 0 here.
        worst = depths.argmax()
        slopes = covariance[worst] / covariance[worst, worst]
        mean, is_open[worst] = mean - slopes * mean[worst], False
        covariance = covariance - np.outer(slopes, covariance[worst])


@kernel
def _draw(
    gains: Floats,
    starts: Ints,
    stakes: Floats,
    count: int,
    offsets: Floats,
    pairs: IntMatrix,
    shares: Floats,
) -> int:
    """Systematic sampling: about `count` pairs a query, each as likely as its share is large."""
    found = 0
    for query in range(len(offsets)):
        first, total = starts[query], 0.0
        own = gains[first : starts[query + 1]]
        for better in range(len(own)):
            for worse in range(len(own) if own[better] else 0):
                total += _share(own, stakes, better, worse)
        stride = total / count
        due = stride * offsets[query]
        for better in range(len(own) if total else 0):
            for worse in range(len(own) if own[better] else 0):
                share = _share(own, stakes, better, worse)
                due -= min(share, stride)
                if due < 0:
                    pairs[0, found], pairs[1, found] = first + better, first + worse
                    shares[found] = max(share, stride)
                    due, found = due + stride, found + 1
    return found


@inlined
def _share(gains: Floats, stakes: Floats, better: int, worse: int) -> float:
    return float(max(gains[better] - gains[worse], 0.0) * stakes[np.uint64(min(better, worse))])
