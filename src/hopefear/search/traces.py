"""What a derivation did with the source: its tree, its word links, and the words that it copied."""

from collections.abc import Callable, Iterator, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

import numpy as np

from hopefear.models.rule_table import RuleTable
from hopefear.models.rules import LINK_BASE
from hopefear.search.derivations import Derivations
from hopefear.search.forest import COPIED, GLUED, NO_TAIL, START, Forest
from hopefear.text.vocabulary import Sentences

WordLinks = list[tuple[int, int]]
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


class Trace(NamedTuple):
    tree: Tree
    links: WordLinks
    unknown: list[int]


def borrowed_trace(
    tracing: Callable[[], Trace], traced: Sequence[str], output: Sequence[str]
) -> Trace:
    """For an output that has no derivation: the links of the tokens that it shares with one."""
    trace, blocks = tracing(), SequenceMatcher(None, traced, output, False).get_matching_blocks()
    moves = {old + at: new + at for old, new, size in blocks for at in range(size)}
    links = [(source, moves[target]) for source, target in trace.links if target in moves]
    copied = {source for source, target in trace.links if traced[target] in output}
    unknown = [source for source in trace.unknown if source in copied]
    return Trace(Tree(0, trace.tree.end, [*range(len(output))]), links, unknown)


class _TracedRule(NamedTuple):
    span: tuple[int, int] | None  # of tokens. None: it only joins others
    symbols: list[list[int] | None]  # the source tokens of each word, and None for each tail
    has_gaps: bool
    copied: list[int]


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
        # The rest has a row for each step of those paths.
        self._edges = edges = forest.edges.take(found.edges.words)
        self._tails = forest.nodes.take(edges["left"]), forest.nodes.take(edges["right"])
        self._rows = forest.rules["row"].take(edges["rule"])
        symbols = Sentences(forest.symbols, np.concatenate([[0], forest.rules["last"]]))
        self._symbols = symbols.select(edges["rule"])
        self._links = table.links.select(self._rows[self._rows >= 0])
        self._links_of = (self._rows >= 0).cumsum() - 1

    def __call__(self, derivation: int) -> Trace:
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
        return Trace(root, sorted(set(links)), sorted({x for rule in rules for x in rule.copied}))

    def _rule(self, edge: int, step: int) -> _TracedRule:
        return self._rules.get(edge) or self._rules.setdefault(edge, self._new_rule(step))

    def _new_rule(self, step: int) -> _TracedRule:
        tokens, row = self._tokens, self._rows.item(step)
        *sides, _, start, end = self._edges.item(step)
        tails = [nodes.item(step)[2:] for nodes, x in zip(self._tails, sides) if x != NO_TAIL]
        if row in (START, GLUED):
            return _TracedRule(None, [None] * len(tails), False, [])
        # A gap counts as one source symbol. A phrase's tail is no gap, but the text before it.
        sources = [tokens[at] for at in range(start, end) if not any(a < at < b for a, b in tails)]
        has_gaps = any(low < high for low, high in tails)
        symbols: list[list[int] | None] = [
            None if symbol < 0 else sources * (row < 0) for symbol in _row_of(self._symbols, step)
        ]
        for link in _row_of(self._links, self._links_of.item(step)) if row >= 0 else ():
            if (linked := symbols[link % LINK_BASE + (bool(tails) and not has_gaps)]) is not None:
                linked.append(sources[link // LINK_BASE])
        span = tokens[start], tokens[end - 1] + 1
        return _TracedRule(span, symbols, has_gaps, [tokens[start]] * (row == COPIED))


def _row_of(rows: Sentences, at: int) -> list[int]:
    return list(rows.words[rows.starts.item(at) : rows.starts.item(at + 1)].tolist())
