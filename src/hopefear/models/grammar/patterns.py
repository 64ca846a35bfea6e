"""Source patterns, and the shapes in which they match text.

A pattern is a source side less any nonterminals at its edges, such as `ne X pas`. A shape says
which words of a window are its terminals, so a position and a shape make a match. Shapes form a
tree: each adds one terminal to its parent, and shape 0 is a single word.
"""

from typing import Annotated, NamedTuple, Self

import numpy as np

from hopefear.models.grammar.settings import GrammarSettings
from hopefear.runtime.arrays import (
    Bytes,
    Hashes,
    Int32Array,
    Int32Matrix,
    Ints,
    Records,
    owners_of,
    places_in_rows,
    starts_of,
)
from hopefear.runtime.hashing import next_random
from hopefear.runtime.kernel import as_int, inlined

_GAP_FIELDS = ("first_start", "first_end", "second_start", "second_end")
# `spare` is how many nonterminals a rule may add at the edges.
_SHAPE = np.dtype(
    [(name, "i2") for name in ("parent", "width", "symbols", "gaps", "spare", *_GAP_FIELDS)]
)


class Shapes(NamedTuple):
    """In order of the distance between the first two terminals, and then of width."""

    records: Annotated[Records, _SHAPE]
    starts: Ints  # the first shape of each distance; only the single word has distance 0
    symbols: Int32Matrix  # (shapes, span): the place in the pattern of each terminal of the window

    @classmethod
    def of(cls, settings: GrammarSettings) -> Self:
        # The terminals' offsets, and the bounds of the gaps. The loop visits what it appends.
        found: list[tuple[tuple[int, ...], tuple[int, ...]]] = [((0,), ())]
        for offsets, bounds in found:
            end = offsets[-1] + 1
            for offset in range(end, settings.max_span):
                wider = (*bounds, end, offset) if offset > end else bounds
                gaps = len(wider) // 2
                if gaps <= settings.max_gaps and len(offsets) + gaps < settings.max_symbols:
                    found.append(((*offsets, offset), wider))
        found.sort(key=lambda shape: (shape[0][1:2], shape[0][-1]))
        numbers = {offsets: number for number, (offsets, _) in enumerate(found)}
        records = np.zeros(len(found), _SHAPE)
        symbols = np.zeros((len(found), settings.max_span), np.int32)
        for number, (offsets, bounds) in enumerate(found):
            parent = numbers.get(offsets[:-1], -1)
            gaps = len(bounds) // 2
            last = offsets[-1]
            length = len(offsets) + gaps
            spare = min(settings.max_gaps - gaps, settings.max_symbols - length)
            records[number] = (parent, last + 1, length, gaps, spare, *(*bounds, 0, 0, 0, 0)[:4])
            symbols[number] = symbols[parent]
            symbols[number, last] = length - 1
        distances = [sum(offsets[1:2]) for offsets, _ in found]
        return cls(records, starts_of(np.bincount(distances, minlength=settings.max_span)), symbols)


class Prefixes(NamedTuple):
    """The first two terminals of matches, which the index is sorted by."""

    pairs: Ints  # a number for the two words, which ascends with the first
    positions: Ints
    distances: Ints


def rooms_of(starts: Ints, span: int) -> Bytes:
    """Return how wide a match at each word of some sentences may be."""
    rooms = starts[1:].repeat(np.diff(starts))
    rooms -= np.arange(len(rooms))
    return rooms.clip(max=span).astype(np.uint8)


def list_prefixes(words: Int32Array, positions: Ints, rooms: Bytes, vocabulary: int) -> Prefixes:
    starts = starts_of(rooms)
    distances, positions = places_in_rows(starts), positions[owners_of(starts)]
    seconds = np.where(distances > 0, words[positions + distances], vocabulary)
    return Prefixes(words[positions] * np.int64(vocabulary + 1) + seconds, positions, distances)


@inlined
def hash_matches(
    shapes: Shapes, words: Int32Array, position: int, distance: int, room: int, keys: Hashes
) -> int:
    """Hash the pattern of each shape of that distance that fits, and return where those end."""
    keys[0] = _hash_terminal(words[position], 1)
    for shape in range(max(shapes.starts[distance], 1), shapes.starts[distance + 1]):
        record = shapes.records[np.uint64(shape)]
        if record.width > room:
            return shape
        last = _hash_terminal(words[np.uint64(position + record.width - 1)], record.symbols)
        keys[np.uint64(shape)] = keys[np.uint64(record.parent)] + last
    return as_int(shapes.starts[distance + 1])


@inlined
def hash_match(shapes: Shapes, words: Int32Array, position: int, shape: int) -> np.uint64:
    key = np.uint64(0)
    while shape >= 0:
        record = shapes.records[shape]
        key += _hash_terminal(words[position + record.width - 1], record.symbols)
        shape = record.parent
    return key


@inlined
def check_of(key: np.uint64) -> int:
    """The 16 bits of a pattern's hash that the index keeps."""
    return as_int(key >> np.uint64(48))


@inlined
def _hash_terminal(word: int, place: int) -> np.uint64:
    """A pattern's hash is the sum of these. A place that no terminal takes is a gap."""
    return next_random(np.uint64(word << 8 | place))[1]
