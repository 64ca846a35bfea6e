"""Every pair of spans that an alignment allows (Och, Tillmann and Ney 1999)."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hopefear.models.phrases.sides import BOUNDARY, Side
from hopefear.models.rules import DISCONTINUOUS, LINK_BASE, MONOTONE, SWAP
from hopefear.runtime.arrays import Bytes, Hashes, Int32Array, Ints, starts_of
from hopefear.runtime.hashing import hash_rows
from hopefear.runtime.kernel import as_int, inlined, kernel
from hopefear.text.vocabulary import Sentences

_USUAL_PAIRS_PER_WORD = 8


class Spans(NamedTuple):
    firsts: Int32Array  # positions on a `Side`
    lengths: Bytes

    @classmethod
    def joined(cls, parts: Sequence["Spans"]) -> "Spans":
        return cls(*map(np.concatenate, zip(*parts)))

    def take(self, rows: Ints | slice) -> "Spans":
        return Spans(self.firsts[rows], self.lengths[rows])

    def unlinked_edges(self, side: Side) -> Int32Array:
        """Of each span's first and last word, how many have no link."""
        running = side.unlinked_before
        ends = self.firsts + self.lengths
        at_start = running[self.firsts + 1] - running[self.firsts]
        return np.asarray(at_start + running[ends] - running[ends - 1])

    def total(self, running: NDArray[Any]) -> NDArray[Any]:
        """Sum a value per position over each span, given its running sum from 0."""
        return np.asarray(running[self.firsts + self.lengths] - running[self.firsts])

    def hashes(self, words: Int32Array) -> Hashes:
        return hash_rows(*self.phrases(words))

    def phrases(self, words: Int32Array) -> Sentences:
        starts = starts_of(self.lengths)
        phrases = Sentences(np.empty(starts[-1], np.int32), starts)
        _copy_spans(words, self.firsts, phrases)
        return phrases


class Occurrences(NamedTuple):
    sources: Spans
    targets: Spans
    before: Bytes  # the orientation to the phrase before, by the links at the corners
    after: Bytes


def find_occurrences(source: Side, target: Side, firsts: Int32Array, longest: int) -> Occurrences:
    """Find the phrase pairs whose source begins at one of `firsts`, in that order."""
    room = _USUAL_PAIRS_PER_WORD * len(firsts)
    while True:
        positions, small = np.empty((2, room), np.int32), np.empty((4, room), np.uint8)
        sources, targets = Spans(positions[0], small[0]), Spans(positions[1], small[1])
        found = Occurrences(sources, targets, small[2], small[3])
        needed = _find(source, target, firsts, longest, found)
        if needed <= room:
            used = slice(needed)
            return Occurrences(sources.take(used), targets.take(used), *small[2:, used])
        room = needed


def inner_links(source: Side, sources: Spans, targets: Spans) -> Sentences:
    starts = starts_of(sources.total(source.starts))
    links = Sentences(np.empty(starts[-1], np.int32), starts)
    _copy_links(source, sources, targets.firsts, links.words)
    return links


@kernel
def _find(source: Side, target: Side, firsts: Int32Array, longest: int, found: Occurrences) -> int:
    """Return how many there are, even if `found` has no room for them all."""
    count = 0
    for first in firsts:
        low, high = len(target.words), -1  # the target positions that the span is linked to
        for last in range(first, first + longest):
            if source.words[last] == BOUNDARY:
                break
            if not _is_unlinked(source, last):
                low = min(low, source.partners[source.starts[last]])
                high = max(high, source.partners[source.starts[last + 1] - 1])
            if high - low >= longest:
                break
            if high >= 0 and _links_stay_within(target, low, high, first, last):
                count = _widen(target, (as_int(first), last), (low, high), longest, found, count)
    return count


@inlined
def _is_unlinked(side: Side, position: int) -> bool:
    return bool(side.starts[position] == side.starts[position + 1])


@inlined
def _links_stay_within(target: Side, low: int, high: int, first: int, last: int) -> bool:
    for link in range(target.starts[low], target.starts[high + 1]):
        if not first <= target.partners[link] <= last:
            return False
    return True


@inlined
def _widen(
    target: Side,
    span: tuple[int, int],
    linked: tuple[int, int],
    longest: int,
    found: Occurrences,
    count: int,
) -> int:
    """Pair a source span with its linked target span, and with any unlinked words around that."""
    (first, last), (low, high) = span, linked
    for start in range(low, high - longest, -1):
        if start < low and not _is_unlinked(target, start):
            break
        for end in range(high, start + longest):
            if end > high and not _is_unlinked(target, end):
                break
            if count < len(found.before):
                found.sources.firsts[count], found.sources.lengths[count] = first, last - first + 1
                found.targets.firsts[count], found.targets.lengths[count] = start, end - start + 1
                found.before[count] = _orientation(target, start - 1, first - 1, last + 1)
                found.after[count] = _orientation(target, end + 1, last + 1, first - 1)
            count += 1
    return count


@inlined
def _orientation(target: Side, neighbour: int, if_monotone: int, if_swapped: int) -> int:
    monotone = swapped = False
    for link in range(target.starts[neighbour], target.starts[neighbour + 1]):
        monotone |= target.partners[link] == if_monotone
        swapped |= target.partners[link] == if_swapped
    return DISCONTINUOUS if monotone == swapped else MONOTONE if monotone else SWAP


@kernel
def _copy_spans(words: Int32Array, firsts: Int32Array, phrases: Sentences) -> None:
    for row, first in enumerate(firsts):
        start = phrases.starts[row]
        for offset in range(phrases.starts[row + 1] - start):
            phrases.words[start + offset] = words[first + offset]


@kernel
def _copy_links(source: Side, sources: Spans, target_firsts: Int32Array, links: Int32Array) -> None:
    count = 0
    for row, first in enumerate(sources.firsts):
        for offset in range(sources.lengths[row]):
            for link in range(source.starts[first + offset], source.starts[first + offset + 1]):
                links[count] = offset * LINK_BASE + source.partners[link] - target_firsts[row]
                count += 1
