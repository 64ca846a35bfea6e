"""The fields of records, a column at a time. Their cost follows the values, not the gaps."""

from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from hopefear.runtime.arrays import Ints

ABSENT = object()  # in place of a field that a record lacks


@dataclass
class PartialColumn:
    """A field that only some of `size` records have. It reads as ABSENT in the others."""

    rows: list[int]  # ascending
    values: list[Any]
    size: int = 0

    def add(self, first: int, column: Any) -> None:
        """Append a column of any kind, whose rows count on from `first`."""
        rows, values = entries_of(column)
        self.rows.extend([first + row for row in rows])
        self.values.extend(values)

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


def stack_fields(parts: Sequence[Mapping[str, Any]], sizes: Sequence[int]) -> dict[str, Any]:
    columns: dict[str, PartialColumn] = {}
    first, total = 0, sum(sizes)
    for fields, size in zip(parts, sizes):
        for name, column in fields.items():
            columns.setdefault(name, PartialColumn([], [], total)).add(first, column)
        first += size
    return {name: x.values if len(x.rows) == total else x for name, x in columns.items()}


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
