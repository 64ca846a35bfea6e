"""Monotone alignment of words by EM, in which each letter writes a chunk of 0 or more symbols.

It is the one-to-many case of Jiampojamarn, Kondrak and Sherif (2007).
"""

from typing import Annotated, NamedTuple

import numpy as np

from hopefear.runtime.arrays import Floats, Int32Array, Records, longest_row
from hopefear.runtime.hashing import EMPTY_HASH, add_number, find_slot
from hopefear.runtime.kernel import kernel, shared
from hopefear.text.vocabulary import Sentences

# In symbols. The probability of a longer pair could underflow.
LONGEST_WORD = 64

_ITERATIONS = 5
# Left alone, EM silences rare letters and lets their neighbours write two symbols.
_SILENCE_PENALTY = 0.03
_SAME_SYMBOL_BONUS = 5.0  # in the first iteration
_USUAL_LONGEST_CHUNK = 3
_TIE = 1 + 1e-9  # so that rounding does not decide which of two equal letters is silent
_FIRST_SLOTS = 1 << 16
_PAIR = np.dtype([("key", "u8"), ("letter", "i8"), ("probability", "f8"), ("count", "f8")])
_EDGE = np.dtype([("tail", "i4"), ("head", "i4"), ("slot", "i8"), ("weight", "f8")])


class _Lattice(NamedTuple):
    """Of one pair. Node i * (m + 1) + j has read i letters, and written j of the m symbols."""

    edges: Annotated[Records, _EDGE]  # in topological order
    forward: Floats
    backward: Floats


def chunk_lengths(words: Sentences, targets: Sentences, same: Int32Array) -> Int32Array:
    """Return how many symbols each letter writes.

    `same` has the target symbol that is spelt as each letter is, or -1. No side may be empty.
    """
    nodes = (longest_row(words.starts) + 1) * (longest_row(targets.starts) + 1)
    edges = np.empty(nodes * (longest_row(targets.starts) + 1), _EDGE)
    lattice = _Lattice(edges, np.empty(nodes), np.empty(nodes))
    pairs = np.zeros(_FIRST_SLOTS, _PAIR)
    while not _count(words, targets, same, pairs, lattice):
        pairs = np.zeros(4 * len(pairs), _PAIR)
    (used,) = pairs["key"].nonzero()
    for iteration in range(_ITERATIONS):
        if iteration:
            _count(words, targets, same, pairs, lattice)
        letters, counts = pairs["letter"][used], pairs["count"][used]
        pairs["probability"][used] = counts / np.bincount(letters, counts)[letters]
        pairs["count"][used] = 0
    lengths = np.empty(len(words.words), np.int32)
    _best_paths(words, targets, same, pairs, lattice, lengths)
    return lengths


@kernel
def _count(
    words: Sentences,
    targets: Sentences,
    same: Int32Array,
    pairs: Annotated[Records, _PAIR],
    lattice: _Lattice,
) -> bool:
    """Add the expected counts. Return False if `pairs` is too small."""
    forward, backward, room = lattice.forward, lattice.backward, len(pairs) // 2
    for row in range(len(words.starts) - 1):
        word = words.words[words.starts[row] : words.starts[row + 1]]
        target = targets.words[targets.starts[row] : targets.starts[row + 1]]
        last = (len(word) + 1) * (len(target) + 1) - 1
        size, room = _build(word, target, same, pairs, lattice.edges, room)
        if room < 0:
            return False
        for node in range(last + 1):
            forward[node] = backward[node] = 0.0
        forward[0] = 1.0
        for at in range(size):
            edge = lattice.edges[at]
            forward[edge.head] += forward[edge.tail] * edge.weight
        backward[last] = 1 / max(forward[last], 1e-300)
        for at in range(size - 1, -1, -1):
            edge = lattice.edges[at]
            onward = edge.weight * backward[edge.head]
            backward[edge.tail] += onward
            # The floor keeps every pair alignable.
            pairs[edge.slot].count += max(forward[edge.tail] * onward, 1e-30)
    return True


@kernel
def _best_paths(
    words: Sentences,
    targets: Sentences,
    same: Int32Array,
    pairs: Annotated[Records, _PAIR],
    lattice: _Lattice,
    lengths: Int32Array,
) -> None:
    best, tails = lattice.forward, lattice.backward
    for row in range(len(words.starts) - 1):
        word = words.words[words.starts[row] : words.starts[row + 1]]
        target = targets.words[targets.starts[row] : targets.starts[row + 1]]
        node = (len(word) + 1) * (len(target) + 1) - 1
        size, _ = _build(word, target, same, pairs, lattice.edges, len(pairs))
        for each in range(node + 1):
            best[each] = -1.0
        best[0] = 1.0
        for at in range(size):
            edge = lattice.edges[at]
            if best[edge.tail] * edge.weight > _TIE * best[edge.head]:
                best[edge.head], tails[edge.head] = best[edge.tail] * edge.weight, edge.tail
        for at in range(len(word) - 1, -1, -1):
            tail = int(tails[node])
            lengths[words.starts[row] + at] = node - tail - len(target) - 1
            node = tail


@shared
def _build(
    word: Int32Array,
    target: Int32Array,
    same: Int32Array,
    pairs: Records,
    edges: Records,
    room: int,
) -> tuple[int, int]:
    """List the edges. Return their number, and the room that new pairs have left in the table."""
    n, m, size = len(word), len(target), 0
    longest = max(_USUAL_LONGEST_CHUNK, (2 * m + n - 1) // n)
    for i in range(n):
        for j in range(max(0, m - longest * (n - i)), min(m, longest * i) + 1):
            key = add_number(EMPTY_HASH, word[i])
            for k in range(min(longest, m - j) + 1):
                if k:
                    key = add_number(key, target[j + k - 1])
                if m - j - k > longest * (n - i - 1):
                    continue
                slot = find_slot(pairs, key)
                if not pairs[slot].key:
                    room -= 1
                    if room < 0:
                        return size, room
                    is_same = k == 1 and target[j] == same[word[i]]
                    pairs[slot].key, pairs[slot].letter = key, word[i]
                    pairs[slot].probability = _SAME_SYMBOL_BONUS if is_same else 1.0
                edge = edges[size]
                edge.tail, edge.head = i * (m + 1) + j, (i + 1) * (m + 1) + j + k
                edge.slot = slot
                edge.weight = pairs[slot].probability * (1.0 if k else _SILENCE_PENALTY)
                size += 1
    return size, room
