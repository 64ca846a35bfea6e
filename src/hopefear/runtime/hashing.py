"""Stable 64-bit hashes, which stand in for words, n-grams, labels and whole candidates.

Equal hashes are taken for equal things. Among a million distinct items, the chance of any
collision is about 3 in 100 million.
"""

from typing import Annotated

import numpy as np

from hopefear.runtime.arrays import Hashes, Int32Array, Ints, Records
from hopefear.runtime.kernel import as_int, inlined, kernel, prefetch

EMPTY_HASH = np.uint64(0xCBF29CE484222325)
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
INDEX_SLOT = np.dtype([("key", "u8"), ("row", "i4")])
_BATCH, _AHEAD = 64, 16
_SLOTS_AT_FIRST = 1 << 20


@inlined
def add_symbol(state: np.uint64, symbol: int) -> np.uint64:
    """Append a byte or a code point to a hash."""
    return (state ^ np.uint64(symbol)) * _GOLDEN


@inlined
def combine(state: np.uint64, value: np.uint64) -> np.uint64:
    """Append a 64-bit value to a hash. The result's low bits are fit to index a table."""
    product = (state ^ value ^ (value >> np.uint64(29))) * _GOLDEN
    return product ^ (product >> np.uint64(32))


@inlined
def next_random(state: np.uint64) -> tuple[np.uint64, np.uint64]:
    """One step of SplitMix64: the new state, and 64 random bits."""
    state += _GOLDEN
    bits = (state ^ state >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return state, bits ^ bits >> np.uint64(31)


@inlined
def below(bits: np.uint64, bound: int) -> np.uint64:
    """Turn the low 32 of some random bits into a number from 0 to `bound` - 1."""
    return (bits & np.uint64(0xFFFFFFFF)) * np.uint64(bound) >> np.uint64(32)


@inlined
def add_number(state: np.uint64, number: int) -> np.uint64:
    """Append an integer of either sign to a hash."""
    return combine(state, np.uint64(as_int(number)))


@inlined
def find_slot(slots: Records, key: np.uint64) -> int:
    """Return the slot whose `key` field holds the key, or else the empty one that it belongs in."""
    at = below(key, len(slots))
    while slots[at].key != key and slots[at].key != 0:
        at = at + np.uint64(1) if at + np.uint64(1) < np.uint64(len(slots)) else np.uint64(0)
    return as_int(at)


@inlined
def is_among(keys: Hashes, key: np.uint64) -> bool:
    """`keys` are sorted, and there is at least one."""
    return bool(keys[min(int(np.searchsorted(keys, key)), len(keys) - 1)] == key)


def hash_prefixes(items: Int32Array, starts: Ints) -> Hashes:
    """Hash each row of a ragged array up to each of its items."""
    keys = np.empty(len(items), np.uint64)
    _hash_prefixes(items, starts, keys)
    return keys


def hash_rows(items: Int32Array, starts: Ints) -> Hashes:
    """Hash the rows of a ragged array, none of which is empty."""
    return hash_prefixes(items, starts)[starts[1:] - 1]


@kernel
def _hash_prefixes(items: Int32Array, starts: Ints, keys: Hashes) -> None:
    for row in range(len(starts) - 1):
        key = EMPTY_HASH
        for at in range(starts[row], starts[row + 1]):
            key = keys[at] = add_number(key, items[at])


def hash_windows(items: Int32Array, width: int, stride: int) -> Hashes:
    """Hash `width` items from every `stride`-th on, for as long as there are that many."""
    keys = np.empty(max((len(items) - width) // stride + 1, 0), np.uint64)
    _hash_windows(items, width, stride, keys)
    return keys


@kernel
def _hash_windows(items: Int32Array, width: int, stride: int, keys: Hashes) -> None:
    for row in range(len(keys)):
        key = EMPTY_HASH
        for item in items[row * stride : row * stride + width]:
            key = add_number(key, item)
        keys[row] = key


def index_of(keys: Hashes) -> Records:
    """Return a table of slots, in which each key has the `row` where it first stands, from 1."""
    slots = np.zeros(2 * len(keys) + 1, INDEX_SLOT)
    _index(keys, slots)
    return slots


def rows_in(slots: Records, keys: Hashes) -> Int32Array:
    """Return where each key stood among those of an index, or -1."""
    rows = np.empty(len(keys), np.int32)
    _look_up(slots, keys, rows)
    return rows


class GrowingIndex:
    """Numbers keys in order of first appearance, a batch at a time."""

    def __init__(self) -> None:
        self._slots, self._keys, self._count = np.zeros(1, INDEX_SLOT), np.empty(0, np.uint64), 0

    def __len__(self) -> int:
        return self._count

    @property
    def keys(self) -> Hashes:
        return self._keys[: self._count]

    def add(self, keys: Hashes) -> tuple[Ints, Ints]:
        """Return each key's number, and where the new ones first stand."""
        if (needed := self._count + len(keys)) > len(self._keys):
            room = max(needed, 2 * self._count)
            self._keys, known = np.empty(room, np.uint64), self.keys
            self._keys[: self._count] = known
            self._slots = np.zeros(room * 4 // 3 + 2, INDEX_SLOT)
            _index(known, self._slots)
        numbers, firsts = np.empty((2, len(keys)), np.int64)
        firsts = firsts[: _extend(self._slots, self._count, keys, numbers, firsts)]
        self._keys[self._count : self._count + len(firsts)] = keys[firsts]
        self._count += len(firsts)
        return numbers, firsts

    def rows_of(self, keys: Hashes) -> Int32Array:
        return rows_in(self._slots, keys)


@kernel
def _extend(
    slots: Annotated[Records, INDEX_SLOT], known: int, keys: Hashes, numbers: Ints, firsts: Ints
) -> int:
    new = 0
    for first in range(0, len(keys), _BATCH):
        batch = keys[first : first + _BATCH]
        _fetch(slots, batch)
        for at in range(len(batch)):
            slot = slots[find_slot(slots, batch[at])]
            if not slot.key:
                firsts[new] = first + at
                new += 1
                slot.key, slot.row = batch[at], known + new
            numbers[first + at] = slot.row - 1
    return new


@kernel
def _index(keys: Hashes, slots: Annotated[Records, INDEX_SLOT]) -> None:
    for first in range(0, len(keys), _BATCH):
        batch = keys[first : first + _BATCH]
        _fetch(slots, batch)
        for at in range(len(batch)):
            slot = slots[find_slot(slots, batch[at])]
            if not slot.key:
                slot.key, slot.row = batch[at], first + at + 1


@kernel
def _look_up(slots: Annotated[Records, INDEX_SLOT], keys: Hashes, rows: Int32Array) -> None:
    for first in range(0, len(keys), _BATCH):
        batch = keys[first : first + _BATCH]
        _fetch(slots, batch)
        for at in range(len(batch)):
            rows[first + at] = slots[find_slot(slots, batch[at])].row - 1


@inlined
def _fetch(slots: Records, keys: Hashes) -> None:
    for key in keys:
        prefetch(slots, below(key, len(slots)))


def number_distinct(keys: Hashes) -> tuple[Ints, Ints]:
    """Number the keys in order of first appearance; also return where each first appears."""
    numbers = np.empty(len(keys), np.int64)
    enough = 2 << len(keys).bit_length()
    size = min(enough, _SLOTS_AT_FIRST)
    while True:
        slots = np.full(size, -1, np.int32)
        firsts = np.empty(size // 2, np.int64)
        count = _number_distinct(keys, slots, numbers, firsts)
        if count >= 0:
            return numbers, firsts[:count]
        size = min(8 * size, enough)


@kernel
def _number_distinct(keys: Hashes, slots: Int32Array, numbers: Ints, firsts: Ints) -> int:
    """A slot has a key's first place. Return how many keys differ, or -1 if `firsts` is full."""
    mask = np.uint64(len(slots) - 1)
    count = 0
    for at in range(len(keys)):
        prefetch(slots, combine(EMPTY_HASH, keys[min(at + _AHEAD, len(keys) - 1)]) & mask)
        slot = combine(EMPTY_HASH, keys[at]) & mask
        while slots[slot] >= 0 and keys[np.uint64(slots[slot])] != keys[at]:
            slot = (slot + np.uint64(1)) & mask
        if slots[slot] >= 0:
            numbers[at] = numbers[np.uint64(slots[slot])]
            continue
        if count == len(firsts):
            return -1
        slots[slot], firsts[count], numbers[at] = at, at, count
        count += 1
    return count
