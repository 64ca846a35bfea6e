"""The sparse features of whole derivations, by name."""

from typing import NamedTuple

import numpy as np

from hopefear.lists.features import Features, sparse_of_entries
from hopefear.runtime.arrays import Bytes, Hashes, Int32Array, Ints, owners_of, take_rows
from hopefear.runtime.hashing import number_distinct
from hopefear.runtime.kernel import inlined, kernel
from hopefear.search.forest import GLUED, NO_TAIL, START, Forest
from hopefear.search.job import FULL, SearchJob, Workspace
from hopefear.search.sparse_features import (
    MAX_KEYS,
    MAX_NAME_BYTES,
    Atoms,
    application_of,
    list_features,
)
from hopefear.text.store import Texts
from hopefear.text.vocabulary import Sentences


class FiredFeatures(NamedTuple):
    """Row r fired the features starts[r]:starts[r + 1], some of them more than once."""

    keys: Hashes
    names: Texts
    starts: Ints


class _ListerBuffers(NamedTuple):
    keys: Hashes
    names: Bytes
    name_starts: Ints
    atoms: Atoms


class SparseLister:
    """Serves one thread."""

    def __init__(self) -> None:
        self._workspace = Workspace(_new_buffers, 2 * MAX_KEYS)

    def of_edges(self, job: SearchJob, forest: Forest, edges: Int32Array) -> FiredFeatures:
        starts = np.zeros(len(edges) + 1, np.int64)
        count = self._workspace.run(lambda buffers: _list(job, forest, edges, buffers, starts))
        keys, names, bounds, _ = self._workspace.buffers
        bounds = bounds[: count + 1].copy()
        texts = Texts.between(names[: bounds[-1]].tobytes(), bounds)
        return FiredFeatures(keys[:count].copy(), texts, starts)

    def of_derivations(self, job: SearchJob, forest: Forest, edges: Sentences) -> Features:
        distinct, places = np.unique(edges.words, return_inverse=True)
        fired = self.of_edges(job, forest, distinct)
        numbers, firsts = number_distinct(fired.keys)
        items, starts = take_rows(fired.starts, places)
        cells = owners_of(edges.starts).repeat(np.diff(starts)) * len(firsts) + numbers[items]
        cells, counts = np.unique(cells, return_counts=True)
        rows, columns = np.divmod(cells, max(len(firsts), 1))
        size = len(edges.starts) - 1
        entries = sparse_of_entries(rows, columns, counts.astype(np.float64), size)
        return Features(list(fired.names.take(firsts)), np.empty((0, size)), entries)


def _new_buffers(size: int) -> _ListerBuffers:
    names = np.empty(size * MAX_NAME_BYTES // 16 + MAX_KEYS * MAX_NAME_BYTES, np.uint8)
    keys, starts = np.empty(size, np.uint64), np.zeros(size + 1, np.int64)
    return _ListerBuffers(keys, names, starts, Atoms.empty(named=True))


@inlined
def features_of_edge(job: SearchJob, forest: Forest, edge: int, atoms: Atoms) -> int:
    rule = forest.rules[forest.edges[edge].rule]
    applied = application_of(forest, edge)
    if rule.row == START or rule.row == GLUED:
        return 0
    # A phrase's symbols start with the hypothesis that it extends.
    extends = forest.edges[edge].left != NO_TAIL and applied.left_start == applied.left_end
    return list_features(job, applied, forest.symbols[rule.first + extends : rule.last], atoms)


@kernel
def _list(
    job: SearchJob, forest: Forest, edges: Int32Array, buffers: _ListerBuffers, starts: Ints
) -> int:
    count, atoms = 0, buffers.atoms
    for at in range(len(edges)):
        size = buffers.name_starts[count]
        new = features_of_edge(job, forest, edges[at], atoms)
        if count + new > len(buffers.keys) or size + atoms.name_ends[new] > len(buffers.names):
            return FULL
        for place in range(atoms.name_ends[new]):
            buffers.names[size + place] = atoms.names[place]
        for feature in range(new):
            buffers.keys[count] = atoms.keys[feature]
            buffers.name_starts[count + 1] = size + atoms.name_ends[feature + 1]
            count += 1
        starts[at + 1] = count
    return count
