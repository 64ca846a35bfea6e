"""TSV and CSV with a header, as programs and spreadsheets write them."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import dropwhile, islice
from operator import not_
from typing import NamedTuple

import numpy as np

from hopefear.arrays import Floats, Ints
from hopefear.errors import InputError, counted, line_error, listed
from hopefear.nbest.candidates import Candidates
from hopefear.nbest.cells import may_be_numeric, numeric_columns
from hopefear.nbest.names import column_names
from hopefear.nbest.readers.records import Records, candidates_of, is_no_score
from hopefear.nbest.reading import Reading
from hopefear.parallel import Workers
from hopefear.text.decimals import parse_numbers, to_number
from hopefear.text.fields import ID_FIELDS, TEXT_FIELDS, find_field
from hopefear.text.files import Block, filled_lines, peeked
from hopefear.text.store import Texts
from hopefear.text.tables import TITLE_LINES, Table, cells_of, has_quoting, split_table


class Header(NamedTuple):
    line: int
    delimiter: str
    names: list[str]
    is_quoted: bool
    keys: tuple[str, str | None]  # the names of the text and the id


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
            key = find_field(set(names) - {text}, ids)
            if text and (counted_header or key):
                return Header(number, delimiter, names, '"' in line, (text, key))
    return None


def read_table(blocks: Iterator[Block], reading: Reading, workers: Workers) -> Candidates:
    first, blocks = peeked(blocks)
    source, header = first.source, find_header(first, reading)
    if header is None and reading.per_sentence:
        table = _headless(Block.joined(source, blocks), reading.per_sentence)
        names = ["text", *column_names("score", len(table[0]) - 1)]
        return candidates_of(_records(table, names), reading)
    if header is None:
        raise InputError(
            f"{source} needs a header that names an id column ({listed(ID_FIELDS)}) and a text "
            f"column ({listed(TEXT_FIELDS)}); or give --id and --text, or --per-sentence"
        )
    if repeated := [name for name in header.names if name and header.names.count(name) > 1]:
        raise line_error(source, header.line, f"two columns are named {repeated[0]}; rename one")
    body = [next(blocks).from_line(header.line), *blocks]
    header = header._replace(is_quoted=header.is_quoted or has_quoting(body, header.delimiter))
    records = _by_blocks(body, header, reading, workers)
    if records is None:
        whole = replace(Block.joined(source, body), first_line=header.line)
        records = _records(_rows(header, whole), header.names)
    return candidates_of(records, reading)


def _rows(header: Header, block: Block) -> Table:
    table = _without_padding(split_table(block, header.delimiter, header.is_quoted), header.names)
    named = len(list(dropwhile(not_, reversed(header.names))))
    table.check_width(named, len(header.names), "the header has")
    return table


def _by_blocks(
    body: list[Block], header: Header, reading: Reading, workers: Workers
) -> Records | None:
    """The quick way, which serves unless a cell spans two blocks or some number is not plain."""
    asked = {name.lower() for name in reading.ignore}
    as_text = {x for x in header.names if x in header.keys or x.lower() in asked or is_no_score(x)}
    try:
        parts = workers.map(partial(_part, header, as_text), body, f"reading {body[0].source}")
    except InputError:
        return None
    lines, texts, numbers = zip(*parts)
    if any(own is None or own.keys() != numbers[0].keys() for own in numbers):
        return None
    values = {name: np.concatenate([own[name] for own in numbers]) for name in numbers[0]}
    columns = {
        name: Texts.joined([own[name] for own in texts]) if name in texts[0] else values[name]
        for name in header.names
    }
    return Records(body[0].source, np.concatenate(lines), columns, lambda _: values)


def _part(
    header: Header, as_text: set[str], block: Block
) -> tuple[Ints, dict[str, Texts], dict[str, Floats] | None]:
    table = _rows(header, block)
    columns = _records(table, header.names).columns
    numeric = (x for x, cells in columns.items() if x not in header.keys and may_be_numeric(cells))
    numbers = {name: parse_numbers(columns[name]) for name in numeric}
    texts = {
        x: cells.compacted() for x, cells in columns.items() if x in as_text or x not in numbers
    }
    return table.lines, texts, None if any(np.isnan(x).any() for x in numbers.values()) else numbers


def _without_padding(table: Table, names: list[str]) -> Table:
    """Drop blank rows, the header, which joined files repeat, and a spreadsheet's total."""
    kept = table.widths > 0
    headers = table.column(0).hashes() == Texts.of(names[:1]).hashes()
    for row in [*range(len(table))[:1], *np.flatnonzero(headers).tolist()]:
        kept[row] &= [cell.strip() for cell in table[row]] != names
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
