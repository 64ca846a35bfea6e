"""The upper envelope of all of a forest's derivations (Macherey et al. 2008, Kumar et al. 2009).

It is the inside algorithm with envelopes for values. An edge's is the Minkowski sum of its tails',
and a node's is the upper envelope of its edges'. Each segment is a derivation.
"""

from typing import Annotated, NamedTuple

import numpy as np

from hopefear.learners.envelope import Scratch, upper_envelope
from hopefear.runtime.arrays import Floats, Ints, Records
from hopefear.runtime.kernel import as_int, inlined, kernel
from hopefear.search.derivations import STEP, DerivationReader, Derivations
from hopefear.search.forest import EDGE, NO_TAIL, NODE, Forest
from hopefear.search.job import FULL, Workspace

_Span = tuple[int, int]  # a node's first segment, and one past its last


class _Lines(NamedTuple):
    steps: Annotated[Records, STEP]
    intercepts: Floats
    slopes: Floats


class _Edges(NamedTuple):
    edges: Annotated[Records, EDGE]
    intercepts: Floats
    slopes: Floats


class _EnvelopeBuffers(NamedTuple):
    segments: _Lines
    lefts: Floats
    candidates: _Lines  # the lines of the current node's edges
    winners: Ints
    scratch: Scratch


class Envelopes:
    """Serves one thread."""

    def __init__(self) -> None:
        self._workspace, self._read = Workspace(_new_buffers, 1 << 12), DerivationReader()

    def __call__(
        self, forest: Forest, goals: int, intercepts: Floats, slopes: Floats, reach: float
    ) -> tuple[Floats, Ints, Derivations]:
        """For the last nodes: where each segment begins, each node's first, and the derivations."""
        starts = np.zeros(len(forest.nodes) + 1, np.int64)
        edges, nodes = _Edges(forest.edges, intercepts, slopes), forest.nodes
        self._workspace.run(lambda buffers: _inside(nodes, edges, float(reach), buffers, starts))
        buffers, starts = self._workspace.buffers, starts[-goals - 1 :]
        roots = np.arange(starts[0], starts[-1], dtype=np.int32)
        found = self._read(forest, buffers.segments.steps, roots)
        return buffers.lefts[starts[0] : starts[-1]].copy(), starts - starts[0], found


def _new_buffers(size: int) -> _EnvelopeBuffers:
    segments = _Lines(np.empty(size, STEP), np.empty(size), np.empty(size))
    candidates = _Lines(np.empty(size, STEP), np.empty(size), np.empty(size))
    winners = np.empty(size, np.int64)
    return _EnvelopeBuffers(segments, np.empty(size), candidates, winners, Scratch.empty(size))


@kernel
def _inside(
    nodes: Annotated[Records, NODE],
    edges: _Edges,
    reach: float,
    buffers: _EnvelopeBuffers,
    starts: Ints,
) -> int:
    segments, candidates = buffers.segments, buffers.candidates
    for node in range(len(nodes)):
        count, first = 0, starts[node]
        for edge in range(nodes[node].first, nodes[node].last):
            left = _span(starts, edges.edges[edge].left)
            right = _span(starts, edges.edges[edge].right)
            if first + count + left[1] - left[0] + right[1] - right[0] > len(buffers.lefts):
                return FULL
            count = _add_products(buffers, count, edges, edge, left, right)
        a, b = candidates.intercepts[:count], candidates.slopes[:count]
        if count == 1:
            buffers.lefts[first], buffers.winners[0] = -np.inf, 0
        else:
            lefts = buffers.lefts[first:]
            count = upper_envelope(a, b, reach, buffers.scratch, lefts, buffers.winners)
        for at in range(count):
            winner, new = buffers.winners[at], first + at
            segments.steps[new] = candidates.steps[winner]
            segments.intercepts[new], segments.slopes[new] = a[winner], b[winner]
        starts[node + 1] = first + count
    return 0


@inlined
def _span(starts: Ints, tail: int) -> _Span:
    """A missing tail has one segment, which adds nothing."""
    if tail == NO_TAIL:
        return as_int(NO_TAIL), 0
    return as_int(starts[tail]), as_int(starts[tail + 1])


@inlined
def _add_products(
    buffers: _EnvelopeBuffers, count: int, edges: _Edges, edge: int, left: _Span, right: _Span
) -> int:
    one, other, segments, candidates = left[0], right[0], buffers.segments, buffers.candidates
    while True:
        step, a, b = candidates.steps[count], edges.intercepts[edge], edges.slopes[edge]
        step.edge, step.left, step.right = edge, one, other
        for part in (one, other):
            if part != NO_TAIL:
                a, b = a + segments.intercepts[part], b + segments.slopes[part]
        candidates.intercepts[count], candidates.slopes[count], count = a, b, count + 1
        one_ends = buffers.lefts[one + 1] if one + 1 < left[1] else np.inf
        other_ends = buffers.lefts[other + 1] if other + 1 < right[1] else np.inf
        if min(one_ends, other_ends) == np.inf:
            return count
        one, other = one + (one_ends <= other_ends), other + (other_ends <= one_ends)
