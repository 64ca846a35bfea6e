"""Metrics of a ranking, as trec_eval defines them, from 0 to 1.

Each is a sum over the relevant documents of a `term`: the document's share of the query's score,
times the discount of its place. Some also depend on how many relevant documents are above it.
"""

import re
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hopefear import __version__
from hopefear.errors import InputError
from hopefear.metrics.scores import COUNT, LOW_BITS, MEAN, VALUE, WORD_BITS, Scorer
from hopefear.options.scoring import RANKING_METRICS
from hopefear.runtime.arrays import Floats, Int32Array, Ints, longest_row, owners_of, places_in_rows
from hopefear.runtime.kernel import as_int, inlined, kernel
from hopefear.runtime.sorting import Sorter, sort_highest

USUAL_METRIC = "ndcg@10"
# Which relevant documents count: each once, only the first, or the nth n times.
EACH, FIRST, CUMULATIVE = range(3)
# Values are in fixed point, so that their sums are exact in any order.
ONE = 2.0 ** (2 * WORD_BITS)
SCORER = Scorer(MEAN, unit=2.0**-WORD_BITS)

_LABELS = {"ndcg": "nDCG", "mrr": "MRR", "map": "MAP"}
_COUNTING = {"mrr": FIRST, "success": FIRST, "map": CUMULATIVE}
_NEED_DEPTH = ("precision", "recall", "success")
# As trec_eval, ir_measures and ranx spell them.
_ALIASES = {
    "ndcg_cut": "ndcg", "recip_rank": "mrr", "rr": "mrr", "map_cut": "map", "ap": "map",
    "p": "precision", "r": "recall", "hit_rate": "success",
}  # fmt: skip
_NAME = re.compile(r"([a-z_]+?)(?:[@._](-?\d{1,9}))?")


class Measure(NamedTuple):
    """What kernels know of a metric."""

    discounts: Floats  # of each place that counts
    counting: int


@dataclass(frozen=True)
class RankingMetric:
    name: str
    depth: int | None  # None: the whole ranking
    least: float | None = None  # the lowest grade that is relevant; None: any above 0

    @classmethod
    def parse(cls, text: object, least: float | None = None) -> "RankingMetric | None":
        """None if this is no metric of rankings."""
        match = _NAME.fullmatch(text.lower()) if isinstance(text, str) else None
        name = _ALIASES.get(match[1], match[1]) if match else ""
        if not match or name not in (each.partition("@")[0] for each in RANKING_METRICS):
            return None
        depth = None if match[2] is None else int(match[2])
        if (depth is None and name in _NEED_DEPTH) or (depth is not None and depth < 1):
            raise InputError(f"--metric {text} needs a depth of 1 or more, as in {name}@10")
        return cls(name, depth, least)

    @property
    def label(self) -> str:
        return _LABELS.get(self.name, self.name) + (f"@{self.depth}" if self.depth else "")

    @property
    def signature(self) -> str:
        relevant = "relevant:>0" if self.least is None else f"relevant:>={self.least:g}"
        grades = "gain:linear" if self.name == "ndcg" else relevant
        return f"{self.label}|{grades}|ties:trec_eval|hopefear:{__version__}"

    def measure(self, longest: int) -> Measure:
        """For lists of at most so many documents."""
        ranks = np.arange(1.0, min(self.depth or longest, longest) + 1)
        discounts = np.ones_like(ranks) if self.name in _NEED_DEPTH else 1 / ranks
        if self.name == "ndcg":
            discounts = 1 / np.log2(ranks + 1)
        return Measure(discounts, _COUNTING.get(self.name, EACH))

    def gains(self, grades: Floats) -> Floats:
        """A document that nobody judged has the grade NaN."""
        if self.name == "ndcg":
            return np.fmax(grades, 0.0)
        return (grades > 0 if self.least is None else grades >= self.least).astype(np.float64)

    def norms(self, grades: Floats, starts: Ints) -> Floats:
        """What each query's gains are divided by, from all its judgements, retrieved or not."""
        gains, queries, count = self.gains(grades), owners_of(starts), len(starts) - 1
        if self.name == "ndcg":
            (relevant,) = gains.nonzero()
            ideal = relevant[np.lexsort((-gains[relevant], queries[relevant]))]
            places = places_in_rows(relevant.searchsorted(starts))
            discounts = np.append(self.measure(longest_row(starts)).discounts, 0)
            gains, queries = gains[ideal] * discounts.take(places, mode="clip"), queries[ideal]
        elif self.name not in ("map", "recall"):
            return np.full(count, float(self.depth or 1) if self.name == "precision" else 1.0)
        sums = np.bincount(queries, gains, count)
        return np.where(sums > 0, sums, 1.0)


def values_of(scores: Floats, shares: Floats, starts: Ints, measure: Measure) -> Ints:
    """Each query's score in fixed point. A document whose score is NaN was not retrieved."""
    values = np.zeros(len(starts) - 1, np.int64)
    _values(scores, shares, starts, measure, Sorter.empty(longest_row(starts)), values)
    return values


def as_trec_eval_reads(scores: Floats) -> Floats:
    """It keeps scores in single precision, in which near ones tie."""
    limit = float(np.finfo(np.float32).max)
    return scores.clip(-limit, limit).astype(np.float32).astype(np.float64)


def value_statistics(values: Ints) -> Int32Array:
    """A row of a mean's statistics for each value."""
    statistics = np.zeros((*values.shape, LOW_BITS + 1), np.int32)
    statistics[..., VALUE], statistics[..., LOW_BITS] = np.divmod(values, 1 << WORD_BITS)
    statistics[..., COUNT] = 1
    return statistics


@inlined
def term(measure: Measure, share: float, above: int, relevant_above: int) -> int:
    """What a relevant document adds to its query's value, with so many documents above it."""
    if above >= len(measure.discounts) or (measure.counting == FIRST and relevant_above):
        return 0
    times = relevant_above + 1 if measure.counting == CUMULATIVE else 1
    return as_int(share * measure.discounts[np.uint64(above)] * times * ONE)


@kernel
def _values(
    scores: Floats, shares: Floats, starts: Ints, measure: Measure, sorter: Sorter, values: Ints
) -> None:
    for query in range(len(values)):
        first, end, found = starts[query], starts[query + 1], 0
        for place in range(sort_highest(scores[first:end], len(measure.discounts), sorter)):
            share = shares[first + sorter.items[place]]
            if share:
                values[query] += term(measure, share, place, found)
                found += 1
