"""Gradient ascent over the free weights, each measured in its feature's spread."""

from collections import deque
from collections.abc import Iterable, Iterator
from itertools import chain

import numpy as np

from hopefear.learners.lbfgs import Function, ascend
from hopefear.learners.start import Start
from hopefear.runtime.arrays import Floats

# The log of how far held weights may shrink or grow beside the others.
_MOST_RESCALING = 7


def climb(
    objective: Function, start: Start, weights: Floats, steps: int, tolerance: float
) -> Iterator[Floats]:
    """Yield ever better weights, from `weights`, until a step gains less than `tolerance`.

    Held weights keep their ratios, but grow and shrink together: how sharp the model should be
    has nothing to do with the scale that a user wrote them on. `Start.settled` undoes that.
    """
    held = start.without_free(weights)
    held[start.spreads == 0] = 0

    def held_scale(point: Floats) -> float:
        return float(np.exp(point[-1].clip(-_MOST_RESCALING, _MOST_RESCALING)))

    def weights_at(point: Floats) -> Floats:
        return start.spanning(point[:-1]) + held_scale(point) * held

    def at(point: Floats) -> tuple[float, Floats]:
        value, gradient = objective(weights_at(point))
        along_held = held_scale(point) * (gradient @ held)
        return value, np.append(gradient[start.free] / start.spreads[start.free], along_held)

    first = np.append((weights * start.spreads)[start.free], 0.0)
    return map(weights_at, ascend(at, first, steps, tolerance))


def with_prior(objective: Function, spreads: Floats, l2: float) -> Function:
    """Subtract l2 / 2 times the squared size of the weights."""

    def regularised(weights: Floats) -> tuple[float, Floats]:
        value, gradient = objective(weights)
        scaled = weights * spreads
        return value - l2 / 2 * float(scaled @ scaled), gradient - l2 * scaled * spreads

    return regularised


def last_of(steps: Iterable[Floats], first: Floats) -> Floats:
    """Where a path from `first` ends, even if it takes no step."""
    return deque(chain([first], steps), maxlen=1)[0]
