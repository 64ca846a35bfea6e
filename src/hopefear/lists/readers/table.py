"""TSV and CSV with a header, as programs and spreadsheets write them."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain, dropwhile, islice, tee
from operator import not_
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hopefear.errors import InputError, line_error, listed
from hopefear.files.decimals import parse_numbers, to_number
from hopefear.files.fields import ID_FIELDS, TEXT_FIELDS, find_field
from hopefear.files.lines import Block, filled_lines, peeked, read_blocks
from hopefear.files.tables import TITLE_LINES, Table, cells_of, has_quoting, split_table
from hopefear.lists.candidates import Candidates
from hopefear.lists.cells import may_be_numeric
from hopefear.lists.readers.records import (
    Records,
    candidates_of,
    in_the_case_asked_for,
    may_be_scores,
    records_of_table,
    text_and_id,
)
from hopefear.lists.readers.runs import Runs, contenders
from hopefear.lists.readers.scored_lines import read_scored_lines
from hopefear.lists.reading import ReaderOptions
from hopefear.runtime.arrays import Floats, Ints
from hopefear.runtime.parallel import Workers
from hopefear.text.store import Texts


class Header(NamedTuple):
    line: int
    delimiter: str
    names: list[str]
    is_quoted: bool


def find_header(block: Block, reading: ReaderOptions) -> Header | None:
    """Find the first line that names a text field and, unless rows are counted, an id field."""
    texts = [reading.text] if reading.text else TEXT_FIELDS
    ids = [reading.id] if reading.id else ID_FIELDS
    for number, line in islice(filled_lines([block]), TITLE_LINES):
        for delimiter in "\t,;|":
            names = cells_of(line, delimiter)
            text = find_field(names, texts)
            # A row of candidates has numbers, and a header has none.
            counted_header = (
                reading.per_sentence
                and number == block.first_line
                and (len(names) > 1 or reading.text)
                and all(to_number(x) is None for x in names)
            )
            if text and (counted_header or find_field(set(names) - {text}, ids)):
                return Header(number, delimiter, names, '"' in line)
    return None


def read_table(blocks: Iterator[Block], reading: ReaderOptions, workers: Workers) -> Candidates:
    first, blocks = peeked(blocks)
    source, header = first.source, find_header(first, reading)
    if header is None and reading.per_sentence:
        return read_scored_lines(Block.joined(source, blocks), reading)
    if header is None:
        raise InputError(
            f"{source} needs a header that names an id column ({listed(ID_FIELDS)}) and a text "
            f"column ({listed(TEXT_FIELDS)}); or give --id and --text, or --per-sentence"
        )
    if repeated := [name for name in header.names if name and header.names.count(name) > 1]:
        raise line_error(source, header.line, f"two columns are named {repeated[0]}; rename one")
    blocks, kept = (blocks, None) if Path(source).is_file() else tee(blocks)
    body = chain([next(blocks).from_line(header.line)], blocks)
    if (records := _by_blocks(source, body, header, reading, workers)) is None:
        whole = Block.joined(source, kept or read_blocks(source))
        whole = replace(whole, first_line=first.first_line if kept else 1).from_line(header.line)
        records = records_of_table(_rows(header, whole)[0], header.names)
    return candidates_of(records, reading)


def _rows(header: Header, block: Block) -> tuple[Table, bool]:
    """Also return whether quotation marks were taken to enclose cells."""
    is_quoted = header.is_quoted or has_quoting([block], header.delimiter)
    table = _without_padding(split_table(block, header.delimiter, is_quoted), header.names)
    named = len(list(dropwhile(not_, reversed(header.names))))
    table.check_width(named, len(header.names), "the header has")
    return table, is_quoted


class _Part(NamedTuple):
    lines: Ints
    texts: dict[str, Texts]
    numbers: dict[str, Floats]
    runs: Runs
    quoting: set[bool]  # empty without any quotation mark


def _by_blocks(
    source: str, body: Iterator[Block], header: Header, reading: ReaderOptions, workers: Workers
) -> Records | None:
    """The quick way. It serves if every block can be read alone, and all are read alike."""

    def attempt(block: Block) -> _Part | None:
        with suppress(InputError):
            return _part(header, reading, block)
        return None

    parts = workers.map_drawing(attempt, body, f"reading {source}")
    if not all(parts):
        return None
    lines, texts, numbers, runs, quoting = zip(*parts)
    if len(set(map(tuple, numbers))) > 1 or len(set().union(*quoting)) > 1:
        return None
    values = {name: np.concatenate([own[name] for own in numbers]) for name in numbers[0]}
    columns = {
        name: values[name] if name in values else Texts.joined([own[name] for own in texts])
        for name in in_the_case_asked_for(dict.fromkeys(header.names), reading)
    }
    return Records(source, np.concatenate(lines), columns, lambda _: values, Runs.joined(runs))


def _part(header: Header, reading: ReaderOptions, block: Block) -> _Part:
    table, is_quoted = _rows(header, block)
    columns = in_the_case_asked_for(records_of_table(table, header.names).columns, reading)
    scores, key = may_be_scores(columns, reading), text_and_id(columns, reading)[1]
    numeric = (x for x in [*scores, *reading.ignore] if x in columns and may_be_numeric(columns[x]))
    numbers = {name: parse_numbers(columns[name]) for name in numeric}
    if any(np.isnan(values).any() for values in numbers.values()):
        raise InputError("how such a column is to be read depends on the whole table")
    numbers = {name: numbers[name] for name in scores if name in numbers}
    ids = columns[key] if key in columns else range(len(table))
    rows, runs = contenders(ids, numbers, reading)
    texts = {x: cells.take(rows).compacted() for x, cells in columns.items() if x not in numbers}
    numbers = {name: values[rows] for name, values in numbers.items()}
    return _Part(
        table.lines[rows], texts, numbers, runs, {is_quoted} if b'"' in block.data else set()
    )


def _without_padding(table: Table, names: list[str]) -> Table:
    """Drop blank rows, the header, which joined files repeat, and a spreadsheet's total."""
    kept = table.widths > 0
    cells, first = table.column(0), Texts.of(names[:1])
    alike = np.flatnonzero(cells.sizes == first.sizes)
    headers = alike[cells.take(alike).hashes() == first.hashes()]
    for row in [*range(len(table))[:1], *headers.tolist()]:
        kept[row] &= [cell.strip() for cell in table[row]] != names
    for last in np.flatnonzero(kept)[-1:].tolist():
        kept[last] = not _is_total(dict(zip(names, table[last])))
    return table if kept.all() else table.take(kept)


def _is_total(row: dict[str, str]) -> bool:
    """Whether this is a spreadsheet's closing row: a caption, and nothing else but numbers."""
    text = row.get(find_field(row, TEXT_FIELDS) or "", "")
    words = [cell.strip(" :").lower() for cell in row.values() if any(map(str.isalpha, cell))]
    return words in (["total"], ["totals"], ["grand total"], ["sum"]) and not text.strip()
