"""The reader of TSV and CSV: PyArrow's, with line numbers and strict quoting added."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, groupby, islice
from operator import attrgetter
from typing import Any

import numpy as np

from hopefear.errors import InputError, counted, line_error
from hopefear.files.dialects import Dialect, has_quoting
from hopefear.files.lines import MAX_LINE_BYTES, Block
from hopefear.runtime.arrays import Bytes, Ints, starts_of
from hopefear.text.store import Texts

_QUOTED = rb'"[^"]*+(?:""[^"]*+)*+"'
_SPACE, _LINE_FEED = b" \n"
_BLOCKS_AT_A_TIME, _BLOCKS_TO_TELL_QUOTING = 3, 5
_ARROW_BLOCK_BYTES = 1 << 30


@dataclass(frozen=True)
class TextTable:
    """Cells as text, without the spaces that precede them. A short row is filled with blanks."""

    source: str
    columns: Sequence[Texts]
    lines: Ints  # where each row starts
    ragged: Mapping[int, list[str]] = field(default_factory=dict)  # by line: rows of other widths

    @classmethod
    def joined(cls, parts: Sequence["TextTable"]) -> "TextTable":
        columns = [Texts.joined(pieces) for pieces in zip(*(part.columns for part in parts))]
        ragged = {line: cells for part in parts for line, cells in part.ragged.items()}
        return cls(parts[0].source, columns, np.concatenate([x.lines for x in parts]), ragged)

    def __len__(self) -> int:
        return len(self.lines)

    def __getitem__(self, row: int) -> list[str]:
        return self.ragged.get(self.lines[row]) or [column[row] for column in self.columns]

    def __iter__(self) -> Iterator[tuple[int, list[str]]]:
        """Each row with its line."""
        rows = zip(self.lines.tolist(), zip(*self.columns))
        return ((line, self.ragged.get(line) or list(cells)) for line, cells in rows)

    def take(self, rows: Ints | slice) -> "TextTable":
        lines = self.lines[rows]
        kept = lines[np.isin(lines, list(self.ragged))].tolist() if self.ragged else []
        ragged = {line: self.ragged[line] for line in kept}
        return TextTable(self.source, [x.take(rows) for x in self.columns], lines, ragged)

    def without(self, rows: Sequence[int]) -> "TextTable":
        return self.take(np.delete(np.arange(len(self)), rows)) if rows else self

    def blank_rows(self) -> list[int]:
        rows = np.flatnonzero(first_bytes(self.columns[0]) <= _SPACE)
        for column in self.columns[1:] if len(rows) else ():
            rows = rows[first_bytes(column.take(rows)) <= _SPACE]
        return [row for row in rows.tolist() if not any(map(str.strip, self[row]))]

    def check_width(self, least: int, reason: str) -> None:
        """A row of another width has lost or gained a delimiter, so its columns are unsure."""
        width = len(self.columns)
        for line, cells in self.ragged.items():
            if len(cells) < least or any(map(str.strip, cells[width:])):
                problem = f"{counted(len(cells), 'field')} where {reason} {width}"
                raise line_error(self.source, line, f"{problem}; correct or remove the line")

    def error(self, row: int, problem: str) -> InputError:
        return line_error(self.source, self.lines[row], problem)


def read_table(block: Block, dialect: Dialect) -> TextTable:
    """Read a whole file's rows, of which the header, if any, is the first."""
    (whole,) = row_blocks(iter([block]), dialect)
    return split_cells(*whole)


def row_blocks(lines: Iterator[Block], dialect: Dialect) -> Iterator[tuple[Block, Dialect]]:
    """Regroup lines into blocks of whole rows, which `split_cells` can take in any order."""
    # Each block costs many short calls, between which threads wait for the GIL.
    groups = ([block, *islice(lines, _BLOCKS_AT_A_TIME - 1)] for block in lines)
    blocks = (replace(group[0], data=b"".join(x.data for x in group)) for group in groups)
    for block in blocks:
        if b'"' in block.data:
            sample = [block, *islice(blocks, 0 if dialect.is_quoted else _BLOCKS_TO_TELL_QUOTING)]
            dialect = dialect._replace(is_quoted=dialect.is_quoted or has_quoting(sample))
            rest: Iterator[Block] = chain(sample, blocks)
            if dialect.is_quoted:
                rest = _cut_between_rows(rest, dialect.delimiter)
            yield from ((each, dialect) for each in rest)
        else:
            yield block, dialect


def _cut_between_rows(blocks: Iterator[Block], delimiter: str) -> Iterator[Block]:
    """Also refuse a quoted cell that never ends or has text after it, as PyArrow does not."""
    mark = re.escape(delimiter).encode()
    # A quotation mark is text after a word and up to two spaces. After more, it opens a cell.
    in_text = b"|".join(rb"(?<=[^%b\n ] {%d})" % (mark, spaces) for spaces in range(3))
    pattern = rb'(?:[^"]++|(?<!%b)(?:%b)"|%b\r?[%b\n])*+' % (mark, in_text, _QUOTED, mark)
    well_quoted = re.compile(pattern)
    rest = None
    for block in blocks:
        if rest:
            block = Block(rest.source, rest.first_line, rest.data + block.data)
        data, end = block.data, len(block.data)
        start = end if _is_regularly_quoted(data, ord(delimiter)) else 0
        while (match := well_quoted.match(data, start, end)) and match.end() < end:
            end = data.rfind(b"\n", 0, match.end()) + 1
        rest = None
        if end < len(data):
            rest = Block(block.source, block.first_line + data.count(b"\n", 0, end), data[end:])
        if end:
            yield Block(block.source, block.first_line, data[:end])
        if len(data) - end > MAX_LINE_BYTES:
            break
    if rest:
        problem = "a quoted cell does not end at a separator; check the line's quotation marks"
        raise line_error(rest.source, rest.first_line, problem)


def _is_regularly_quoted(data: bytes, delimiter: int) -> bool:
    """Whether quotation marks only open and close cells, or are doubled: a quick, usual case."""
    array, edges = np.frombuffer(data, np.uint8), [delimiter, *b'\n"']
    (marks,) = (array == ord('"')).nonzero()
    after = marks[1::2] + 1
    after += (array[after] == ord("\r")) & (array.take(after + 1, mode="clip") == _LINE_FEED)
    return len(marks) % 2 == 0 and bool(np.isin(array[np.r_[marks[::2] - 1, after]], edges).all())


def split_cells(block: Block, dialect: Dialect) -> TextTable:
    data = block.data.replace(b"\r\n", b"\n") if b"\r" in block.data else block.data
    dialect = dialect._replace(is_quoted=dialect.is_quoted and b'"' in data)
    columns, ragged = _parse(data, dialect)
    # `paste` leaves a carriage return between a closing quotation mark and the next delimiter.
    if _has_padding(columns, ragged, dialect.delimiter) or (dialect.is_quoted and b"\r" in data):
        columns, ragged = _parse(_without_padding(data, dialect), dialect)
    heights = np.ones(len(columns[0]), np.int64)
    for column in columns if dialect.is_quoted else ():
        if b"\n" in column.data:
            feeds = np.flatnonzero(column.array == _LINE_FEED)
            heights += feeds.searchsorted(column.ends) - feeds.searchsorted(column.starts)
    if ragged:
        rows = list(ragged.values())
        places = np.array(list(ragged)) - np.arange(len(rows))
        order = np.insert(np.arange(len(heights)), places, len(heights) + np.arange(len(rows)))
        heights = np.insert(heights, places, [1 + "".join(row).count("\n") for row in rows])
        added = (Texts.of("".join(row[at : at + 1]) for row in rows) for at in range(dialect.width))
        columns = [Texts.joined(pair).take(order) for pair in zip(columns, added)]
    lines = block.first_line + starts_of(heights)[:-1]
    return TextTable(block.source, columns, lines, {int(lines[x]): ragged[x] for x in ragged})


def _parse(data: bytes, dialect: Dialect) -> tuple[list[Texts], dict[int, list[str]]]:
    """Return the columns of the rows that have the dialect's width, and the others by number."""
    delimiter, width, is_quoted = dialect
    # A lone column, such as a score on each line, is not worth importing PyArrow for.
    if not data or (width == 1 and not is_quoted and delimiter.encode() not in data):
        return [Texts.of_lines(data)] * width, {}
    from pyarrow import csv, large_string, py_buffer

    # PyArrow would end a row at a stray carriage return.
    escape = b"\r" in data and "\\"
    if escape:
        data = data.replace(b"\\", b"\\\\").replace(b"\r", b"\\\r")
    skipped: list[Any] = []

    def skip(row: Any) -> str:
        skipped.append(row)
        return "skip"

    def read(data: bytes, width: int) -> list[Texts]:
        names = list(map(str, range(width)))
        table = csv.read_csv(
            py_buffer(data),
            csv.ReadOptions(column_names=names, use_threads=False, block_size=_ARROW_BLOCK_BYTES),
            csv.ParseOptions(
                delimiter=delimiter,
                quote_char=is_quoted and '"',
                escape_char=escape,
                newlines_in_values=len(data) > _ARROW_BLOCK_BYTES,
                ignore_empty_lines=False,
                invalid_row_handler=skip,
            ),
            csv.ConvertOptions(column_types=dict.fromkeys(names, large_string()), check_utf8=False),
        )
        return list(map(texts_of_arrow, table.columns))

    columns, width_of = read(data, width), attrgetter("actual_columns")
    ragged: dict[int, list[str]] = {}
    for size, group in groupby(sorted(skipped, key=width_of), width_of):
        rows = list(group)
        # A row's text comes without its last carriage return, even one that is escaped.
        cells = zip(*read("".join(f"{row.text}\r\n" for row in rows).encode(), size))
        ragged |= {row.number - 1: list(found) for row, found in zip(rows, cells)}
    return columns, dict(sorted(ragged.items()))


def _has_padding(columns: list[Texts], ragged: dict[int, list[str]], delimiter: str) -> bool:
    """Whether spaces precede any cell. Where they are the delimiter, they make empty cells."""
    cells = [*columns, Texts.of(chain.from_iterable(ragged.values()))]
    if delimiter == " ":
        return not all(each.sizes.all() for each in cells)
    return any(b" " in each.data and _SPACE in first_bytes(each) for each in cells)


def _without_padding(data: bytes, dialect: Dialect) -> bytes:
    cell = rb"(?:(%b)\r?)?" % _QUOTED if dialect.is_quoted else b"()"
    mark = re.escape(dialect.delimiter).encode()
    return re.sub(rb'(?<![^%b\n])(?=[ "]) *+%b' % (mark, cell), rb"\1", data)


def first_bytes(cells: Texts) -> Bytes:
    """The first byte of each cell, or 0 if it is empty."""
    if not cells.data:
        return np.zeros(len(cells), np.uint8)
    return np.asarray(cells.array.take(cells.starts, mode="clip") * (cells.starts < cells.ends))


def texts_of_arrow(column: Any) -> Texts:
    """Take Arrow's strings, which must have no nulls, without making an object of each."""
    parts = []
    for chunk in filter(len, column.chunks):
        _, offsets, data = chunk.buffers()
        kind = np.int64 if str(chunk.type) == "large_string" else np.int32
        bounds: Any = np.frombuffer(offsets, kind)[chunk.offset :][: len(chunk) + 1]
        text = data[bounds[0] : bounds[-1]].to_pybytes()
        parts.append(Texts.between(text, bounds - np.int64(bounds[0])))
    return parts[0] if len(parts) == 1 else Texts.joined(parts or [Texts.of([])])
