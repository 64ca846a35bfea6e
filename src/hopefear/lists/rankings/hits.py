"""What any reader of rankings yields, and the table that joins it by query and document."""

from bisect import bisect_right
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from hopefear.errors import InputError, line_error, quoted
from hopefear.lists.candidates import Candidates
from hopefear.lists.columns import ABSENT
from hopefear.lists.features import Features
from hopefear.lists.lists import NbestLists, id_order
from hopefear.runtime import storage
from hopefear.runtime.arrays import Bytes, Floats, Hashes, Ints, longest_row, starts_of
from hopefear.runtime.hashing import GrowingIndex, combine
from hopefear.runtime.kernel import kernel
from hopefear.runtime.sorting import Sorter, sort_lowest
from hopefear.text.store import Texts

_SURE_RISES = 8
_KEY_BYTES = 6  # so many fit a float exactly


@dataclass(frozen=True)
class Hits:
    """Some rows of one source, each a document for a query. NaN stands for no value."""

    source: str
    lines: Any  # of each row; None for what was never in a file
    queries: Ints  # indexes into `ids`
    ids: Sequence[str]
    documents: Texts
    scores: Mapping[str, Floats]
    grades: Floats | None = None
    kind: str = "run"  # run, ranks (a run without scores), named runs, svmlight or records
    fields: Mapping[str, Any] = field(default_factory=dict)
    roles: tuple[str, str] = "query_id", "doc_id"  # the names of those two fields
    tag: str = ""  # what a TREC run calls itself

    def take(self, rows: Ints) -> "Hits":
        return replace(
            self,
            lines=None if self.lines is None else np.asarray(self.lines)[rows],
            queries=self.queries[rows],
            documents=self.documents.take(rows),
            scores={name: values[rows] for name, values in self.scores.items()},
            grades=None if self.grades is None else self.grades[rows],
            fields={name: _taken(column, rows) for name, column in self.fields.items()},
        )

    def error(self, row: int, problem: str) -> InputError:
        pair = f"document {quoted(self.documents[row])} of query {self.ids[self.queries[row]]}"
        if self.lines is None:
            return InputError(f"{self.source}: {pair} {problem}")
        return line_error(self.source, self.lines[row], f"{pair} {problem}")


def _taken(column: Any, rows: Ints) -> Any:
    return column.take(rows) if isinstance(column, Texts) else [column[x] for x in rows.tolist()]


class Table:
    """A row for each pair of a query and a document, in order of first appearance."""

    def __init__(self, wanted: Collection[str] | None = None) -> None:
        """Queries other than those `wanted` are passed over."""
        self.index = GrowingIndex()
        self.numbers: dict[str, int] = {}  # of the queries
        self.skipped: dict[str, None] = {}
        self.kinds: dict[str, str] = {}  # of each score's source
        self.rising: set[str] = set()  # the scores that are listed from the lowest up
        self.roles = Hits.roles
        self._wanted = wanted
        self._queries: list[Ints] = []
        self._documents: list[Texts] = []
        self._scores: dict[str, Floats] = {}
        self._fields: dict[str, _Field] = {}
        self._grades = np.empty(0)

    def add(self, hits: Hits) -> None:
        is_wanted = np.array([self._wanted is None or x in self._wanted for x in hits.ids], bool)
        if not is_wanted.all():
            self.skipped |= dict.fromkeys(x for x, kept in zip(hits.ids, is_wanted) if not kept)
            hits = hits.take(np.flatnonzero(is_wanted[hits.queries]))
        numbers = np.zeros(len(hits.ids), np.int64)
        for at in np.flatnonzero(np.bincount(hits.queries)).tolist():
            numbers[at] = self.numbers.setdefault(hits.ids[at], len(self.numbers))
        known = len(self.index)
        rows, new = self.index.add(_keys(hits))
        self._queries.append(numbers[hits.queries[new]])
        self._documents.append(hits.documents.take(new).compacted())
        for name, column in hits.fields.items():
            self._fields.setdefault(name, _Field()).add(known, _taken(column, new))
        self.roles = hits.roles
        for name, values in hits.scores.items():
            if name not in self.kinds and _rises(values, hits.queries):
                self.rising.add(name)
            self.kinds[name] = hits.kind
            column = self._scores[name] = self._with_room(self._scores.get(name, np.empty(0)))
            if (row := _store(values, rows, column, False)) >= 0:
                raise hits.error(row, "is listed twice; keep one of them")
        if hits.grades is not None:
            self._grades = self._with_room(self._grades)
            if (row := _store(hits.grades, rows, self._grades, True)) >= 0:
                raise hits.error(row, "is judged twice, with different grades; keep one of them")

    @property
    def queries(self) -> Ints:
        return np.concatenate(self._queries)

    def document(self, row: int) -> str:
        bounds = starts_of(list(map(len, self._documents)))
        part = int(bounds.searchsorted(row, "right")) - 1
        return self._documents[part][row - bounds[part]]

    @property
    def grades(self) -> Floats:
        return self._with_room(self._grades)[: len(self.index)]

    def into_lists(self, source: str) -> NbestLists:
        """Group the rows by query, each in the order that breaks ties. This empties the table."""
        size, ids, self.index = len(self.index), list(self.numbers), GrowingIndex()
        queries, self._queries = self.queries, []
        names, self._documents = Texts.joined(self._documents, on_disk=True), []
        if any(kind == "svmlight" for kind in self.kinds.values()):
            self.kinds = dict(sorted(self.kinds.items(), key=lambda x: (len(x[0]), x[0])))
        order = id_order(ids)
        places = np.argsort(order)[queries]
        rows, starts = places.argsort(kind="stable"), starts_of(np.bincount(places))
        sorter = Sorter.empty(longest_row(starts))
        _by_falling_name(names.array, names.starts, names.ends, starts, sorter, rows)
        dense = storage.zeros((len(self.kinds), size))
        for values, (name, kind) in zip(dense, self.kinds.items()):
            _padded(self._scores.pop(name), size).take(rows, out=values, mode="wrap")
            if kind == "svmlight":
                values[np.isnan(values)] = 0
        totals, once = np.broadcast_to(np.nan, size), np.broadcast_to(np.int64(1), size)
        pooled = Candidates(source, ids, queries, names, Features.none(size), totals, self._fields)
        features = Features.of_columns(list(self.kinds), dense)
        return NbestLists(pooled, [ids[at] for at in order.tolist()], starts, features, rows, once)

    def _with_room(self, column: Floats) -> Floats:
        size = len(self.index)
        return column if len(column) >= size else _padded(column, max(size, len(column) * 3 // 2))


def _rises(values: Floats, queries: Ints) -> bool:
    steps = (values[1:] - values[:-1])[queries[1:] == queries[:-1]]
    return not (steps < 0).any() and int(np.count_nonzero(steps > 0)) >= _SURE_RISES


def _padded(column: Floats, size: int) -> Floats:
    if len(column) >= size:
        return column
    longer = np.full(size, np.nan)
    longer[: len(column)] = column
    return longer


class _Field:
    """A column in parts, which need not cover every row."""

    def __init__(self) -> None:
        self._firsts: list[int] = [0]
        self._parts: list[Any] = [()]

    def add(self, first: int, part: Any) -> None:
        self._firsts.append(first)
        self._parts.append(part)

    def __getitem__(self, row: int) -> Any:
        at = bisect_right(self._firsts, row) - 1
        part, place = self._parts[at], row - self._firsts[at]
        return part[place] if place < len(part) else ABSENT


def _keys(hits: Hits) -> Hashes:
    keys = hits.documents.hashes()
    _mix_in(Texts.of(hits.ids).hashes(), hits.queries, keys)
    return keys


@kernel
def _mix_in(of_queries: Hashes, queries: Ints, keys: Hashes) -> None:
    for row in range(len(keys)):
        keys[row] = combine(combine(np.uint64(0), of_queries[queries[row]]), keys[row])


@kernel
def _store(values: Floats, rows: Ints, column: Floats, may_repeat: bool) -> int:
    """Return the first of the values whose row has one already, or -1."""
    for at in range(len(rows)):
        old = column[rows[at]]
        if np.isnan(old):
            column[rows[at]] = values[at]
        elif not np.isnan(values[at]) and not (may_repeat and old == values[at]):
            return at
    return -1


@kernel
def _by_falling_name(
    data: Bytes, firsts: Ints, ends: Ints, starts: Ints, sorter: Sorter, rows: Ints
) -> None:
    """Sort each list as trec_eval breaks ties: by a few bytes at a time, from the last."""
    for query in range(len(starts) - 1):
        own, longest = rows[starts[query] : starts[query + 1]], 0
        for row in own:
            longest = max(longest, ends[row] - firsts[row])
        for offset in range(longest - _KEY_BYTES, -_KEY_BYTES, -_KEY_BYTES):
            for at in range(len(own)):
                name, key = data[firsts[own[at]] : ends[own[at]]], 0
                for place in range(max(offset, 0), offset + _KEY_BYTES):
                    key = key << 8 | (name[place] if place < len(name) else 0)
                sorter.keys[at], sorter.items[at] = -key, own[at]
            for at in range(sort_lowest(sorter, len(own), len(own))):
                own[at] = sorter.items[at]
