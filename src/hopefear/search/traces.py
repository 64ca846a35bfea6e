"""What a derivation did with the source: its word links, and the words that it did not know."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from hopefear.models.rule_table import RuleTable
from hopefear.models.rules import LINK_BASE
from hopefear.search.derivations import Derivations
from hopefear.search.forest import NO_TAIL, Forest
from hopefear.search.rule_choice import COPIED

Links = list[tuple[int, int]]


class Trace(NamedTuple):
    links: Links
    unknown: list[int]


def trace(
    table: RuleTable, forest: Forest, found: Derivations, tokens: list[int]
) -> Iterator[Trace]:
    """`tokens` has the input token at each source position."""
    for first, end in pairwise(found.edges.starts.tolist()):
        edges = found.edges.words[first:end]
        own = forest.edges[edges]
        unknown = own["start"][forest.rules["row"][own["rule"]] == COPIED]
        sources = _sources_of_words(table, forest, iter(edges.tolist()))
        links = {(tokens[at], target) for target, linked in enumerate(sources) for at in linked}
        yield Trace(sorted(links), sorted({tokens[at] for at in unknown.tolist()}))


def _sources_of_words(
    table: RuleTable, forest: Forest, edges: Iterator[int]
) -> Iterator[list[int]]:
    open_edges = [_symbols(table, forest, next(edges))]
    while open_edges:
        for linked in open_edges[-1]:
            if linked is None:
                open_edges.append(_symbols(table, forest, next(edges)))
                break
            yield linked
        else:
            open_edges.pop()


def _symbols(table: RuleTable, forest: Forest, edge: int) -> Iterator[list[int] | None]:
    """Yield the source positions of each word that an edge writes, and None for each tail."""
    left, right, rule, start, end = forest.edges[edge].item()
    first, last, row = forest.rules[rule].item()
    tails = [forest.nodes[tail].item()[2:] for tail in (left, right) if tail != NO_TAIL]
    # A tail within the span counts as one source symbol.
    positions = [at for at in range(start, end) if not any(low < at < high for low, high in tails)]
    if row >= 0:
        links = table.links.words[table.links.starts[row] : table.links.starts[row + 1]].tolist()
        # A phrase's symbols open with one that its table lacks: the hypothesis that it extends.
        added = last - first - int(table.targets.starts[row + 1] - table.targets.starts[row])
    for place, symbol in enumerate(forest.symbols[first:last].tolist()):
        if symbol < 0:
            yield from [None] * bool(tails)
        elif row < 0:
            yield positions
        else:
            yield [positions[x // LINK_BASE] for x in links if x % LINK_BASE == place - added]
