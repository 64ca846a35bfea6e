"""The power of length that a score is best divided by."""

from dataclasses import replace

from hopefear.learners.outliers import without_outliers
from hopefear.learners.risk import Risk
from hopefear.learners.start import Start
from hopefear.learners.task import Task
from hopefear.lists.pool import Pool
from hopefear.runtime.arrays import Floats
from hopefear.runtime.parallel import Workers

_COARSE = (1.0, 0.75, 1.25, 0.5, 1.5, 0.25, 1.75, 2.0)  # of equals, the nearest to 1
_REFINEMENTS = (0.125, 0.0625)


def with_best_exponent(
    pool: Pool, start: Start, column: int, values: Floats, lengths: Floats, workers: Workers
) -> tuple[Pool, float]:
    """Try exponents in one column, retuning every weight for each by minimum risk."""

    def divided(exponent: float) -> Pool:
        return pool.with_values(column, values / lengths**exponent)

    def merit(exponent: float) -> float:
        return merit_of(divided(exponent), start)

    merits = dict(zip(_COARSE, workers.map(merit, _COARSE, "trying exponents")))
    for step in _REFINEMENTS:
        best = max(merits, key=merits.__getitem__)
        near = best - step, best + step
        merits.update(zip(near, workers.map(merit, near, "trying exponents")))
    best = max(merits, key=merits.__getitem__)
    return divided(best), best


def merit_of(pool: Pool, start: Start) -> float:
    """The gain that minimum risk reaches from `start`, whose spreads may be another pool's."""
    free = start.free[pool.spreads[start.free] > 0]
    task = Task(pool, replace(start, spreads=pool.spreads, free=free), pool.choose(start.weights))
    return Risk()(without_outliers(task)).history[-1]
