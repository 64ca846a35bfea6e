"""What each feature achieves alone, and what it adds to the others."""

import numpy as np

from hopefear.arrays import Floats, Ints
from hopefear.nbest.lists import best_rows
from hopefear.nbest.pool import Pool

_FEATURES_JUDGED = 40


def judge_features(pool: Pool, weights: Floats) -> tuple[dict[str, float], dict[str, float]]:
    """Return each feature's gain alone, with its better sign, and the gain lost without it.

    Without it means with its weight at 0 and the others as they are. Of very many features,
    those with most say are judged.
    """

    def gain(scores: Floats) -> float:
        return pool.scorer.gain(pool.totals(best_rows(scores, pool.starts)))

    scores, alone, costs = pool.features.scores(weights), {}, {}
    whole = gain(scores)
    values = np.empty_like(scores)
    rest = np.empty_like(scores)
    for column in leading_features(pool, weights)[:_FEATURES_JUDGED].tolist():
        if pool.spreads[column]:
            name = pool.features.names[column]
            pool.features.scores(pool.direction(column), values)
            alone[name] = max(gain(values), gain(np.negative(values, rest)))
            np.multiply(values, -weights[column], rest)
            costs[name] = whole - gain(np.add(scores, rest, rest))
    return alone, costs


def leading_features(pool: Pool, weights: Floats) -> Ints:
    """The columns by falling weight times spread."""
    return np.argsort(-np.abs(weights) * pool.spreads, kind="stable")
