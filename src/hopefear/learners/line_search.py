"""The exact error surface along one direction, and the best step on it."""

from typing import NamedTuple

import numpy as np

from hopefear.learners.envelope import Envelope
from hopefear.metrics.scores import Scorer, gain_of
from hopefear.runtime.arrays import Floats, Int32Matrix, Ints
from hopefear.runtime.kernel import kernel

# A plateau this narrow, relative to the weights, comes from rounding: no weights land on it.
_RESOLUTION = 1e-11
# How far to step into a plateau that has no other end, relative to the weights.
_MARGIN = 0.1


class Surface(NamedTuple):
    """Plateau p runs from edges[p] to edges[p + 1]. Neighbours differ in gain."""

    edges: Floats  # from -reach to reach
    gains: Floats

    def between(self, low: float, high: float) -> "Surface":
        """The part from step `low` to `high`, which lie on either side of 0."""
        if low <= self.edges[0] and self.edges[-1] <= high:
            return self
        first = np.searchsorted(self.edges[1:-1], low, "right")
        last = np.searchsorted(self.edges[1:-1], high)
        last = max(first, last)
        return Surface(self.edges[first : last + 2].clip(low, high), self.gains[first : last + 1])


def smoothed(gains: Floats, neighbours: int, by: str) -> Floats:
    """Judge a plateau together with its neighbours on each side (Cer et al. 2008)."""
    reach = min(neighbours, len(gains) - 1)
    if not reach:
        return gains
    padded = np.pad(gains, reach, constant_values=np.nan)
    windows = np.lib.stride_tricks.sliding_window_view(padded, 2 * reach + 1)
    return np.asarray((np.nanmean if by == "mean" else np.nanmin)(windows, axis=1))


def error_surface(envelope: Envelope, scorer: Scorer, unit: float) -> Surface:
    """Sweep all sentences' breakpoints. `unit` is a step about as large as the weights."""
    segments, columns = len(envelope.lefts), envelope.statistics.shape[1]
    steps, edges, gains = np.empty((3, segments + 1))
    totals = np.zeros(columns)
    changes = np.empty((segments, columns), np.int32)
    steps = steps[: _list_changes(envelope, totals, steps, changes)]
    count = _sweep(steps, changes, steps.argsort(), scorer, unit, totals, edges, gains)
    edges[0], edges[count] = -envelope.reach, envelope.reach
    return Surface(edges[: count + 1], gains[:count])


def best_step(surface: Surface, unit: float, neighbours: int = 0, by: str = "mean") -> float:
    """Return a step to the middle of the best plateau; of several, the nearest."""
    merits = smoothed(surface.gains, neighbours, by)
    (best,) = (merits == merits.max()).nonzero()
    nearest = best[np.maximum(surface.edges[best], -surface.edges[best + 1]).argmin()]
    left, right = map(float, surface.edges[nearest : nearest + 2])
    if nearest in (0, len(merits) - 1):
        # An outermost plateau has no known middle, so stay in it or step just inside.
        low = min(left + _MARGIN * max(unit, abs(left)), (left + right) / 2) if nearest else left
        last = nearest == len(merits) - 1
        high = right if last else max(right - _MARGIN * max(unit, abs(right)), (left + right) / 2)
        return min(max(0.0, low), high)
    return (left + right) / 2


@kernel
def _list_changes(envelope: Envelope, totals: Floats, steps: Floats, changes: Int32Matrix) -> int:
    """Sum the leftmost winners into `totals`, and list what each later winner changes."""
    lefts, rows, statistics, _ = envelope
    count = 0
    for segment in range(len(lefts)):
        winner = statistics[rows[segment]]
        if lefts[segment] == -np.inf:
            for column in range(len(totals)):
                totals[column] += winner[column]
        else:
            loser, steps[count] = statistics[rows[segment - 1]], lefts[segment]
            for column in range(len(totals)):
                changes[count, column] = winner[column] - loser[column]
            count += 1
    return count


@kernel
def _sweep(
    steps: Floats,
    changes: Int32Matrix,
    order: Ints,
    scorer: Scorer,
    unit: float,
    totals: Floats,
    edges: Floats,
    gains: Floats,
) -> int:
    count, gains[0] = 1, gain_of(scorer, totals)
    for at in range(len(order)):
        left, change = steps[order[at]], changes[order[at]]
        for column in range(len(totals)):
            totals[column] += change[column]
        right = steps[order[at + 1]] if at + 1 < len(order) else np.inf
        if right - left > _RESOLUTION * (unit + abs(left)):
            edges[count], gains[count] = left, gain_of(scorer, totals)
            count += gains[count] != gains[count - 1]
    return count
