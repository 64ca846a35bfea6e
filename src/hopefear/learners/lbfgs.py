"""L-BFGS (Liu and Nocedal 1989) with a backtracking line search.

Importing SciPy's would take longer than PRO's whole fit. The tests compare the two.
"""

from collections import deque
from collections.abc import Callable, Iterator

import numpy as np

from hopefear.runtime.arrays import Floats

Function = Callable[[Floats], tuple[float, Floats]]  # a value and its gradient

_MEMORY = 10
_SUFFICIENT_RISE = 1e-4
_MOST_BACKTRACKS = 12


def ascend(function: Function, point: Floats, steps: int, tolerance: float) -> Iterator[Floats]:
    """Yield ever higher points, until a step gains less than `tolerance`."""
    value, gradient = function(point)
    memory: deque[tuple[Floats, Floats, float]] = deque(maxlen=_MEMORY)
    for _ in range(steps):
        if not gradient.any():
            return
        step = _newton_step(gradient, memory)
        for _ in range(_MOST_BACKTRACKS):
            predicted_rise = float(gradient @ step)
            new_value, new_gradient = function(point + step)
            rise = new_value - value
            if rise >= _SUFFICIENT_RISE * predicted_rise:
                break
            # Go to the top of the parabola through what is known.
            step = step * max(0.1, predicted_rise / (2 * (predicted_rise - rise)))
        else:
            return
        gradient_change = gradient - new_gradient
        if (curvature := float(step @ gradient_change)) > 1e-10 * predicted_rise:
            memory.append((step, gradient_change, curvature))
        point, value, gradient = point + step, new_value, new_gradient
        yield point
        if rise < tolerance and len(memory) > 1:
            return


def _newton_step(gradient: Floats, memory: deque[tuple[Floats, Floats, float]]) -> Floats:
    if not memory:
        return gradient * (0.3 / float(np.linalg.norm(gradient)))
    step, shares = gradient.copy(), []
    for moved, gradient_change, curvature in reversed(memory):
        shares.append(moved @ step / curvature)
        step -= shares[-1] * gradient_change
    _, gradient_change, curvature = memory[-1]
    step *= curvature / (gradient_change @ gradient_change)
    for (moved, gradient_change, curvature), share in zip(memory, reversed(shares)):
        step += (share - gradient_change @ step / curvature) * moved
    return step
