"""Lazy k-best derivations (Huang and Chiang 2005, algorithm 3), without recursion.

For distinct strings, each node passes over the derivations whose yield it has already given, so
the work does not grow with the number of ways to say one thing.
"""

from typing import NamedTuple

import numpy as np

from hopefear.runtime.arrays import Floats, Int32Array, Records
from hopefear.runtime.hashing import EMPTY_HASH, add_number, combine, find_slot
from hopefear.runtime.kernel import as_int, inlined, kernel
from hopefear.search.derivations import STEP, Derivations, Reader
from hopefear.search.forest import LEFT, NO_TAIL, Forest, through, viterbi
from hopefear.search.workspace import FULL, Workspace

_NONE, _NOT_YET = -1, -2
# A yield's hash is a polynomial in this, modulo 2^64, so that the hashes of parts can be joined.
_BASE = np.uint64(0xD6E8FEB86659FD93)
_RANKED = np.dtype(
    [
        ("score", "f8"),
        ("text", "u8"),
        ("power", "u8"),
        ("next", "i4"),  # the node's next best derivation
        ("child", "i4"),  # while it waits its turn, its links in the node's pairing heap
        ("sibling", "i4"),
    ],
    align=True,
)
_QUEUE = np.dtype(
    [
        ("heap", "i4"),
        ("latest", "i4"),  # the last derivation given
        ("popped", "i4"),  # one whose neighbours are not in the heap yet
    ]
)


class _Space(NamedTuple):
    steps: Records  # derivation n is the best of node n
    ranked: Records
    queues: Records
    inside: Floats
    best: Int32Array
    waiting: Int32Array  # nodes, each of which needs the next one's next derivation
    seen: Records
    used: Int32Array  # (2,): how many derivations there are, and how many of those are nodes' best


class KBest:
    """Serves one thread."""

    def __init__(self) -> None:
        self._workspace, self._read = Workspace(_new_space, 1 << 12), Reader()

    def __call__(self, forest: Forest, scores: Floats, count: int, distinct: bool) -> Derivations:
        """The best derivations under the edges' `scores`, best first."""
        roots = np.empty(count, np.int32)
        found = self._workspace.run(lambda space: _rank(forest, scores, distinct, space, roots))
        return self._read(forest, self._workspace.space.steps, roots[:found])


def _new_space(size: int) -> _Space:
    steps, ranked, queues = (np.empty(size, kind) for kind in (STEP, _RANKED, _QUEUE))
    best, waiting = np.empty((2, size), np.int32)
    seen = np.empty(2 * size, [("key", "u8")])
    return _Space(steps, ranked, queues, np.empty(size), best, waiting, seen, np.zeros(2, np.int32))


@kernel
def _rank(forest: Forest, scores: Floats, distinct: bool, space: _Space, roots: Int32Array) -> int:
    goal = len(forest.nodes) - 1
    if goal >= len(space.steps):
        return FULL
    viterbi(forest, scores, space.inside, space.best)
    space.used[0], space.used[1] = 0, goal + 1
    for node in range(goal + 1):
        edge = forest.edges[space.best[node]]
        _derive(space, space.best[node], edge.left, edge.right, space.inside[node])
        _hash_yield(forest, space, node)
        space.queues[node].heap = _NOT_YET
    if distinct and len(roots) > 1:
        for slot in range(len(space.seen)):
            space.seen[slot].key = 0
    roots[0] = goal
    for found in range(1, len(roots)):
        if not _find_next(forest, scores, distinct, space, goal):
            return FULL
        roots[found] = space.ranked[roots[found - 1]].next
        if roots[found] == _NONE:
            return found
    return len(roots)


@inlined
def _find_next(forest: Forest, scores: Floats, distinct: bool, space: _Space, goal: int) -> bool:
    space.waiting[0], depth = goal, 1
    while depth:
        node = space.waiting[depth - 1]
        queue = space.queues[node]
        edges = forest.nodes[node].last - forest.nodes[node].first
        if space.used[0] + edges + 2 > len(space.steps):
            return False
        if queue.heap == _NOT_YET:
            _open_queue(forest, scores, space, node)
            if distinct:
                _is_new(space, node, node)
        if queue.popped != _NONE:
            tail = _tail_to_wait_for(forest, space, queue.popped)
            if tail != NO_TAIL:
                space.waiting[depth], depth = tail, depth + 1
                continue
            queue.heap = _push_neighbours(space, queue.heap, queue.popped)
        found = queue.popped = queue.heap
        if found != _NONE:
            queue.heap = _without_root(space.ranked, found)
            if distinct:
                _hash_yield(forest, space, found)
                if not _is_new(space, node, found):
                    continue
        space.ranked[queue.latest].next, queue.latest, depth = found, found, depth - 1
    return True


@inlined
def _open_queue(forest: Forest, scores: Floats, space: _Space, node: int) -> None:
    heap = as_int(_NONE)
    for edge in range(forest.nodes[node].last - 1, forest.nodes[node].first - 1, -1):
        if edge != space.best[node]:
            score = through(forest, scores, space.inside, edge)
            own = forest.edges[edge]
            heap = _meld(space.ranked, _derive(space, edge, own.left, own.right, score), heap)
    queue = space.queues[node]
    queue.heap, queue.latest, queue.popped = heap, node, node


@inlined
def _moves_left(space: _Space, derivation: int) -> bool:
    """To reach each pair of ranks once, the left moves only while the right is at its best."""
    step = space.steps[derivation]
    return bool(step.left != NO_TAIL and step.right < space.used[1])


@inlined
def _tail_to_wait_for(forest: Forest, space: _Space, derivation: int) -> int:
    step = space.steps[derivation]
    if _moves_left(space, derivation) and space.ranked[step.left].next == _NOT_YET:
        return as_int(forest.edges[step.edge].left)
    if step.right != NO_TAIL and space.ranked[step.right].next == _NOT_YET:
        return as_int(forest.edges[step.edge].right)
    return NO_TAIL


@inlined
def _push_neighbours(space: _Space, heap: int, derivation: int) -> int:
    step, ranked = space.steps[derivation], space.ranked
    left = ranked[step.left].next if _moves_left(space, derivation) else _NONE
    right = ranked[step.right].next if step.right != NO_TAIL else _NONE
    if left != _NONE:
        score = ranked[derivation].score + (ranked[left].score - ranked[step.left].score)
        heap = _meld(ranked, heap, _derive(space, step.edge, left, step.right, score))
    if right != _NONE:
        score = ranked[derivation].score + (ranked[right].score - ranked[step.right].score)
        heap = _meld(ranked, heap, _derive(space, step.edge, step.left, right, score))
    return as_int(heap)


@inlined
def _derive(space: _Space, edge: int, left: int, right: int, score: float) -> int:
    new = as_int(space.used[0])
    step, ranked = space.steps[new], space.ranked[new]
    step.edge, step.left, step.right = edge, left, right
    ranked.score, ranked.next, ranked.child, ranked.sibling = score, _NOT_YET, _NONE, _NONE
    space.used[0] += 1
    return new


@inlined
def _hash_yield(forest: Forest, space: _Space, derivation: int) -> None:
    step = space.steps[derivation]
    rule = forest.rules[forest.edges[step.edge].rule]
    text, power = np.uint64(0), np.uint64(1)
    for symbol in forest.symbols[rule.first : rule.last]:
        if symbol >= 0:
            text, power = text * _BASE + add_number(EMPTY_HASH, symbol), power * _BASE
        elif step.left != NO_TAIL:
            part = space.ranked[step.left if symbol == LEFT else step.right]
            text, power = text * part.power + part.text, power * part.power
    space.ranked[derivation].text, space.ranked[derivation].power = text, power


@inlined
def _is_new(space: _Space, node: int, derivation: int) -> bool:
    key = combine(add_number(EMPTY_HASH, node), space.ranked[derivation].text)
    slot = space.seen[find_slot(space.seen, key)]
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
