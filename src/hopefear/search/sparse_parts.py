"""Derivations taken apart, so that what candidates have in common is described only once.

A part is a rule on a span, or the join of two phrases. A candidate's sparse features are those of
its parts, and can be listed under any templates long after the search.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from hopefear.models.sparse_templates import FAMILIES
from hopefear.models.sparse_weights import SparseFeatures
from hopefear.runtime.arrays import (
    FloatMatrix,
    Floats,
    Hashes,
    Int32Array,
    Int32Matrix,
    Ints,
    owners_of,
    starts_of,
)
from hopefear.runtime.hashing import hash_windows, number_distinct
from hopefear.runtime.kernel import as_int, inlined, kernel
from hopefear.search.forest import GLUED, START, Forest
from hopefear.search.job import FULL, Workspace
from hopefear.search.sparse_features import (
    MAX_KEYS,
    Application,
    Atoms,
    application_of,
    as_previous,
    describe,
    list_features,
    list_joins,
    orientation_of,
    row_of,
    sum_weights,
)
from hopefear.search.sparse_lists import ListerBuffers, keep_listed
from hopefear.text.store import Texts
from hopefear.text.vocabulary import Sentences

# The columns of a table of rules on spans: the sentence, and then an `Application`.
SENTENCE, ROW, SPAN_START, SPAN_END = range(4)
COLUMNS = 1 + len(Application._fields)
_NO_PHRASE = -1
_KEYS_PER_PART = 32


class Parts(NamedTuple):
    """The rules on spans come first, and then the joins."""

    sentences: Sentences  # of the source
    applied: Int32Matrix  # (rules, COLUMNS)
    targets: Sentences
    links: Sentences
    joins: Int32Matrix  # (joins, 2): the previous rule, if there is one, and the next

    @property
    def owners(self) -> Int32Array:
        """Each part's sentence."""
        owners = self.applied[:, SENTENCE]
        return np.append(owners, owners[self.joins[:, 1]])

    def keys(self, sparse: SparseFeatures, parts: Ints) -> tuple[Hashes, Ints]:
        """The features of these parts, and where each part's begin."""
        buffers, starts = self._listed(sparse, parts, named=False)
        return buffers.keys[: starts[-1]], starts

    def names(self, sparse: SparseFeatures, parts: Ints) -> Texts:
        """In the order of `keys`."""
        buffers, starts = self._listed(sparse, parts, named=True)
        return buffers.first_names(starts[-1])

    def sums(self, sparse: SparseFeatures, derivations: Sentences) -> Floats:
        """(derivations, families): the sums of their features' weights."""
        sums = np.zeros((len(derivations.starts) - 1, len(FAMILIES)))
        of_parts = np.empty((len(self.applied) + len(self.joins), len(FAMILIES)))
        _sum(sparse, self, derivations, Atoms.empty(), of_parts, sums)
        return sums

    def _listed(
        self, sparse: SparseFeatures, parts: Ints, named: bool
    ) -> tuple[ListerBuffers, Ints]:
        starts = np.zeros(len(parts) + 1, np.int64)
        capacity = MAX_KEYS + _KEYS_PER_PART * len(parts)
        workspace = Workspace(partial(ListerBuffers.empty, named=named), capacity)
        workspace.run(lambda buffers: _list(sparse, self, parts, buffers, starts))
        return workspace.buffers, starts


def take_apart(
    sentences: Sentences,
    applied: Int32Array,
    starts: Ints,
    sides_of: Callable[[Int32Array], tuple[Sentences, Sentences]],
    has_joins: bool,
) -> tuple[Parts, Sentences]:
    """Return the distinct parts, and each derivation's.

    Derivation d has the rules applied[starts[d]:starts[d + 1]], phrases in the output's order.
    `sides_of` gives the targets and the links of some such rows.
    """
    rules, firsts = number_distinct(hash_windows(applied.reshape(-1), COLUMNS, COLUMNS))
    distinct, joins = applied[firsts], np.empty((0, 2), np.int32)
    derivations = Sentences(rules.astype(np.int32), starts)
    if has_joins:
        pairs = np.stack([np.roll(derivations.words, 1), derivations.words], axis=1)
        pairs[starts[:-1][derivations.lengths > 0], 0] = _NO_PHRASE
        numbers, firsts = number_distinct(hash_windows(pairs.reshape(-1), 2, 2))
        joins, pairs[:, 0] = pairs[firsts], len(distinct) + numbers
        derivations = Sentences(pairs.reshape(-1), 2 * starts)
    return Parts(sentences, distinct, *sides_of(distinct), joins), derivations


def applied_in(forest: Forest, edges: Sentences, sentence: int) -> tuple[Int32Array, Ints]:
    """The rules of some derivations, as `take_apart` takes them, and how many each has."""
    applied = np.empty((len(edges.words), COLUMNS), np.int32)
    counts = np.zeros(len(edges.starts) - 1, np.int64)
    return applied[: _read_rules(forest, edges, sentence, applied, counts)], counts


def without_shared(parts: Parts, derivations: Sentences, starts: Ints) -> Sentences:
    """Leave out the parts that a whole list has. List s is rows starts[s]:starts[s + 1]."""
    owners = parts.owners
    is_shared = np.bincount(derivations.words, minlength=len(owners)) == np.diff(starts)[owners]
    kept = ~is_shared[derivations.words]
    sizes = np.bincount(owners_of(derivations.starts)[kept], minlength=starts[-1])
    return Sentences(derivations.words[kept], starts_of(sizes))


@kernel
def _read_rules(
    forest: Forest, edges: Sentences, sentence: int, applied: Int32Matrix, counts: Ints
) -> int:
    size = 0
    for row in range(len(counts)):
        for at in range(edges.starts[row + 1] - 1, edges.starts[row] - 1, -1):
            rule = application_of(forest, edges.words[at])
            if rule.row != START and rule.row != GLUED:
                applied[size, SENTENCE] = sentence
                for column in range(len(rule)):
                    applied[size, ROW + column] = rule[column]
                size, counts[row] = size + 1, counts[row] + 1
    return size


@inlined
def _described(sparse: SparseFeatures, parts: Parts, rule: int, atoms: Atoms) -> Application:
    x = parts.applied[rule, ROW:]
    span = as_int(x[0]), as_int(x[1]), as_int(x[2])
    gaps = as_int(x[3]), as_int(x[4]), as_int(x[5]), as_int(x[6])
    applied = Application(span[0], span[1], span[2], gaps[0], gaps[1], gaps[2], gaps[3])
    words = parts.sentences.words[row_of(parts.sentences, parts.applied[rule, SENTENCE])]
    describe(sparse, words, applied, parts.targets.words[row_of(parts.targets, rule)], atoms, False)
    return applied


@inlined
def _features_of(sparse: SparseFeatures, parts: Parts, part: int, atoms: Atoms) -> int:
    if part < len(parts.applied):
        applied = _described(sparse, parts, part, atoms)
        words = parts.sentences.words[row_of(parts.sentences, parts.applied[part, SENTENCE])]
        target = parts.targets.words[row_of(parts.targets, part)]
        links = parts.links.words[row_of(parts.links, part)]
        return list_features(sparse, words, applied, target, links, atoms)
    join, last_start, last_end = parts.joins[part - len(parts.applied)], -1, 0
    if join[0] != _NO_PHRASE:
        previous = _described(sparse, parts, join[0], atoms)
        last_start, last_end = previous.start, previous.end
        as_previous(sparse, atoms)
    applied = _described(sparse, parts, join[1], atoms)
    orientation = orientation_of(last_start, last_end, applied.start, applied.end)
    return list_joins(sparse, orientation, join[0] != _NO_PHRASE, atoms, 0)


@kernel
def _list(
    sparse: SparseFeatures, parts: Parts, chosen: Ints, buffers: ListerBuffers, starts: Ints
) -> int:
    for at in range(len(chosen)):
        new = _features_of(sparse, parts, chosen[at], buffers.atoms)
        if not keep_listed(buffers, starts[at], new):
            return FULL
        starts[at + 1] = starts[at] + new
    return 0


@kernel
def _sum(
    sparse: SparseFeatures,
    parts: Parts,
    derivations: Sentences,
    atoms: Atoms,
    of_parts: FloatMatrix,
    sums: FloatMatrix,
) -> None:
    for part in range(len(of_parts)):
        sum_weights(sparse, atoms, _features_of(sparse, parts, part, atoms))
        for family in range(len(atoms.sums)):
            of_parts[part, family] = atoms.sums[family]
    for row in range(len(sums)):
        for part in derivations.words[row_of(derivations, row)]:
            for family in range(len(atoms.sums)):
                sums[row, family] += of_parts[part, family]
