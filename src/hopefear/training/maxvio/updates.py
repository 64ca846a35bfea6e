"""The weight update for a batch of sentences, under each update rule."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hopefear.metrics.batch import Batch
from hopefear.metrics.gains import sentence_gains
from hopefear.metrics.ngrams import bleu_statistics
from hopefear.metrics.scores import BLEU, Scorer
from hopefear.runtime.arrays import Floats, Hashes, Int32Array, Ints, owners_of
from hopefear.runtime.hashing import number_distinct
from hopefear.runtime.kernel import brief
from hopefear.search.decoding import Decoding
from hopefear.search.derivations import Derivations
from hopefear.search.forced import Gold
from hopefear.search.forest import Forest
from hopefear.search.job import BEST, BEST_OF_GROUPS, EVERY_ITEM, SearchJob
from hopefear.search.source import Sources
from hopefear.search.sparse_lists import SparseLister
from hopefear.text.store import Texts
from hopefear.text.words import Tokens
from hopefear.training.maxvio.violations import (
    BOLD,
    EARLY,
    MAX_VIOLATION,
    Comparison,
    Violations,
)

_LIST_SIZE = 30
_NEGLIGIBLE = 1e-3


class WeightUpdate(NamedTuple):
    """The sum of some updates."""

    raw: Floats  # per raw column
    keys: Hashes  # of sparse features, each once
    amounts: Floats
    names: Texts
    counts: Ints  # sentences, updates, and updates that were not violations
    is_new: bool = True  # its sentences have not been learnt from before

    @classmethod
    def summed(cls, parts: Sequence["WeightUpdate"]) -> "WeightUpdate":
        raw, keys, amounts, names, counts, _ = zip(*parts)
        return cls.merging(np.sum(raw, axis=0), keys, amounts, names, np.sum(counts, axis=0))

    @classmethod
    def merging(
        cls,
        raw: Floats,
        keys: Sequence[Hashes],
        amounts: Sequence[Floats],
        names: Sequence[Texts],
        counts: Ints,
    ) -> "WeightUpdate":
        numbers, firsts = number_distinct(all_keys := np.concatenate(keys))
        sums = np.bincount(numbers, np.concatenate(amounts), len(firsts)).astype(np.float64)
        # Most of what two derivations have in common cancels.
        (kept,) = (np.abs(sums) > _NEGLIGIBLE).nonzero()
        named = Texts.joined(names).take(firsts[kept]).compacted()
        kept_keys = all_keys[firsts[kept]]
        return cls(raw, kept_keys, sums[kept], named, counts)


def compute_update(
    decoding: Decoding, sources: Sources, golds: Sequence[Gold], how: Comparison
) -> WeightUpdate:
    """Without `golds`, updates are within k-best lists."""
    tally = _Tally(decoding)
    if golds:
        _toward_gold(tally, sources, golds, how)
    else:
        _within_lists(tally, sources)
    return tally.update()


class _Tally:
    """The features of edges to move toward or away from, as they are found."""

    def __init__(self, decoding: Decoding) -> None:
        layout = decoding.model.layout
        self.decoding, self._lister = decoding, decoding.per_thread(SparseLister)
        self.sentences = self.updates = self.invalid = 0
        self._raw = np.zeros(layout.local + layout.stateful)
        self._sparse = [(np.empty(0, np.uint64), np.empty(0), Texts.of([]))]

    def add(self, job: SearchJob, forest: Forest, edges: Int32Array, amounts: Floats) -> None:
        fired = self._lister.of_edges(job, forest, edges)
        by_key = np.empty(len(fired.keys))
        _add_amounts(forest, edges, amounts, fired.starts, self._raw, by_key)
        self._sparse.append((fired.keys, by_key, fired.names))

    def update(self) -> WeightUpdate:
        counts = np.array([self.sentences, self.updates, self.invalid])
        keys, amounts, names = zip(*self._sparse)
        return WeightUpdate.merging(self._raw, keys, amounts, names, counts)


def _toward_gold(tally: _Tally, sources: Sources, golds: Sequence[Gold], how: Comparison) -> None:
    decoding = tally.decoding
    keep = {MAX_VIOLATION: BEST_OF_GROUPS, EARLY: EVERY_ITEM}.get(how.rule, BEST)
    if keep == BEST_OF_GROUPS and (how.same_words or how.margin):
        keep = EVERY_ITEM
    violations = decoding.per_thread(Violations)
    for whole, gold in zip(decoding.jobs(sources, keep), golds):
        if gold.forest is None or (how.rule == BOLD and not gold.whole):
            continue
        job = gold.narrowed(whole)
        forest = decoding.decoder.forest(job)
        tally.sentences += 1
        if found := violations(job, forest, gold.forest, how):
            tally.add(job, gold.forest, found.gold, np.full(len(found.gold), 1.0))
            tally.add(job, forest, found.wrong, np.full(len(found.wrong), -1.0))
            tally.updates += 1
            tally.invalid += found.amount < -how.margin


def _within_lists(tally: _Tally, sources: Sources) -> None:
    for job, forest, found in tally.decoding.best(sources, _LIST_SIZE):
        gains = _gains(found, job.source.reference)
        coefficients = np.zeros(len(found.raw))
        coefficients[gains.argmax()] += 1
        coefficients[0] -= 1
        per_edge = coefficients[owners_of(found.edges.starts)]
        amounts = np.bincount(found.edges.words, per_edge).astype(float)
        edges = np.flatnonzero(np.abs(amounts) > _NEGLIGIBLE).astype(np.int32)
        tally.sentences += 1
        if len(edges):
            tally.add(job, forest, edges, amounts[edges])
            tally.updates += 1


def _gains(found: Derivations, reference: Int32Array) -> Floats:
    hypotheses = Tokens(found.words.words.astype(np.uint64), found.words.starts)
    references = Tokens(reference.astype(np.uint64), np.array([0, len(reference)]))
    statistics = bleu_statistics(Batch(hypotheses, np.array([0, len(found.raw)]), references))
    return sentence_gains("grounded", Scorer(BLEU), statistics, np.zeros(statistics.shape[1]))


@brief
def _add_amounts(
    forest: Forest, edges: Int32Array, amounts: Floats, starts: Ints, raw: Floats, by_key: Floats
) -> None:
    """Edge n has the sparse keys starts[n]:starts[n + 1]."""
    local = forest.local.shape[1]
    for at in range(len(edges)):
        for column in range(local):
            raw[column] += amounts[at] * forest.local[forest.edges[edges[at]].rule, column]
        for column in range(forest.stateful.shape[1]):
            raw[local + column] += amounts[at] * forest.stateful[edges[at], column]
        for key in range(starts[at], starts[at + 1]):
            by_key[key] = amounts[at]
