"""Numbers in a table's cells, whichever mark it has for decimals and for thousands."""

import re
from collections.abc import Mapping
from itertools import chain
from typing import Any

import numpy as np

from hopefear.files.decimals import COMMA_GROUPS, DECIMAL_COMMA, is_number, parse_numbers, to_number
from hopefear.files.tables import TextTable, first_bytes
from hopefear.lists.numbers import is_no_value, is_surely_decimal_comma
from hopefear.text.store import Texts

_STARTS_NUMBER = np.isin(np.arange(256), list("0123456789+-−.,nNiI#<".encode()))
_POINT_GROUPS = re.compile(r"\s*[-+−]?[1-9]\d{0,2}(\.\d{3})+\s*")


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
