"""A hash table from pairs of a source and a target word to a number for each direction."""

import numpy as np

from hopefear.arrays import Counts, Records, Singles
from hopefear.hashing import EMPTY_HASH, combine
from hopefear.kernel import as_int, inlined, kernel

# `forward` is about the target word given the source word. An empty slot is all zeros.
_SLOT = np.dtype([("key", np.int64), ("forward", np.float32), ("reverse", np.float32)])
_TARGET_BITS = 32


class WordPairs:
    def __init__(self, expected: int = 0) -> None:
        self.slots: Records = np.zeros(1 << max(3 * expected, 1000).bit_length(), _SLOT)
        self._filled = 0

    def __len__(self) -> int:
        return self._filled

    def add(self, sources: Counts, targets: Counts, forward: Singles, reverse: Singles) -> None:
        done = 0
        while True:
            room = len(self.slots) // 2 - self._filled
            added, new = _add(
                self.slots, room, sources[done:], targets[done:], forward[done:], reverse[done:]
            )
            done, self._filled = done + added, self._filled + new
            if done == len(sources):
                return
            full, self.slots = self.slots, np.zeros(2 * len(self.slots), _SLOT)
            _move(full, self.slots)

    def get(self, sources: Counts, targets: Counts) -> tuple[Singles, Singles]:
        """Return the forward and the reverse numbers, which are 0 for an unknown pair."""
        forward, reverse = np.empty((2, len(sources)), np.float32)
        _get(self.slots, sources, targets, forward, reverse)
        return forward, reverse


@inlined
def slot_of(slots: Records, source: int, target: int) -> int:
    """Return the pair's slot, or the empty one where it would go."""
    return _probe(slots, _key(source, target))


@inlined
def words_of(key: int) -> tuple[int, int]:
    """Return the source and the target of a filled slot."""
    return (key >> _TARGET_BITS) - 1, key & (1 << _TARGET_BITS) - 1


@inlined
def _key(source: int, target: int) -> int:
    return (as_int(source) + 1) << _TARGET_BITS | target


@inlined
def _probe(slots: Records, key: int) -> int:
    mask = len(slots) - 1
    slot = as_int(combine(EMPTY_HASH, np.uint64(key))) & mask
    # One test for both ends of the search, since nothing predicts whether a pair is known.
    while min(slots[slot].key ^ key, slots[slot].key):
        slot = (slot + 1) & mask
    return slot


@kernel
def _add(
    slots: Records, room: int, sources: Counts, targets: Counts, forward: Singles, reverse: Singles
) -> tuple[int, int]:
    """Add until `room` pairs were new. Return how many were added, and how many of them new."""
    new = 0
    for at in range(len(sources)):
        if new == room:
            return at, new
        key = _key(sources[at], targets[at])
        slot = slots[_probe(slots, key)]
        new += slot.key == 0
        slot.key = key
        slot.forward += forward[at]
        slot.reverse += reverse[at]
    return len(sources), new


@kernel
def _move(old: Records, new: Records) -> None:
    for slot in old:
        if slot.key:
            new[_probe(new, slot.key)] = slot


@kernel
def _get(
    slots: Records, sources: Counts, targets: Counts, forward: Singles, reverse: Singles
) -> None:
    for at in range(len(sources)):
        slot = slots[slot_of(slots, sources[at], targets[at])]
        forward[at], reverse[at] = slot.forward, slot.reverse
