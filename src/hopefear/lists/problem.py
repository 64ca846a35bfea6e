"""A pool together with what people need to read it: its metric's name, and its text."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from hopefear.lists.lists import NbestLists
from hopefear.lists.pool import Pool
from hopefear.metrics.custom import Measured
from hopefear.metrics.metric import Metric
from hopefear.metrics.scores import BLEU, CHRF, ERROR_RATE, MEAN, Score
from hopefear.runtime.arrays import Flags, Floats, Int32Array, Ints, places_in_rows
from hopefear.runtime.hashing import number_distinct
from hopefear.runtime.parallel import Workers
from hopefear.text.store import Texts

KIND_LABELS = {BLEU: "BLEU", CHRF: "chrF", ERROR_RATE: "error rate", MEAN: "gain"}
_PLACES = 32  # more than the systems that anyone chooses among


@dataclass(frozen=True)
class Problem:
    pool: Pool
    label: str
    signature: str
    lists: NbestLists | None = None
    metric: Metric | None = None

    @classmethod
    def of_pool(cls, pool: Pool) -> Self:
        return cls(pool, KIND_LABELS[pool.scorer.kind], KIND_LABELS[pool.scorer.kind])

    @classmethod
    def of_statistics(cls, lists: NbestLists, metric: Metric, statistics: Int32Array) -> Self:
        pool = Pool(lists.features, lists.starts, statistics, metric.scorer)
        return cls(pool, metric.label, metric.signature, lists, metric)

    @classmethod
    def of_values(cls, lists: NbestLists, label: str, values: Floats, sign: float) -> Self:
        """The mean of a value per candidate."""
        _, signature, scorer, statistics = Measured.of_values(label, values, sign)
        return cls(Pool(lists.features, lists.starts, statistics, scorer), label, signature, lists)

    @property
    def source(self) -> str:
        return self.lists.source if self.lists else "the pool"

    @property
    def duplicates(self) -> int:
        return int((self.lists.repeats - 1).sum()) if self.lists else 0

    @property
    def totals(self) -> Floats:
        if self.lists is None:
            return np.full(len(self.pool.features), np.nan)
        return self.lists.pooled.totals[self.lists.origins]

    @property
    def untuned(self) -> Ints:
        """The choices that a gain is claimed against, unless there are weights to start from."""
        return self.pool.starts[:-1]

    @property
    def usual_weights(self) -> Floats | None:
        """Where to start, if that is not to be recovered from the lists."""
        return None

    @property
    def singles(self) -> dict[str, Ints]:
        """What each retriever chooses alone, where that is not what one feature chooses."""
        return {}

    @property
    def references(self) -> Sequence[Texts]:
        return self.metric.references if self.metric else ()

    @property
    def tokens_per_word(self) -> int:
        return 5 if self.metric and self.metric.tokenizer.name == "char" else 1

    def rows_by_place(self) -> Ints:
        """Return (places, sentences): the row at each place in the lists as they were read.

        A list that lacks a place gives its first row.
        """
        starts = self.pool.starts
        if self.lists is None:
            rows, places = np.arange(starts[-1]), places_in_rows(starts)
        else:
            rows, places = _rows_as_read(self.lists)
        rows, places = rows[places < _PLACES], places[places < _PLACES]
        table = np.tile(starts[:-1], (places.max(initial=0) + 1, 1))
        table[places, starts.searchsorted(rows, "right") - 1] = rows
        return table

    def name_of_place(self, place: int) -> str:
        """Places count from 1. Where every list has one system there, it is named."""
        if self.lists and self.lists.pooled.kind == "systems":
            systems = set(self.lists.field("system", self.rows_by_place()[place - 1]))
            if len(systems) == 1:
                return f"system {systems.pop()}"
        return f"candidate {place}"

    def score(self, rows: Ints) -> Score:
        """Score a row per sentence, or several such choices as one long output."""
        statistics = self.pool.statistics_of(rows.ravel())
        score = Score.of(self.label, self.signature, self.pool.scorer, statistics)
        return replace(score, sentences=self.pool.sentences)

    def detailed_score(self, rows: Ints) -> Score:
        if self.metric and self.metric.has_edits and self.lists:
            return self.metric.score(self.lists.texts.take(rows), Workers(1))
        return self.score(rows)

    def per_reference(self) -> list[tuple[Int32Array, Flags]]:
        """Per set of references: the statistics against it alone, and where it is not blank."""
        if self.lists is None or self.metric is None:
            return []
        filled = np.array([[bool(text.strip()) for text in each] for each in self.references])
        filled[0] |= ~filled.any(axis=0)
        alone = (replace(self.metric, references=[each]) for each in self.references)
        texts, starts = self.lists.texts, self.lists.starts
        return list(zip((metric.statistics(texts, starts, Workers()) for metric in alone), filled))


def _rows_as_read(lists: NbestLists) -> tuple[Ints, Ints]:
    """The rows and places of the first file's leading candidates, dropped duplicates included."""
    pooled = lists.pooled
    places = pooled.ranks[: next(iter(pooled.file_sizes), None)]
    (leading,) = (places < _PLACES).nonzero()
    rows = np.full(len(pooled.texts), -1)
    rows[lists.origins] = np.arange(len(lists.origins))
    rows = rows[leading]
    keys = pooled.texts.take(leading).hashes() + pooled.sentences[leading].astype(np.uint64)
    duplicate_of, firsts = number_distinct(keys)
    rows = np.where(rows < 0, rows[firsts][duplicate_of], rows)
    return rows[rows >= 0], places[leading][rows >= 0]
