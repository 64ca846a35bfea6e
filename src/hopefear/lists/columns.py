"""The fields of records, a column at a time. Their cost follows the values, not the gaps."""

from array import array
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from hopefear.errors import InputError
from hopefear.runtime.arrays import Ints

ABSENT = object()  # in place of a field that a record lacks
_ARRAY_CODES = {frozenset([float]): "d", frozenset([int]): "q"}
_MOST_FIELDS = 10_000


@dataclass
class PartialColumn:
    """A field that only some of `size` records have. It reads as ABSENT in the others."""

    rows: list[int]  # ascending
    values: list[Any]
    size: int

    def __len__(self) -> int:
        return self.size

    def __getitem__(self, row: int) -> Any:
        at = bisect_left(self.rows, row)
        return self.values[at] if self.rows[at : at + 1] == [row] else ABSENT

    def __iter__(self) -> Iterator[Any]:
        by_row = dict(zip(self.rows, self.values))
        return (by_row.get(row, ABSENT) for row in range(self.size))


def entries_of(column: Any) -> tuple[Sequence[int], Any]:
    """The rows that have the field, and their values."""
    if isinstance(column, PartialColumn):
        return column.rows, column.values
    return range(len(column)), column


def column_of(rows: list[int], values: list[Any], size: int) -> Any:
    return values if len(rows) == size else PartialColumn(rows, values, size)


def columns_of(records: Iterable[tuple[int, Mapping[str, Any]]], size: int) -> dict[str, Any]:
    """Take records with their rows, which ascend."""
    entries: dict[str, tuple[list[int], list[Any]]] = defaultdict(lambda: ([], []))
    for row, record in records:
        for name, value in record.items():
            rows, values = entries[name]
            rows.append(row)
            values.append(value)
    return {name: column_of(rows, values, size) for name, (rows, values) in entries.items()}


def check_fields(source: str, count: int) -> None:
    if count > _MOST_FIELDS:
        raise InputError(
            f"{source} is past the limit of {_MOST_FIELDS:,} distinct fields; "
            "write sparse features in Moses' format"
        )


def stack_fields(parts: Iterable[tuple[Mapping[str, Any], int]]) -> dict[str, Any]:
    """Put parts one after another. Each is some columns, and the number of its records."""
    stacked, places, size = dict[str, Any](), defaultdict(list), 0
    for columns, count in parts:
        for name, column in columns.items():
            rows, values = entries_of(column)
            stacked[name] = _extended(stacked.get(name, []), values)
            places[name].append((size, rows))
        size += count
    for name, values in stacked.items():
        if len(values) < size:
            rows = [first + row for first, part in places.pop(name) for row in part]
            stacked[name] = PartialColumn(rows, list(values), size)
    return stacked


def _extended(column: Any, values: Any) -> Any:
    """A column of only floats or only integers is an array, at a fifth of a list's memory."""
    values = values if isinstance(values, list | array) else list(values)
    code = getattr(values, "typecode", None) or _ARRAY_CODES.get(frozenset(map(type, values)))
    if code and (not column or code == getattr(column, "typecode", None)):
        with suppress(OverflowError):
            column = column or array(code)
            column.extend(array(code, values))
            return column
    column = column if isinstance(column, list) else list(column)
    column.extend(values)
    return column


def records_at(columns: Mapping[str, Any], rows: Ints) -> list[dict[str, Any]]:
    """The fields that each of these distinct rows has."""
    records: dict[int, dict[str, Any]] = {row: {} for row in np.asarray(rows).tolist()}
    for name, column in columns.items():
        if isinstance(column, PartialColumn):
            entries = [entry for entry in zip(column.rows, column.values) if entry[0] in records]
        else:
            entries = [(row, column[row]) for row in records]
        for row, value in entries:
            if value is not ABSENT:
                records[row][name] = value
    return list(records.values())
