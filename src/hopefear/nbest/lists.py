"""N-best lists: candidates from one or more files, grouped by sentence, without duplicates."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from hopefear import storage
from hopefear.arrays import Floats, Ints, owners_of, starts_of
from hopefear.errors import note
from hopefear.hashing import number_distinct
from hopefear.kernel import kernel
from hopefear.nbest.candidates import ABSENT, Candidates, stack_candidates
from hopefear.nbest.features import Features
from hopefear.text.segments import are_numbers
from hopefear.text.store import Texts


@dataclass(frozen=True)
class NbestLists:
    pooled: Candidates  # as they were read, less their features
    ids: Sequence[str]
    starts: Ints  # sentence s owns rows starts[s]:starts[s + 1], never empty
    features: Features
    origins: Ints  # per row, the first of the pooled candidates that it stands for
    repeats: Ints  # and how many those are

    @property
    def source(self) -> str:
        return self.pooled.source

    @cached_property
    def texts(self) -> Texts:
        texts = self.pooled.texts
        return Texts(
            texts.data, *storage.stowed((texts.starts[self.origins], texts.ends[self.origins]))
        )

    @property
    def duplicates(self) -> int:
        return int(self.repeats.sum()) - len(self.repeats)

    def with_rows(self, rows: Ints) -> "NbestLists":
        """Keep some rows, which are in order and leave no sentence without one."""
        starts = rows.searchsorted(self.starts)
        features = self.features.take(rows)
        return NbestLists(
            self.pooled, self.ids, starts, features, self.origins[rows], self.repeats[rows]
        )

    def candidates(self) -> Candidates:
        """The rows as candidates again, to pool with more."""
        fields = {name: self.field(name) for name in self.pooled.fields}
        own = owners_of(self.starts), self.texts, self.features, self.pooled.totals[self.origins]
        return Candidates(self.source, self.ids, *own, fields, speech=self.pooled.speech)

    def field(self, name: str, rows: Ints | slice = slice(None)) -> list[Any]:
        column = self.pooled.fields[name]
        return [column[origin] for origin in self.origins[rows].tolist()]

    def records(self, rows: Ints) -> list[dict[str, Any]]:
        """The fields of these rows, with their features."""
        own = self.features.take(rows)
        fields = {name: self.field(name, rows) for name in self.pooled.fields}
        columns = fields | dict(zip(own.names, own.dense.tolist()))
        records = [
            {name: column[at] for name, column in columns.items() if column[at] is not ABSENT}
            for at in range(len(rows))
        ]
        entries = owners_of(own.sparse.starts), own.sparse.columns, own.sparse.values
        for at, column, value in zip(*(each.tolist() for each in entries)):
            records[at][own.names[column]] = value
        return records


def group_lists(pooled: Candidates, distinct: bool = True) -> tuple[NbestLists, Ints]:
    """Also return the row that stands for each of the candidates.

    Numeric ids sort by value; other ids, and each sentence's candidates, keep their order.
    """
    order = id_order(pooled.ids)
    sentences = np.argsort(order)[pooled.sentences]
    numbers = rows = np.arange(len(sentences))
    if distinct:
        keys = pooled.texts.hashes() + sentences.astype(np.uint64)
        pooled.features.mix_into(keys)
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
        *storage.stowed((rows, np.bincount(numbers)[numbers[rows]])),
    )
    return lists, places[numbers]


def id_order(ids: Sequence[str]) -> Ints:
    if not are_numbers(ids):
        return np.arange(len(ids))
    return np.argsort(np.array(ids, np.int64), kind="stable")


def with_blanks(pooled: Candidates, ids: Sequence[str]) -> Candidates:
    """Add sentences whose one candidate is empty, and has zeros for features."""
    names = pooled.features.dense_names
    zeros = Features.of_columns(names, np.zeros((len(names), len(ids))))
    blanks = Candidates.of_rows(pooled.source, ids, [""] * len(ids), zeros)
    sizes = [*pooled.file_sizes, len(ids)]
    return replace(stack_candidates(pooled.source, [pooled, blanks]), file_sizes=sizes)


def without_missing(lists: NbestLists) -> NbestLists:
    """Rank candidates that lack a score last, whatever the weights, by setting them aside.

    Each list keeps those that lack the fewest. A score that some of them still lack takes the
    list's lowest value, so if all lack it the other features decide.
    """
    features, sentences = lists.features, owners_of(lists.starts)
    gaps = np.isnan(features.dense).sum(axis=0)
    gaps += np.bincount(
        owners_of(features.sparse.starts)[np.isnan(features.sparse.values)], minlength=len(gaps)
    )
    if not gaps.any():
        return lists
    (rows,) = (gaps == np.minimum.reduceat(gaps, lists.starts[:-1])[sentences]).nonzero()
    note(
        f"candidates that lack a score: {np.count_nonzero(gaps):,}; "
        f"set aside: {len(gaps) - len(rows):,}"
    )
    kept = lists.with_rows(rows)
    features = kept.features
    lowest = np.nan_to_num(np.fmin.reduceat(features.dense, kept.starts[:-1], axis=1))
    np.copyto(features.dense, lowest[:, sentences[rows]], where=np.isnan(features.dense))
    np.nan_to_num(features.sparse.values, copy=False)
    return kept


def best_rows(scores: Floats, starts: Ints) -> Ints:
    """Return each sentence's highest-scoring row."""
    best = np.empty(len(starts) - 1, np.int64)
    _best_rows(scores, starts, best)
    return best


@kernel
def _best_rows(scores: Floats, starts: Ints, best: Ints) -> None:
    for sentence in range(len(best)):
        own = scores[starts[sentence] : starts[sentence + 1]]
        winner, highest = 0, own[0]
        for row in range(len(own)):
            # Strict, so ties keep the decoder's order.
            if own[row] > highest:
                winner, highest = row, own[row]
        best[sentence] = starts[sentence] + winner
