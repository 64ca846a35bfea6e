"""What a derivation did with the source: its tree, its word links, and the words that it copied."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cached_property, partial
from itertools import pairwise
from typing import Annotated, NamedTuple, Protocol

import numpy as np

from hopefear.models.rule_table import RuleTable
from hopefear.models.rules import LINK_BASE
from hopefear.runtime.arrays import Int32Array, Records
from hopefear.runtime.kernel import brief, inlined
from hopefear.search.derivations import Derivations
from hopefear.search.forest import COPIED, GLUED, NO_TAIL, START, Forest
from hopefear.text.vocabulary import Sentences

WordLinks = list[tuple[int, int]]
# An edge of a derivation. Its tails' spans, its symbols and its links follow one another in an
# array of numbers, and the last four fields are their bounds.
_STEP = np.dtype([(x, "i4") for x in ("row", "start", "end", "tails", "symbols", "links", "last")])
_NO_NUMBERS = np.empty(0, np.int32)
_BRACKETS = str.maketrans({"(": "-LRB-", ")": "-RRB-"})


class Tree(NamedTuple):
    """A rule over source tokens start:end. The root's children are the pieces that it joins."""

    start: int
    end: int
    children: list["Tree | int"]  # in the order of the output; a number is a place in it

    @property
    def height(self) -> int:
        return 1 + max((each.height for each in self.children if isinstance(each, Tree)), default=0)

    def bracketed(self, tokens: Sequence[str], label: str = "S") -> str:
        parts = [
            each.bracketed(tokens, "X")
            if isinstance(each, Tree)
            else tokens[each].translate(_BRACKETS)
            for each in self.children
        ]
        return f"({' '.join([f'{label}{{{self.start}-{self.end}}}', *parts])})"


class Trace(Protocol):
    """Few candidates of a long list are ever inspected, so each part is found on first use."""

    @property
    def tree(self) -> Tree: ...
    @property
    def links(self) -> WordLinks: ...
    @property
    def unknown(self) -> list[int]: ...


@dataclass(frozen=True)
class BorrowedTrace:
    """For an output that has no derivation: the links of the tokens that it shares with one."""

    trace: Trace
    traced: Sequence[str]
    output: Sequence[str]

    @cached_property
    def tree(self) -> Tree:
        return Tree(0, self.trace.tree.end, [*range(len(self.output))])

    @cached_property
    def links(self) -> WordLinks:
        blocks = SequenceMatcher(None, self.traced, self.output, False).get_matching_blocks()
        moves = {old + at: new + at for old, new, size in blocks for at in range(size)}
        return [(source, moves[target]) for source, target in self.trace.links if target in moves]

    @cached_property
    def unknown(self) -> list[int]:
        copied = {source for source, at in self.trace.links if self.traced[at] in self.output}
        return [source for source in self.trace.unknown if source in copied]


@dataclass(frozen=True)
class DerivationTrace:
    tracer: "Tracer"
    derivation: int

    @property
    def tree(self) -> Tree:
        return self._written[0]

    @property
    def links(self) -> WordLinks:
        return self._written[1]

    @property
    def unknown(self) -> list[int]:
        return self.tracer.copied(self.derivation)

    @cached_property
    def _written(self) -> tuple[Tree, WordLinks]:
        return self.tracer.tree_and_links(self.derivation)


class _TracedRule(NamedTuple):
    span: tuple[int, int] | None  # of tokens. None: it only joins others
    symbols: list[list[int] | None]  # the source tokens of each word, and None for each tail
    has_gaps: bool


class _OpenRule(NamedTuple):
    """A rule that is being written out."""

    tree: Tree | None
    symbols: Iterator[list[int] | None]
    siblings: list[Tree | int]  # where its tree goes
    has_gaps: bool

    @classmethod
    def of(cls, rule: _TracedRule, siblings: list[Tree | int]) -> "_OpenRule":
        tree = Tree(*rule.span, []) if rule.span else None
        return cls(tree, iter(rule.symbols), siblings, rule.has_gaps)


class Tracer:
    """Keeps only the edges that one sentence's derivations use, and traces them on demand."""

    def __init__(
        self, table: RuleTable, forest: Forest, found: Derivations, tokens: list[int]
    ) -> None:
        """`tokens` has the input token at each source position."""
        self._tokens, self._rules, self._paths = tokens, dict[int, _TracedRule](), found.edges
        self._steps = np.empty(len(found.edges.words), _STEP)
        gather = partial(_gather, forest, table.links, found.edges.words, self._steps)
        self._numbers = np.empty(gather(_NO_NUMBERS), np.int32)
        gather(self._numbers)

    def copied(self, derivation: int) -> list[int]:
        first, end = self._paths.starts[derivation : derivation + 2].tolist()
        steps = self._steps[first:end].tolist()
        return sorted({self._tokens[start] for row, start, *_ in steps if row == COPIED})

    def tree_and_links(self, derivation: int) -> tuple[Tree, WordLinks]:
        first, end = self._paths.starts[derivation : derivation + 2].tolist()
        rules = list(map(self._rule, self._paths.words[first:end].tolist(), range(first, end)))
        root = Tree(0, self._tokens[-1] + 1 if self._tokens else 0, [])
        links: WordLinks = []
        waiting, written = iter(rules), 0
        open_rules = [_OpenRule.of(next(waiting), root.children)]
        while open_rules:
            tree, symbols, siblings, has_gaps = open_rules[-1]
            children = tree.children if tree else siblings
            for linked in symbols:
                if linked is None:
                    parts = children if has_gaps else siblings
                    open_rules.append(_OpenRule.of(next(waiting), parts))
                    break
                links += [(source, written) for source in linked]
                children.append(written)
                written += 1
            else:
                siblings += [tree] if tree else []
                open_rules.pop()
        return root, sorted(set(links))

    def _rule(self, edge: int, step: int) -> _TracedRule:
        return self._rules.get(edge) or self._rules.setdefault(edge, self._new_rule(step))

    def _new_rule(self, step: int) -> _TracedRule:
        tokens, (row, start, end, *bounds) = self._tokens, self._steps.item(step)
        spans, written, links = (self._numbers[a:b].tolist() for a, b in pairwise(bounds))
        tails = list(zip(spans[::2], spans[1::2]))
        if row in (START, GLUED):
            return _TracedRule(None, [None] * len(tails), False)
        # A gap counts as one source symbol. A phrase's tail is no gap, but the text before it.
        sources = [tokens[at] for at in range(start, end) if not any(a < at < b for a, b in tails)]
        has_gaps = any(low < high for low, high in tails)
        symbols: list[list[int] | None] = [None if x < 0 else sources * (row < 0) for x in written]
        for link in links:
            if (linked := symbols[link % LINK_BASE + (bool(tails) and not has_gaps)]) is not None:
                linked.append(sources[link // LINK_BASE])
        return _TracedRule((tokens[start], tokens[end - 1] + 1), symbols, has_gaps)


@brief
def _gather(
    forest: Forest,
    links: Sentences,
    edges: Int32Array,
    steps: Annotated[Records, _STEP],
    numbers: Int32Array,
) -> int:
    """Fill in a step for each edge. If `numbers` is empty, they are only counted."""
    size = 0
    for at in range(len(edges)):
        edge, step = forest.edges[edges[at]], steps[at]
        rule = forest.rules[edge.rule]
        step.row, step.start, step.end, step.tails = rule.row, edge.start, edge.end, size
        for tail in (edge.left, edge.right):
            if tail != NO_TAIL:
                size = _append(numbers, size, forest.nodes[tail].start)
                size = _append(numbers, size, forest.nodes[tail].end)
        step.symbols = size
        for place in range(rule.first, rule.last):
            size = _append(numbers, size, forest.symbols[place])
        step.links = size
        if rule.row >= 0:
            for place in range(links.starts[rule.row], links.starts[rule.row + 1]):
                size = _append(numbers, size, links.words[place])
        step.last = size
    return size


@inlined
def _append(numbers: Int32Array, size: int, number: int) -> int:
    if len(numbers):
        numbers[size] = number
    return size + 1
