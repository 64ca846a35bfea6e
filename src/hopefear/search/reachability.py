"""How much of a corpus a model can produce."""

from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from hopefear.files.parallel_corpus import ParallelText
from hopefear.runtime.arrays import Floats, Ints
from hopefear.runtime.parallel import Workers
from hopefear.search.decoding import Decoding
from hopefear.search.forced import force, forced_sources
from hopefear.search.source import check_lengths, cut_into_shards

_LENGTHS = (1, 6, 11, 21, 41)


@dataclass(frozen=True)
class Reachability:
    words: Ints  # per pair, on the source side
    covered: Ints  # those in the longest prefix that yields a prefix of the reference
    whole: Ints  # 1 if the whole reference is reached

    def shares(self, low: int = 0, high: float = np.inf) -> dict[str, float]:
        """Per cent, among the pairs of `low` up to `high` words."""
        within = (low <= self.words) & (self.words < high)
        words = max(self.words[within].sum(), 1)
        whole = self.whole[within]
        return {
            "pairs": int(within.sum()),
            "sentences": float(100 * whole.sum() / max(within.sum(), 1)),
            "words": float(100 * (self.words[within] @ whole) / words),
            "words_with_prefixes": float(100 * self.covered[within].sum() / words),
        }

    def by_length(self) -> dict[str, dict[str, float]]:
        bands = {f"{low}-{high - 1}": self.shares(low, high) for low, high in pairwise(_LENGTHS)}
        bands[f"{_LENGTHS[-1]} or more"] = self.shares(_LENGTHS[-1])
        return {name: band for name, band in bands.items() if band["pairs"]}

    def as_dict(self) -> dict[str, Any]:
        return {**self.shares(), "by_length": self.by_length()}

    def __str__(self) -> str:
        from hopefear.report.summaries import reachability_table

        return reachability_table(self)


@dataclass(frozen=True)
class Forced(Reachability):
    scores: Floats  # the best gold derivation's model score per source word, or NaN
    numbers: Ints  # of the pairs' lines


def force_pairs(decoding: Decoding, pairs: ParallelText, workers: Workers) -> Forced:
    check_lengths(pairs.source, pairs.source_name, 1)
    shards = [pairs.take(rows) for rows in cut_into_shards(pairs.source)]
    parts = workers.map(partial(_of_shard, decoding), shards, "forced decoding", anywhere=True)
    words, covered, whole, scores = np.concatenate([np.empty((0, 4)), *parts]).T
    words, covered, whole = (each.astype(np.int64) for each in (words, covered, whole))
    return Forced(words, covered, whole, scores, pairs.lines)


def _of_shard(decoding: Decoding, pairs: ParallelText) -> Floats:
    sources = forced_sources(decoding.model, pairs.source, decoding.search, pairs.target)
    rows = []
    for words, gold in zip(np.diff(sources.starts).tolist(), force(decoding, sources)):
        score = np.nan
        if gold.forest is not None and gold.whole:
            edge_scores = gold.forest.edge_scores(decoding.raw_weights)
            best = decoding.decoder.k_best(gold.forest, edge_scores, 1, False)
            score = decoding.model.layout.values(best.raw)[0] @ decoding.weights / max(words, 1)
        rows.append((words, gold.source, gold.whole, score))
    return np.array(rows, np.float64)
