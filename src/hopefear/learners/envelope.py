"""Upper envelopes: which candidate wins at each step along a direction (Och 2003).

Along `weights + step * direction` a candidate's score is a line. Its intercept is the score under
`weights`, and its slope is the score under `direction`.
"""

from typing import NamedTuple, Protocol

import numpy as np

from hopefear.lists.pool import Pool
from hopefear.metrics.scores import Scorer
from hopefear.runtime.arrays import Bytes, Floats, Int32Matrix, Ints, longest_row
from hopefear.runtime.kernel import as_int, inlined, kernel

_MAGNITUDE_BITS = (1 << 63) - 1
_FEW_LINES = 3


class Envelope(NamedTuple):
    """Segments from left to right, sentence after sentence. A sentence's first starts at -inf."""

    lefts: Floats  # the step at which each segment starts
    rows: Ints  # its row of `statistics`
    statistics: Int32Matrix
    reach: float  # it holds for steps from -reach to reach


class SearchSpace(Protocol):
    """What MERT asks of the candidates. An instance serves one thread."""

    scorer: Scorer

    def gain(self, weights: Floats) -> float:
        """The corpus score under `weights`, negated if lower is better."""

    def envelope(self, weights: Floats, direction: Floats, reach: float = np.inf) -> Envelope:
        """The result holds until the next call."""

    def near(self, weights: Floats, margin: float) -> "SearchSpace":
        """A smaller space that has at least the candidates within `margin` of each winner."""

    def copy(self) -> "SearchSpace":
        """The same space, for another thread."""


class Scratch(NamedTuple):
    lines: Ints
    kept: Bytes  # a flag per line
    eights: Ints  # the same memory, to skip eight unset flags at a time

    @classmethod
    def empty(cls, lines: int) -> "Scratch":
        numbers, eights = np.zeros((2, lines), np.int64)
        return cls(numbers, eights.view(np.uint8), eights)


class PoolSpace:
    """A pool's search space. It keeps the last lines, since the next search starts on them."""

    def __init__(self, pool: Pool) -> None:
        self._pool = pool
        self.scorer = pool.scorer
        self._weights, self._direction = np.zeros((2, len(pool.features.names)))
        self._intercepts, self._exact = np.zeros(len(pool.features)), True
        self._slopes = self._mixed_slopes = np.empty(len(pool.features))
        self._rows = np.empty(len(pool.features), np.int64)
        self._make_room()

    def gain(self, weights: Floats) -> float:
        scores = self._exact_scores(weights)
        return self.scorer.gain(self._pool.totals(self._pool.chosen(scores)))

    def near(self, weights: Floats, margin: float) -> "PoolSpace":
        pool, rows = self._pool, self._rows
        starts = np.zeros_like(self._pool.starts)
        scores = self._exact_scores(weights)
        _rows_above(scores, pool.starts, self._floors(scores) - margin, rows, starts)
        return type(self)(pool.with_rows(rows[: starts[-1]], starts))

    def copy(self) -> "PoolSpace":
        return type(self)(self._pool)

    def _exact_scores(self, weights: Floats) -> Floats:
        if not (self._exact and np.array_equal(weights, self._weights)):
            self._pool.features.scores(weights, self._intercepts)
            self._weights, self._exact = weights.copy(), True
        return self._intercepts

    def envelope(self, weights: Floats, direction: Floats, reach: float = np.inf) -> Envelope:
        self._move_to(weights)
        features, (axes,) = self._pool.features, direction.nonzero()
        if len(axes) == 1 and axes[0] < len(features.dense) and direction[axes[0]] == 1:
            self._slopes = features.dense[axes[0]]
        else:
            self._slopes = features.scores(direction, self._mixed_slopes)
        self._direction = direction.copy()
        return self._sweep(float(reach))

    def _make_room(self) -> None:
        self._scratch = Scratch.empty(longest_row(self._pool.starts))
        self._lefts = np.empty(len(self._rows))

    def _floors(self, scores: Floats) -> Floats:
        return np.asarray(np.maximum.reduceat(scores, self._pool.starts[:-1]))

    def _sweep(self, reach: float) -> Envelope:
        lefts, rows = self._lefts, self._rows
        room = Envelope(lefts, rows, self._pool.statistics, reach)
        lines = self._intercepts, self._slopes, self._pool.starts
        count = _upper_envelopes(*lines, self._scratch, room)
        return Envelope(lefts[:count], rows[:count], room.statistics, room.reach)

    def _move_to(self, weights: Floats) -> None:
        step = _step_between(self._weights, weights, self._direction)
        if np.isnan(step):
            self._exact_scores(weights)
        elif step:
            _advance(self._intercepts, self._slopes, step)
            self._weights, self._exact = weights.copy(), False


@kernel
def _rows_above(scores: Floats, starts: Ints, floors: Floats, rows: Ints, kept: Ints) -> None:
    count = np.uint64(0)
    for sentence in range(len(floors)):
        list_scores = scores[starts[sentence] : starts[sentence + 1]]
        for row in range(len(list_scores)):
            rows[count] = starts[sentence] + row
            count += np.uint64(list_scores[row] >= floors[sentence])
        kept[sentence + 1] = count


@kernel
def _step_between(old: Floats, new: Floats, direction: Floats) -> float:
    """Return the step along `direction` from `old` to `new`, up to rounding, or NaN."""
    step, best_precision = 0.0, 0.0
    for at in range(len(old)):
        precision = abs(direction[at]) / (abs(old[at]) + abs(new[at]))
        if precision > best_precision:
            step, best_precision = (new[at] - old[at]) / direction[at], precision
    for at in range(len(old)):
        if abs(old[at] + step * direction[at] - new[at]) > 1e-15 * (abs(old[at]) + abs(new[at])):
            return np.nan
    return step


@kernel
def _advance(intercepts: Floats, slopes: Floats, step: float) -> None:
    for line in range(len(intercepts)):
        intercepts[line] += step * slopes[line]


@kernel
def _upper_envelopes(
    intercepts: Floats, slopes: Floats, starts: Ints, scratch: Scratch, envelope: Envelope
) -> int:
    lefts, rows, _, reach = envelope
    count = 0
    for sentence in range(len(starts) - 1):
        first, end = starts[sentence], starts[sentence + 1]
        a, b, winners = intercepts[first:end], slopes[first:end], rows[count:]
        segments = upper_envelope(a, b, reach, scratch, lefts[count:], winners)
        for at in range(segments):
            winners[at] += first
        count += segments
    return count


@inlined
def upper_envelope(
    a: Floats, b: Floats, reach: float, scratch: Scratch, lefts: Floats, winners: Ints
) -> int:
    """Find where each winning line of these intercepts and slopes begins. Return how many win."""
    contenders = _contenders(a, b, 1 / reach, scratch)
    return _wrap(a, b, reach, scratch.lines[:contenders], lefts, winners)


@inlined
def _contenders(a: Floats, b: Floats, lean: float, scratch: Scratch) -> int:
    """List the few lines that three good ones do not already cover, without a branch per line.

    As points (slope, intercept), winners lie on the upper hull, so nothing under a chord wins.
    At the two ends of the search, lines rank by `lean * a - b` and by `lean * a + b`.
    """
    lines, kept, eights = scratch
    if len(a) <= _FEW_LINES:
        for line in range(len(a)):
            lines[line] = line
        return len(a)
    left, top, right = _pivots(a, b, lean)
    a_left, a_top, a_right = a[left], a[top], a[right]
    b_left, b_top, b_right = b[left], b[top], b[right]
    for line in range(len(a)):
        kept[line] = not (
            _under(a[line], b[line], a_left, b_left, a_top, b_top)
            | _under(a[line], b[line], a_top, b_top, a_right, b_right)
            | (b[line] <= b_left) & (lean * (a[line] - a_left) < b[line] - b_left)
            | (b[line] >= b_right) & (lean * (a[line] - a_right) < b_right - b[line])
        )
    count = np.uint64(0)
    for word in range((len(a) + 7) // 8):
        if eights[word]:
            for line in range(8 * word, min(8 * word + 8, len(a))):
                lines[count] = line
                count += kept[np.uint64(line)]
    return as_int(count)


@inlined
def _pivots(a: Floats, b: Floats, lean: float) -> tuple[int, int, int]:
    """Find the winners at the left end, at 0 and at the right end, nearly: any three are correct.

    Each line's index replaces the low bits of its keys, so three integer maxima find all three,
    and those vectorise.
    """
    index_bits = 1
    while index_bits < len(a):
        index_bits += index_bits + 1
    left = top = right = -_MAGNITUDE_BITS
    for line in range(len(a)):
        height = _ordered(a[line])
        # Of lines that tie at an end, the highest makes the best chord.
        tie_break = height >> 32 & ~index_bits | line
        left = max(left, (_ordered(lean * a[line] - b[line]) >> 33 << 32) + tie_break)
        right = max(right, (_ordered(lean * a[line] + b[line]) >> 33 << 32) + tie_break)
        top = max(top, height & ~index_bits | line)
    return left & index_bits, top & index_bits, right & index_bits


@inlined
def _ordered(value: float) -> int:
    """An integer that sorts as the float does."""
    bits = as_int(np.float64(value + 0.0).view(np.int64))
    return bits ^ (bits >> 63 & _MAGNITUDE_BITS)


@inlined
def _under(a: float, b: float, a_from: float, b_from: float, a_to: float, b_to: float) -> bool:
    below = (a - a_from) * (b_to - b_from) < (b - b_from) * (a_to - a_from)
    return (b_from <= b) & (b <= b_to) & below


@inlined
def _wrap(a: Floats, b: Floats, reach: float, lines: Ints, lefts: Floats, winners: Ints) -> int:
    """Walk the envelope of `lines` from the left, and return its number of segments.

    Envelopes have few segments, so seeking each next crossing beats sorting the lines by slope.
    Comparisons are strict, so of equal lines the earliest wins.
    """
    top, count = lines[0], len(lines)
    for at in range(count):
        line = np.uint64(lines[at])
        if (b[line] < b[top]) | ((b[line] == b[top]) & (a[line] > a[top])):
            top = lines[at]
    segments, left = 0, -np.inf
    while left < reach:
        left = left if left > -reach else -np.inf
        # Where several lines cross at one point, all but the steepest win nowhere.
        while segments and left <= lefts[segments - 1]:
            segments, left = segments - 1, lefts[segments - 1]
        lefts[segments], winners[segments] = left, top
        segments += 1
        a_top, b_top, steeper = a[top], b[top], np.uint64(0)
        for at in range(count):
            lines[steeper] = lines[at]
            steeper += np.uint64(b[np.uint64(lines[at])] > b_top)
        count, left = as_int(steeper), np.inf
        for at in range(count):
            line = np.uint64(lines[at])
            crossing = (a_top - a[line]) / (b[line] - b_top)
            top = lines[at] if crossing < left else top
            left = min(left, crossing)
    return segments
