"""Feature values from text, with one wording for those that cannot be used."""

import math
from typing import Any

import numpy as np

from hopefear.errors import line_error, quoted
from hopefear.nbest.features import MAX_MAGNITUDE

_NO_VALUE = ("", "null", "none", "na", "n/a", "<na>")


def to_number(text: str) -> float | None:
    """Parse a number as `float` does, but take a typeset minus and no underscores."""
    try:
        return None if "_" in text else float(text.replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        return None


def is_usable(value: Any) -> bool:
    return isinstance(value, (float, int, np.number)) and bool(
        -MAX_MAGNITUDE <= value <= MAX_MAGNITUDE
    )


def feature_value(text: str, name: str, source: object, line: int, lenient: bool | None) -> float:
    """A missing or infinite value is NaN if `lenient`. None: there is no such option here."""
    value = math.nan if text.strip().lower() in _NO_VALUE else to_number(text)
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
