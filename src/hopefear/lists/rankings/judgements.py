"""Relevance judgements, and the runs that they are joined to."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from hopefear.errors import InputError, counted, listed, note, quoted
from hopefear.lists.lists import NbestLists
from hopefear.lists.rankings.hits import Table
from hopefear.lists.rankings.sources import Reader
from hopefear.metrics.ranking import RankingMetric
from hopefear.runtime.arrays import Floats, Hashes, Ints, starts_of


@dataclass(frozen=True)
class Qrels:
    source: str
    numbers: dict[str, int]  # of the queries that have a judgement
    queries: Ints  # the rest have an item per judgement
    keys: Hashes
    grades: Floats
    example: str  # a document

    @classmethod
    def read(cls, given: Any, reader: Reader) -> "Qrels":
        table = Table()
        source = replace(reader, are_judgements=True).join(given, table)
        return cls.of_table(source, table)

    @classmethod
    def of_table(cls, source: str, table: Table) -> "Qrels":
        (rows,) = np.isfinite(table.grades).nonzero()
        if not len(rows):
            raise InputError(
                f"{source} has no relevance labels; give qrels (--ref), or name a field (--gain)"
            )
        queries = table.queries[rows]
        is_judged = np.bincount(queries, minlength=len(table.numbers)) > 0
        numbers = {key: at for key, at in table.numbers.items() if is_judged[at]}
        keys, example = table.index.keys[rows], table.document(rows[0])
        return cls(source, numbers, queries, keys, table.grades[rows], example)

    def norms(self, metric: RankingMetric, ids: list[str]) -> Floats:
        (relevant,) = metric.gains(self.grades).nonzero()
        relevant = relevant[self.queries[relevant].argsort(kind="stable")]
        sizes = np.bincount(self.queries[relevant], minlength=self.queries.max() + 1)
        return metric.norms(self.grades[relevant], starts_of(sizes))[[self.numbers[x] for x in ids]]


class Judged(NamedTuple):
    """The judged queries of some runs. A score is NaN where its retriever missed the document."""

    lists: NbestLists
    grades: Floats  # NaN where there is no judgement
    qrels: Qrels
    kinds: dict[str, str]  # of each score's source
    rising: set[str]  # the scores that are listed from the lowest up

    @classmethod
    def read(cls, given: Any, qrels: Qrels | None, reader: Reader, known: Any = ()) -> "Judged":
        """Without `qrels`, the runs must have labels of their own."""
        table = Table(qrels.numbers if qrels else None)
        source = reader.join(given, table, known)
        if qrels is None:
            if reader.gain and not np.isfinite(table.grades).any():
                raise InputError(f"{source} has no field {reader.gain} with grades")
            qrels = Qrels.of_table(source, table)
            grades = table.grades
        elif not table.numbers:
            raise InputError(
                f"no query of {source} is judged in {qrels.source}: the one has queries such as "
                f"{listed(map(quoted, table.skipped), 3) or 'none'}, and the other "
                f"{listed(map(quoted, qrels.numbers), 3)}; give the qrels of these queries"
            )
        else:
            rows, grades = table.index.rows_of(qrels.keys), np.full(len(table.index), np.nan)
            grades[rows[rows >= 0]] = qrels.grades[rows >= 0]
        unjudged = [*table.skipped, *(key for key in table.numbers if key not in qrels.numbers)]
        if unjudged:
            count = counted(len(unjudged), "query")
            note(f"{source}: {count} without judgements left out: {listed(unjudged)}")
        lists = table.into_lists(source)
        judged = cls(lists, grades[lists.origins], qrels, table.kinds, table.rising)
        return judged._without_unjudged() if len(unjudged) > len(table.skipped) else judged

    def shares(self, metric: RankingMetric) -> Floats:
        norms = self.qrels.norms(metric, list(self.lists.ids))
        return np.asarray(metric.gains(self.grades) / norms.repeat(np.diff(self.lists.starts)))

    def mismatch(self, source: str, row: int = 0) -> str:
        """What to say if no document has a judgement."""
        example = self.lists.pooled.texts[self.lists.origins[row]]
        return (
            f"no document of {source} is judged in {self.qrels.source}: the one has ids such as "
            f"{quoted(example)}, and the other {quoted(self.qrels.example)}; spell them alike"
        )

    def _without_unjudged(self) -> "Judged":
        lists = self.lists
        is_kept = np.array([key in self.qrels.numbers for key in lists.ids])
        (rows,) = is_kept.repeat(np.diff(lists.starts)).nonzero()
        ids = [key for key in lists.ids if key in self.qrels.numbers]
        lists = replace(
            lists.with_rows(rows), ids=ids, starts=starts_of(np.diff(lists.starts)[is_kept])
        )
        return self._replace(lists=lists, grades=self.grades[rows])
