"""Lazy k-best derivations (Huang and Chiang 2005, algorithm 3), without recursion.

For distinct strings, each node skips the derivations whose yield it has already given, so the
work does not grow with the number of derivations of one string.
"""

from typing import Annotated, NamedTuple

import numpy as np

from hopefear.runtime.arrays import Floats, Int32Array, Records
from hopefear.runtime.hashing import EMPTY_HASH, add_number, combine, find_slot
from hopefear.runtime.kernel import as_int, frequent, inlined
from hopefear.search.derivations import STEP, DerivationReader, Derivations
from hopefear.search.forest import LEFT, NO_TAIL, Forest, inside_through, viterbi
from hopefear.search.job import FULL, Workspace

_NONE, _NOT_YET = -1, -2
# A yield's hash is a polynomial in this, modulo 2^64, so that the hashes of parts can be joined.
_BASE = np.uint64(0xD6E8FEB86659FD93)
_RANKED = np.dtype(
    [
        ("score", "f8"),
        ("text", "u8"),
        ("power", "u8"),
        ("next", "i4"),  # the node's next best derivation
        ("child", "i4"),  # until it is popped, its links in the node's pairing heap
        ("sibling", "i4"),
    ],
    align=True,
)
_SEEN = np.dtype([("key", "u8")])
_QUEUE = np.dtype(
    [
        ("heap", "i4"),
        ("latest", "i4"),  # the last derivation given
        ("popped", "i4"),  # one whose neighbours are not in the heap yet
    ]
)


class _KBestBuffers(NamedTuple):
    steps: Annotated[Records, STEP]  # derivation n is the best of node n
    ranked: Annotated[Records, _RANKED]
    queues: Annotated[Records, _QUEUE]
    inside: Floats
    best: Int32Array
    waiting: Int32Array  # nodes, each of which needs the next one's next derivation
    seen: Annotated[Records, _SEEN]
    used: Int32Array  # (2,): how many derivations there are, and how many of those are nodes' best


class KBest:
    """Serves one thread."""

    def __init__(self) -> None:
        self._workspace, self.read = Workspace(_new_buffers, 1 << 12), DerivationReader()

    def __call__(self, forest: Forest, scores: Floats, count: int, distinct: bool) -> Derivations:
        """The best derivations under the edges' `scores`, best first."""
        roots = np.empty(count, np.int32)
        found = self._workspace.run(lambda buffers: _rank(forest, scores, distinct, buffers, roots))
        return self.read(forest, self._workspace.buffers.steps, roots[:found])


def _new_buffers(size: int) -> _KBestBuffers:
    steps, ranked, queues = (np.empty(size, dtype) for dtype in (STEP, _RANKED, _QUEUE))
    best, waiting = np.empty((2, size), np.int32)
    seen = np.empty(2 * size, _SEEN)
    counts = np.zeros(2, np.int32)
    return _KBestBuffers(steps, ranked, queues, np.empty(size), best, waiting, seen, counts)


@frequent
def _rank(
    forest: Forest, scores: Floats, distinct: bool, buffers: _KBestBuffers, roots: Int32Array
) -> int:
    goal = len(forest.nodes) - 1
    if goal >= len(buffers.steps):
        return FULL
    viterbi(forest, scores, buffers.inside, buffers.best)
    buffers.used[0], buffers.used[1] = 0, goal + 1
    for node in range(goal + 1):
        edge = forest.edges[buffers.best[node]]
        _derive(buffers, buffers.best[node], edge.left, edge.right, buffers.inside[node])
        _hash_yield(forest, buffers, node)
        buffers.queues[node].heap = _NOT_YET
    if distinct and len(roots) > 1:
        for slot in range(len(buffers.seen)):
            buffers.seen[slot].key = 0
    roots[0] = goal
    for found in range(1, len(roots)):
        if not _find_next(forest, scores, distinct, buffers, goal):
            return FULL
        roots[found] = buffers.ranked[roots[found - 1]].next
        if roots[found] == _NONE:
            return found
    return len(roots)


@inlined
def _find_next(
    forest: Forest, scores: Floats, distinct: bool, buffers: _KBestBuffers, goal: int
) -> bool:
    buffers.waiting[0], depth = goal, 1
    while depth:
        node = buffers.waiting[depth - 1]
        queue = buffers.queues[node]
        edges = forest.nodes[node].last - forest.nodes[node].first
        if buffers.used[0] + edges + 2 > len(buffers.steps):
            return False
        if queue.heap == _NOT_YET:
            _open_queue(forest, scores, buffers, node)
            if distinct:
                _is_new(buffers, node, node)
        if queue.popped != _NONE:
            tail = _tail_to_wait_for(forest, buffers, queue.popped)
            if tail != NO_TAIL:
                buffers.waiting[depth], depth = tail, depth + 1
                continue
            queue.heap = _push_neighbours(buffers, queue.heap, queue.popped)
        found = queue.popped = queue.heap
        if found != _NONE:
            queue.heap = _without_root(buffers.ranked, found)
            if distinct:
                _hash_yield(forest, buffers, found)
                if not _is_new(buffers, node, found):
                    continue
        buffers.ranked[queue.latest].next, queue.latest, depth = found, found, depth - 1
    return True


@inlined
def _open_queue(forest: Forest, scores: Floats, buffers: _KBestBuffers, node: int) -> None:
    heap = as_int(_NONE)
    for edge in range(forest.nodes[node].last - 1, forest.nodes[node].first - 1, -1):
        if edge != buffers.best[node]:
            score = inside_through(forest, scores, buffers.inside, edge)
            left, right = forest.edges[edge].left, forest.edges[edge].right
            heap = _meld(buffers.ranked, _derive(buffers, edge, left, right, score), heap)
    queue = buffers.queues[node]
    queue.heap, queue.latest, queue.popped = heap, node, node


@inlined
def _moves_left(buffers: _KBestBuffers, derivation: int) -> bool:
    """To reach each pair of ranks once, the left moves only while the right is at its best."""
    step = buffers.steps[derivation]
    return bool(step.left != NO_TAIL and step.right < buffers.used[1])


@inlined
def _tail_to_wait_for(forest: Forest, buffers: _KBestBuffers, derivation: int) -> int:
    step = buffers.steps[derivation]
    if _moves_left(buffers, derivation) and buffers.ranked[step.left].next == _NOT_YET:
        return as_int(forest.edges[step.edge].left)
    if step.right != NO_TAIL and buffers.ranked[step.right].next == _NOT_YET:
        return as_int(forest.edges[step.edge].right)
    return NO_TAIL


@inlined
def _push_neighbours(buffers: _KBestBuffers, heap: int, derivation: int) -> int:
    step, ranked = buffers.steps[derivation], buffers.ranked
    left = ranked[step.left].next if _moves_left(buffers, derivation) else _NONE
    right = ranked[step.right].next if step.right != NO_TAIL else _NONE
    if left != _NONE:
        score = ranked[derivation].score + (ranked[left].score - ranked[step.left].score)
        heap = _meld(ranked, heap, _derive(buffers, step.edge, left, step.right, score))
    if right != _NONE:
        score = ranked[derivation].score + (ranked[right].score - ranked[step.right].score)
        heap = _meld(ranked, heap, _derive(buffers, step.edge, step.left, right, score))
    return as_int(heap)


@inlined
def _derive(buffers: _KBestBuffers, edge: int, left: int, right: int, score: float) -> int:
    new = as_int(buffers.used[0])
    step, ranked = buffers.steps[new], buffers.ranked[new]
    step.edge, step.left, step.right = edge, left, right
    ranked.score, ranked.next, ranked.child, ranked.sibling = score, _NOT_YET, _NONE, _NONE
    buffers.used[0] += 1
    return new


@inlined
def _hash_yield(forest: Forest, buffers: _KBestBuffers, derivation: int) -> None:
    step = buffers.steps[derivation]
    rule = forest.rules[forest.edges[step.edge].rule]
    text, power = np.uint64(0), np.uint64(1)
    for symbol in forest.symbols[rule.first : rule.last]:
        if symbol >= 0:
            text, power = text * _BASE + add_number(EMPTY_HASH, symbol), power * _BASE
        elif step.left != NO_TAIL:
            part = buffers.ranked[step.left if symbol == LEFT else step.right]
            text, power = text * part.power + part.text, power * part.power
    buffers.ranked[derivation].text, buffers.ranked[derivation].power = text, power


@inlined
def _is_new(buffers: _KBestBuffers, node: int, derivation: int) -> bool:
    key = combine(add_number(EMPTY_HASH, node), buffers.ranked[derivation].text)
    slot = buffers.seen[find_slot(buffers.seen, key)]
    is_new, slot.key = slot.key == 0, key
    return bool(is_new)


@inlined
def _meld(ranked: Records, one: int, other: int) -> int:
    one, other = as_int(one), as_int(other)
    if one == _NONE or other == _NONE:
        return max(one, other)
    if ranked[other].score > ranked[one].score:
        one, other = other, one
    ranked[other].sibling, ranked[one].child = ranked[one].child, other
    return one


@inlined
def _without_root(ranked: Records, root: int) -> int:
    """Meld the root's children in pairs, then the pairs from the last to the first."""
    pairs, child = as_int(_NONE), as_int(ranked[root].child)
    while child != _NONE:
        other = as_int(ranked[child].sibling)
        following = as_int(_NONE if other == _NONE else ranked[other].sibling)
        pair = _meld(ranked, child, other)
        ranked[pair].sibling, pairs, child = pairs, pair, following
    heap = as_int(_NONE)
    while pairs != _NONE:
        following = as_int(ranked[pairs].sibling)
        heap, pairs = _meld(ranked, pairs, heap), following
    return heap
