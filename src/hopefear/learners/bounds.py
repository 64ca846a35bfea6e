"""Bounds on weights, for learners that know nothing of them."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from hopefear.learners.task import Learnt, Task
from hopefear.runtime.arrays import Floats


def learn_within_bounds(
    learner: Callable[[Task], Learnt], task: Task, rescaled: Callable[[Floats], Floats]
) -> Learnt:
    """Hold each weight that crosses a bound at that bound, and learn the rest again.

    `rescaled` chooses a scale for weights whose scale nothing holds.
    """
    learnt = learner(task)
    weights, start = rescaled(learnt.weights), task.start
    while (crossed := start.clipped(weights) != weights).any():
        pinned = np.where(crossed, start.clipped(weights), start.weights)
        start = replace(start, weights=pinned, free=start.free[~crossed[start.free]])
        task = replace(task, start=start)
        learnt = learner(task) if len(start.free) else task.follow([])
        weights = rescaled(learnt.weights) if not start.size(start.held) else learnt.weights
    return replace(learnt, weights=weights)
