"""How a table is written: its delimiter, its quoting, and where its header may be.

A header settles the delimiter, and any lines above it are a title. Each kind of input says only
which names make a header. Nothing here reads more than a sample, or needs PyArrow.
"""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice, product
from typing import NamedTuple

from hopefear.files.decimals import DECIMAL_COMMA, is_number
from hopefear.files.lines import Block, filled_lines

DELIMITERS = "\t,;"
TITLE_LINES = 20  # the most that may stand above a header
_SAMPLE_LINES = 200
_QUOTED, _NEEDS_QUOTES = re.compile(r'"([^"]|"")*"'), re.compile(r'[",;]')


class Dialect(NamedTuple):
    delimiter: str
    width: int  # the number of columns
    is_quoted: bool  # if not, `has_quoting` decides once a quotation mark appears


class Header(NamedTuple):
    line: int
    text: str
    names: list[str]
    delimiter: str
    is_first: bool  # no title stands above it

    @property
    def dialect(self) -> Dialect:
        return Dialect(self.delimiter, len(self.names), self.delimiter != "\t" or '"' in self.text)


def possible_headers(block: Block, delimiters: str = DELIMITERS) -> Iterator[Header]:
    """Each of the first lines, split at each delimiter."""
    lines = list(islice(filled_lines([block.sample()]), TITLE_LINES))
    for (number, line), delimiter in product(lines, delimiters):
        yield Header(number, line, cells_of(line, delimiter), delimiter, number == lines[0][0])


def dialect_of(block: Block, of_numbers: bool = False) -> Dialect:
    """Without a header: tabs if many lines have one, or else the mark that splits most evenly.

    In a file `of_numbers`, spaces may be the delimiter, and decimal commas are not.
    """
    sample = [line for _, line in filled_lines([block.sample()])]
    rows = lines = sample[:_SAMPLE_LINES]
    marks = ";,"
    if of_numbers and lines:
        rows = [x for x in lines if re.search(r"\d", x) and not x.startswith("#")] or lines
        has_commas = not all(DECIMAL_COMMA.fullmatch(x) for x in sample if "," in x)
        marks = ";" + " " * _may_be_spaced(rows[-1]) + "," * has_commas

    def evenness(delimiter: str) -> int:
        widths = Counter(len(cells_of(row, delimiter)) for row in rows)
        return max((count for width, count in widths.items() if width > 1), default=0)

    best = max(marks, key=evenness)
    tabbed, even = sum("\t" in row for row in rows), evenness(best)
    if 2 * tabbed >= even or 2 * even <= len(rows):
        # In a lone column, quotation marks may be text, but not around numbers.
        best = ";" if of_numbers and not tabbed else "\t"
    width = max((len(cells_of(line, best)) for line in lines), default=1)
    is_all_quoted = len(lines) > 1 and all(_QUOTED.fullmatch(x.split("\t")[-1]) for x in lines)
    return Dialect(best, width, best != "\t" or is_all_quoted)


def _may_be_spaced(row: str) -> bool:
    return ", " not in row and row.count(",") < 2 and any(map(is_number, row.split()))


def cells_of(line: str, delimiter: str) -> list[str]:
    """A lenient reading of one line."""
    head = line[: csv.field_size_limit()].replace("\r", " ")
    cells = next(csv.reader([head], delimiter=delimiter, skipinitialspace=True))
    return [cell.strip() for cell in cells]


def has_quoting(blocks: Sequence[Block]) -> bool:
    """Whether quotation marks enclose the cells of a TSV file, or are part of its text.

    Most programs write TSV without quoting, while spreadsheets and pandas quote where they must.
    """
    lines = [line for block in blocks if b'"' in block.data for line in block.lines()]
    tabs = next((line.count("\t") for line in lines if "\t" in line), 0)
    marked = [line for line in lines if '"' in line]
    opens_a_cell = (line for line in marked if line.startswith('"') or '\t"' in line)
    uneven = [line for line in opens_a_cell if line.count("\t") != tabs]
    # A quoted cell holds a line break, or the tabs that are too many.
    if any(x.count('"') % 2 or _QUOTED.sub("", x).count("\t") == tabs for x in uneven):
        return True
    cells = [cell for line in marked for cell in line.split("\t") if '"' in cell]
    if all(map(_QUOTED.fullmatch, cells)):
        contents = [cell[1:-1] for cell in cells]
        are_needed = all(map(_NEEDS_QUOTES.search, contents))
        return bool(cells) and (are_needed or any('"' in text for text in contents))
    # A row whose last cell spans lines has all its tabs on the first, and none on the last.
    return any("\t" not in line and line.endswith('"') for line in marked)
