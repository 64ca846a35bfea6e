"""The weight update for a batch of sentences, under each update rule."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from hopefear.metrics.batch import Batch
from hopefear.metrics.gains import sentence_gains
from hopefear.metrics.ngrams import bleu_statistics
from hopefear.metrics.scores import BLEU, Scorer
from hopefear.runtime.arrays import Floats, Hashes, Int32Array, Ints, owners_of
from hopefear.runtime.hashing import number_distinct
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
        numbers, firsts = number_distinct(all_keys := np.concatenate(keys))
        sums = np.bincount(numbers, np.concatenate(amounts), len(firsts)).astype(np.float64)
        # Most of what two derivations have in common cancels.
        (kept,) = (np.abs(sums) > _NEGLIGIBLE).nonzero()
        named = Texts.joined(names).take(firsts[kept]).compacted()
        kept_keys = all_keys[firsts[kept]]
        return cls(np.sum(raw, axis=0), kept_keys, sums[kept], named, np.sum(counts, axis=0))


def compute_update(
    decoding: Decoding, sources: Sources, golds: Sequence[Gold], how: Comparison
) -> WeightUpdate:
    """Without `golds`, updates are within k-best lists."""
    layout = decoding.model.layout
    raw, counts = np.zeros(layout.local + layout.stateful), np.zeros(3, np.int64)
    zero = WeightUpdate(raw, np.empty(0, np.uint64), np.empty(0), Texts.of([]), counts)
    unchanged = zero._replace(counts=np.array([1, 0, 0]))
    if golds:
        parts = _toward_gold(decoding, sources, golds, how)
    else:
        parts = _within_lists(decoding, sources)
    return WeightUpdate.summed([zero, *(part or unchanged for part in parts)])


def _toward_gold(
    decoding: Decoding, sources: Sources, golds: Sequence[Gold], how: Comparison
) -> Iterator[WeightUpdate | None]:
    keep = {MAX_VIOLATION: BEST_OF_GROUPS, EARLY: EVERY_ITEM}.get(how.rule, BEST)
    if keep == BEST_OF_GROUPS and (how.same_words or how.margin):
        keep = EVERY_ITEM
    violations = decoding.per_thread(Violations)
    for whole, gold in zip(decoding.jobs(sources, keep), golds):
        if gold.forest is None or (how.rule == BOLD and not gold.whole):
            continue
        job = gold.narrowed(whole)
        forest = decoding.decoder.forest(job)
        if (found := violations(job, forest, gold.forest, how)) is None:
            yield None
            continue
        yield _of_edges(decoding, job, gold.forest, found.gold, np.ones(len(found.gold)))
        away = _of_edges(decoding, job, forest, found.wrong, -np.ones(len(found.wrong)))
        yield away._replace(counts=np.array([1, 1, found.amount < -how.margin]))


def _within_lists(decoding: Decoding, sources: Sources) -> Iterator[WeightUpdate | None]:
    for job, forest, found in decoding.best(sources, _LIST_SIZE):
        gains = _gains(found, job.source.reference)
        coefficients = np.zeros(len(found.raw))
        coefficients[gains.argmax()] += 1
        coefficients[0] -= 1
        per_edge = coefficients[owners_of(found.edges.starts)]
        amounts = np.bincount(found.edges.words, per_edge).astype(float)
        edges = np.flatnonzero(np.abs(amounts) > _NEGLIGIBLE).astype(np.int32)
        if not len(edges):
            yield None
            continue
        update = _of_edges(decoding, job, forest, edges, amounts[edges])
        yield update._replace(counts=np.array([1, 1, 0]))


def _gains(found: Derivations, reference: Int32Array) -> Floats:
    hypotheses = Tokens(found.words.words.astype(np.uint64), found.words.starts)
    references = Tokens(reference.astype(np.uint64), np.array([0, len(reference)]))
    statistics = bleu_statistics(Batch(hypotheses, np.array([0, len(found.raw)]), references))
    return sentence_gains("grounded", Scorer(BLEU), statistics, np.zeros(statistics.shape[1]))


def _of_edges(
    decoding: Decoding, job: SearchJob, forest: Forest, edges: Int32Array, amounts: Floats
) -> WeightUpdate:
    fired = decoding.per_thread(SparseLister).of_edges(job, forest, edges)
    columns = forest.local[forest.edges["rule"][edges]], forest.stateful[edges]
    raw = np.concatenate([amounts @ each for each in columns])
    each_key = amounts.repeat(fired.starts[1:] - fired.starts[:-1])
    return WeightUpdate(raw, fired.keys, each_key, fired.names, np.zeros(3, np.int64))
