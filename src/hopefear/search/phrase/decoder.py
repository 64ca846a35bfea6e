"""From a sentence to its forest, with a phrase-based model."""

from functools import partial
from typing import NamedTuple

from hopefear.kernel import as_int, inlined, kernel
from hopefear.models.layout import Layout, RawWeights
from hopefear.models.model import Tables
from hopefear.search.forest import NO_TAIL, Forest
from hopefear.search.phrase.features import replay
from hopefear.search.phrase.options import Options, collect_options
from hopefear.search.phrase.stacks import NONE, Stacks, search
from hopefear.search.rule_choice import Limits
from hopefear.search.source import Source
from hopefear.search.workspace import FULL, Workspace

_UNREACHED, _REACHED = -1, -2


class _Space(NamedTuple):
    options: Options
    stacks: Stacks
    forest: Forest


class PhraseDecoder:
    """Serves one thread."""

    def __init__(self, tables: Tables, layout: Layout) -> None:
        self._tables = tables
        self._workspace = Workspace(partial(_new_space, layout), 1 << 14)
        self._rules = 0

    def forest(self, source: Source, weights: RawWeights, limits: Limits) -> Forest:
        """The result holds until the next call."""
        nodes = self._workspace.run(partial(self._decode, source, weights, limits))
        return self._workspace.space.forest.opening(nodes, self._rules)

    @property
    def pruned(self) -> bool:
        """Whether the last search left anything out."""
        return bool(self._workspace.space.stacks.tally["pruned"][0])

    def _decode(self, source: Source, weights: RawWeights, limits: Limits, space: _Space) -> int:
        tables, (options, stacks, forest) = self._tables, space
        self._rules = collect_options(tables, weights, limits, source, options, forest)
        if self._rules == FULL:
            return FULL
        goal = search(tables.lms, weights.stateful, limits, source.positions, options, stacks)
        return FULL if goal == FULL else _build_forest(tables, options, stacks, goal, forest)


def _new_space(layout: Layout, capacity: int) -> _Space:
    return _Space(
        Options.empty(capacity, layout.language_models),
        Stacks.empty(capacity, layout.language_models),
        Forest.empty(capacity, layout.local, layout.stateful),
    )


@kernel
def _build_forest(tables: Tables, own: Options, stacks: Stacks, goal: int, forest: Forest) -> int:
    """Keep what leads to the goal, and work out those edges' features. Return the nodes."""
    extensions = stacks.extensions
    for at in range(goal):
        extensions[at].number = _UNREACHED
    extensions[goal].number = _REACHED
    for head in range(goal, 0, -1):
        at = head if extensions[head].number == _REACHED else NONE
        while at != NONE:
            extensions[extensions[at].tail].number = _REACHED
            at = extensions[at].rival
    nodes = edges = 0
    for head in range(goal + 1):
        if extensions[head].number == _REACHED:
            node, at = forest.nodes[nodes], head
            extensions[head].number, node.first = nodes, edges
            while at != NONE:
                _add_edge(tables, own, stacks, at, head == goal, forest, edges)
                at, edges = extensions[at].rival, edges + 1
            first = forest.edges[node.first]
            covered = forest.nodes[first.left].end + first.end - first.start if nodes else 0
            node.last, node.start, node.end, nodes = edges, covered, covered, nodes + 1
    return nodes


@inlined
def _add_edge(
    tables: Tables,
    own: Options,
    stacks: Stacks,
    at: int,
    completes: bool,
    forest: Forest,
    number: int,
) -> None:
    new, edge, raw = stacks.extensions[at], forest.edges[number], forest.stateful[number]
    edge.left = edge.right = NO_TAIL
    edge.rule, edge.start, edge.end = new.option, max(new.start, 0), new.end
    if new.tail == NONE:
        for column in range(len(raw)):
            raw[column] = 0
        return
    last = stacks.extensions[new.tail]
    edge.left = last.number
    before = as_int(forest.rules[last.option].row), as_int(last.start), as_int(last.end)
    phrase = as_int(forest.rules[new.option].row), as_int(new.start), as_int(new.end)
    replay(tables, own, before, phrase, new.option, stacks.states[new.tail], completes, raw)
