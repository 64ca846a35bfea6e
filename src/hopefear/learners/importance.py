"""What each feature achieves alone, and what it adds to the others."""

from collections.abc import Iterable, Mapping

import numpy as np

from hopefear.lists.pool import Pool
from hopefear.metrics.scores import MEAN
from hopefear.runtime.arrays import Floats, Ints

_FEATURES_JUDGED = 40
_NEARLY_ALL, _MOST, _ROUNDING = 0.94, 0.8, 1e-3


def judge_features(
    pool: Pool, weights: Floats, singles: Mapping[str, Ints] | None = None
) -> tuple[dict[str, float], dict[str, float]]:
    """Return each feature's gain alone, with its better sign, and the gain lost without it.

    Without it means with its weight at 0 and the others as they are. Of very many features,
    those with most influence are judged. `singles` are choices to judge in place of each
    feature alone.
    """

    def gain(scores: Floats) -> float:
        return pool.scorer.gain(pool.totals(pool.chosen(scores)))

    scores, costs = pool.features.scores(weights), {}
    alone = {name: pool.scorer.gain(pool.totals(x)) for name, x in (singles or {}).items()}
    whole = gain(scores)
    values = np.empty_like(scores)
    rest = np.empty_like(scores)
    for column in leading_features(pool, weights)[:_FEATURES_JUDGED].tolist():
        if pool.spreads[column]:
            name = pool.features.names[column]
            pool.features.scores(pool.direction(column), values)
            if not singles:
                alone[name] = max(gain(values), gain(np.negative(values, rest)))
            np.multiply(values, -weights[column], rest)
            costs[name] = whole - gain(np.add(scores, rest, rest))
    return alone, costs


def choices_alone(pool: Pool, column: int) -> Ints:
    """What one feature chooses, with its better sign."""
    axis = pool.direction(column)
    return pool.choose(max(axis, -axis, key=pool.gain))


def copies_of_label(pool: Pool, names: Iterable[str]) -> list[str]:
    """Those of these features that nearly always equal a gain or loss, or its opposite."""
    if pool.scorer.kind != MEAN or pool.ranks:
        return []
    labels = pool.scorer.sign * pool.scorer.gains(pool.statistics)
    values, counts = np.unique_counts(labels)
    # If most labels are the same, a feature must match the others too.
    is_usual = labels == values[counts.argmax()]
    if is_usual.all():
        return []
    # A label from 0 to 1 is kept on a scale of 100.
    forms = labels, labels / 100, 1 - labels / 100, -labels, -labels / 100

    def is_copy(name: str) -> bool:
        column = pool.features.column(name, "the pool")
        matches = (np.abs(column - form) <= _ROUNDING * np.ptp(form) for form in forms)
        return any(x.mean() >= _NEARLY_ALL and x[~is_usual].mean() >= _MOST for x in matches)

    return list(filter(is_copy, names))


def leading_features(pool: Pool, weights: Floats) -> Ints:
    """The columns by falling weight times spread."""
    return np.argsort(-np.abs(weights) * pool.spreads, kind="stable")
