"""The layout of what `translate` prints: plain lines, or those of Moses' n-best lists."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from hopefear.search.traces import Tree, WordLinks


class Listed(NamedTuple):
    """What an n-best list says of each candidate."""

    ids: Iterable[int]
    features: Iterable[str]
    scores: Iterable[float]


def laid_out(
    texts: Iterable[str],
    listed: Listed | None = None,
    tokens: Sequence[Iterable[list[str]]] = (),
    links: Iterable[WordLinks] | None = None,
    trees: Iterable[tuple[Tree, list[str]]] | None = None,
) -> str:
    """`tokens` has those of both sides, for text that does not show the tokens that links count."""
    columns = [texts]
    if listed:
        totals = (f"{score:.8g}" for score in listed.scores)
        columns = [map(str, listed.ids), texts, listed.features, totals]
    columns += (map(" ".join, side) for side in tokens)
    if links is not None:
        columns.append(" ".join([f"{i}-{j}" for i, j in each]) for each in links)
    if trees is not None:
        columns.append(tree.bracketed(words) for tree, words in trees)
    return "".join([" ||| ".join(row) + "\n" for row in zip(*columns)])
