"""A last fit of the output's length, to the corpus score or within a limit.

No sentence gain gets the length right on every corpus, so learners that use one end with this.
"""

import numpy as np

from hopefear.learners.envelope import PoolSpace
from hopefear.learners.line_search import best_step, error_surface
from hopefear.learners.start import regress
from hopefear.learners.task import Learnt, Task
from hopefear.metrics.scores import HYPOTHESIS_LENGTH, highest_length_ratio
from hopefear.runtime.arrays import Floats

# The share of the plateaus, on each side, that a plateau is averaged with.
_NEIGHBOURS = 0.01
# The features must account for this much of the length's spread for a fit to be about length.
_EXPLAINED = 0.5
_LONGEST_STEP, _HALVINGS = 4.0, 14  # in sizes of the weights


def with_fitted_length(task: Task, learnt: Learnt) -> Learnt:
    fitted = task.safe(fit_length(task, learnt.weights))
    return Learnt(fitted, [*learnt.history, task.actual.gain(fitted)])


def length_direction(task: Task, column: int = HYPOTHESIS_LENGTH) -> Floats | None:
    """The weights that best predict length: the word penalty, if there is one."""
    pool, start = task.pool, task.start
    lengths = pool.statistics[:, column].astype(np.float64)
    spreads = np.zeros_like(start.spreads)
    spreads[start.free] = start.spreads[start.free]
    direction = regress(pool.features, pool.starts, spreads, lengths)
    explained = pool.spread_of(pool.features.scores(direction))
    return direction if explained > _EXPLAINED * pool.spread_of(lengths) else None


def fit_length(task: Task, weights: Floats) -> Floats:
    pool, start, direction = task.pool, task.start, length_direction(task)
    if direction is None or not start.size(weights):
        return weights
    unit = start.unit(weights, direction)
    surface = error_surface(PoolSpace(pool).envelope(weights, direction, unit), pool.scorer, unit)
    neighbours = int(_NEIGHBOURS * len(surface.gains))
    return weights + best_step(surface, unit, neighbours) * direction


def shortened(task: Task, weights: Floats, longest: float) -> Floats:
    """Take the least step toward shorter candidates that keeps the length ratio within a limit."""
    pool = task.actual

    def ratio_of(trial: Floats) -> tuple[float, int]:
        return highest_length_ratio(pool.scorer, pool.totals(pool.choose(trial)))

    ratio, column = ratio_of(weights)
    if ratio <= longest or (direction := length_direction(task, column)) is None:
        return weights
    step = task.start.unit(weights, direction) * direction
    # If even the longest step falls short, the pool lacks short candidates, and it will find some.
    low, high = 0.0, _LONGEST_STEP
    for _ in range(_HALVINGS):
        middle = (low + high) / 2
        fits = ratio_of(weights - middle * step)[0] <= longest
        low, high = (low, middle) if fits else (middle, high)
    return weights - high * step
