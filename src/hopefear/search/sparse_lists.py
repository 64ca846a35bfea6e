"""The sparse features of whole derivations, by name."""

from typing import NamedTuple

import numpy as np

from hopefear.lists.features import Features, sparse_of_entries
from hopefear.models.sparse_templates import BIGRAM, ENTERING
from hopefear.runtime.arrays import Bytes, Hashes, Int32Array, Ints, owners_of, take_rows
from hopefear.runtime.hashing import number_distinct
from hopefear.runtime.kernel import as_int, frequent, inlined
from hopefear.search.forest import GLUED, NO_TAIL, START, Forest
from hopefear.search.job import FULL, SearchJob, Workspace
from hopefear.search.sparse_features import (
    MAX_KEYS,
    MAX_NAME_BYTES,
    Atoms,
    application_of,
    as_previous,
    describe,
    has_kinds,
    list_features,
    list_joins,
    orientation_of,
    row_of,
)
from hopefear.text.store import Texts
from hopefear.text.vocabulary import Sentences


class FiredFeatures(NamedTuple):
    """Row r fired the features starts[r]:starts[r + 1], some of them more than once."""

    keys: Hashes
    names: Texts
    starts: Ints


class ListerBuffers(NamedTuple):
    keys: Hashes
    names: Bytes
    name_starts: Ints
    atoms: Atoms

    @classmethod
    def empty(cls, size: int, named: bool = True) -> "ListerBuffers":
        names = np.empty(named * (size // 16 + MAX_KEYS) * MAX_NAME_BYTES, np.uint8)
        keys, starts = np.empty(size, np.uint64), np.zeros(named * size + 1, np.int64)
        return cls(keys, names, starts, Atoms.empty(named))

    def first_names(self, count: int) -> Texts:
        bounds = self.name_starts[: count + 1].copy()
        return Texts.between(self.names[: bounds[-1]].tobytes(), bounds)


class SparseLister:
    """Serves one thread."""

    def __init__(self) -> None:
        self._workspace = Workspace(ListerBuffers.empty, 2 * MAX_KEYS)

    def of_edges(self, job: SearchJob, forest: Forest, edges: Int32Array) -> FiredFeatures:
        starts = np.zeros(len(edges) + 1, np.int64)
        count = self._workspace.run(lambda buffers: _list(job, forest, edges, buffers, starts))
        buffers = self._workspace.buffers
        return FiredFeatures(buffers.keys[:count].copy(), buffers.first_names(count), starts)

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


@inlined
def features_of_edge(job: SearchJob, forest: Forest, edge: int, atoms: Atoms) -> int:
    """Fill in the keys, and the names if they are wanted. Return how many there are."""
    applied = application_of(forest, edge)
    if applied.row == START or applied.row == GLUED:
        return 0
    words, tail = job.source.context["word"], forest.edges[edge].left
    # A phrase's edge extends a hypothesis, all of whose edges are alike to these features.
    is_phrase = tail != NO_TAIL and applied.left_start == applied.left_end
    previous, follows = applied, False
    if is_phrase and has_kinds(job.sparse, ENTERING, BIGRAM):
        before = forest.nodes[tail].first
        previous = application_of(forest, before)
        follows = previous.row != START
        if follows:
            written = forest.symbols[_target_of(forest, before, 1)]
            describe(job.sparse, words, previous, written, atoms, False)
            as_previous(job.sparse, atoms)
    target = forest.symbols[_target_of(forest, edge, as_int(is_phrase))]
    links = job.rules.links.words[row_of(job.rules.links, applied.row)]
    describe(job.sparse, words, applied, target, atoms, False)
    count = list_features(job.sparse, words, applied, target, links, atoms)
    if not is_phrase:
        return count
    last_start, last_end = (previous.start, previous.end) if follows else (-1, 0)
    orientation = orientation_of(last_start, last_end, applied.start, applied.end)
    return list_joins(job.sparse, orientation, follows, atoms, count)


@inlined
def _target_of(forest: Forest, edge: int, tails: int) -> slice:
    rule = forest.rules[forest.edges[edge].rule]
    return slice(rule.first + tails, rule.last)


@frequent
def _list(
    job: SearchJob, forest: Forest, edges: Int32Array, buffers: ListerBuffers, starts: Ints
) -> int:
    for at in range(len(edges)):
        new = features_of_edge(job, forest, edges[at], buffers.atoms)
        if not keep_listed(buffers, starts[at], new):
            return FULL
        starts[at + 1] = starts[at] + new
    return as_int(starts[-1])


@inlined
def keep_listed(buffers: ListerBuffers, count: int, new: int) -> bool:
    """Put the atoms' `new` features after the buffers' first `count`. False if there is no room."""
    atoms = buffers.atoms
    if count + new > len(buffers.keys):
        return False
    for feature in range(new):
        buffers.keys[count + feature] = atoms.keys[feature]
    if len(atoms.names):
        size = buffers.name_starts[count]
        if size + atoms.name_ends[new] > len(buffers.names):
            return False
        for place in range(atoms.name_ends[new]):
            buffers.names[size + place] = atoms.names[place]
        for feature in range(1, new + 1):
            buffers.name_starts[count + feature] = size + atoms.name_ends[feature]
    return True
