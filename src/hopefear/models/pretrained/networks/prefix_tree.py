"""Token sequences laid out as one, in which a prefix that several share occurs once."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

Tokens = Sequence[int]

_MOST_NODES = 8192  # of a tree with branches, whose mask grows with their square


class PrefixTree(NamedTuple):
    """Nodes are in depth-first order, so node n is an ancestor of those from n to ends[n] - 1."""

    tokens: list[int]
    depths: list[int]
    ends: list[int]
    paths: list[list[int]]  # the nodes of each sequence

    @classmethod
    def of(cls, sequences: Sequence[Tokens]) -> "PrefixTree":
        """Neighbours share their prefixes, so sorted sequences give the smallest tree."""
        tree = cls([], [], [], [[]])
        for before, sequence in zip([(), *sequences], sequences):
            shared, first = shared_length(before, sequence), len(tree.tokens)
            tree.tokens.extend(sequence[shared:])
            tree.depths.extend(range(shared, len(sequence)))
            tree.paths.append([*tree.paths[-1][:shared], *range(first, len(tree.tokens))])
        del tree.paths[0]
        ends = dict.fromkeys(range(len(tree.tokens)), 0)
        size = 0
        for path in tree.paths:
            size = max(size, path[-1] + 1)
            ends.update(dict.fromkeys(path, size))
        tree.ends.extend(ends.values())
        return tree


def shared_length(one: Tokens, other: Tokens) -> int:
    differences = (at for at, (x, y) in enumerate(zip(one, other)) if x != y)
    return next(differences, min(len(one), len(other)))


def in_trees(sequences: Sequence[Any], room: int) -> Iterator[list[int]]:
    """Group the sequences' places so that each group's tree has about `room` nodes.

    Every node is compared with every other, so a tree cannot grow for ever. But one is cut only
    where little is shared, or when it has become twice as large as it should be.
    """
    group: list[int] = []
    nodes = 0
    for at in sorted(range(len(sequences)), key=sequences.__getitem__):
        size = len(sequences[at])
        shared = shared_length(sequences[group[-1]], sequences[at]) if group else 0
        most = min(2 * max(room, size), _MOST_NODES) if 4 * shared > size else room
        if group and nodes + size - shared > most:
            yield group
            group, nodes, shared = [], 0, 0
        group.append(at)
        nodes += size - shared
    if group:
        yield group
