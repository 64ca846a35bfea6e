"""From the labels and values of scanned `|||` lines to feature columns.

A file may have millions of labels, so they stay bytes until its blocks are joined.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hopefear.errors import InputError, counted, line_error
from hopefear.files.decimals import to_number
from hopefear.files.lines import Block
from hopefear.lists.features import MAX_MAGNITUDE, Features, sparse_of_entries, stack_columns
from hopefear.lists.missing import SPARSE_MARKS, check_gaps, left_out
from hopefear.lists.names import UNNAMED, column_names, label_of
from hopefear.lists.numbers import feature_value
from hopefear.lists.readers.moses_scan import END, RUNS_END, START, VALUE, Scan
from hopefear.lists.reading import ReaderOptions
from hopefear.runtime.arrays import (
    Bytes,
    Flags,
    FloatMatrix,
    Floats,
    IntMatrix,
    Ints,
    starts_of,
    take_rows,
)
from hopefear.runtime.hashing import number_distinct
from hopefear.runtime.kernel import kernel
from hopefear.text.store import Texts

MAX_FEATURES = 50_000_000
_NEARLY_ALL, _FEWEST_LINES, _RUNS_SAMPLED = 0.8, 8, 2000
_EQUALS, _SPACE = b"= "
_IS_SPARSE_MARK = np.isin(np.arange(256), list(map(ord, SPARSE_MARKS)))


class BlockFeatures(NamedTuple):
    """One block's features, and its labels in the order of their columns."""

    features: Features  # without names
    labels: Texts
    widths: Ints  # each label's number of values
    lines: Ints  # and the first line that has it
    dense: int  # how many of the labels have dense columns
    required: Flags  # which of those no line may leave out
    first_line: int


def block_features(block: Block, scan: Scan, lines: Ints, reading: ReaderOptions) -> BlockFeatures:
    runs = scan.runs.T.copy()
    spans = Texts(block.data, runs[START], runs[END])
    run_labels, firsts = number_distinct(spans.hashes())
    labels = spans.take(firsts)
    row_runs = np.append(0, scan.rows[:, RUNS_END])
    run_values = np.append(runs[VALUE], len(scan.values))

    tokens = Texts(block.data, *scan.hard[:, [START, END]].T.copy())
    numbers = np.array([to_number(token) for token in tokens], np.float64)
    (doubtful,) = (~(np.abs(numbers) <= MAX_MAGNITUDE)).nonzero()
    their_runs = np.searchsorted(run_values, scan.hard[doubtful, VALUE], "right") - 1
    their_lines = lines[np.searchsorted(row_runs, their_runs, "right") - 1]
    for token, run, line in zip(doubtful.tolist(), their_runs.tolist(), their_lines):
        name = spans[run] or UNNAMED
        numbers[token] = feature_value(tokens[token], name, block.source, line, reading.lenient)
    scan.values[scan.hard[:, VALUE]] = numbers

    widths, first_rows, row_counts, filled = np.zeros((4, len(labels)), np.int64)
    offsets = np.empty(len(run_labels), np.int64)
    tallies = widths, first_rows, row_counts, filled
    row, label = _measure(row_runs, run_labels, run_values, tallies, offsets)
    if row >= 0:
        known = widths[label], lines[first_rows[label]]
        raise _uneven(block.source, labels[label], known, (filled[label], lines[row]))

    everywhere = row_counts == len(lines)
    # Sparse features are counts, or rare. So `lm_score= -3.2` on nearly every line is none.
    sample = slice(None, _RUNS_SAMPLED)
    is_fraction = scan.values[runs[VALUE, sample]] % 1 > 0
    has_fractions = np.bincount(run_labels[sample][is_fraction], minlength=len(labels)) > 0
    is_usual = row_counts >= max(_NEARLY_ALL * len(lines), _FEWEST_LINES)
    required = _are_required(labels, (widths > 1) | (has_fractions & is_usual), reading)
    gapped = np.flatnonzero(required & ~everywhere)
    if len(gapped) and not reading.lenient:
        holders = np.searchsorted(row_runs, np.flatnonzero(run_labels == gapped[0]), "right") - 1
        raise left_out(block.source, np.delete(lines, holders)[0], labels[gapped[0]] or UNNAMED)
    check_gaps(block.source, widths[gapped].sum(), len(lines))
    everywhere |= required
    order = np.argsort(~everywhere, kind="stable")
    dense = np.empty((widths[everywhere].sum(), len(lines)))
    if len(gapped):
        dense.fill(np.nan)
    entries = np.empty((2, (widths * row_counts)[~everywhere].sum()), np.int64)
    values = np.empty(entries.shape[1])
    run_columns = starts_of(widths[order])[np.argsort(order)][run_labels] + offsets
    _scatter(row_runs, run_columns, run_values, scan.values, dense, entries, values)
    features = Features([], dense, sparse_of_entries(entries[0], entries[1], values, len(lines)))
    first_lines = lines[first_rows[order]]
    ordered = labels.take(order).compacted(), widths[order], first_lines
    first_line = int(lines[0]) if len(lines) else block.first_line
    common_count = int(everywhere.sum())
    return BlockFeatures(features, *ordered, common_count, required[everywhere], first_line)


def _are_required(labels: Texts, are_scores: Flags, reading: ReaderOptions) -> Flags:
    required = np.empty(len(labels), bool)
    _flag_dense_labels(labels.array, labels.starts, labels.ends, are_scores, required)
    if reading.zero_if_absent or reading.fields is not None:
        chosen = set(map(label_of, reading.fields or ()))
        for at in np.flatnonzero(required).tolist():
            label = labels[at] or UNNAMED
            is_used = reading.fields is None or label in chosen
            required[at] = is_used and not reading.is_zero_if_absent(label)
    return required


@kernel
def _flag_dense_labels(
    data: Bytes, starts: Ints, ends: Ints, are_scores: Flags, flags: Flags
) -> None:
    """Moses marks a sparse label, while cdec and Joshua write `name=value` and omit any zero."""
    for label in range(len(flags)):
        is_marked = False
        for byte in data[starts[label] : ends[label]]:
            is_marked |= _IS_SPARSE_MARK[byte]
        is_joined = data[ends[label]] == _EQUALS and data[ends[label] + 1] > _SPACE
        flags[label] = not is_joined and (are_scores[label] or not is_marked)


def join_features(source: str, blocks: Sequence[BlockFeatures], lenient: bool) -> Features:
    labels = Texts.joined([block.labels for block in blocks])
    numbers, firsts = number_distinct(labels.hashes())
    widths = np.concatenate([block.widths for block in blocks])
    if (count := widths[firsts].sum()) > MAX_FEATURES:
        raise InputError(f"{source} has {count:,} features, past the limit of {MAX_FEATURES:,}")
    if len(uneven := np.flatnonzero(widths != widths[firsts][numbers])):
        at = uneven[0]
        lines = np.concatenate([block.lines for block in blocks])
        first = firsts[numbers[at]]
        raise _uneven(source, labels[at], (widths[first], lines[first]), (widths[at], lines[at]))

    block_labels = np.split(numbers, np.cumsum([len(block.labels) for block in blocks])[:-1])
    dense_in = np.concatenate([x[: block.dense] for x, block in zip(block_labels, blocks)])
    everywhere = np.bincount(dense_in, minlength=len(firsts)) == len(blocks)
    votes = dense_in[np.concatenate([block.required for block in blocks])]
    required = np.bincount(votes, minlength=len(firsts)) == np.bincount(numbers)
    gapped = np.flatnonzero(required & ~everywhere)
    lacking = [
        np.setdiff1d(gapped, x[: block.dense]) if len(gapped) else gapped
        for x, block in zip(block_labels, blocks)
    ]
    for block, absent in zip(blocks, lacking):
        if len(absent) and not lenient:
            raise left_out(source, block.first_line, labels[firsts[absent[0]]] or UNNAMED)
    rows = starts_of([len(block.features) for block in blocks])
    check_gaps(source, widths[firsts[gapped]].sum(), rows[-1])
    everywhere |= required
    order = np.argsort(~everywhere, kind="stable")
    labels = labels.take(firsts[order])
    widths = widths[firsts[order]]
    places = np.argsort(order)
    groups = zip(labels, widths.tolist())
    names = [name for label, width in groups for name in column_names(label or UNNAMED, width)]
    bounds = starts_of(widths)
    moves = (take_rows(bounds, places[x])[0] for x in block_labels)
    parts = [block.features for block in blocks]
    features = stack_columns(parts, moves, names, bounds[everywhere.sum()])
    for first, end, absent in zip(rows, rows[1:], lacking):
        features.dense[take_rows(bounds, places[absent])[0], first:end] = np.nan
    return features


@kernel
def _measure(
    row_runs: Ints,
    run_labels: Ints,
    run_values: Ints,
    tallies: tuple[Ints, Ints, Ints, Ints],
    offsets: Ints,
) -> tuple[int, int]:
    """Count each label's values and rows. Return a row and label that break the pattern, if any.

    A label that a line repeats goes on where it left off, at its run's offset.
    """
    widths, first_rows, row_counts, filled = tallies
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
    dense: FloatMatrix,
    entries: IntMatrix,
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


def _uneven(source: str, label: str, known: tuple[int, int], found: tuple[int, int]) -> InputError:
    """`known` and `found` are each a number of values and a line."""
    problem = f"{label or UNNAMED} has {counted(found[0], 'value')}"
    if found[0]:
        problem += f" here but {known[0]} on line {known[1]}"
    return line_error(source, found[1], f"{problem}; correct or remove the line")
