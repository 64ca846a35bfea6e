"""Forced decoding: the derivations that yield a reference (Yu et al. 2013, Zhao et al. 2014).

It is the ordinary search without a beam or a table limit, in which an item's state also says
which part of the reference it yields. So a reference's repeated words are told apart.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from hopefear.files.parallel_corpus import ParallelText
from hopefear.models.model import Model
from hopefear.options.search import SearchOptions
from hopefear.runtime.arrays import Floats, Ints
from hopefear.runtime.parallel import Workers
from hopefear.search.constraints import Constraints
from hopefear.search.decoding import Decoding
from hopefear.search.forest import Forest
from hopefear.search.job import WHOLE, SearchJob
from hopefear.search.pruning import subforest
from hopefear.search.source import Sources, check_lengths, cut_into_shards
from hopefear.search.tokens import token_lists
from hopefear.text.protection.masking import Masked
from hopefear.text.protection.matching import mask_pair
from hopefear.text.store import Texts
from hopefear.text.vocabulary import split_tokens

_SHORTEST_PREFIX = 2
_LENGTHS = (1, 6, 11, 21, 41)


class Gold(NamedTuple):
    """All derivations of a reference, or else of its longest reachable prefix."""

    forest: Forest | None
    source: int  # how many words of each side they cover
    target: int
    whole: bool

    def narrowed(self, job: SearchJob) -> SearchJob:
        """The job for just those words."""
        return job if self.whole else _prefix_job(job, self.source, self.target)


def forced_sources(model: Model, lines: Texts, search: SearchOptions, references: Texts) -> Sources:
    """Constrain each line to be translated as its reference."""
    masked: Sequence[Masked] = []
    if model.masker.is_raw and len(lines):
        masked, texts = zip(*map(partial(mask_pair, model.masker), lines, references))
        lines, references = Texts.of(each.text for each in masked), Texts.of(texts)
    targets = token_lists(*split_tokens(model.target_text.encode(references, lines)))
    required = [Constraints(target=tokens) for tokens in targets]
    return Sources.of(model, lines, search, [lambda _: required], masked)


def force(
    decoding: Decoding, sources: Sources, prefixes: bool = True, table_limit: int = 0
) -> Iterator[Gold]:
    """Every sentence must have a required target."""
    decoder = decoding.decoder
    for unlimited in decoding.jobs(sources, WHOLE):
        limits = unlimited.limits._replace(table=table_limit or unlimited.limits.table)
        job = unlimited._replace(limits=limits)
        forest = decoder.forest_if_reachable(job)
        sizes = (len(job.source.positions), len(job.source.reference))
        whole = forest is not None
        if not whole and prefixes:
            sizes = decoder.prefix
            long_enough = sizes[0] >= _SHORTEST_PREFIX and sizes[1] > 0
            forest = decoder.forest_if_reachable(_prefix_job(job, *sizes)) if long_enough else None
        if forest is None:
            yield Gold(None, 0, 0, False)
        else:
            yield Gold(subforest(forest, np.ones(len(forest.edges), np.bool_)), *sizes, whole)


def _prefix_job(job: SearchJob, source: int, target: int) -> SearchJob:
    whole = job.source
    prefix = whole._replace(positions=whole.positions[:source], reference=whole.reference[:target])
    return job._replace(source=prefix, limits=job.limits._replace(ends_sentence=False))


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
