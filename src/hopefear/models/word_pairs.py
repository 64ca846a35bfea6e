"""A hash table from pairs of a source and a target word to a number for each direction."""

from typing import Annotated, NamedTuple, Self

import numpy as np

from hopefear.runtime.arrays import Int32Array, Ints, Records, Singles
from hopefear.runtime.hashing import EMPTY_HASH, add_number
from hopefear.runtime.kernel import as_int, inlined, kernel

# `forward` is about the target word given the source word. An empty slot is all zeros.
WORD_PAIR = np.dtype([("key", np.int64), ("forward", np.float32), ("reverse", np.float32)])
_TARGET_BITS = 32
_BATCH = 512
_Columns = tuple[Int32Array, Int32Array, Singles, Singles]


class BatchLookup(NamedTuple):
    """Working space in which many keys are looked up together."""

    keys: Ints
    places: Ints  # the slot of each key, or the empty one where it would go
    pending: Ints

    @classmethod
    def of_size(cls, size: int) -> Self:
        return cls(*np.empty((3, size), np.int64))


class WordPairs:
    def __init__(self, expected: int = 0) -> None:
        self.slots: Records = np.zeros(1 << max(2 * expected, 4 * _BATCH).bit_length(), WORD_PAIR)
        self._filled = 0

    def __len__(self) -> int:
        return self._filled

    def add(
        self, sources: Int32Array, targets: Int32Array, forward: Singles, reverse: Singles
    ) -> None:
        columns = (sources, targets, forward, reverse)
        lookup = BatchLookup.of_size(_BATCH)
        while len(columns[0]):
            room = len(self.slots) // 2 - self._filled
            if room <= 0:
                full = self.slots
                self.slots = np.zeros(2 * len(self.slots), WORD_PAIR)
                _move(full, self.slots)
                continue
            added, new = _add(self.slots, room, columns, lookup)
            columns = tuple(column[added:] for column in columns)  # type: ignore[assignment]
            self._filled += new


@inlined
def slot_of(slots: Records, source: int, target: int) -> int:
    """Return the pair's slot, or the empty one where it would go."""
    key = _key(source, target)
    return _probe(slots, key, _home(slots, key))


@inlined
def find_all_pairs(
    slots: Records, sources: Int32Array, targets: Int32Array, lookup: BatchLookup
) -> None:
    """Leave the slot of source i and target j in lookup.places[i * len(targets) + j]."""
    for i in range(len(sources)):
        for j in range(len(targets)):
            lookup.keys[np.uint64(i * len(targets) + j)] = _key(sources[i], targets[j])
    _find(slots, lookup, len(sources) * len(targets))


@inlined
def words_of(key: int) -> tuple[int, int]:
    """Return the source and the target of a filled slot."""
    return (key >> _TARGET_BITS) - 1, key & (1 << _TARGET_BITS) - 1


@inlined
def _key(source: int, target: int) -> int:
    return (as_int(source) + 1) << _TARGET_BITS | target


@inlined
def _home(slots: Records, key: int) -> int:
    return as_int(add_number(EMPTY_HASH, key)) & len(slots) - 1


@inlined
def _is_taken(slots: Records, slot: int, key: int) -> bool:
    stored = slots[np.uint64(slot)].key
    return bool((stored != key) & (stored != 0))


@inlined
def _probe(slots: Records, key: int, slot: int) -> int:
    while _is_taken(slots, slot, key):
        slot = (slot + 1) & len(slots) - 1
    return slot


@inlined
def _find(slots: Records, lookup: BatchLookup, count: int) -> None:
    """Probe once for every key, then again for those left: with no branch, cache misses overlap."""
    keys, places, pending = lookup
    for each in range(count):
        places[each], pending[each] = _home(slots, keys[each]), each
    while count:
        left = 0
        for waiting in range(count):
            at = np.uint64(pending[waiting])
            taken = _is_taken(slots, places[at], keys[at])
            places[at] = (places[at] + taken) & len(slots) - 1
            pending[np.uint64(left)] = at
            left += taken
        count = left


@kernel
def _add(
    slots: Annotated[Records, WORD_PAIR], room: int, columns: _Columns, lookup: BatchLookup
) -> tuple[int, int]:
    """Add until about `room` pairs were new. Return how many were added, and how many were new."""
    sources, targets, forward, reverse = columns
    added = new = 0
    while added < len(sources) and new < room:
        batch = min(_BATCH, len(sources) - added)
        for at in range(batch):
            lookup.keys[at] = _key(sources[added + at], targets[added + at])
        _find(slots, lookup, batch)
        for at in range(batch):
            # An earlier pair of the batch may have taken the empty slot.
            slot = slots[_probe(slots, lookup.keys[at], lookup.places[at])]
            new += slot.key == 0
            slot.key = lookup.keys[at]
            slot.forward += forward[added + at]
            slot.reverse += reverse[added + at]
        added += batch
    return added, new


@kernel
def _move(old: Annotated[Records, WORD_PAIR], new: Annotated[Records, WORD_PAIR]) -> None:
    for slot in old:
        if slot.key:
            new[_probe(new, slot.key, _home(new, slot.key))] = slot
