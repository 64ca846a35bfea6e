"""The kernel that takes `id ||| text ||| features ||| total` lines apart, byte by byte."""

from typing import NamedTuple

import numpy as np

from hopefear.arrays import Bytes, Floats, Ints
from hopefear.kernel import as_int, inlined, kernel

_BAR, _COLON, _DOT, _EQUALS, _MINUS, _PLUS, _SPACE, _ZERO, _LOWER_E = b"|:.=-+ 0e"
_CASE_BIT = 0x20
# A whole number and a power of ten that are both exact give a correctly rounded quotient.
_EXACT_DIGITS = 15
_EXACT_POWERS = np.array([float(10**exponent) for exponent in range(23)])

# Columns of Scan.rows, and of Scan.runs and Scan.hard.
LINE, ID_START, ID_END, TEXT_END, RUNS_END, TOTAL_START, TOTAL_END = range(7)
START, END, VALUE = range(3)


class Layout(NamedTuple):
    before: int  # fields between the text and the features
    after: int  # fields after the features; the first is the total
    unlabelled: bool  # values come without labels, so a label owns just one


class Scan(NamedTuple):
    rows: Ints  # (candidates, 7)
    text: Bytes  # the candidates' texts, end to end
    runs: Ints  # (runs, 3) a label's span, empty if there is none, and its first value
    values: Floats
    hard: Ints  # (tokens, 3) spans that Python must parse, and the value each belongs in
    totals: Floats


@kernel
def scan_lines(data: Bytes, line_ends: Ints, layout: Layout, scan: Scan) -> tuple[int, ...]:
    """Return the index of the first malformed line or -1, and the rows, runs, values and hard."""
    rows = runs = values = hard = written = 0
    for line in range(len(line_ends)):
        start, end = _strip(data, line_ends[line - 1] + 1 if line else 0, line_ends[line])
        if start == end:
            continue
        id_end = start
        while id_end < end and not _is_separator(data, id_end):
            id_end += 1
        # The text may hold separators, so the other fields are found from the right.
        text_end, features, total = end, (end, end), (end, end)
        for field in range(layout.after, -layout.before - 1, -1):
            separator = _last_separator(data, id_end + 3, text_end)
            if separator < 0:
                return line, rows, runs, values, hard
            if field == 1:
                total = _strip(data, separator + 3, text_end)
            elif field == 0:
                features = separator + 3, text_end
            text_end = separator
        row = scan.rows[rows]
        row[LINE] = line
        row[ID_START], row[ID_END] = _strip(data, start, id_end)
        row[TOTAL_START], row[TOTAL_END] = total
        value, stop = _number(data, total[0])
        scan.totals[rows] = value if stop == total[1] else np.nan
        text_start, text_end = _strip(data, id_end + 3, text_end)
        text, copy = data[text_start:text_end], scan.text[written:]
        for at in range(len(text)):
            copy[at] = text[at]
        written += len(text)
        runs, values, hard = _scan_features(data, features, layout, scan, runs, values, hard)
        row[TEXT_END], row[RUNS_END] = written, runs
        rows += 1
    return -1, rows, runs, values, hard


@inlined
def _scan_features(
    data: Bytes,
    span: tuple[int, int],
    layout: Layout,
    scan: Scan,
    runs: int,
    values: int,
    hard: int,
) -> tuple[int, int, int]:
    at, end = span
    open_run = False
    while at < end:
        if _byte(data, at) <= _SPACE:
            at += 1
            continue
        value, stop = _number(data, at)
        if stop < end and _byte(data, stop) > _SPACE:
            value, label_end = np.nan, -1
            while stop < end and _byte(data, stop) > _SPACE:
                label_end = stop if _byte(data, stop) == _EQUALS else label_end
                stop += 1
            if _byte(data, stop - 1) == _COLON:
                label_end = stop - 1
            if label_end > at:
                _open_run(scan, runs, at, label_end, values)
                runs, at, open_run = runs + 1, label_end + 1, True
                continue
        if not open_run:
            _open_run(scan, runs, at, at, values)
            runs += 1
            open_run = True
        elif layout.unlabelled and scan.runs[runs - 1, START] < scan.runs[runs - 1, END]:
            open_run = False
        if np.isnan(value):
            scan.hard[hard, START], scan.hard[hard, END], scan.hard[hard, VALUE] = at, stop, values
            hard += 1
        scan.values[values] = value
        values, at = values + 1, stop
    return runs, values, hard


@inlined
def _open_run(scan: Scan, run: int, start: int, end: int, value: int) -> None:
    scan.runs[run, START], scan.runs[run, END], scan.runs[run, VALUE] = start, end, value


@inlined
def _number(data: Bytes, at: int) -> tuple[float, int]:
    """Read as far as a decimal number goes. Its value is NaN unless it is sure to be exact."""
    negative = _byte(data, at) == _MINUS
    first = at + negative
    whole, at = _digits(data, first, 0)
    digits, exponent = at - first, 0
    if _byte(data, at) == _DOT:
        first = at + 1
        whole, at = _digits(data, first, whole)
        digits, exponent = digits + at - first, first - at
    if _byte(data, at) | _CASE_BIT == _LOWER_E:
        sign = _byte(data, at + 1)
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
    while 0 <= _byte(data, at) - _ZERO <= 9:
        # The mask keeps an overlong number, which the caller discards, from overflowing.
        value = (value & (1 << 56) - 1) * 10 + _byte(data, at) - _ZERO
        at += 1
    return value, at


@inlined
def _last_separator(data: Bytes, start: int, end: int) -> int:
    # Any separator has a bar on one of every three bytes.
    for probe in range(end - 3, start - 1, -3):
        if _byte(data, probe) == _BAR:
            for at in range(probe, max(start, probe - 2) - 1, -1):
                if _is_separator(data, at):
                    return at
    return -1


@inlined
def _is_separator(data: Bytes, at: int) -> bool:
    return _byte(data, at) == _BAR and _byte(data, at + 1) == _BAR and _byte(data, at + 2) == _BAR


@inlined
def _strip(data: Bytes, start: int, end: int) -> tuple[int, int]:
    while start < end and _byte(data, start) <= _SPACE:
        start += 1
    while start < end and _byte(data, end - 1) <= _SPACE:
        end -= 1
    return start, end


@inlined
def _byte(data: Bytes, at: int) -> int:
    """Unsigned indexing skips the test for a negative index. No scan passes a line feed."""
    return as_int(data[np.uint64(at)])
