"""The hypergraph that every decoder builds, and its best derivation."""

from typing import Annotated, NamedTuple

import numpy as np

from hopefear.models.layout import RawWeights
from hopefear.runtime.arrays import FloatMatrix, Floats, Int32Array, Records
from hopefear.runtime.kernel import brief, inlined

NO_TAIL = -1
# In a rule's symbols, these stand for what the edge's left and right tails yield.
LEFT, RIGHT = -1, -2
# In place of a row of the table: a copied word, a fixed span, the start, and Hiero's glue.
COPIED, GIVEN, START, GLUED = -1, -2, -3, -4

NODE = np.dtype(
    [
        ("first", "i4"),  # its edges
        ("last", "i4"),  # one past them
        ("start", "i4"),  # its group: a span; (-1, end) for glue; (n, n) for stack n
        ("end", "i4"),
    ]
)
EDGE = np.dtype([("left", "i4"), ("right", "i4"), ("rule", "i4"), ("start", "i4"), ("end", "i4")])
RULE = np.dtype(
    [
        ("first", "i4"),  # its symbols
        ("last", "i4"),
        ("row", "i4"),  # in the rule table
    ]
)


class Forest(NamedTuple):
    """Tails come before their heads, and the last node is the goal. Any other may be a dead end.

    A derivation's raw features are sums over its edges: the rule-local columns, then the stateful.
    """

    nodes: Annotated[Records, NODE]
    edges: Annotated[Records, EDGE]
    stateful: FloatMatrix  # (edges, stateful columns)
    rules: Annotated[Records, RULE]
    local: FloatMatrix  # (rules, rule-local columns)
    symbols: Int32Array

    @classmethod
    def empty(
        cls, nodes: int, edges: int, rules: int, symbols: int, local: int, stateful: int
    ) -> "Forest":
        return cls(
            np.empty(nodes, NODE),
            np.empty(edges, EDGE),
            np.empty((edges, stateful)),
            np.empty(rules, RULE),
            np.empty((rules, local)),
            np.empty(symbols, np.int32),
        )

    def trimmed(self, nodes: int, rules: int) -> "Forest":
        """The part of a workspace that is in use. It is valid until the next search."""
        (_, edges, *_), (_, symbols, _) = self.nodes.item(nodes - 1), self.rules.item(rules - 1)
        return Forest(
            self.nodes[:nodes],
            self.edges[:edges],
            self.stateful[:edges],
            self.rules[:rules],
            self.local[:rules],
            self.symbols[:symbols],
        )

    def edge_scores(self, weights: RawWeights) -> Floats:
        scores = np.empty(len(self.edges))
        _score_edges(self, weights, np.empty(len(self.rules)), scores)
        return scores


@inlined
def dot(values: Floats, weights: Floats) -> float:
    total = 0.0
    for column in range(len(weights)):
        total += values[column] * weights[column]
    return total


@brief
def _score_edges(forest: Forest, weights: RawWeights, rule_scores: Floats, scores: Floats) -> None:
    score_edges(forest, weights, rule_scores, scores)


@inlined
def score_edges(forest: Forest, weights: RawWeights, rule_scores: Floats, scores: Floats) -> None:
    for rule in range(len(rule_scores)):
        rule_scores[rule] = dot(forest.local[rule], weights.local)
    for edge in range(len(scores)):
        stateful = dot(forest.stateful[edge], weights.stateful)
        scores[edge] = rule_scores[forest.edges[edge].rule] + stateful


@inlined
def viterbi(forest: Forest, scores: Floats, inside: Floats, best: Int32Array) -> None:
    """Find each node's best score and the first edge that gives it."""
    for node in range(len(forest.nodes)):
        highest, winner = -np.inf, forest.nodes[node].first
        for edge in range(forest.nodes[node].first, forest.nodes[node].last):
            score = inside_through(forest, scores, inside, edge)
            if score > highest:
                highest, winner = score, edge
        inside[node], best[node] = highest, winner


@inlined
def inside_through(forest: Forest, scores: Floats, inside: Floats, edge: int) -> float:
    """The best score of a derivation whose last edge this is."""
    left, right = forest.edges[edge].left, forest.edges[edge].right
    score: float = scores[edge] + (inside[left] if left != NO_TAIL else 0.0)
    return score + inside[right] if right != NO_TAIL else score
