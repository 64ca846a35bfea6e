"""TSV and CSV with a header, as programs and spreadsheets write them."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

from hopefear.errors import InputError, counted, line_error, listed
from hopefear.nbest.candidates import Candidates
from hopefear.nbest.names import column_names
from hopefear.nbest.numbers import to_number
from hopefear.nbest.readers.records import Records, candidates_of
from hopefear.nbest.reading import Reading
from hopefear.text.fields import ID_FIELDS, TEXT_FIELDS, find_field
from hopefear.text.files import Block, filled_lines, peeked
from hopefear.text.tables import cells_of, rows_of

_TITLE_LINES = 20
_DECIMAL_COMMA = re.compile(r"\s*[-+−]?\d*,\d+([eE][-+]?\d+)?\s*")
_THOUSANDS = re.compile(r"\s*[-+−]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?\s*")


class Header(NamedTuple):
    line: int
    delimiter: str
    names: list[str]


def find_header(block: Block, reading: Reading) -> Header | None:
    """Find the first line that names a text field and, unless rows are counted, an id field."""
    texts = [reading.text] if reading.text else TEXT_FIELDS
    ids = [reading.id] if reading.id else ID_FIELDS
    for number, line in islice(filled_lines([block]), _TITLE_LINES):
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
                return Header(number, delimiter, names)
    return None


def read_table(blocks: Iterator[Block], reading: Reading) -> Candidates:
    first, blocks = peeked(blocks)
    source = first.source
    header = find_header(first, reading)
    lines = [line for block in blocks for line in block.lines()]
    if header is None and reading.per_sentence:
        return candidates_of(_headless(source, lines, reading.per_sentence), reading, _numbers)
    if header is None:
        raise InputError(
            f"{source} needs a header that names an id column ({listed(ID_FIELDS)}) and a text "
            f"column ({listed(TEXT_FIELDS)}); or give --id and --text, or --per-sentence"
        )
    names = header.names
    if repeated := [name for name in names if name and names.count(name) > 1]:
        raise line_error(source, header.line, f"two columns are named {repeated[0]}; rename one")
    lines = lines[header.line - first.first_line :]
    records, rows = Records(source), []
    found = rows_of(source, lines, header.line, header.delimiter, '"' in lines[0])
    for number, cells in islice(found, 1, None):
        if not "".join(cells).strip() or cells == names:
            continue
        if len(cells) != len(names):
            if any(names[len(cells) :]) or "".join(cells[len(names) :]).strip():
                problem = f"{counted(len(cells), 'field')} where the header has {len(names)}"
                raise line_error(source, number, f"{problem}; correct or remove the line")
            cells = (cells + [""] * len(names))[: len(names)]
        records.lines.append(number)
        rows.append(cells)
    if rows and _is_total(dict(zip(names, rows[-1]))):
        del rows[-1], records.lines[-1]
    records.columns = {name: list(column) for name, column in zip(names, zip(*rows))}
    return candidates_of(records, reading, _numbers)


def _headless(source: str, lines: list[str], per_sentence: int) -> Records:
    """Each line is a text and then any scores, after tabs, as in NeMo's beams."""
    while len(lines) % per_sentence and not lines[-1].strip():
        lines.pop()
    tabs = next(line for line in lines if line.strip()).count("\t")
    rows = {
        number: line.rsplit("\t", tabs) for number, line in enumerate(lines, 1) if line or not tabs
    }
    for number, cells in rows.items():
        if len(cells) != tabs + 1:
            raise line_error(
                source, number, f"expected a text and {counted(tabs, 'score')} after tabs"
            )
    names = ["text", *column_names("score", tabs)]
    return Records(source, list(rows), dict(zip(names, map(list, zip(*rows.values())))))


def _is_total(row: dict[str, str]) -> bool:
    """Whether this is a spreadsheet's closing row: a caption, and nothing else but numbers."""
    text = find_field(row, TEXT_FIELDS) or ""
    words = [cell.strip(" :").lower() for cell in row.values() if any(map(str.isalpha, cell))]
    return words in (["total"], ["totals"], ["grand total"], ["sum"]) and not row[text].strip()


def _numbers(records: Records, name: str) -> list[Any] | None:
    """A column is a feature if at least half of its filled cells are numbers."""
    cells = records.columns[name]
    numbers = list(map(to_number, cells))
    if None not in numbers:
        return numbers
    commas = [row for row, cell in enumerate(cells) if _DECIMAL_COMMA.fullmatch(cell)]
    if commas and all(_THOUSANDS.fullmatch(cells[row]) for row in commas):
        problem = f"the comma in {name} {cells[commas[0]]!r} may mark decimals or thousands"
        raise line_error(
            records.source, records.lines[commas[0]], f"{problem}; use a point or none"
        )
    if not any("." in cell for cell in cells):
        for row in commas:
            numbers[row] = to_number(cells[row].replace(",", "."))
    parsed = len(cells) - numbers.count(None)
    if max(parsed, len(commas)) * 2 < max(1, sum(bool(cell.strip()) for cell in cells)):
        return None
    return [cell if number is None else number for cell, number in zip(cells, numbers)]
