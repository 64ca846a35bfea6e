"""A ranking's score with each rank replaced by its expectation (Qin, Liu and Li 2010).

One document is above another with the logistic probability of their difference in score. So the
score becomes smooth in the weights, and approaches the true one as they grow.
"""

import math

import numpy as np

from hopefear.learners.softmax import softmax
from hopefear.lists.rankings.pool import RankingPool
from hopefear.metrics.ranking import CUMULATIVE, FIRST, Measure
from hopefear.runtime.arrays import Floats, Ints, longest_row
from hopefear.runtime.kernel import kernel
from hopefear.runtime.sorting import top_rows

_LEAST_DEPTH, _MOST_DEPTH = 50, 300
_FADING = 0.15  # the width of the cut-off, relative to its depth


class SmoothRanks:
    """It looks only at the documents near the top under the weights that it was made for."""

    def __init__(self, pool: RankingPool, weights: Floats) -> None:
        depth = len(pool.measure.discounts)
        most = max(int(np.clip(3 * depth, _LEAST_DEPTH, _MOST_DEPTH)), depth * 3 // 2)
        most = _MOST_DEPTH if depth >= longest_row(pool.starts) else most
        self.pool = pool.with_rows(*top_rows(pool.features.scores(weights), pool.starts, most))
        places = np.arange(longest_row(self.pool.starts) + 1)
        discounts = pool.measure.discounts.take(places, mode="clip")
        if depth < longest_row(pool.starts):
            discounts *= (1 - np.tanh((places + 0.5 - depth) / (2 * _FADING * depth + 1))) / 2
        self._measure = pool.measure._replace(discounts=discounts)

    def __call__(self, weights: Floats) -> tuple[float, Floats]:
        """Return the sum over queries, and its gradient."""
        pool = self.pool
        odds, _ = softmax(pool.features.scores(weights), pool.starts)
        slopes, chances = np.zeros(len(odds)), np.empty(len(self._measure.discounts))
        value = _smooth_value(odds, pool.shares, pool.starts, self._measure, chances, slopes)
        return value, pool.features.weighted_sums(slopes)


@kernel
def _smooth_value(
    odds: Floats, shares: Floats, starts: Ints, measure: Measure, chances: Floats, slopes: Floats
) -> float:
    """Add each score's derivative to `slopes`. `odds` are the exponentials of the scores."""
    value, discounts = 0.0, measure.discounts
    for query in range(len(starts) - 1):
        first, end = starts[query], starts[query + 1]
        own, own_shares, own_slopes = odds[first:end], shares[first:end], slopes[first:end]
        for row in range(len(own)):
            if not own_shares[row]:
                continue
            for other in range(len(own)):
                chances[other] = own[other] / (own[other] + own[row])
            chances[row] = above = relevant_above = 0.0
            for other in range(len(own)):
                above += chances[other]
                relevant_above += chances[other] * (own_shares[other] != 0)
            place = int(above)
            fall = discounts[place + 1] - discounts[place]
            discount = discounts[place] + (above - place) * fall
            times, rise = 1.0, 0.0
            if measure.counting == CUMULATIVE:
                times, rise = 1 + relevant_above, 1.0
            elif measure.counting == FIRST:
                times, rise = math.exp(-relevant_above), -math.exp(-relevant_above)
            value += own_shares[row] * discount * times
            by_any, by_relevant = own_shares[row] * fall * times, own_shares[row] * discount * rise
            total = 0.0
            for other in range(len(own)):
                slope = chances[other] * (1 - chances[other])
                slope *= by_any + by_relevant * (own_shares[other] != 0)
                own_slopes[other] += slope
                total += slope
            own_slopes[row] -= total
    return value
