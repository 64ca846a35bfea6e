"""The kernel that takes `id ||| text ||| features ||| total` lines apart, byte by byte."""

from typing import NamedTuple

import numpy as np

from hopefear.files.decimals import byte_at, scan_number
from hopefear.runtime.arrays import Bytes, Floats, IntMatrix, Ints
from hopefear.runtime.kernel import inlined, kernel

_BAR, _COLON, _EQUALS, _SPACE = b"|:= "

# Columns of Scan.rows, and of Scan.runs and Scan.hard.
LINE, ID_START, ID_END, TEXT_END, RUNS_END, TOTAL_START, TOTAL_END = range(7)
START, END, VALUE = range(3)


class LineLayout(NamedTuple):
    before: int  # fields between the text and the features
    after: int  # fields after the features; the first is the total
    unlabelled: bool  # values come without labels, so a label applies to the next value only


class Scan(NamedTuple):
    rows: IntMatrix  # (candidates, 7)
    text: Bytes  # the candidates' texts, end to end
    runs: IntMatrix  # (runs, 3) a label's span, empty if there is none, and its first value
    values: Floats
    hard: IntMatrix  # (tokens, 3) spans that Python must parse, and the value each belongs in
    totals: Floats


@kernel
def scan_lines(data: Bytes, line_ends: Ints, layout: LineLayout, scan: Scan) -> tuple[int, ...]:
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
        value, stop = scan_number(data, total[0])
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
    layout: LineLayout,
    scan: Scan,
    runs: int,
    values: int,
    hard: int,
) -> tuple[int, int, int]:
    at, end = span
    open_run = False
    while at < end:
        if byte_at(data, at) <= _SPACE:
            at += 1
            continue
        value, stop = scan_number(data, at)
        if stop < end and byte_at(data, stop) > _SPACE:
            value, label_end = np.nan, -1
            while stop < end and byte_at(data, stop) > _SPACE:
                label_end = stop if byte_at(data, stop) == _EQUALS else label_end
                stop += 1
            if byte_at(data, stop - 1) == _COLON:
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
def _last_separator(data: Bytes, start: int, end: int) -> int:
    # Any separator has a bar on one of every three bytes.
    for probe in range(end - 3, start - 1, -3):
        if byte_at(data, probe) == _BAR:
            for at in range(probe, max(start, probe - 2) - 1, -1):
                if _is_separator(data, at):
                    return at
    return -1


@inlined
def _is_separator(data: Bytes, at: int) -> bool:
    is_double = byte_at(data, at) == _BAR and byte_at(data, at + 1) == _BAR
    return is_double and byte_at(data, at + 2) == _BAR


@inlined
def _strip(data: Bytes, start: int, end: int) -> tuple[int, int]:
    while start < end and byte_at(data, start) <= _SPACE:
        start += 1
    while start < end and byte_at(data, end - 1) <= _SPACE:
        end -= 1
    return start, end
