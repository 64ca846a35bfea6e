"""What a derivation did with the source: its tree, its word links, and the words that it copied."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from hopefear.models.rule_table import RuleTable
from hopefear.models.rules import LINK_BASE
from hopefear.search.derivations import Derivations
from hopefear.search.forest import COPIED, GLUED, NO_TAIL, OPENING, Forest

Links = list[tuple[int, int]]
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
    links: Links
    unknown: list[int]


class _Rule(NamedTuple):
    tree: Tree | None  # None: it only joins others
    symbols: Iterator[list[int] | None]  # the source tokens of each word, and None for each tail
    siblings: list[Tree | int]  # where its tree goes
    holds_tails: bool


def trace(
    table: RuleTable, forest: Forest, found: Derivations, tokens: list[int]
) -> Iterator[Trace]:
    """`tokens` has the input token at each source position."""
    for first, end in pairwise(found.edges.starts.tolist()):
        own = forest.edges[found.edges.words[first:end]]
        copied = own["start"][forest.rules["row"][own["rule"]] == COPIED].tolist()
        edges = iter(own.tolist())
        root = Tree(0, tokens[-1] + 1 if tokens else 0, [])
        open_rules = [_rule(table, forest, next(edges), tokens, root.children)]
        links: Links = []
        written = 0
        while open_rules:
            tree, symbols, siblings, holds_tails = open_rules[-1]
            children = tree.children if tree else siblings
            for linked in symbols:
                if linked is None:
                    home = children if holds_tails else siblings
                    open_rules.append(_rule(table, forest, next(edges), tokens, home))
                    break
                links += [(source, written) for source in linked]
                children.append(written)
                written += 1
            else:
                siblings += [tree] if tree else []
                open_rules.pop()
        yield Trace(root, sorted(set(links)), sorted({tokens[at] for at in copied}))


def _rule(
    table: RuleTable,
    forest: Forest,
    edge: tuple[int, ...],
    tokens: list[int],
    siblings: list[Tree | int],
) -> _Rule:
    left, right, rule, start, end = edge
    first, last, row = forest.rules[rule].item()
    tails = [forest.nodes[tail].item()[2:] for tail in (left, right) if tail != NO_TAIL]
    if row in (OPENING, GLUED):
        return _Rule(None, iter([None] * len(tails)), siblings, False)
    # A gap counts as one source symbol. A phrase's tail is no gap, but the text before it.
    sources = [tokens[at] for at in range(start, end) if not any(a < at < b for a, b in tails)]
    has_gaps = any(low < high for low, high in tails)
    symbols: list[list[int] | None] = [[] if x >= 0 else None for x in forest.symbols[first:last]]
    if row < 0:
        symbols = [None if each is None else sources for each in symbols]
    first, last = table.links.starts[row : row + 2] if row >= 0 else (0, 0)
    for link in table.links.words[first:last].tolist():
        if (own := symbols[link % LINK_BASE + (bool(tails) and not has_gaps)]) is not None:
            own.append(sources[link // LINK_BASE])
    return _Rule(Tree(tokens[start], tokens[end - 1] + 1, []), iter(symbols), siblings, has_gaps)
