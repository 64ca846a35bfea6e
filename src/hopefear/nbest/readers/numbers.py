"""Feature values from text, with one wording for those that cannot be used."""

import math
from typing import Any

import numpy as np

from hopefear.errors import InputError, line_error, quoted
from hopefear.nbest.features import MAX_MAGNITUDE


def to_number(text: str) -> float | None:
    """Parse a number as `float` does, but take a typeset minus and no underscores."""
    try:
        return None if "_" in text else float(text.replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        return None


def is_usable(value: Any) -> bool:
    return isinstance(value, int | float | np.number) and bool(np.abs(value) <= MAX_MAGNITUDE)


def feature_value(text: str, name: str, source: object, line: int) -> float:
    value = to_number(text)
    if value is None or not abs(value) <= MAX_MAGNITUDE:
        raise bad_value(text, name, source, line)
    return value


def bad_value(text: str, name: str, source: object, line: int) -> InputError:
    value = to_number(text)
    if value is None:
        problem = "which is not a number"
    elif math.isfinite(value):
        problem = f"which is beyond the limit of {MAX_MAGNITUDE:g}"
    else:
        problem = "but scores must be finite; correct the score or drop the candidate"
    return line_error(source, line, f"{name} is {quoted(text)}, {problem}")
