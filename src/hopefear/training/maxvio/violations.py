"""Violations: a gold and a wrong derivation in one stack or cell, to update between."""

from typing import Annotated, NamedTuple

import numpy as np

from hopefear.models.layout import SPARSE
from hopefear.options.training import UPDATE_NAMES, MaxViolationOptions
from hopefear.runtime.arrays import Floats, Hashes, Int32Array, Record, Records
from hopefear.runtime.hashing import EMPTY_HASH, add_number, find_slot, next_random
from hopefear.runtime.kernel import as_int, frequent, inlined, shared
from hopefear.search.forest import NO_TAIL, Forest, score_edges, viterbi
from hopefear.search.job import FULL, SearchJob, Workspace
from hopefear.search.sparse_features import Atoms, sum_weights
from hopefear.search.sparse_lists import features_of_edge

MAX_VIOLATION, STANDARD, SKIP, EARLY, BOLD, LOCAL, RISK = range(len(UPDATE_NAMES))

_NOT_GOLD = -2
_SLOT = np.dtype([("key", "u8"), ("node", "i4"), ("wrong", "i4"), ("in_beam", "?")], align=True)


class Comparison(NamedTuple):
    """Which two derivations an update is between."""

    rule: int
    same_words: bool = False  # within a stack, what is left to do is then the same for both
    margin: float = 0.0

    @classmethod
    def of(cls, settings: MaxViolationOptions) -> "Comparison":
        rule = UPDATE_NAMES.index(settings.update)
        return cls(rule, bool(settings.same_words), float(settings.margin))


class Violation(NamedTuple):
    amount: float  # the wrong derivation's score less the gold one's
    gold: Int32Array  # edges
    wrong: Int32Array


class _ForestScores(NamedTuple):
    rules: Floats
    edges: Floats
    inside: Floats
    best: Int32Array
    path: Int32Array  # the edges of the chosen derivation
    groups: Hashes  # of the nodes

    @classmethod
    def empty(cls, size: int) -> "_ForestScores":
        rules, edges, inside = np.empty((3, size))
        best, path = np.empty((2, size), np.int32)
        return cls(rules, edges, inside, best, path, np.empty(size, np.uint64))


class _ViolationBuffers(NamedTuple):
    gold: _ForestScores
    found: _ForestScores
    gold_nodes: Int32Array  # per node of the search: the gold node that has its derivation
    edges: Annotated[Records, _SLOT]  # a hash table of the gold edges, with their heads
    groups: Annotated[Records, _SLOT]  # and one of the gold groups, with their best nodes
    atoms: Atoms
    result: Floats  # the violation, and the lengths of the two paths


class Violations:
    """Serves one thread."""

    def __init__(self) -> None:
        self._workspace = Workspace(_new_buffers, 1 << 12)

    def __call__(
        self, job: SearchJob, forest: Forest, gold: Forest, how: Comparison
    ) -> Violation | None:
        """Each node of `forest` has one edge. The gold forest's sparse scores are refreshed."""
        if not self._workspace.run(lambda buffers: _find(job, forest, gold, how, buffers)):
            return None
        buffers = self._workspace.buffers
        amount, gold_edges, wrong_edges = buffers.result.tolist()
        paths = buffers.gold.path[: int(gold_edges)], buffers.found.path[: int(wrong_edges)]
        return Violation(amount, *paths)


def _new_buffers(size: int) -> _ViolationBuffers:
    edges, groups = np.empty((2, 2 * size), _SLOT)
    gold, found = _ForestScores.empty(size), _ForestScores.empty(size)
    gold_nodes = np.empty(size, np.int32)
    return _ViolationBuffers(gold, found, gold_nodes, edges, groups, Atoms.empty(), np.empty(3))


@frequent
def _find(
    job: SearchJob, forest: Forest, gold: Forest, how: Comparison, buffers: _ViolationBuffers
) -> int:
    """Return whether there is an update to make."""
    if max(len(forest.edges), len(forest.rules), len(gold.edges)) >= len(buffers.gold_nodes):
        return FULL
    for edge in range(len(gold.edges)):
        sum_weights(job.sparse, buffers.atoms, features_of_edge(job, gold, edge, buffers.atoms))
        for family in range(len(buffers.atoms.sums)):
            gold.stateful[edge, SPARSE + family] = buffers.atoms.sums[family]
    _score(job, gold, how, buffers.gold)
    _score(job, forest, how, buffers.found)
    edges, groups = buffers.edges[: 2 * len(gold.edges)], buffers.groups[: 2 * len(gold.nodes)]
    _index_gold(gold, buffers.gold, edges, groups)
    _match(forest, buffers, edges, groups)
    correct = wrong = NO_TAIL
    rule = how.rule
    largest, goal = -np.inf, len(forest.nodes) - 1
    for node in range(0 if rule in (MAX_VIOLATION, EARLY) else goal, goal + 1):
        group = groups[find_slot(groups, buffers.found.groups[node])]
        if not group.key or group.wrong != node:
            continue
        amount = buffers.found.inside[node] - buffers.gold.inside[group.node]
        if amount < -how.margin and rule in (MAX_VIOLATION, EARLY, SKIP):
            continue
        if amount > largest and not (rule == EARLY and group.in_beam):
            correct, wrong, largest = as_int(group.node), node, amount
            if rule == EARLY:
                break
    if wrong == NO_TAIL:
        return 0
    buffers.result[0], buffers.result[1] = largest, _trace_best(gold, correct, buffers.gold)
    buffers.result[2] = _trace_best(forest, wrong, buffers.found)
    return 1


@shared
def _score(job: SearchJob, forest: Forest, how: Comparison, scored: _ForestScores) -> None:
    rules, edges = scored.rules[: len(forest.rules)], scored.edges[: len(forest.edges)]
    score_edges(forest, job.weights, rules, edges)
    viterbi(forest, scored.edges, scored.inside, scored.best)
    for number in range(len(forest.nodes)):
        node, edge = forest.nodes[number], forest.edges[forest.nodes[number].first]
        key = add_number(EMPTY_HASH, as_int(node.start) << 32 | node.end)
        if how.same_words and node.start == node.end and edge.left != NO_TAIL:
            # A sum, so that neither the order nor the phrases matter.
            key = scored.groups[edge.left]
            for word in range(edge.start, edge.end):
                key += next_random(np.uint64(word))[1]
        scored.groups[number] = key


@inlined
def _edge_key(forest: Forest, edge: Record, left: int, right: int) -> np.uint64:
    key = add_number(EMPTY_HASH, forest.rules[edge.rule].row)
    key = add_number(key, as_int(edge.start) << 32 | edge.end)
    return add_number(add_number(key, left), right)


@inlined
def _index_gold(gold: Forest, scored: _ForestScores, edges: Records, groups: Records) -> None:
    inside = scored.inside
    for table in (edges, groups):
        for at in range(len(table)):
            table[at].key = 0
    for node in range(len(gold.nodes)):
        for edge in gold.edges[gold.nodes[node].first : gold.nodes[node].last]:
            key = _edge_key(gold, edge, edge.left, edge.right)
            slot = edges[find_slot(edges, key)]
            slot.key, slot.node = key, node
        key = scored.groups[node]
        group = groups[find_slot(groups, key)]
        if not group.key or inside[node] > inside[group.node]:
            group.key, group.node, group.wrong, group.in_beam = key, node, NO_TAIL, False


@inlined
def _match(forest: Forest, buffers: _ViolationBuffers, edges: Records, groups: Records) -> None:
    """Find which of the search's derivations are gold, and each group's best that is not."""
    gold_nodes, inside = buffers.gold_nodes, buffers.found.inside
    for node in range(len(forest.nodes)):
        edge = forest.edges[forest.nodes[node].first]
        left = NO_TAIL if edge.left == NO_TAIL else gold_nodes[edge.left]
        right = NO_TAIL if edge.right == NO_TAIL else gold_nodes[edge.right]
        slot = edges[find_slot(edges, _edge_key(forest, edge, left, right))]
        gold_nodes[node] = slot.node if slot.key else _NOT_GOLD
        group = groups[find_slot(groups, buffers.found.groups[node])]
        if group.key and slot.key:
            group.in_beam = True
        elif group.key and (group.wrong == NO_TAIL or inside[node] > inside[group.wrong]):
            group.wrong = node


@inlined
def _trace_best(forest: Forest, node: int, scored: _ForestScores) -> int:
    scored.path[0], done, count = scored.best[node], 0, 1
    while done < count:
        edge, done = forest.edges[scored.path[done]], done + 1
        for tail in (edge.left, edge.right):
            if tail != NO_TAIL:
                scored.path[count], count = scored.best[tail], count + 1
    return count
