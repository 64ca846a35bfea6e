"""Every pair of spans that an alignment allows (Och, Tillmann and Ney 1999).

A shard's occurrences lie all over the corpus. So all that counting needs to know of one is noted
here, while its words and links are in the processor's cache.
"""

from typing import Annotated, NamedTuple

import numpy as np

from hopefear.models.phrases.lexicon import Lexicon
from hopefear.models.phrases.sides import BOUNDARY, Side
from hopefear.models.rules import DISCONTINUOUS, MONOTONE, SWAP
from hopefear.runtime.arrays import Bytes, Hashes, Int32Array, Record, Records, Singles
from hopefear.runtime.hashing import EMPTY_HASH, add_number
from hopefear.runtime.kernel import as_int, inlined, kernel, prefetch

PHRASE = np.dtype(
    [
        ("key", "u8"),  # a hash of its words
        ("first", "i4"),  # a position on its `Side`
        ("weight", "f4"),  # ln of its lexical weight
        ("length", "u1"),
        ("unlinked", "u1"),  # how many of its words have no link
        ("edges", "u1"),  # and of its first and its last word
    ]
)
_USUAL_PAIRS_PER_WORD = 8
_AHEAD = 4  # positions, for each step from a word to its partners' words


class Occurrences(NamedTuple):
    sources: Annotated[Records, PHRASE]
    targets: Annotated[Records, PHRASE]
    links: Hashes  # of those within the pair
    before: Bytes  # the orientation to the phrase before, by the links at the corners
    after: Bytes


class _Text(NamedTuple):
    side: Side
    weights: Singles


def find_occurrences(
    source: Side, target: Side, lexicon: Lexicon, firsts: Int32Array, longest: int
) -> Occurrences:
    """Find the phrase pairs whose source begins at one of `firsts`, in that order."""
    texts = _Text(source, lexicon.source_weights), _Text(target, lexicon.target_weights)
    room = _USUAL_PAIRS_PER_WORD * len(firsts)
    while True:
        kinds = PHRASE, PHRASE, np.uint64, np.uint8, np.uint8
        arrays = [np.empty(room, kind) for kind in kinds]
        needed = _find(*texts, firsts, longest, np.empty(2, PHRASE), Occurrences(*arrays))
        if needed <= room:
            return Occurrences(*(array[:needed] for array in arrays))
        room = needed


@kernel
def _find(
    source: _Text,
    target: _Text,
    firsts: Int32Array,
    longest: int,
    growing: Annotated[Records, PHRASE],
    found: Occurrences,
) -> int:
    """Return how many there are, even if `found` has no room for them all."""
    count, side, phrase = 0, source.side, growing[0]
    for at in range(len(firsts)):
        _fetch_ahead(source, target, firsts, at)
        first, links, anchor = as_int(firsts[at]), EMPTY_HASH, -1
        low, high = len(target.side.words), -1  # the target positions that the span is linked to
        _begin(phrase, first)
        for last in range(first, first + longest):
            if side.words[np.uint64(last)] == BOUNDARY:
                break
            _append(phrase, source)
            for link in range(side.starts[np.uint64(last)], side.starts[np.uint64(last + 1)]):
                partner = as_int(side.partners[np.uint64(link)])
                anchor = partner if anchor < 0 else anchor
                links = add_number(links, (partner - anchor) << 8 | last - first)
                low, high = min(low, partner), max(high, partner)
            if high - low >= longest:
                break
            if high >= 0 and _links_stay_within(target.side, low, high, first, last):
                count = _widen(target, growing, (low, high, anchor), links, longest, found, count)
    return count


@inlined
def _fetch_ahead(source: _Text, target: _Text, firsts: Int32Array, at: int) -> None:
    side, last = source.side, len(firsts) - 1
    _fetch(source, firsts[min(at + 4 * _AHEAD, last)])
    prefetch(side.partners, side.starts[firsts[min(at + 3 * _AHEAD, last)]])
    # A word without links is followed by one with some, if only by the boundary.
    _fetch(target, side.partners[side.starts[firsts[min(at + 2 * _AHEAD, last)]]])
    partner = side.partners[side.starts[firsts[min(at + _AHEAD, last)]]]
    prefetch(target.side.partners, target.side.starts[partner])


@inlined
def _fetch(text: _Text, position: int) -> None:
    for near in (position - 2, position + 6):
        prefetch(text.side.words, near)
        prefetch(text.side.starts, near)
        prefetch(text.weights, near)


@inlined
def _begin(phrase: Record, first: int) -> None:
    phrase.key, phrase.first = EMPTY_HASH, first
    phrase.weight = phrase.length = phrase.unlinked = 0


@inlined
def _append(phrase: Record, text: _Text) -> None:
    """Take in the next word."""
    position = phrase.first + as_int(phrase.length)
    is_unlinked = as_int(_is_unlinked(text.side, position))
    phrase.key = add_number(phrase.key, text.side.words[np.uint64(position)])
    phrase.weight += text.weights[np.uint64(position)]
    phrase.length += 1
    phrase.unlinked += is_unlinked
    phrase.edges = is_unlinked + _is_unlinked(text.side, phrase.first)


@inlined
def _is_unlinked(side: Side, position: int) -> bool:
    return bool(side.starts[np.uint64(position)] == side.starts[np.uint64(position + 1)])


@inlined
def _links_stay_within(target: Side, low: int, high: int, first: int, last: int) -> bool:
    for link in range(target.starts[np.uint64(low)], target.starts[np.uint64(high + 1)]):
        if not first <= target.partners[np.uint64(link)] <= last:
            return False
    return True


@inlined
def _widen(
    target: _Text,
    growing: Records,
    linked: tuple[int, int, int],
    links: np.uint64,
    longest: int,
    found: Occurrences,
    count: int,
) -> int:
    """Pair a source phrase with its linked target span, and with any unlinked words around that."""
    (low, high, anchor), source, phrase, side = linked, growing[0], growing[1], target.side
    previous, following = source.first - 1, source.first + as_int(source.length)
    for start in range(low, high - longest, -1):
        if start < low and not _is_unlinked(side, start):
            break
        before = _orientation(side, start - 1, previous, following)
        _begin(phrase, start)
        for end in range(start, start + longest):
            if end > high and not _is_unlinked(side, end):
                break
            _append(phrase, target)
            if end >= high and count < len(found.before):
                at = np.uint64(count)
                found.sources[at], found.targets[at] = source, phrase
                found.links[at], found.before[at] = add_number(links, anchor - start), before
                found.after[at] = _orientation(side, end + 1, following, previous)
            count += end >= high
    return count


@inlined
def _orientation(target: Side, neighbour: int, if_monotone: int, if_swapped: int) -> int:
    monotone = swapped = False
    for link in range(target.starts[np.uint64(neighbour)], target.starts[np.uint64(neighbour + 1)]):
        monotone |= target.partners[np.uint64(link)] == if_monotone
        swapped |= target.partners[np.uint64(link)] == if_swapped
    return DISCONTINUOUS if monotone == swapped else MONOTONE if monotone else SWAP
