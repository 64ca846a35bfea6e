"""Feature values from text, with one wording for those that cannot be used."""

import math
from contextlib import suppress
from typing import Any

import numpy as np

from hopefear.errors import line_error, quoted
from hopefear.files.decimals import COMMA_GROUPS, DECIMAL_COMMA, to_number
from hopefear.lists.columns import ABSENT
from hopefear.lists.features import MAX_MAGNITUDE
from hopefear.runtime.arrays import Floats

NUMBERS = (int, float, np.number)
_NO_VALUE = ("", "null", "none", "na", "n/a", "<na>", "#n/a", "-")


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
        remedy = "" if lenient is None else "; correct it, or pass --missing worst"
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
