"""A shard of lists with its sparse features, as it stays with a worker while weights are learnt."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from hopefear.models.sparse_weights import SparseFeatures
from hopefear.runtime.arrays import (
    Flags,
    Hashes,
    Int32Array,
    Int32Matrix,
    Ints,
    SingleMatrix,
    Singles,
    starts_of,
    take_rows,
)
from hopefear.runtime.hashing import number_distinct
from hopefear.runtime.kernel import kernel
from hopefear.search.sparse_parts import Parts
from hopefear.text.store import Texts
from hopefear.text.vocabulary import Sentences
from hopefear.training.xbleu.lists import Lists


class Rows(NamedTuple):
    """Sentence s owns candidates starts[s]:starts[s + 1], and parts of no other sentence."""

    starts: Ints
    scores: Singles
    dense: SingleMatrix
    statistics: Int32Matrix
    derivations: Sentences  # each candidate's parts
    features: Sentences  # each part's


class Counted(NamedTuple):
    keys: Hashes
    sentences: Int32Array  # in which each tells candidates apart


class _Batch(NamedTuple):
    parts: Parts
    used: Ints
    sparse: SparseFeatures


@dataclass(frozen=True)
class Table:
    """Features are numbered within the shard."""

    rows: Rows
    counted: Counted
    batches: Sequence[_Batch]  # for the names
    places: Ints  # of each feature among all that the parts list, where it first stands
    listed: Ints  # where each part's begin there

    @classmethod
    def of(cls, batches: Sequence[Lists]) -> Self:
        keys, sizes, derivations, owners, kept = [], [], [], [], []
        parts = sentences = 0
        for each in batches:
            used, renumbered = _used_parts(each)
            found, starts = each.parts.keys(each.sparse, used)
            kept.append(_Batch(each.parts, used, each.sparse))
            keys.append(found.copy())
            sizes.append(np.diff(starts))
            derivations.append(each.derivations._replace(words=renumbered + np.int32(parts)))
            owners.append(each.parts.owners[used] + sentences)
            parts, sentences = parts + len(used), sentences + len(each.starts) - 1
        numbers, firsts = number_distinct(all_keys := np.concatenate(keys))
        features = Sentences(numbers.astype(np.int32), starts_of(np.concatenate(sizes)))
        counts, latest = np.zeros((2, len(firsts)), np.int32)
        _count_sentences(features, np.concatenate(owners), latest, counts)
        starts = starts_of(np.concatenate([np.diff(each.starts) for each in batches]))
        columns = zip(*((each.scores, each.dense, each.statistics) for each in batches))
        scores, dense, statistics = map(np.concatenate, columns)
        rows = Rows(starts, scores, dense, statistics, Sentences.joined(derivations), features)
        return cls(rows, Counted(all_keys[firsts], counts), kept, firsts, features.starts)

    def keeping(self, is_kept: Flags) -> Self:
        words, starts = self.rows.features
        numbers = np.where(is_kept, np.cumsum(is_kept, dtype=np.int32) - 1, -1).astype(np.int32)
        found = numbers[words]
        is_found = found >= 0
        features = Sentences(found[is_found], starts_of(is_found)[starts])
        counted = Counted(self.counted.keys[is_kept], self.counted.sentences[is_kept])
        rows = self.rows._replace(features=features)
        return replace(self, rows=rows, counted=counted, places=self.places[is_kept])

    def names(self, features: Ints) -> Texts:
        """`features` ascend."""
        places, found, first = self.places[features], [Texts.of([])], 0
        owners = self.listed.searchsorted(places, "right") - 1
        for taken_apart, used, sparse in self.batches:
            is_here = (first <= owners) & (owners < first + len(used))
            parts = np.unique(owners[is_here])
            wanted = take_rows(self.listed, parts)[0].searchsorted(places[is_here])
            names = taken_apart.names(sparse, used[parts - first])
            found.append(names.take(wanted).compacted())
            first += len(used)
        return Texts.joined(found)


def _used_parts(lists: Lists) -> tuple[Ints, Int32Array]:
    """The parts that tell candidates apart, by sentence, and the derivations' places among them."""
    owners = lists.parts.owners
    (used,) = np.bincount(lists.derivations.words, minlength=len(owners)).nonzero()
    used = used[owners[used].argsort(kind="stable")]
    places = np.empty(len(owners), np.int32)
    places[used] = np.arange(len(used))
    return used, places[lists.derivations.words]


@kernel
def _count_sentences(
    features: Sentences, owners: Int32Array, latest: Int32Array, counts: Int32Array
) -> None:
    for part in range(len(owners)):
        for feature in features.words[features.starts[part] : features.starts[part + 1]]:
            counts[feature] += latest[feature] != owners[part] + 1
            latest[feature] = owners[part] + 1
