"""Model 2 with a prior for the diagonal (Dyer, Chahuneau and Smith 2013).

Produced word j of m comes from given word i of n in proportion to exp(-tension |i/n - j/m|).
With no tension this is Model 1.
"""

import math

import numpy as np

from hopefear.runtime.arrays import Floats, SingleMatrix
from hopefear.runtime.kernel import shared

# Sums over linked words: of the distance from the diagonal, and of its prior mean and variance.
_OBSERVED, _EXPECTED, _VARIANCE = range(3)
MOMENTS = 3
_LEAST_TENSION, FIRST_TENSION, _MOST_TENSION = 0.1, 4.0, 14.0


def next_tension(tension: float, moments: Floats) -> float:
    """Take a Newton step towards the tension under which links lie as far out as observed."""
    if moments[_VARIANCE] < 1e-9:
        return tension
    step = (moments[_EXPECTED] - moments[_OBSERVED]) / moments[_VARIANCE]
    return float(np.clip(tension + step, _LEAST_TENSION, _MOST_TENSION))


@shared
def diagonal_posteriors(
    grid: SingleMatrix, given: int, produced: int, tension: float, null: float, moments: Floats
) -> None:
    """Turn a sentence pair's grid of emissions into posteriors, and add to `moments`."""
    step = 1 / given
    growth, decay = math.exp(tension * step), math.exp(-tension * step)
    for j in range(produced):
        row, diagonal = grid[j], (j + 1) / produced
        # The prior rises by a constant factor up to the diagonal, and falls likewise after it.
        rising, falling = math.exp(-tension * diagonal), math.exp(tension * diagonal)
        priors = mean = square = linked = observed = 0.0
        for i in range(1, given + 1):
            rising *= growth
            falling *= decay
            prior = min(rising, falling)
            distance = abs(i * step - diagonal)
            priors += prior
            mean += prior * distance
            square += prior * distance * distance
            joint = prior * row[i]
            linked += joint
            observed += joint * distance
            row[i] = joint
        share = (1 - null) / priors
        total = null * row[0] + share * linked
        scale = np.float32(share / total)
        row[0] *= null / total
        for i in range(1, given + 1):
            row[i] *= scale
        mean /= priors
        moments[_OBSERVED] += observed * scale
        moments[_EXPECTED] += linked * scale * mean
        moments[_VARIANCE] += linked * scale * (square / priors - mean * mean)
