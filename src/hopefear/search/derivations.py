"""Reading derivations out of a forest: their words, their edges and their features."""

from collections.abc import Sequence
from typing import Annotated, NamedTuple

import numpy as np

from hopefear.runtime.arrays import (
    FloatMatrix,
    Floats,
    Int32Array,
    IntMatrix,
    Record,
    Records,
)
from hopefear.runtime.kernel import as_int, brief, inlined
from hopefear.search.forest import LEFT, NO_TAIL, Forest
from hopefear.search.job import FULL, Workspace
from hopefear.text.vocabulary import Sentences

# A derivation is an edge, and a derivation for each of its tails.
STEP = np.dtype([("edge", "i4"), ("left", "i4"), ("right", "i4")])
_NO_STEPS = np.empty(0, STEP)
_FRAME = np.dtype([("edge", "i4"), ("left", "i4"), ("right", "i4"), ("symbol", "i4")])


class Derivations(NamedTuple):
    words: Sentences
    edges: Sentences  # each before those of its tails, which are in the order of the output
    raw: Floats  # (derivations, raw columns)

    @classmethod
    def joined(cls, parts: Sequence["Derivations"]) -> "Derivations":
        words, edges, raw = zip(*parts)
        return cls(Sentences.joined(words), Sentences.joined(edges), np.concatenate(raw))


class _ReadBuffers(NamedTuple):
    words: Int32Array
    edges: Int32Array
    frames: Annotated[Records, _FRAME]


class DerivationReader:
    """Serves one thread."""

    def __init__(self) -> None:
        self._workspace = Workspace(_new_buffers, 1 << 12)

    def only(self, forest: Forest) -> Derivations:
        """The derivation of a forest whose nodes have one edge each, so that edge n is node n's."""
        return self(forest, _NO_STEPS, np.array([len(forest.nodes) - 1], np.int32))

    def __call__(self, forest: Forest, steps: Records, roots: Int32Array) -> Derivations:
        starts = np.zeros((2, len(roots) + 1), np.int64)
        raw = np.empty((len(roots), forest.local.shape[1] + forest.stateful.shape[1]))
        self._workspace.run(lambda buffers: _read(forest, steps, roots, buffers, starts, raw))
        words, edges, _ = self._workspace.buffers
        outputs = Sentences(words[: starts[0, -1]].copy(), starts[0])
        paths = Sentences(edges[: starts[1, -1]].copy(), starts[1])
        return Derivations(outputs, paths, raw)


def _new_buffers(size: int) -> _ReadBuffers:
    words, edges = np.empty((2, size), np.int32)
    return _ReadBuffers(words, edges, np.empty(size, _FRAME))


@brief
def _read(
    forest: Forest,
    steps: Annotated[Records, STEP],
    roots: Int32Array,
    out: _ReadBuffers,
    starts: IntMatrix,
    raw: FloatMatrix,
) -> int:
    words = edges = 0
    for row in range(len(roots)):
        for column in range(raw.shape[1]):
            raw[row, column] = 0
        depth, entering = 0, as_int(roots[row])
        while depth or entering != NO_TAIL:
            if max(words, edges) == len(out.words):
                return FULL
            if entering != NO_TAIL:
                _enter(forest, steps, entering, out.frames[depth], raw[row])
                out.edges[edges] = out.frames[depth].edge
                edges, depth, entering = edges + 1, depth + 1, NO_TAIL
            frame = out.frames[depth - 1]
            if frame.symbol == forest.rules[forest.edges[frame.edge].rule].last:
                depth -= 1
                continue
            symbol = forest.symbols[frame.symbol]
            frame.symbol += 1
            if symbol >= 0:
                out.words[words], words = symbol, words + 1
            else:
                entering = as_int(frame.left if symbol == LEFT else frame.right)
        starts[0, row + 1], starts[1, row + 1] = words, edges
    return words


@inlined
def _enter(forest: Forest, steps: Records, step: int, frame: Record, raw: Floats) -> None:
    if len(steps):
        frame.edge, frame.left, frame.right = steps[step].edge, steps[step].left, steps[step].right
    else:
        frame.edge, frame.left, frame.right = (
            step,
            forest.edges[step].left,
            forest.edges[step].right,
        )
    edge = frame.edge
    rule, local = forest.edges[edge].rule, forest.local.shape[1]
    frame.symbol = forest.rules[rule].first
    for column in range(local):
        raw[column] += forest.local[rule, column]
    for column in range(forest.stateful.shape[1]):
        raw[local + column] += forest.stateful[edge, column]
