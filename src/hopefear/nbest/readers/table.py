"""TSV and CSV with a header, as programs and spreadsheets write them."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import dropwhile, islice
from operator import not_
from typing import NamedTuple

import numpy as np

from hopefear.errors import InputError, counted, line_error, listed
from hopefear.nbest.candidates import Candidates
from hopefear.nbest.cells import numeric_columns
from hopefear.nbest.names import column_names
from hopefear.nbest.readers.records import Records, candidates_of
from hopefear.nbest.reading import Reading
from hopefear.text.decimals import to_number
from hopefear.text.fields import ID_FIELDS, TEXT_FIELDS, find_field
from hopefear.text.files import Block, filled_lines, peeked
from hopefear.text.store import Texts
from hopefear.text.tables import TITLE_LINES, Table, cells_of, split_table


class Header(NamedTuple):
    line: int
    delimiter: str
    names: list[str]
    is_quoted: bool


def find_header(block: Block, reading: Reading) -> Header | None:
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


def read_table(blocks: Iterator[Block], reading: Reading) -> Candidates:
    first, blocks = peeked(blocks)
    source = first.source
    header = find_header(first, reading)
    block = Block.joined(source, blocks)
    if header is None and reading.per_sentence:
        table = _headless(block, reading.per_sentence)
        names = ["text", *column_names("score", len(table[0]) - 1)]
        return candidates_of(_records(table, names), reading)
    if header is None:
        raise InputError(
            f"{source} needs a header that names an id column ({listed(ID_FIELDS)}) and a text "
            f"column ({listed(TEXT_FIELDS)}); or give --id and --text, or --per-sentence"
        )
    names = header.names
    if repeated := [name for name in names if name and names.count(name) > 1]:
        raise line_error(source, header.line, f"two columns are named {repeated[0]}; rename one")
    body = block.from_line(header.line - first.first_line + 1)
    table = split_table(replace(body, first_line=header.line), header.delimiter, header.is_quoted)
    table = _without_padding(table.take(slice(1, None)), names)
    table.check_width(len(list(dropwhile(not_, names[::-1]))), len(names), "the header has")
    return candidates_of(_records(table, names), reading)


def _without_padding(table: Table, names: list[str]) -> Table:
    """Drop blank rows, the header where joined files repeat it, and a spreadsheet's total."""
    kept = table.widths > 0
    for row in np.flatnonzero(table.column(0).hashes() == Texts.of(names[:1]).hashes()).tolist():
        kept[row] &= table[row] != names
    for last in np.flatnonzero(kept)[-1:].tolist():
        kept[last] = not _is_total(dict(zip(names, table[last])))
    return table if kept.all() else table.take(kept)


def _headless(block: Block, per_sentence: int) -> Table:
    """Each line is a text and then any scores, after tabs, as in NeMo's beams."""
    lines = block.lines()
    while len(lines) % per_sentence and not lines[-1].strip():
        lines.pop()
    tabs = next(line for line in lines if line.strip()).count("\t")
    rows = {at: line.rsplit("\t", tabs) for at, line in enumerate(lines, 1) if line or not tabs}
    for number, cells in rows.items():
        if len(cells) != tabs + 1:
            problem = f"expected a text and {counted(tabs, 'score')} after tabs"
            raise line_error(block.source, number, problem)
    texts = Texts.of_lines("".join(f"{x}\n" for own in rows.values() for x in own).encode())
    starts = np.arange(len(rows) + 1) * (tabs + 1)
    return Table(block.source, texts, starts[:-1], starts[1:], np.array(list(rows)))


def _is_total(row: dict[str, str]) -> bool:
    """Whether this is a spreadsheet's closing row: a caption, and nothing else but numbers."""
    text = row.get(find_field(row, TEXT_FIELDS) or "", "")
    words = [cell.strip(" :").lower() for cell in row.values() if any(map(str.isalpha, cell))]
    return words in (["total"], ["totals"], ["grand total"], ["sum"]) and not text.strip()


def _records(table: Table, names: list[str]) -> Records:
    columns = {name: table.column(at) for at, name in enumerate(names)}
    return Records(table.source, table.lines, columns, partial(numeric_columns, table))
