"""Upper envelopes: which candidate wins at each step along a direction (Och 2003).

Along `weights + step * direction` a candidate's score is a line. Its intercept is the score under
`weights`, and its slope is the score under `direction`.
"""

from typing import NamedTuple, Protocol

import numpy as np

from hopefear.arrays import Bytes, Counts, Floats, Ints, longest_row
from hopefear.kernel import inlined, kernel
from hopefear.metrics.scores import Scorer
from hopefear.nbest.lists import best_rows
from hopefear.nbest.pool import Pool

_MAGNITUDE_BITS = (1 << 63) - 1


class Envelope(NamedTuple):
    """Segments from left to right, sentence after sentence. A sentence's first starts at -inf."""

    lefts: Floats  # the step at which each segment starts
    rows: Ints  # its row of `statistics`
    statistics: Counts


class SearchSpace(Protocol):
    """What MERT asks of the candidates. An instance serves one thread."""

    scorer: Scorer

    def gain(self, weights: Floats) -> float:
        """The corpus score under `weights`, negated if lower is better."""

    def envelope(self, weights: Floats, direction: Floats) -> Envelope:
        """The result holds until the next call."""


class PoolSpace:
    """A pool's search space. It keeps the last model scores, since most moves change one weight."""

    def __init__(self, pool: Pool) -> None:
        self._pool = pool
        self.scorer = pool.scorer
        self._weights = np.zeros(len(pool.features.names))
        self._intercepts = np.zeros(len(pool.features))
        self._slopes, self._lefts = np.empty((2, len(pool.features)))
        self._rows = np.empty(len(pool.features), np.int64)
        longest = longest_row(pool.starts)
        self._scratch = np.empty(longest, np.uint8), np.empty(longest, np.int64)

    def gain(self, weights: Floats) -> float:
        self._weights = weights.copy()
        scores = self._pool.features.scores(weights, self._intercepts)
        return self.scorer.gain(self._pool.totals(best_rows(scores, self._pool.starts)))

    def envelope(self, weights: Floats, direction: Floats) -> Envelope:
        features = self._pool.features
        change = weights - self._weights
        if np.count_nonzero(change) > 1:
            features.scores(weights, self._intercepts)
        elif change.any():
            features.add_scores(change, self._intercepts)
        self._weights = weights.copy()
        (axes,) = direction.nonzero()
        if len(axes) == 1 and axes[0] < len(features.dense) and direction[axes[0]] == 1:
            slopes = features.dense[axes[0]]
        else:
            slopes = features.scores(direction, self._slopes)
        lines = self._intercepts, slopes, self._pool.starts
        count = _upper_envelopes(*lines, *self._scratch, self._lefts, self._rows)
        return Envelope(self._lefts[:count], self._rows[:count], self._pool.statistics)


@kernel
def _upper_envelopes(
    intercepts: Floats,
    slopes: Floats,
    starts: Ints,
    kept: Bytes,
    lines: Ints,
    lefts: Floats,
    rows: Ints,
) -> int:
    count = 0
    for sentence in range(len(starts) - 1):
        first, end = starts[sentence], starts[sentence + 1]
        a, b, winners = intercepts[first:end], slopes[first:end], rows[count:]
        segments = _wrap(a, b, lines, _contenders(a, b, kept, lines), lefts[count:], winners)
        for at in range(segments):
            winners[at] += first
        count += segments
    return count


@inlined
def _contenders(a: Floats, b: Floats, kept: Bytes, lines: Ints) -> int:
    """List the few lines that three good ones do not already cover, without a branch per line.

    As points (slope, intercept), winners lie on the upper hull, so nothing under a chord wins.
    """
    left, top, right = _pivots(a, b)
    a_left, a_top, a_right = a[left], a[top], a[right]
    b_left, b_top, b_right = b[left], b[top], b[right]
    for line in range(len(a)):
        under_left = _under(a[line], b[line], a_left, b_left, a_top, b_top)
        kept[line] = not (under_left | _under(a[line], b[line], a_top, b_top, a_right, b_right))
    count = np.uint64(0)
    for line in range(len(a)):
        lines[count] = line
        count += kept[line]
    return np.int64(count)  # type: ignore[return-value]


@inlined
def _pivots(a: Floats, b: Floats) -> tuple[int, int, int]:
    """Find the flattest, the highest and the steepest line, nearly: any three would be correct.

    Each line's index replaces the low bits of its keys, so three integer maxima find all three,
    and those vectorise.
    """
    index_bits = 1
    while index_bits < len(a):
        index_bits += index_bits + 1
    left = top = right = -_MAGNITUDE_BITS
    for line in range(len(a)):
        height = _ordered(a[line])
        # Of equally steep lines, the highest makes the best chord.
        rank = height >> 32 & ~index_bits | line
        steepness = _ordered(b[line]) >> 33 << 32
        left, right = max(left, rank - steepness), max(right, rank + steepness)
        top = max(top, height & ~index_bits | line)
    return left & index_bits, top & index_bits, right & index_bits


@inlined
def _ordered(value: float) -> int:
    """An integer that sorts as the float does."""
    bits = np.float64(value + 0.0).view(np.int64)
    return bits ^ (bits >> 63 & _MAGNITUDE_BITS)  # type: ignore[return-value]


@inlined
def _under(a: float, b: float, a_from: float, b_from: float, a_to: float, b_to: float) -> bool:
    below = (a - a_from) * (b_to - b_from) < (b - b_from) * (a_to - a_from)
    return (b_from <= b) & (b <= b_to) & below


@inlined
def _wrap(a: Floats, b: Floats, lines: Ints, count: int, lefts: Floats, winners: Ints) -> int:
    """Walk the envelope of lines[:count] from the left, and return its number of segments.

    Envelopes have few segments, so seeking each next crossing beats sorting the lines by slope.
    Comparisons are strict, so of equal lines the earliest wins.
    """
    top = lines[0]
    for at in range(count):
        line = np.uint64(lines[at])
        if (b[line] < b[top]) | ((b[line] == b[top]) & (a[line] > a[top])):
            top = lines[at]
    segments, left = 0, -np.inf
    while left < np.inf:
        # Where several lines cross at one point, all but the steepest win nowhere.
        while segments and left <= lefts[segments - 1]:
            segments, left = segments - 1, lefts[segments - 1]
        lefts[segments], winners[segments] = left, top
        segments += 1
        a_top, b_top, steeper = a[top], b[top], np.uint64(0)
        for at in range(count):
            lines[steeper] = lines[at]
            steeper += np.uint64(b[np.uint64(lines[at])] > b_top)
        count, left = np.int64(steeper), np.inf
        for at in range(count):
            line = np.uint64(lines[at])
            crossing = (a_top - a[line]) / (b[line] - b_top)
            top = lines[at] if crossing < left else top
            left = min(left, crossing)
    return segments
