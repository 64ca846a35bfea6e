"""Lists with `|||` between the fields: Moses, cdec, Joshua, Z-MERT and Marian."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import partial
from itertools import chain, islice

import numpy as np

from hopefear.arrays import Floats, Ints, starts_of
from hopefear.errors import InputError, counted, line_error, quoted
from hopefear.kernel import kernel
from hopefear.nbest.candidates import Candidates, stack_candidates
from hopefear.nbest.features import MAX_MAGNITUDE, Features, sparse_of_entries
from hopefear.nbest.names import UNNAMED, column_names
from hopefear.nbest.readers.moses_scan import (
    END,
    ID_END,
    ID_START,
    LINE,
    RUNS_END,
    START,
    TEXT_END,
    TOTAL_END,
    TOTAL_START,
    VALUE,
    Layout,
    Scan,
    scan_lines,
)
from hopefear.nbest.readers.numbers import feature_value, to_number
from hopefear.nbest.reading import Reading
from hopefear.parallel import Workers
from hopefear.text.files import Block, filled_lines
from hopefear.text.store import Texts

_SAMPLE_LINES = 50
_MARIAN_FEATURES = re.compile(r"F0=")
_MARIAN_ALIGNMENT = re.compile(r"(\d+-\d+\s*)*|([\d.e-]+(,[\d.e-]+)+\s*)+")


def read_moses(blocks: Iterator[Block], reading: Reading, workers: Workers) -> Candidates:
    first = next(blocks)
    layout = _layout([line for _, line in islice(filled_lines([first.sample()]), _SAMPLE_LINES)])
    parse = partial(_parse, layout=layout, lenient=reading.lenient)
    parsed = workers.map(parse, chain([first], blocks), f"reading {first.source}")
    widths: dict[str, tuple[int, int]] = {}
    for _, found in parsed:
        for label, (width, line) in found.items():
            if widths.setdefault(label, (width, line))[0] != width:
                raise _uneven(first.source, label, widths[label], (width, line))
    return stack_candidates(first.source, [part for part, _ in parsed if len(part.texts)])


def _layout(lines: list[str]) -> Layout:
    """Most lines decide where the features are, so that a damaged line shows as damaged."""
    layouts = [_line_layout(line) for line in lines if line.count("|||") >= 2]
    if not layouts:
        return Layout(0, 1, False)
    before, after = Counter(layout[:2] for layout in layouts).most_common(1)[0][0]
    return Layout(before, after, any(each.unlabelled for each in layouts if each.after == after))


def _line_layout(line: str) -> Layout:
    fields = [field.strip() for field in line.split("|||")]
    totals = [at for at in range(3, len(fields)) if to_number(fields[at]) is not None]
    filled = [at for at in range(2, len(fields)) if fields[at]]
    at = totals[-1] - 1 if totals else max(filled, default=2)
    before = 0
    if at > 2 and fields[at - 1].startswith("WordScores="):
        before += 1
    if at - before > 2 and _MARIAN_FEATURES.match(fields[at]):
        before += bool(_MARIAN_ALIGNMENT.fullmatch(fields[at - before - 1]))
    unlabelled = to_number("".join(fields[at].split()[:1])) is not None
    return Layout(before, len(fields) - 1 - at, unlabelled)


def _parse(
    block: Block, layout: Layout, lenient: bool
) -> tuple[Candidates, dict[str, tuple[int, int]]]:
    """Also return each label's number of values, and the first line that has it."""
    scan = _scan(block, layout)
    lines = scan.rows[:, LINE] + block.first_line
    spans = scan.rows.T.copy()
    sentences, ids = Texts(block.data, spans[ID_START], spans[ID_END]).distinct()
    malformed = np.array([len(key.split()) != 1 for key in ids], bool)[sentences]
    for row in np.flatnonzero(np.isnan(scan.totals) & (spans[TOTAL_START] < spans[TOTAL_END])):
        total = to_number(block.data[spans[TOTAL_START, row] : spans[TOTAL_END, row]].decode())
        malformed[row] |= total is None
        scan.totals[row] = total if total is not None and abs(total) <= MAX_MAGNITUDE else np.nan
    if malformed.any():
        raise _malformed(block, scan.rows[malformed.argmax(), LINE], layout)
    features, widths = _features(block, scan, lines, lenient)
    text_starts = np.append(0, spans[TEXT_END])
    texts = Texts(scan.text[: text_starts[-1]].tobytes(), text_starts[:-1], text_starts[1:])
    return Candidates(block.source, ids, sentences, texts, features, scan.totals), widths


def _scan(block: Block, layout: Layout) -> Scan:
    lines = Texts.of_lines(block.data)
    most = len(block.data) // 2 + 1  # tokens
    scan = Scan(
        rows=np.empty((len(lines), 7), np.int64),
        text=np.empty(len(block.data), np.uint8),
        runs=np.empty((most, 3), np.int64),
        values=np.empty(most),
        hard=np.empty((most, 3), np.int64),
        totals=np.empty(len(lines)),
    )
    malformed, rows, runs, values, hard = scan_lines(lines.array, lines.ends, layout, scan)
    if malformed >= 0:
        raise _malformed(block, malformed, layout)
    used = scan.runs[:runs], scan.values[:values], scan.hard[:hard], scan.totals[:rows]
    return Scan(scan.rows[:rows], scan.text, *used)


def _features(
    block: Block, scan: Scan, lines: Ints, lenient: bool
) -> tuple[Features, dict[str, tuple[int, int]]]:
    runs = scan.runs.T.copy()
    run_labels, labels = Texts(block.data, runs[START], runs[END]).distinct()
    labels = [label or UNNAMED for label in labels]
    row_runs, run_values = (
        np.append(0, scan.rows[:, RUNS_END]),
        np.append(runs[VALUE], len(scan.values)),
    )

    tokens = Texts(block.data, *scan.hard[:, [START, END]].T.copy())
    numbers = np.array([to_number(token) for token in tokens], np.float64)
    (doubtful,) = (~(np.abs(numbers) <= MAX_MAGNITUDE)).nonzero()
    their_runs = np.searchsorted(run_values, scan.hard[doubtful, VALUE], "right") - 1
    their_lines = lines[np.searchsorted(row_runs, their_runs, "right") - 1]
    for token, label, line in zip(doubtful.tolist(), run_labels[their_runs], their_lines):
        numbers[token] = feature_value(tokens[token], labels[label], block.source, line, lenient)
    scan.values[scan.hard[:, VALUE]] = numbers

    widths, first_rows, row_counts, filled = np.zeros((4, len(labels)), np.int64)
    offsets = np.empty(len(run_labels), np.int64)
    tallies = widths, first_rows, row_counts, filled
    row, label = _measure(row_runs, run_labels, run_values, *tallies, offsets)
    if row >= 0:
        known = widths[label], lines[first_rows[label]]
        raise _uneven(block.source, labels[label], known, (filled[label], lines[row]))

    order = np.argsort(row_counts < len(lines), kind="stable")
    names = [name for at in order.tolist() for name in column_names(labels[at], widths[at])]
    first_columns = starts_of(widths[order])[np.argsort(order)]
    dense = np.empty((widths[row_counts == len(lines)].sum(), len(lines)))
    entries = np.empty((2, len(scan.values) - dense.size), np.int64)
    values = np.empty(entries.shape[1])
    run_columns = first_columns[run_labels] + offsets
    _scatter(row_runs, run_columns, run_values, scan.values, dense, entries, values)
    features = Features(names, dense, sparse_of_entries(entries[0], entries[1], values, len(lines)))
    return features, dict(zip(labels, zip(widths.tolist(), lines[first_rows].tolist())))


@kernel
def _measure(
    row_runs: Ints,
    run_labels: Ints,
    run_values: Ints,
    widths: Ints,
    first_rows: Ints,
    row_counts: Ints,
    filled: Ints,
    offsets: Ints,
) -> tuple[int, int]:
    """Count each label's values and rows. Return a row and label that break the pattern, if any.

    A label that a line repeats goes on where it left off, at its run's offset.
    """
    for row in range(len(row_runs) - 1):
        runs = range(row_runs[row], row_runs[row + 1])
        for run in runs:
            filled[run_labels[run]] = 0
        for run in runs:
            offsets[run] = filled[run_labels[run]]
            filled[run_labels[run]] += run_values[run + 1] - run_values[run]
        for run in runs:
            label = run_labels[run]
            if row_counts[label] == 0:
                widths[label], first_rows[label] = filled[label], row
            if filled[label] != widths[label] or run_values[run + 1] == run_values[run]:
                filled[label] *= filled[label] != widths[label]
                return row, label
            row_counts[label] += offsets[run] == 0
    return -1, -1


@kernel
def _scatter(
    row_runs: Ints,
    run_columns: Ints,
    run_values: Ints,
    values: Floats,
    dense: Floats,
    entries: Ints,
    entry_values: Floats,
) -> None:
    count = 0
    for row in range(len(row_runs) - 1):
        for run in range(row_runs[row], row_runs[row + 1]):
            for at in range(run_values[run], run_values[run + 1]):
                column = run_columns[run] + at - run_values[run]
                if column < len(dense):
                    dense[column, row] = values[at]
                else:
                    entries[0, count], entries[1, count] = row, column
                    entry_values[count] = values[at]
                    count += 1


def _malformed(block: Block, index: int, layout: Layout) -> InputError:
    fields = ["id", "text", *["..."] * layout.before, "features", "total", *["..."] * layout.after]
    expected = " ||| ".join(fields[: 3 + layout.before + layout.after])
    found = quoted(block.lines()[index])
    problem = f"expected `{expected}` but found {found}; correct or remove the line"
    return line_error(block.source, block.first_line + index, problem)


def _uneven(source: str, label: str, known: tuple[int, int], found: tuple[int, int]) -> InputError:
    """`known` and `found` are each a number of values and a line."""
    problem = f"{label} has {counted(found[0], 'value')}"
    if found[0]:
        problem += f" here but {known[0]} on line {known[1]}"
    return line_error(source, found[1], f"{problem}; correct or remove the line")
