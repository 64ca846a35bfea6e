"""Laying out each sentence's constraints in the positions that kernels read."""

from collections.abc import Sequence

from hopefear.runtime.arrays import (
    Ints,
    Records,
)
from hopefear.search.constraints import (
    Constrainer,
    Constraints,
    merged,
)
from hopefear.search.tokens import Tokens


def constraints_of(constrainers: Sequence[Constrainer], text: Tokens) -> list[Constraints]:
    if not constrainers:
        return [Constraints()] * len(text.lines)
    sentences = text.sentences()
    found = zip(sentences, *(constrainer(sentences) for constrainer in constrainers), strict=True)
    return [merged(sentence, parts) for sentence, *parts in found]


def mark_constraints(
    constraints: Sequence[Constraints], positions: Records, starts: Ints
) -> list[str]:
    """Return the fixed spans' target words, which follow the copies in `Sources.given`."""
    words: list[str] = []
    for each, offset in zip(constraints, starts.tolist()):
        for wall in each.walls:
            positions["wall"][offset + wall - 1] = True
        for at in each.ordered:
            positions["ordered"][offset + at] = True
        for start, end, target in each.spans:
            span, first = positions[offset + start : offset + end], len(positions) + len(words)
            span["fixed"], span["length"] = True, 0
            span["length"][0], span["first"], span["last"] = end - start, first, first + len(target)
            words += target
    return words


def mark_zones(
    constraints: Sequence[Constraints], positions: Records, origins: Ints, starts: Ints
) -> None:
    """`origins` has the token at each position, and `starts` each sentence's first token."""
    for each, offset in zip(constraints, starts.tolist()):
        # Inner zones open later, and overwrite the outer ones.
        for opener, closer in sorted(each.zones):
            first, start, end = origins.searchsorted(
                [offset, offset + opener + 1, offset + closer + 1]
            )
            positions["zone_start"][start:end] = start - first
            positions["zone_end"][start:end] = end - first
