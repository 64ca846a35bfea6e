"""MERT's search space for rankings: the swaps that move a relevant document within the top K.

Along a direction each document's score is a line, and a relevant document's term changes only where
its line crosses another. It is out of the top K once K lines have risen above it, and until all but
K have fallen below. So of its crossings only the first K of one kind and the last K of the other
can matter.
"""

from typing import NamedTuple

import numpy as np

from hopefear.errors import InputError
from hopefear.learners.envelope import Envelope, PoolSpace
from hopefear.lists.pool import Pool
from hopefear.lists.rankings.pool import RankingPool
from hopefear.metrics.ranking import FIRST, Measure, term
from hopefear.metrics.scores import COUNT, LOW_BITS, VALUE, WORD_BITS
from hopefear.runtime.arrays import Floats, Ints, longest_row
from hopefear.runtime.kernel import as_int, inlined, kernel
from hopefear.runtime.sorting import Sorter, sort_highest, sort_lowest

MAX_SWAPS = 20_000_000
_LOW_WORD = (1 << WORD_BITS) - 1


def space_of(pool: Pool) -> PoolSpace:
    return RankingSpace(pool) if isinstance(pool, RankingPool) else PoolSpace(pool)


class _Lines(NamedTuple):
    intercepts: Floats
    slopes: Floats
    shares: Floats


class _Room(NamedTuple):
    crossings: Floats  # the step at which each line crosses the one in hand
    rising: Sorter  # the lines that rise above it, by their crossings
    falling: Sorter  # those that fall below it, by their crossings negated


class RankingSpace(PoolSpace):
    """Its envelopes hold the term of each relevant document, in place of each list's winner."""

    _pool: RankingPool

    def _make_room(self) -> None:
        longest = longest_row(self._pool.starts)
        self._room = _Room(np.empty(longest), Sorter.empty(longest), Sorter.empty(longest))
        self._envelope = _empty_envelope(1024)

    def _floors(self, scores: Floats) -> Floats:
        """The score of each list's last document that counts."""
        pool, floors = self._pool, np.empty(self._pool.sentences)
        _lowest_that_count(
            scores, pool.shares, pool.starts, pool.measure, self._room.rising, floors
        )
        return floors

    def _sweep(self, reach: float) -> Envelope:
        pool = self._pool
        lines = _Lines(self._intercepts, self._slopes, pool.shares)
        while True:
            envelope = self._envelope._replace(reach=reach)
            if (count := _terms(lines, pool.starts, pool.measure, self._room, envelope)) >= 0:
                break
            if len(envelope.lefts) >= MAX_SWAPS:
                raise InputError(
                    f"a line search is past the limit of {MAX_SWAPS:,} swaps; give the metric a "
                    "smaller depth, as in map@100, or use another --method"
                )
            self._envelope = _empty_envelope(min(4 * len(envelope.lefts), MAX_SWAPS))
        envelope.statistics[0, COUNT] = pool.sentences
        return envelope._replace(lefts=envelope.lefts[:count], rows=envelope.rows[:count])


def _empty_envelope(size: int) -> Envelope:
    """Its first segment has no end, and only counts the queries."""
    statistics = np.zeros((size, LOW_BITS + 1), np.int32)
    return Envelope(np.full(size, -np.inf), np.arange(size), statistics, np.inf)


@kernel
def _lowest_that_count(
    scores: Floats, shares: Floats, starts: Ints, measure: Measure, sorter: Sorter, floors: Floats
) -> None:
    """Nothing counts below the depth, nor below the last relevant document that does."""
    for query in range(len(floors)):
        first, end = starts[query], starts[query + 1]
        highest, lowest = -np.inf, np.inf
        for row in range(first, end):
            if shares[row]:
                highest, lowest = max(highest, scores[row]), min(lowest, scores[row])
        count = sort_highest(scores[first:end], len(measure.discounts), sorter)
        relevant = highest if measure.counting == FIRST else lowest
        floors[query] = min(max(relevant, -sorter.keys[count - 1]), -sorter.keys[0])


@kernel
def _terms(lines: _Lines, starts: Ints, measure: Measure, room: _Room, envelope: Envelope) -> int:
    """Return the number of segments, or -1 if there is no room for them."""
    count, depth = 1, len(measure.discounts)
    for query in range(len(starts) - 1):
        first, end = starts[query], starts[query + 1]
        own = _Lines(lines.intercepts[first:end], lines.slopes[first:end], lines.shares[first:end])
        for line in range(end - first):
            if not own.shares[line]:
                continue
            if end - first > 2 * depth and _is_buried(own, line, depth, 1 / envelope.reach):
                continue
            if count + end - first + 2 > len(envelope.lefts):
                return -1
            count = _follow(own, line, measure, room, envelope, count)
    return count


@inlined
def _is_buried(lines: _Lines, line: int, depth: int, lean: float) -> bool:
    """Whether `depth` lines stay above this one all the way to either end: a quick test."""
    a, b, _ = lines
    to_the_left = to_the_right = 0
    for other in range(len(a)):
        lead, slope = a[other] - a[line], b[other] - b[line]
        to_the_left += (lead > 0) & (lean * lead >= slope)
        to_the_right += (lead > 0) & (lean * lead >= -slope)
    return min(to_the_left, to_the_right) >= depth


@inlined
def _follow(
    lines: _Lines, line: int, measure: Measure, room: _Room, envelope: Envelope, count: int
) -> int:
    """Append the segments of one relevant document's term, and return their new number."""
    shares, rising, falling = lines.shares, room.rising, room.falling
    low, high = -envelope.reach, envelope.reach
    _find_crossings(lines, line, room.crossings)
    if measure.counting == FIRST:
        low, high = _where_first(lines, line, room.crossings, low, high)
    above, relevant_above, rises, falls = _sort_out(lines, line, room, low, high)
    # So many more above it put it out of the top K.
    spare = len(measure.discounts) - above
    if spare <= 0 or low >= high:
        return count
    rises, falls = sort_lowest(rising, rises, spare), sort_lowest(falling, falls, spare)
    above += falls
    for at in range(falls):
        relevant_above += shares[falling.items[at]] != 0
    value = term(measure, shares[line], above, relevant_above)
    if low > -envelope.reach:
        count = _append(envelope, count, -np.inf, 0)
    count = _append(envelope, count, low if low > -envelope.reach else -np.inf, value)
    risen = 0
    while falls or risen < rises:
        if falls and (risen == rises or -falling.keys[falls - 1] < rising.keys[risen]):
            falls -= 1
            step, other, change = -falling.keys[falls], falling.items[falls], -1
        else:
            step, other, change = rising.keys[risen], rising.items[risen], 1
            risen += 1
        above += change
        relevant_above += change * (shares[other] != 0)
        before, value = value, term(measure, shares[line], above, relevant_above)
        if value != before:
            count = _append(envelope, count, step, value)
    return _append(envelope, count, high, 0) if high < envelope.reach else count


@inlined
def _find_crossings(lines: _Lines, line: int, crossings: Floats) -> None:
    """A parallel line counts as one that rose above this long ago, or never will."""
    a, b, _ = lines
    a_own, b_own = a[line], b[line]
    for other in range(len(a)):
        is_above = (a[other] > a_own) | ((a[other] == a_own) & (other < line))
        parallel = -np.inf if is_above else np.inf
        crossing = (a_own - a[other]) / (b[other] - b_own)
        crossings[other] = parallel if b[other] == b_own else crossing


@inlined
def _where_first(
    lines: _Lines, line: int, crossings: Floats, low: float, high: float
) -> tuple[float, float]:
    """Narrow the steps to those where no other relevant document is above."""
    _, b, shares = lines
    for other in range(len(b)):
        if shares[other] and b[other] >= b[line]:
            high = min(high, crossings[other])
        elif shares[other]:
            low = max(low, crossings[other])
    return low, high


@inlined
def _sort_out(
    lines: _Lines, line: int, room: _Room, low: float, high: float
) -> tuple[int, int, int, int]:
    """List the lines that cross between `low` and `high`, without a branch per line.

    Return how many are above throughout, how many of those are relevant, and the lists' sizes.
    """
    (_, b, shares), (crossings, rising, falling) = lines, room
    b_own, above, relevant_above = b[line], 0, 0
    for other in range(len(b)):
        stays = crossings[other] <= low if b[other] >= b_own else crossings[other] >= high
        above += stays
        relevant_above += stays & (shares[other] != 0)
    rises = falls = np.uint64(0)
    for other in range(len(b)):
        step, is_steeper = crossings[other], b[other] >= b_own
        rising.keys[rises], rising.items[rises] = step, other
        falling.keys[falls], falling.items[falls] = -step, other
        crosses = (low < step) & (step < high)
        rises += np.uint64(crosses & is_steeper)
        falls += np.uint64(crosses & (not is_steeper))
    return above, relevant_above, as_int(rises), as_int(falls)


@inlined
def _append(envelope: Envelope, count: int, left: float, value: int) -> int:
    at = np.uint64(count)
    envelope.lefts[at] = left
    envelope.statistics[at, VALUE] = value >> WORD_BITS
    envelope.statistics[at, LOW_BITS] = value & _LOW_WORD
    return count + 1
