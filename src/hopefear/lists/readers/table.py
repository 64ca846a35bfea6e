"""N-best lists as TSV or CSV with a header."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from itertools import chain, dropwhile
from operator import not_
from typing import Any, NamedTuple

import numpy as np

from hopefear.errors import InputError, line_error, listed
from hopefear.files.decimals import parse_numbers, to_number
from hopefear.files.dialects import DELIMITERS, Header, possible_headers
from hopefear.files.fields import ID_FIELDS, TEXT_FIELDS, find_field
from hopefear.files.lines import Block, peeked
from hopefear.files.tables import TextTable, row_blocks, split_cells
from hopefear.lists.candidates import Candidates
from hopefear.lists.names import TOTAL_CAPTIONS
from hopefear.lists.numbers import check_no_decimal_commas, may_be_numeric, numeric_columns
from hopefear.lists.readers.records import (
    Records,
    candidates_of,
    in_the_case_asked_for,
    may_be_scores,
    text_and_id,
)
from hopefear.lists.readers.runs import Runs, possible_winners
from hopefear.lists.readers.scored_lines import read_scored_lines
from hopefear.lists.reading import ReaderOptions
from hopefear.runtime.parallel import Workers
from hopefear.text.store import Texts


def find_header(block: Block, reading: ReaderOptions) -> Header | None:
    """Find the first line that names a text field and, unless rows are counted, an id field."""
    texts = [reading.text] if reading.text else TEXT_FIELDS
    ids = [reading.id] if reading.id else ID_FIELDS
    for header in possible_headers(block, DELIMITERS + "|"):
        text = find_field(header.names, texts)
        needs_no_id = (
            reading.per_sentence
            and header.line == block.first_line
            and (len(header.names) > 1 or reading.text)
            and all(to_number(name) is None for name in header.names)
        )
        if text and (needs_no_id or find_field(set(header.names) - {text}, ids)):
            return header
    return None


class _KeptRows(NamedTuple):
    """What is left of a block without the candidates that cannot win."""

    table: TextTable
    runs: Runs
    numeric: Collection[str]  # the columns that may be numbers, judged before rows were dropped
    assumes_points: bool  # rows were dropped on the assumption that points mark decimals


def read_delimited_lists(
    blocks: Iterator[Block], reading: ReaderOptions, workers: Workers
) -> Candidates:
    first, blocks = peeked(blocks)
    source, header = first.source, find_header(first, reading)
    if header is None and reading.per_sentence:
        return read_scored_lines(Block.joined(source, blocks), reading)
    if header is None:
        raise InputError(
            f"{source} needs a header that names an id column ({listed(ID_FIELDS)}) and a text "
            f"column ({listed(TEXT_FIELDS)}); or give --id and --text, or --per-sentence"
        )
    names = header.names
    if repeated := [name for name in names if name and names.count(name) > 1]:
        raise line_error(source, header.line, f"two columns are named {repeated[0]}; rename one")
    # Once it has freed this much (32 MB at most), glibc reuses one block's pages for the next.
    bytes(31 << 20)
    parts = workers.map(
        lambda rows: _kept_rows(data_rows(split_cells(*rows), names), names, reading),
        row_blocks(chain([next(blocks).from_line(header.line)], blocks), header.dialect),
        f"reading {source}",
    )
    table = TextTable.joined([part.table for part in parts])
    runs = Runs.joined([part.runs for part in parts])
    numeric = {name for part in parts for name in part.numeric}
    assumes_points = any(part.assumes_points for part in parts)
    parts.clear()

    def numbers(columns: Mapping[str, Texts]) -> dict[str, Any]:
        columns = {name: cells for name, cells in columns.items() if name in numeric}
        if assumes_points:
            check_no_decimal_commas(table, columns)
        return numeric_columns(table, columns)

    columns = dict(zip(names, table.columns))
    return candidates_of(Records(source, table.lines, columns, numbers, runs), reading)


def _kept_rows(table: TextTable, header: list[str], reading: ReaderOptions) -> _KeptRows:
    """Rows are dropped only if all scores are plain numbers, so that no mistake goes unreported."""
    columns = in_the_case_asked_for(dict(zip(header, table.columns)), reading)
    names, ignored = may_be_scores(columns, reading), [x for x in reading.ignore if x in columns]
    numeric = [name for name in [*names, *ignored] if may_be_numeric(columns[name])]
    # Decimal commas in a column that is no feature still bear on how the others are read.
    if not reading.winners_under or any(b"," in columns[x].data for x in ignored if x in numeric):
        return _KeptRows(table, Runs.of_all(len(table)), numeric, False)
    scores = {name: parse_numbers(columns[name]) for name in names if name in numeric}
    key = text_and_id(columns, reading)[1]
    ids = columns[key] if key in columns else range(len(table))
    rows, runs = possible_winners(ids, scores, reading)
    if len(rows) == len(table):
        return _KeptRows(table, runs, numeric, False)
    table = table.take(rows)
    table = replace(table, columns=[column.compacted() for column in table.columns])
    return _KeptRows(table, runs, numeric, any(b"." in columns[x].data for x in scores))


def data_rows(table: TextTable, names: list[str]) -> TextTable:
    """Drop blank rows, the header, which joined files repeat, and a spreadsheet's total."""
    table = table.without(table.blank_rows())
    cells, first = table.columns[0], Texts.of(names[:1])
    alike = np.flatnonzero(cells.sizes == first.sizes)
    alike = alike[cells.take(alike).hashes() == first.hashes()]
    suspects = {*range(len(table))[:1], *alike.tolist()}
    dropped = [row for row in suspects if [cell.strip() for cell in table[row]] == names]
    if len(table) and _is_total(dict(zip(names, table[-1]))):
        dropped.append(len(table) - 1)
    table = table.without(dropped)
    table.check_width(len(list(dropwhile(not_, reversed(names)))), "the header has")
    return table


def _is_total(row: dict[str, str]) -> bool:
    """Whether this is a spreadsheet's closing row: a caption, and nothing else but numbers."""
    text = row.get(find_field(row, TEXT_FIELDS) or "", "")
    words = [cell.strip(" :").lower() for cell in row.values() if any(map(str.isalpha, cell))]
    return len(words) == 1 and words[0] in TOTAL_CAPTIONS and not text.strip()
