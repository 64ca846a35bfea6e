"""Smaller forests, and several forests as one."""

from collections.abc import Sequence

import numpy as np

from hopefear.runtime.arrays import Flags, Floats, Int32Array, Ints, starts_of
from hopefear.runtime.kernel import brief, kernel
from hopefear.search.forest import NO_TAIL, Forest, inside_through, viterbi

_DROPPED = -1


def edges_near_best(
    forest: Forest, scores: Floats, goals: int, margin: float, most: int | None = None
) -> Flags:
    """Mark the edges of the derivations within `margin` of the best, or about `most` of them.

    The forest's last nodes are its `goals`.
    """
    inside, outside = np.empty((2, len(forest.nodes)))
    best, marginals = np.empty(len(forest.nodes), np.int32), np.empty(len(forest.edges))
    _max_marginals(forest, scores, goals, inside, outside, best, marginals)
    if most is not None and most < len(marginals):
        margin = min(margin, np.partition(-marginals, most)[most])
    kept, reached = np.zeros(len(marginals), np.bool_), np.zeros(len(inside), np.bool_)
    reached[-goals:] = True
    _mark(forest, marginals, -float(margin), best, reached, kept)
    return kept


def subforest(forest: Forest, kept: Flags) -> Forest:
    """A copy with only these edges, whose tails must keep an edge too."""
    nodes, rules = np.empty(len(forest.nodes), np.int32), np.zeros(len(forest.rules), np.int32)
    sizes = _number_kept(forest, kept, nodes, rules)
    part = Forest.empty(*sizes, forest.local.shape[1], forest.stateful.shape[1])
    _copy_kept(forest, kept, nodes, rules, part)
    return part


def joined(forests: Sequence[Forest]) -> tuple[Forest, Ints]:
    """Lay forests end to end. Also return where their goals are."""
    sizes = {name: [len(getattr(each, name)) for each in forests] for name in Forest._fields}
    whole = Forest(*map(np.concatenate, zip(*forests)))
    for records, field, counted in (
        ("nodes", "first", "edges"),
        ("nodes", "last", "edges"),
        ("edges", "left", "nodes"),
        ("edges", "right", "nodes"),
        ("edges", "rule", "rules"),
        ("rules", "first", "symbols"),
        ("rules", "last", "symbols"),
    ):
        column = getattr(whole, records)[field]
        column += starts_of(sizes[counted])[:-1].repeat(sizes[records]) * (column != NO_TAIL)
    return whole, starts_of(sizes["nodes"])[1:] - 1


@kernel
def _max_marginals(
    forest: Forest,
    scores: Floats,
    goals: int,
    inside: Floats,
    outside: Floats,
    best: Int32Array,
    marginals: Floats,
) -> None:
    """The score of the best derivation through each edge, less that of the best of all."""
    viterbi(forest, scores, inside, best)
    for node in range(len(outside)):
        outside[node] = -inside[node] if node >= len(outside) - goals else -np.inf
    for node in range(len(outside) - 1, -1, -1):
        for edge in range(forest.nodes[node].first, forest.nodes[node].last):
            marginals[edge] = outside[node] + inside_through(forest, scores, inside, edge)
            for tail in (forest.edges[edge].left, forest.edges[edge].right):
                if tail != NO_TAIL:
                    outside[tail] = max(outside[tail], marginals[edge] - inside[tail])


@kernel
def _mark(
    forest: Forest, marginals: Floats, lowest: float, best: Int32Array, reached: Flags, kept: Flags
) -> None:
    for node in range(len(reached) - 1, -1, -1):
        if not reached[node]:
            continue
        for edge in range(forest.nodes[node].first, forest.nodes[node].last):
            # Rounding must not leave a node without its best edge.
            if marginals[edge] >= lowest or edge == best[node]:
                kept[edge] = True
                for tail in (forest.edges[edge].left, forest.edges[edge].right):
                    if tail != NO_TAIL:
                        reached[tail] = True


@brief
def _number_kept(
    forest: Forest, kept: Flags, node_numbers: Int32Array, rule_numbers: Int32Array
) -> tuple[int, int, int, int]:
    """Number the nodes and rules that the edges use, and count nodes, edges, rules and symbols."""
    nodes = edges = rules = symbols = 0
    for node in range(len(forest.nodes)):
        before = edges
        for edge in range(forest.nodes[node].first, forest.nodes[node].last):
            edges += kept[edge]
            rule_numbers[forest.edges[edge].rule] |= kept[edge]
        node_numbers[node] = nodes if edges > before else _DROPPED
        nodes += edges > before
    for rule in range(len(rule_numbers)):
        is_used = rule_numbers[rule]
        rule_numbers[rule] = rules if is_used else _DROPPED
        rules += is_used
        symbols += is_used * (forest.rules[rule].last - forest.rules[rule].first)
    return nodes, edges, rules, symbols


@brief
def _copy_kept(
    forest: Forest, kept: Flags, node_numbers: Int32Array, rule_numbers: Int32Array, part: Forest
) -> None:
    edges = symbols = 0
    for node in range(len(node_numbers)):
        if node_numbers[node] == _DROPPED:
            continue
        old, new = forest.nodes[node], part.nodes[node_numbers[node]]
        new.first, new.start, new.end = edges, old.start, old.end
        for at in range(old.first, old.last):
            if kept[at]:
                part.edges[edges] = forest.edges[at]
                edge = part.edges[edges]
                edge.left = NO_TAIL if edge.left == NO_TAIL else node_numbers[edge.left]
                edge.right = NO_TAIL if edge.right == NO_TAIL else node_numbers[edge.right]
                edge.rule = rule_numbers[edge.rule]
                for column in range(part.stateful.shape[1]):
                    part.stateful[edges, column] = forest.stateful[at, column]
                edges += 1
        new.last = edges
    for at in range(len(rule_numbers)):
        if rule_numbers[at] == _DROPPED:
            continue
        rule = part.rules[rule_numbers[at]]
        rule.first, rule.row = symbols, forest.rules[at].row
        for place in range(forest.rules[at].first, forest.rules[at].last):
            part.symbols[symbols], symbols = forest.symbols[place], symbols + 1
        rule.last = symbols
        for column in range(part.local.shape[1]):
            part.local[rule_numbers[at], column] = forest.local[at, column]
