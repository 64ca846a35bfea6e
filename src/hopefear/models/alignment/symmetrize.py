"""One alignment from those of the two directions (Och and Ney 2003; Koehn, Och and Marcu 2003)."""

from typing import Annotated, NamedTuple

import numpy as np

from hopefear.errors import choose
from hopefear.models.alignment.links import Links
from hopefear.runtime.arrays import Bytes, Flags, Int32Array, Ints, split_rows, starts_of
from hopefear.runtime.kernel import inlined, kernel
from hopefear.runtime.parallel import Workers

_FORWARD, _REVERSE, _BOTH = 1, 2, 3
_LINKS_PER_SHARD = 1 << 15
# Steps in source and target: four straight, then four diagonal.
_NEIGHBOURS = ((0, -1), (-1, 0), (0, 1), (1, 0), (-1, -1), (1, -1), (-1, 1), (1, 1))


class _Heuristic(NamedTuple):
    neighbours: int  # how many of _NEIGHBOURS to grow into
    unlinked: int  # how many of its two words must be unlinked for a link to join in the end


_NEVER = 3
HEURISTICS = {
    "intersection": _Heuristic(0, _NEVER),
    "union": _Heuristic(0, 0),
    "grow": _Heuristic(4, _NEVER),
    "grow-diag": _Heuristic(8, _NEVER),
    "grow-diag-final": _Heuristic(8, 1),
    "grow-diag-final-and": _Heuristic(8, 2),
}


class _Union(NamedTuple):
    """The links of either direction, in the order of target and then source."""

    sources: Int32Array
    targets: Int32Array
    starts: Ints
    origins: Bytes
    chosen: Flags
    grown: Flags  # whether its neighbours were tried; one that failed cannot join later


def symmetrize(forward: Links, reverse: Links, heuristic: str, workers: Workers) -> Links:
    """Combine two alignments as Moses does. In `forward`, each target word chose one source."""
    rule = choose("symmetrisation", heuristic, HEURISTICS)
    parts = workers.map(
        lambda rows: _combine(forward.part(rows), reverse.part(rows), rule),
        split_rows(forward.starts, _LINKS_PER_SHARD),
        "joining the directions",
    )
    return Links.joined(parts) if parts else forward


def _combine(forward: Links, reverse: Links, rule: _Heuristic) -> Links:
    pairs = np.concatenate([forward.pairs, reverse.pairs])
    sources = np.concatenate([forward.sources, reverse.sources])
    targets = np.concatenate([forward.targets, reverse.targets])
    width = int(max(sources.max(initial=0), targets.max(initial=0))) + 1
    keys = (pairs * width + targets) * width + sources
    order = keys.argsort(kind="stable")
    firsts = np.flatnonzero(np.diff(keys[order], prepend=-1))
    origins = np.where(order < len(forward.sources), np.uint8(_FORWARD), np.uint8(_REVERSE))
    origins = np.bitwise_or.reduceat(origins, firsts)
    order = order[firsts]
    starts = starts_of(np.bincount(pairs[order], minlength=len(forward)))
    flags = np.zeros((2, len(order)), np.bool_)
    union = _Union(sources[order], targets[order], starts, origins, *flags)
    _choose_links(union, rule, np.zeros((2, width), np.bool_))
    kept = order[union.chosen]
    return Links.of(len(forward), pairs[kept], sources[kept], targets[kept])


@kernel
def _choose_links(union: _Union, rule: _Heuristic, linked: Annotated[Flags, 2]) -> None:
    for pair in range(len(union.starts) - 1):
        first, end = union.starts[pair], union.starts[pair + 1]
        for link in range(first, end):
            if union.origins[link] == _BOTH:
                _join(union, link, linked, 0)
        while _grow(union, first, end, rule.neighbours, linked):
            pass
        for origin in (_FORWARD, _REVERSE):
            for link in range(first, end):
                if union.origins[link] == origin:
                    _join(union, link, linked, rule.unlinked)
        for link in range(first, end):
            linked[0, union.sources[link]] = linked[1, union.targets[link]] = False


@inlined
def _grow(union: _Union, first: int, end: int, neighbours: int, linked: Flags) -> bool:
    grew, nearby = False, first
    for link in range(first, end):
        while union.targets[nearby] < union.targets[link] - 1:
            nearby += 1
        if union.grown[link] or not union.chosen[link]:
            continue
        union.grown[link] = True
        for step in range(neighbours):
            source = union.sources[link] + _NEIGHBOURS[step][0]
            target = union.targets[link] + _NEIGHBOURS[step][1]
            for other in range(nearby, end):
                if union.targets[other] > target:
                    break
                if union.targets[other] == target and union.sources[other] == source:
                    grew |= _join(union, other, linked, 1)
    return grew


@inlined
def _join(union: _Union, link: int, linked: Flags, unlinked: int) -> bool:
    """Choose the link if at least `unlinked` of its two words have no link yet."""
    source, target = union.sources[link], union.targets[link]
    if 2 - linked[0, source] - linked[1, target] < unlinked:
        return False
    union.chosen[link] = linked[0, source] = linked[1, target] = True
    return True
