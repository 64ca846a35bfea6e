"""The cells of TSV and CSV, as programs and spreadsheets write them."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hopefear.errors import InputError, counted, line_error
from hopefear.files.decimals import byte_at
from hopefear.files.lines import Block
from hopefear.runtime.arrays import Bytes, Flags, Ints
from hopefear.runtime.kernel import WINDOW, as_int, bytes_before, inlined, kernel
from hopefear.text.store import Texts

TITLE_LINES = 20  # the most that may stand above a header
_QUOTED, _NEEDS_QUOTES = re.compile(r'"([^"]|"")*"'), re.compile(r'[",;]')
_QUOTE, _SPACE, _LINE_FEED, _RETURN = b'" \n\r'
_RUN = 128  # bytes whose count fits in a byte, so that many are counted at once


@dataclass(frozen=True)
class Table:
    """Row r owns cells firsts[r]:ends[r]."""

    source: str
    cells: Texts  # without the spaces that open them
    firsts: Ints
    ends: Ints
    lines: Ints

    def __len__(self) -> int:
        return len(self.lines)

    def __getitem__(self, row: int) -> list[str]:
        return list(self.cells.take(slice(self.firsts[row], self.ends[row])))

    def __iter__(self) -> Iterator[tuple[int, list[str]]]:
        """Each row with its line."""
        cells = list(self.cells)
        rows = zip(self.lines.tolist(), self.firsts.tolist(), self.ends.tolist())
        return ((line, cells[first:end]) for line, first, end in rows)

    def take(self, rows: Ints | Flags | slice) -> "Table":
        return Table(self.source, self.cells, self.firsts[rows], self.ends[rows], self.lines[rows])

    def column(self, at: int) -> Texts:
        """A row that is too short has an empty cell."""
        starts, ends = np.zeros((2, len(self)), np.int64)
        _gather(self.cells.starts, self.cells.ends, self.firsts, self.ends, at, starts, ends)
        return Texts(self.cells.data, starts, ends)

    @cached_property
    def widths(self) -> Ints:
        """Each row's cells, up to the last that is not blank."""
        widths = np.empty(len(self), np.int64)
        cells = self.cells.array, self.cells.starts, self.cells.ends
        _measure(*cells, self.firsts, self.ends, widths)
        return widths

    def check_width(self, least: int, most: int, reason: str) -> None:
        """A row of another width has lost or gained a separator, so its columns are unsure."""
        sizes = self.ends - self.firsts
        for row in np.flatnonzero((sizes < least) | (self.widths > most))[:1]:
            problem = f"{counted(sizes[row], 'field')} where {reason} {most}"
            raise self.error(row, f"{problem}; correct or remove the line")

    def error(self, row: int, problem: str) -> InputError:
        return line_error(self.source, self.lines[row], problem)


def cells_of(line: str, delimiter: str) -> list[str]:
    """A lenient reading of one line, to tell a table's layout from."""
    head = line[: csv.field_size_limit()].replace("\r", " ")
    cells = next(csv.reader([head], delimiter=delimiter, skipinitialspace=True))
    return [cell.strip() for cell in cells]


def delimiter_of(sample: Sequence[str]) -> str:
    """Tabs if a good part of the lines have one; or else the mark that divides them most evenly."""

    def evenness(delimiter: str) -> int:
        widths = Counter(len(cells_of(line, delimiter)) for line in sample)
        return max((count for width, count in widths.items() if width > 1), default=0)

    best = max(";,", key=evenness)
    tabbed = sum("\t" in line for line in sample)
    return "\t" if 2 * tabbed >= evenness(best) or 2 * evenness(best) <= len(sample) else best


def split_table(block: Block, delimiter: str, is_quoted: bool = True) -> Table:
    data = np.frombuffer(block.data, np.uint8)
    lines, marks = (_occurrences(data, byte) for byte in (_LINE_FEED, ord(delimiter)))
    spans, rows = np.empty((2, lines + marks), np.int64), np.empty((2, lines), np.int64)
    escapes = np.empty(lines + marks, np.int64)
    found = spans[0], spans[1], rows[0], rows[1], escapes
    count, cells, escaped = _split(data, ord(delimiter), is_quoted, *found)
    if cells < 0:
        problem = "a quoted cell does not end at a separator; check the line's quotation marks"
        raise line_error(block.source, block.first_line + rows[1, count], problem)
    texts = _unescaped(Texts(block.data, spans[0, :cells], spans[1, :cells]), escapes[:escaped])
    starts = np.append(rows[0, :count], cells)
    return Table(block.source, texts, starts[:-1], starts[1:], block.first_line + rows[1, :count])


def _unescaped(cells: Texts, rows: Ints) -> Texts:
    if not len(rows):
        return cells
    escaped = cells.take(rows).encoded()
    plain = Texts.of_bytes(
        [x.replace(b'""', b'"').replace(b"\r\n", b"\n") + b"\n" for x in escaped]
    )
    size = len(cells.data)
    cells.starts[rows], cells.ends[rows] = size + plain.starts, size + plain.ends - 1
    return Texts(b"".join([cells.data, plain.data]), cells.starts, cells.ends)


def has_quoting(blocks: Sequence[Block], delimiter: str) -> bool:
    """Whether quotation marks enclose cells, which in TSV the content decides."""
    if delimiter != "\t":
        return True
    has_marks = any(b'"' in block.data for block in blocks)
    return has_marks and not _quotes_are_text([x for block in blocks for x in block.lines()])


def _quotes_are_text(lines: list[str]) -> bool:
    """Programs write TSV without quoting, while spreadsheets and pandas quote where they must."""
    tabs = next((line.count("\t") for line in lines if "\t" in line), 0)
    marked = [line for line in lines if '"' in line]
    opens_a_cell = (line for line in marked if line.startswith('"') or '\t"' in line)
    if any(line.count("\t") != tabs and line.count('"') % 2 for line in opens_a_cell):
        return False
    cells = [cell for line in marked for cell in line.split("\t") if '"' in cell]
    if all(map(_QUOTED.fullmatch, cells)):
        needless = [cell for cell in cells if not _NEEDS_QUOTES.search(cell[1:-1])]
        return not cells or (bool(needless) and not any('"' in cell[1:-1] for cell in cells))
    # A row whose last cell spans lines has all its tabs on the first, and none on the last.
    return not any("\t" not in line and line.endswith('"') for line in marked)


@kernel
def _occurrences(data: Bytes, byte: int) -> int:
    count = 0
    for start in range(0, len(data), _RUN):
        run, part = data[start : start + _RUN], np.uint8(0)
        for at in range(len(run)):
            part = np.uint8(part + (run[at] == np.uint8(byte)))
        count += as_int(part)
    return count


@kernel
def _split(
    data: Bytes,
    delimiter: int,
    is_quoted: bool,
    starts: Ints,
    ends: Ints,
    firsts: Ints,
    lines: Ints,
    escapes: Ints,
) -> tuple[int, int, int]:
    """Count the rows, the cells (or -1 if the next row is broken) and those to be unescaped."""
    at = rows = cells = escaped = line = 0
    while at < len(data):
        firsts[rows], lines[rows], ending = cells, line, delimiter
        while ending != _LINE_FEED:
            while byte_at(data, at) == _SPACE:
                at += 1
            if is_quoted and byte_at(data, at) == _QUOTE:
                starts[cells] = at + 1
                at, feeds, is_escaped = _closing_quote(data, at + 1)
                ends[cells], escapes[escaped] = at, cells
                at, line, escaped = at + 1, line + feeds, escaped + is_escaped
                if at >= len(data):
                    return rows, -1, 0
                at += byte_at(data, at) == _RETURN
            else:
                starts[cells], at = at, _next_separator(data, at, delimiter)
                has_return = at > starts[cells] and byte_at(data, at - 1) == _RETURN
                ends[cells] = at - (has_return and byte_at(data, at) == _LINE_FEED)
            ending, cells, at = byte_at(data, at), cells + 1, at + 1
            if ending != delimiter and ending != _LINE_FEED:
                return rows, -1, 0
        rows, line = rows + 1, line + 1
    return rows, cells, escaped


@inlined
def _next_separator(data: Bytes, at: int, delimiter: int) -> int:
    while at + WINDOW <= len(data):
        passed = bytes_before(data, at, delimiter, _LINE_FEED)
        if passed < WINDOW:
            return at + passed
        at += WINDOW
    while byte_at(data, at) != delimiter and byte_at(data, at) != _LINE_FEED:
        at += 1
    return at


@inlined
def _closing_quote(data: Bytes, at: int) -> tuple[int, int, bool]:
    """Also return the line feeds before it, and whether the cell has those or doubled quotes."""
    feeds, doubled = 0, False
    while at < len(data):
        if byte_at(data, at) == _QUOTE:
            if byte_at(data, at + 1) != _QUOTE:
                break
            at, doubled = at + 1, True
        at, feeds = at + 1, feeds + (byte_at(data, at) == _LINE_FEED)
    return at, feeds, doubled or feeds > 0


@kernel
def _gather(
    starts: Ints, ends: Ints, firsts: Ints, lasts: Ints, column: int, froms: Ints, tos: Ints
) -> None:
    for row in range(len(firsts)):
        cell = firsts[row] + column
        if cell < lasts[row]:
            froms[row], tos[row] = starts[cell], ends[cell]


@kernel
def _measure(
    data: Bytes, starts: Ints, ends: Ints, firsts: Ints, lasts: Ints, widths: Ints
) -> None:
    for row in range(len(widths)):
        cell = lasts[row] - 1
        while cell >= firsts[row] and _is_blank(data[starts[cell] : ends[cell]]):
            cell -= 1
        widths[row] = cell + 1 - firsts[row]


@inlined
def _is_blank(text: Bytes) -> bool:
    at = 0
    while at < len(text) and text[at] <= _SPACE:
        at += 1
    return at == len(text)
