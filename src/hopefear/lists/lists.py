"""N-best lists: candidates from one or more files, grouped by sentence, without duplicates."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from hopefear.files.ids import are_numbers
from hopefear.lists.candidates import Candidates, stack_candidates
from hopefear.lists.categories import Labels, is_indicator
from hopefear.lists.columns import records_at
from hopefear.lists.features import Features
from hopefear.runtime import storage
from hopefear.runtime.arrays import Flags, Floats, Ints, owners_of, starts_of
from hopefear.runtime.hashing import number_distinct
from hopefear.runtime.kernel import kernel
from hopefear.text.store import Texts


@dataclass(frozen=True)
class NbestLists:
    pooled: Candidates  # as they were read, less their features
    ids: Sequence[str]
    starts: Ints  # sentence s owns rows starts[s]:starts[s + 1], never empty
    features: Features
    origins: Ints  # per row, the first of the pooled candidates that it stands for
    repeats: Ints  # and how many those are
    unscaled: Features | None = None  # the scores as they were read, if they have been normalised

    @property
    def source(self) -> str:
        return self.pooled.source

    @cached_property
    def texts(self) -> Texts:
        texts = self.pooled.texts
        spans = texts.starts[self.origins], texts.ends[self.origins]
        return Texts(texts.data, *storage.spilled(spans))

    def with_rows(self, rows: Ints) -> "NbestLists":
        """Keep some rows, which are in order and leave no sentence without one."""
        starts = rows.searchsorted(self.starts)
        features = self.features.take(rows)
        origins, repeats = self.origins[rows], self.repeats[rows]
        return NbestLists(self.pooled, self.ids, starts, features, origins, repeats)

    @property
    def failed(self) -> Flags:
        """Which rows are blanks in place of an answer."""
        return np.isin(self.origins, self.pooled.failed)

    def candidates(self) -> Candidates:
        """The rows as candidates again, to pool with more."""
        return replace(
            self.pooled,
            ids=self.ids,
            sentences=owners_of(self.starts),
            texts=self.texts,
            features=self.features,
            totals=self.pooled.totals[self.origins],
            fields={name: self.field(name) for name in self.pooled.fields},
            file_sizes=(),
            runs=None,
            failed=np.flatnonzero(self.failed).tolist(),
        )

    def field(self, name: str, rows: Ints | slice = slice(None)) -> list[Any]:
        column = self.pooled.fields[name]
        return [column[origin] for origin in self.origins[rows].tolist()]

    def score_as_read(self, name: str) -> Floats:
        features = self.unscaled if self.unscaled and name in self.unscaled.names else self.features
        return features.column(name, self.source)

    def records(self, rows: Ints) -> list[dict[str, Any]]:
        """The fields of these rows, with their features."""
        fields = records_at(self.pooled.fields, self.origins[rows])
        return [record | scores for record, scores in zip(fields, self.scores_by_name(rows))]

    def scores_by_name(self, rows: Ints) -> list[dict[str, float]]:
        """The features of these rows, but for those that only repeat a categorical field."""
        features = self.features.take(rows)
        if categorical := self.pooled.categorical:
            is_score = [not is_indicator(name, categorical) for name in features.names]
            features = features.keeping(np.array(is_score, bool))
        scores = [dict(zip(features.names, values)) for values in features.dense.T.tolist()]
        starts, columns, values = features.sparse
        for at, column, value in zip(*(x.tolist() for x in (owners_of(starts), columns, values))):
            scores[at][features.names[column]] = value
        return scores


def group_lists(
    pooled: Candidates, distinct: bool = True, labels: Iterable[Labels] = ()
) -> tuple[NbestLists, Ints]:
    """Also return the row that stands for each of the candidates.

    Duplicates have the same text, features and `labels`.
    Numeric ids sort by value; other ids, and each sentence's candidates, keep their order.
    """
    order = id_order(pooled.ids)
    sentences = np.argsort(order)[pooled.sentences]
    numbers = rows = np.arange(len(sentences))
    if distinct:
        keys = pooled.texts.hashes() + sentences.astype(np.uint64)
        pooled.features.mix_into(keys)
        for each in labels:
            Features.of_columns([""], [each.numbers]).mix_into(keys)
        numbers, rows = number_distinct(keys)
    by_sentence = np.argsort(sentences[rows], kind="stable")
    rows = rows[by_sentence]
    places = np.empty_like(by_sentence)
    places[by_sentence] = np.arange(len(rows))
    lists = NbestLists(
        replace(pooled, features=Features.none(len(numbers))),
        [pooled.ids[index] for index in order.tolist()],
        starts_of(np.bincount(sentences[rows])),
        pooled.features.take(rows),
        *storage.spilled((rows, np.bincount(numbers)[numbers[rows]])),
    )
    return lists, places[numbers]


def id_order(ids: Sequence[str]) -> Ints:
    if not are_numbers(ids):
        return np.arange(len(ids))
    return np.argsort(np.array(ids, np.int64), kind="stable")


def with_blanks(pooled: Candidates, ids: Sequence[str]) -> Candidates:
    """Add sentences whose one candidate is empty, and lacks every score."""
    names = pooled.features.dense_names
    gaps = Features.of_columns(names, np.full((len(names), len(ids)), np.nan))
    blanks = Candidates.of_rows(pooled.source, ids, [""] * len(ids), gaps, failed=range(len(ids)))
    sizes = [*pooled.file_sizes, len(ids)]
    return replace(stack_candidates(pooled.source, [pooled, blanks]), file_sizes=sizes)


def best_rows(scores: Floats, starts: Ints) -> Ints:
    """Return each sentence's highest-scoring row."""
    best = np.empty(len(starts) - 1, np.int64)
    _best_rows(scores, starts, best)
    return best


@kernel
def _best_rows(scores: Floats, starts: Ints, best: Ints) -> None:
    for sentence in range(len(best)):
        list_scores = scores[starts[sentence] : starts[sentence + 1]]
        winner, highest = 0, list_scores[0]
        for row in range(len(list_scores)):
            # Strict, so ties keep the decoder's order.
            if list_scores[row] > highest:
                winner, highest = row, list_scores[row]
        best[sentence] = starts[sentence] + winner
