"""Smaller forests, and several forests as one."""

from collections.abc import Sequence

import numpy as np

from hopefear.runtime.arrays import Flags, Floats, Int32Array, Ints, starts_of, take_rows
from hopefear.runtime.kernel import kernel
from hopefear.search.forest import NO_TAIL, Forest, inside_through, viterbi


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
    before = starts_of(kept)
    has_edges = before[forest.nodes["last"]] > before[forest.nodes["first"]]
    nodes, edges = forest.nodes[has_edges], forest.edges[kept]
    nodes["first"], nodes["last"] = before[nodes["first"]], before[nodes["last"]]
    numbers = np.append(has_edges.cumsum() - 1, NO_TAIL)
    edges["left"], edges["right"] = numbers[edges["left"]], numbers[edges["right"]]
    is_used = np.zeros(len(forest.rules), np.bool_)
    is_used[edges["rule"]] = True
    edges["rule"], (used,) = (is_used.cumsum() - 1)[edges["rule"]], is_used.nonzero()
    symbols, starts = take_rows(np.append(0, forest.rules["last"]), used)
    rules = forest.rules[used]
    rules["first"], rules["last"] = starts[:-1], starts[1:]
    stateful, local = forest.stateful[kept], forest.local[used]
    return Forest(nodes, edges, stateful, rules, local, forest.symbols[symbols])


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
