"""Bytes and decimal numbers inside kernels."""

from contextlib import suppress

import numpy as np

from hopefear.arrays import Bytes, Floats, Ints
from hopefear.kernel import as_int, inlined, kernel
from hopefear.text.store import Texts

_DOT, _MINUS, _PLUS, _ZERO, _LOWER_E = b".-+0e"
_CASE_BIT = 0x20
# A whole number and a power of ten that are both exact give a correctly rounded quotient.
_EXACT_DIGITS = 15
_EXACT_POWERS = np.array([float(10**exponent) for exponent in range(23)])


def parse_numbers(words: Texts) -> Floats:
    """Return NaN for what is no number. The words are views of lines that end in line feeds."""
    values = np.empty(len(words))
    _parse_numbers(words.array, words.starts, words.ends, values)
    for at in np.flatnonzero(np.isnan(values)).tolist():
        with suppress(ValueError):
            values[at] = float(words[at])
    return values


@kernel
def _parse_numbers(data: Bytes, starts: Ints, ends: Ints, values: Floats) -> None:
    for at in range(len(values)):
        value, stop = scan_number(data, starts[at])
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
    if not 0 < digits <= _EXACT_DIGITS or abs(exponent) >= len(_EXACT_POWERS):
        return np.nan, at
    scale = _EXACT_POWERS[abs(exponent)]
    value = whole * scale if exponent > 0 else whole / scale
    return -value if negative else value, at


@inlined
def _digits(data: Bytes, at: int, value: int) -> tuple[int, int]:
    while 0 <= byte_at(data, at) - _ZERO <= 9:
        # The mask keeps an overlong number, which the caller discards, from overflowing.
        value = (value & (1 << 56) - 1) * 10 + byte_at(data, at) - _ZERO
        at += 1
    return value, at


@inlined
def byte_at(data: Bytes, at: int) -> int:
    """Unsigned indexing skips the test for a negative index. No scan passes a line feed."""
    return as_int(data[np.uint64(at)])


@inlined
def put_byte(byte: int, text: Bytes, at: int) -> int:
    """Write a byte likewise, and return the next place."""
    text[np.uint64(at)] = byte
    return at + 1
