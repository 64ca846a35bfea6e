"""Bytes and decimal numbers inside kernels."""

import re

import numpy as np

from hopefear.runtime.arrays import Bytes, Floats, Ints
from hopefear.runtime.kernel import as_int, inlined, kernel
from hopefear.text.store import Texts

DECIMAL_COMMA = re.compile(r"\s*[-+−]?(\d*|[1-9]\d{0,2}(\.\d{3})+),\d+([eE][-+]?\d+)?\s*")
COMMA_GROUPS = re.compile(r"\s*[-+−]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?\s*")

_DOT, _MINUS, _PLUS, _ZERO, _LOWER_E = b".-+0e"
_CASE_BIT = 0x20
# A whole number and a power of ten that are both exact give a correctly rounded quotient.
_EXACT_WHOLE, _MOST_WHOLE = 1 << 53, 10**17
_SPLITTER = 2.0**27 + 1
_EXACT_POWERS = np.array([float(10**exponent) for exponent in range(23)])


def to_number(text: str) -> float | None:
    """Parse a number as `float` does, but take a typeset minus and no underscores."""
    try:
        return None if "_" in text else float(text.replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        return None


def is_number(text: str) -> bool:
    """Whether this is a number, with a decimal point or a decimal comma."""
    return to_number(text) is not None or bool(DECIMAL_COMMA.fullmatch(text))


def parse_numbers(words: Texts) -> Floats:
    """Return NaN for what is no number."""
    values = np.empty(len(words))
    _parse_numbers(np.append(words.array, np.uint8(0)), words.starts, words.ends, values)
    (hard,) = np.isnan(values).nonzero()
    values[hard] = np.array(list(map(to_number, words.take(hard))), np.float64)
    return values


@kernel
def _parse_numbers(data: Bytes, starts: Ints, ends: Ints, values: Floats) -> None:
    for at in range(len(values)):
        # Words may lie end to end, so each is terminated while it is scanned.
        following = byte_at(data, ends[at])
        put_byte(0, data, ends[at])
        value, stop = scan_number(data, starts[at])
        put_byte(following, data, ends[at])
        values[at] = value if stop == ends[at] else np.nan


@inlined
def scan_number(data: Bytes, at: int) -> tuple[float, int]:
    """Read as far as a decimal number goes. Its value is NaN unless it is sure to be exact."""
    negative = byte_at(data, at) == _MINUS
    first = at + negative
    whole, at = _digits(data, first, 0)
    digits, exponent = at - first, 0
    if byte_at(data, at) == _DOT:
        first = at + 1
        whole, at = _digits(data, first, whole)
        digits, exponent = digits + at - first, first - at
    if byte_at(data, at) | _CASE_BIT == _LOWER_E:
        sign = byte_at(data, at + 1)
        first = at + 1 + (sign == _MINUS or sign == _PLUS)  # noqa: SIM109
        power, at = _digits(data, first, 0)
        if not 0 < at - first < 4:
            return np.nan, at
        exponent += -power if sign == _MINUS else power
    if not digits or whole < 0 or abs(exponent) >= len(_EXACT_POWERS):
        return np.nan, at
    scale = _EXACT_POWERS[abs(exponent)]
    if whole <= _EXACT_WHOLE:
        value = whole * scale if exponent > 0 else whole / scale
    else:
        value = np.nan if exponent > 0 else _long_quotient(whole, scale)
    return -value if negative else value, at


@inlined
def _digits(data: Bytes, at: int, value: int) -> tuple[int, int]:
    """Append digits to a value, which becomes -1 if they are too many."""
    while 0 <= byte_at(data, at) - _ZERO <= 9:
        if not 0 <= value < _MOST_WHOLE:
            break
        value, at = value * 10 + (byte_at(data, at) - _ZERO), at + 1
    while 0 <= byte_at(data, at) - _ZERO <= 9:
        value, at = -1, at + 1
    return value, at


@inlined
def _long_quotient(whole: int, scale: float) -> float:
    """Python prints 17 digits, which no float holds. So divide, and add what that left over.

    Dekker's (1971) product is exact. The result is NaN if it is too near a tie to be sure of.
    """
    high = float(whole)
    first = high / scale
    (a, b), (c, d), product = _halves(first), _halves(scale), first * scale
    error = a * c - product + a * d + b * c + b * d
    rest = (high - product - error + (whole - as_int(high))) / scale
    return first + rest if first + rest * (1 - 1e-9) == first + rest * (1 + 1e-9) else np.nan


@inlined
def _halves(value: float) -> tuple[float, float]:
    high = _SPLITTER * value - (_SPLITTER * value - value)
    return high, value - high


@inlined
def byte_at(data: Bytes, at: int) -> int:
    """Unsigned indexing skips the test for a negative index. No scan passes a line feed."""
    return as_int(data[np.uint64(at)])


@inlined
def put_byte(byte: int, text: Bytes, at: int) -> int:
    """Write a byte likewise, and return the next place."""
    text[np.uint64(at)] = byte
    return at + 1
