"""Single steps of the learners, for teaching and for experiments."""

from typing import Any, NamedTuple

import numpy as np

from hopefear.learners.line_search import best_step, error_surface
from hopefear.learners.pro import Pro
from hopefear.learners.start import Start
from hopefear.learners.swaps import space_of
from hopefear.learners.task import Task
from hopefear.lists.pool import Pool
from hopefear.runtime.arrays import Floats, Ints


class LineSearch(NamedTuple):
    step: float  # to the middle of the best plateau
    weights: Floats  # after that step
    score: float  # there
    edges: Floats  # plateau p runs from step edges[p] to edges[p + 1]
    scores: Floats  # of each plateau


def line_search(pool: Pool, weights: Any, direction: Any, smooth: int = 0) -> LineSearch:
    """Och's exact search along `direction`: a feature's name or number, or a vector."""
    start = Start.of(pool, weights)
    along = pool.direction(direction)
    unit = start.unit(start.weights, along)
    surface = error_surface(space_of(pool).envelope(start.weights, along), pool.scorer, unit)
    step = best_step(surface, unit, smooth)
    plateau = surface.edges.searchsorted(step) - 1
    if pool.gain(start.weights + step * along) < surface.gains[plateau] - 1e-9:
        # Lines may tie at one step within a plateau, and round numbers land on such steps.
        step += min(surface.edges[plateau + 1] - step, unit) / np.pi
    moved = start.weights + step * along
    step, plateau_scores = float(step), pool.scorer.sign * surface.gains
    return LineSearch(step, moved, pool.score(moved), surface.edges, plateau_scores)


def pro_pairs(pool: Pool, seed: int = 0, **settings: Any) -> Ints:
    """Return PRO's sample as (pairs, 2): the better candidate's row, and the worse one's."""
    start = Start.of(pool, np.zeros(len(pool.features.names)))
    return Pro(**settings).pairs(Task(pool, start, pool.starts[:-1], seed))
