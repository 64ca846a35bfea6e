"""Minimum error rate training (Och 2003): exact line searches from many starting points.

Restarts run in waves. The first wave climbs from the given weights and from uniform draws; later
ones walk away from the best point so far (Moore and Quirk 2008), each wave in smaller steps.
Draws and steps are in units of each feature's spread, so no feature's scale matters.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from hopefear.errors import InputError
from hopefear.learners.envelope import SearchSpace
from hopefear.learners.learner import Abilities, Learner
from hopefear.learners.line_search import best_step, error_surface
from hopefear.learners.start import Start
from hopefear.learners.swaps import space_of
from hopefear.learners.task import Learnt, Task
from hopefear.options.learners import MertOptions
from hopefear.runtime.arrays import Floats

MAX_FEATURES = 2000
_RESTARTS, _RESTARTS_ON_FORESTS = 20, 4
# The distance that each wave's walks cover, relative to the size of the weights.
_WALK_RADII = (0.3, 0.18, 0.11, 0.07)
_WALK_STEPS = 3
# Random directions per round: over whole lines, which is costly, and near the weights.
_DIRECTIONS_AFAR, _DIRECTIONS_NEARBY = 2, 6
# A climb ends when a round gains less than this share of the range of its error surfaces.
_WORTHWHILE = 0.06
# Near an optimum the best step is short, and only the few candidates close behind each winner
# matter. These are the longest step and the largest such gap, relative to the weights' size.
_NEARBY, _MARGIN = 0.15, 0.3


class Mert(MertOptions, Learner):
    @property
    def abilities(self) -> Abilities:
        return Abilities(
            searches_forests=True, takes_forests=self.sentence_gain is None, ranks=True
        )

    def __call__(self, task: Task) -> Learnt:
        # Each list has only its one vote in an exact search, so outliers need no hiding.
        task = replace(task, pool=task.actual)
        space = task.forests or space_of(task.for_sentences(self.sentence_gain).pool)
        waves = list(self._waves(space, task))
        return Learnt(waves[-1], [task.pool.gain(each) for each in [task.start.weights, *waves]])

    def _waves(self, space: SearchSpace, task: Task) -> Iterator[Floats]:
        """Yield the best weights after each wave, which are the start's unless others beat them."""
        if len(task.start.free) > MAX_FEATURES:
            raise InputError(
                f"MERT tunes at most {MAX_FEATURES:,} features, and the lists have "
                f"{len(task.start.free):,}; use another --method, or hold the rest with --fix"
            )
        climber = partial(_Climber, task.start, self, task.seed)
        radii = _WALK_RADII if self.restart_from == "walk" else ()
        usual = _RESTARTS if task.forests is None else _RESTARTS_ON_FORESTS
        runs = (usual if self.restarts is None else self.restarts) + 1
        # The last search is as costly as any, so an odd run joins it and keeps the cores even.
        last = range(runs - (runs > 1 and runs % 2), runs + 1)
        first, *waves = np.array_split(np.arange(last[0]), len(radii) + 1)
        label = f"MERT, wave {{}} of {len(waves) + 1}"

        def from_afar(run: int) -> Point:
            return climber(space, run).from_afar()

        def from_nearby(run: int) -> Point:
            weights = climber(region, run).from_nearby(best, radius).weights
            return Point(space.copy().gain(weights), weights)

        def from_best(run: int) -> Point:
            return climber(space, run).search_widely(best.weights)

        best = _highest(task.workers.map(from_afar, first, label.format(1)))
        for number, (wave, radius) in enumerate(zip(waves, radii), 2):
            yield best.weights
            margin = (_MARGIN + 2 * radius) * task.start.size(best.weights)
            region = space.near(best.weights, margin)
            best = _highest([best, *task.workers.map(from_nearby, wave, label.format(number))])
        yield _highest(task.workers.map(from_best, last, "MERT, last search")).weights


class Point(NamedTuple):
    gain: float
    weights: Floats


def _highest(points: list[Point]) -> Point:
    """Of equals the first, unless it is all zeros, which only the order of the lists supports."""
    return max(points, key=lambda point: (point.gain, point.weights.any()))


class _Climber:
    """One restart, with its own random numbers."""

    def __init__(
        self, start: Start, settings: Mert, seed: int, space: SearchSpace, run: int
    ) -> None:
        self._space, self._start, self._settings, self._run = space.copy(), start, settings, run
        self._random = np.random.default_rng([seed, run])

    def from_afar(self) -> Point:
        weights = self._start.weights.copy()
        if self._run:
            drawn = self._random_vector(self._start.size(weights) or 1.0)
            weights[self._start.free] = drawn[self._start.free]
        return self.search_widely(weights)

    def from_nearby(self, origin: Point, radius: float) -> Point:
        """Climb after a short Metropolis walk, whose temperature is the loss of its first step."""
        stride = radius * (self._start.size(origin.weights) or 1.0) / np.sqrt(_WALK_STEPS)
        weights = origin.weights + self._random_vector(stride)
        gain = self._space.gain(weights)
        temperature = abs(origin.gain - gain)
        for _ in range(_WALK_STEPS - 1):
            proposal = weights + self._random_vector(stride)
            proposed = self._space.gain(proposal)
            if gain - proposed <= temperature * self._random.exponential():
                weights, gain = proposal, proposed
        return self.climb(weights)

    def climb(self, weights: Floats) -> Point:
        """Search near the weights, round after round, until that is no longer worthwhile."""
        weights = self._start.clipped(weights)
        best = Point(self._space.gain(weights), weights)
        while True:
            shortlist = self._space.near(best.weights, _MARGIN * self._start.size(best.weights))
            found, gain_range = self._round(shortlist, best.weights, _NEARBY)
            if found.gain - best.gain <= _WORTHWHILE * gain_range:
                return _highest([best, found])
            best = found

    def search_widely(self, weights: Floats) -> Point:
        """One round over whole lines, then a climb."""
        weights = self._start.clipped(weights)
        first = Point(self._space.gain(weights), weights)
        found, _ = self._round(self._space, weights, np.inf)
        return self.climb(_highest([first, found]).weights)

    def _round(self, space: SearchSpace, weights: Floats, reach: float) -> tuple[Point, float]:
        """Search each direction in turn. Also return the widest range of gains on any surface."""
        gain_range = 0.0
        for direction in self._directions(reach):
            unit = self._start.unit(weights, direction)
            envelope = space.envelope(weights, direction, reach * unit)
            surface = error_surface(envelope, space.scorer, unit)
            allowed = surface.between(*self._start.room(weights, direction))
            step = best_step(allowed, unit, self._settings.smooth, self._settings.smooth_by)
            weights = self._start.clipped(weights + step * direction)
            gain_range = max(gain_range, surface.gains.max() - surface.gains.min())
        # The gain comes from a full reranking, since rounding or the shortlist may be wrong.
        return Point(self._space.gain(weights), weights), gain_range

    def _directions(self, reach: float) -> Iterator[Floats]:
        for column in self._start.free:
            yield np.eye(1, len(self._start.weights), column)[0]
        count = self._settings.directions
        free = len(self._start.free)
        if count is None:
            count = max(_DIRECTIONS_AFAR, 8 - free) if reach == np.inf else _DIRECTIONS_NEARBY
        for _ in range(count if free > 1 else 0):
            yield self._random_vector(1.0)

    def _random_vector(self, size: float) -> Floats:
        vector = self._start.spanning(self._random.uniform(-1, 1, len(self._start.free)))
        return vector * (size / self._start.size(vector))
