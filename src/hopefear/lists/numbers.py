"""Feature values from text, whichever marks it has for decimals and for thousands."""

import math
import re
from collections.abc import Mapping
from contextlib import suppress
from itertools import chain
from typing import Any

import numpy as np

from hopefear.errors import line_error, quoted
from hopefear.files.decimals import COMMA_GROUPS, DECIMAL_COMMA, is_number, parse_numbers, to_number
from hopefear.files.tables import TextTable, first_bytes
from hopefear.lists.columns import ABSENT
from hopefear.lists.features import MAX_MAGNITUDE
from hopefear.runtime.arrays import Floats
from hopefear.text.store import Texts

NUMBERS = (int, float, np.number)
_NO_VALUE = ("", "null", "none", "na", "n/a", "<na>", "#n/a", "-")
_STARTS_NUMBER = np.isin(np.arange(256), list("0123456789+-−.,nNiI#<".encode()))
_POINT_GROUPS = re.compile(r"\s*[-+−]?[1-9]\d{0,2}(\.\d{3})+\s*")


def is_usable(value: Any) -> bool:
    return isinstance(value, NUMBERS) and bool(-MAX_MAGNITUDE <= value <= MAX_MAGNITUDE)


def is_no_value(text: str) -> bool:
    return text.strip().lower() in _NO_VALUE


def is_surely_decimal_comma(cell: str) -> bool:
    return "," in cell and bool(DECIMAL_COMMA.fullmatch(cell)) and not COMMA_GROUPS.fullmatch(cell)


def feature_value(text: str, name: str, source: object, line: int, lenient: bool | None) -> float:
    """A missing or infinite value is NaN if `lenient`. None: there is no such option here."""
    value = math.nan if is_no_value(text) else to_number(text)
    if value is None:
        problem = "which is not a number"
    elif abs(value) <= MAX_MAGNITUDE:
        return value
    elif math.isfinite(value):
        problem = f"which is beyond the limit of {MAX_MAGNITUDE:g}"
    elif lenient:
        return math.nan
    else:
        remedy = "" if lenient is None else "; correct it, or pass --missing worst or --missing min"
        problem = f"but it must be a finite number{remedy}"
    raise line_error(source, line, f"{name} is {quoted(text)}, {problem}")


def kinds_in(column: Any) -> set[type]:
    """The types of a column's values. Only a list can have several."""
    return set(map(type, column if isinstance(column, list) or not len(column) else [column[0]]))


def feature_values(column: Any, name: str, source: str, lines: Any, lenient: bool) -> Floats:
    if all(issubclass(kind, NUMBERS) for kind in kinds_in(column)):
        with suppress(OverflowError):
            numbers = np.asarray(column, np.float64)
            if (np.abs(numbers) <= MAX_MAGNITUDE).all():
                return numbers
    spelt = ("null" if value is None or value is ABSENT else str(value) for value in column)
    return np.array([feature_value(x, name, source, at, lenient) for x, at in zip(spelt, lines)])


def numeric_columns(table: TextTable, columns: Mapping[str, Texts]) -> dict[str, Any]:
    """Parse the columns in which at least half of the values are numbers.

    A column is an array; or if some cell is no number, a list that keeps such cells as text.
    """
    plain = {name: parse_numbers(cells) for name, cells in columns.items() if may_be_numeric(cells)}
    odd = {name: list(columns[name]) for name, values in plain.items() if np.isnan(values).any()}
    has_commas = any(map(is_surely_decimal_comma, chain.from_iterable(odd.values())))
    found: dict[str, Any] = {}
    for name, values in plain.items():
        if name not in odd and not has_commas:
            found[name] = values
            continue
        cells = odd.get(name) or list(columns[name])
        numbers = list(map(to_number, _with_points(table, name, cells, has_commas)))
        filled = sum(not is_no_value(cell) for cell in cells)
        numeric = sum(x is not None or is_number(cell) for x, cell in zip(numbers, cells))
        if 2 * numeric >= max(filled, 1):
            found[name] = [
                cell if number is None else number for cell, number in zip(cells, numbers)
            ]
    return found


def check_no_decimal_commas(table: TextTable, columns: Mapping[str, Texts]) -> None:
    for name, cells in columns.items():
        for row, cell in enumerate(cells if b"," in cells.data else ()):
            if is_surely_decimal_comma(cell):
                problem = f"{name} {cell!r} has a decimal comma, but other rows have points"
                raise table.error(row, f"{problem}; use decimal points, and no other mark")


def may_be_numeric(cells: Texts) -> bool:
    """Whether at least half of the filled cells start as a number or a missing value does."""
    firsts = first_bytes(cells)
    numeric, filled = (int(np.count_nonzero(x)) for x in (_STARTS_NUMBER.take(firsts), firsts))
    return 2 * numeric >= max(filled, 1)


def _with_points(table: TextTable, name: str, cells: list[str], has_commas: bool) -> list[str]:
    """Respell a column as Python spells numbers. `has_commas`: the table has decimal commas."""
    points = [row for row, cell in enumerate(cells) if "." in cell and to_number(cell) is not None]
    groups = [row for row, cell in enumerate(cells) if "," in cell and COMMA_GROUPS.fullmatch(cell)]
    has_points = not all(_POINT_GROUPS.fullmatch(cells[row]) for row in points)
    if any("." in cells[row] for row in groups):
        return [x.replace(",", "") if COMMA_GROUPS.fullmatch(x) else x for x in cells]
    if any(map(is_surely_decimal_comma, cells)) or (has_commas and not points):
        is_respelt = not has_points
        return [
            x.replace(".", "").replace(",", ".") if is_respelt and _is_figure(x) else x
            for x in cells
        ]
    if ambiguous := groups or (points if has_commas and not has_points else []):
        row = ambiguous[0]
        problem = f"the {'comma' if groups else 'point'} in {name} {cells[row]!r} may mark decimals"
        raise table.error(row, f"{problem} or thousands; use decimal points, and no other mark")
    return cells


def _is_figure(cell: str) -> bool:
    return bool(DECIMAL_COMMA.fullmatch(cell) or _POINT_GROUPS.fullmatch(cell))
