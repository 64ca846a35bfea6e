"""Files of hypotheses or references: plain, `id text` or `text (id)` lines, tables or JSON."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, product
from typing import Any

from hopefear.errors import InputError, line_error, listed, note
from hopefear.text.fields import ID_FIELDS, TEXT_FIELDS, find_field, is_json, json_records
from hopefear.text.files import Block, FilePath, filled_lines, read_whole
from hopefear.text.segments import ID_LIKE, Segments
from hopefear.text.store import Texts
from hopefear.text.tables import TITLE_LINES, Table, cells_of, has_quoting, split_table

_TRN = re.compile(r"(.*)\(([^\s()]+)\)")
# An id and the mark after it, as in `u1,text`, but not in `1,000 people` or `In 2001, they`.
_ID_CELL = re.compile(r'"?((?=[^,;\t]*[\d_])\w[\w.:/#+-]*)"?(\t|;(?! )|,(?![ \d]))')


def read_segments(path: FilePath, fields: Sequence[str], keyed: bool | None) -> list[Segments]:
    """`fields` are the usual names of the text in JSON, where a list makes several sets."""
    block = read_whole(path)
    source, texts = block.source, Texts.of_lines(block.data)
    if keyed is False or not block.data:
        return [Segments(source, texts)]
    if is_json(block):
        return _of_json(block, fields)
    return _of_table(block, fields) or [_of_trn(source, texts) or Segments(source, texts)]


def sets_of(source: str, texts: Sequence[Sequence[str]], ids: list[str] | None) -> list[Segments]:
    """Make sets out of each sentence's texts. A sentence with fewer is blank in the rest."""
    return [
        Segments(source, Texts.of("".join(own[at : at + 1]) for own in texts), ids)
        for at in range(max([1, *map(len, texts)]))
    ]


def _of_trn(source: str, texts: Texts) -> Segments | None:
    found = {}
    for row in range(len(texts)):
        if line := texts[row].strip():
            match = line.endswith(")") and _TRN.fullmatch(line)
            if not match or match[2] in found or not ID_LIKE.fullmatch(match[2]):
                return None
            found[match[2]] = match[1].rstrip()
    # A title with its year, such as `Alien (1979)`, is text.
    if not found or (len(found) < 20 and all(map(str.isdigit, found))):
        return None
    return Segments(source, Texts.of(found.values()), list(found))


def _of_table(block: Block, fields: Sequence[str]) -> list[Segments]:
    """A header names the ids and the texts, or else each line opens with an id in a cell."""
    sample = list(islice(filled_lines([block.sample()]), TITLE_LINES))
    for (number, line), delimiter in product(sample, "\t,;"):
        names = cells_of(line, delimiter) if delimiter in line else []
        name = find_field(names, [*fields, *TEXT_FIELDS])
        if name and (key := find_field(set(names) - {name}, ID_FIELDS[:-2])):
            is_quoted = '"' in line or has_quoting([block], delimiter)
            table = split_table(block.from_line(number), delimiter, is_quoted).take(slice(1, None))
            return _of_rows(table, len(names), names.index(key), names.index(name))
    openings = [_ID_CELL.match(line) for _, line in sample]
    marks = {found and found[2] for found in openings}
    if len(marks) > 1 or None in marks or len({x and x[1] for x in openings}) < max(len(sample), 2):
        return []
    delimiter = str(marks.pop())
    # A bare tab is one more space between an id and its text.
    is_table = has_quoting([block], delimiter)
    return _of_rows(split_table(block, delimiter), 2, 0, 1) if is_table else []


def _of_rows(table: Table, width: int, key: int, text: int) -> list[Segments]:
    table = table.take(table.widths > 0)
    table.check_width(key + 1, width, "the table has")
    ids, texts = ([cell.strip() for cell in table.column(at)] for at in (key, text))
    return _by_id(table.source, zip(table.lines.tolist(), ids, ([each] for each in texts)), True)


def _by_id(source: str, rows: Iterable[tuple[int, str, list[str]]], keyed: bool) -> list[Segments]:
    texts: dict[str, list[str]] = {}
    for line, key, own in rows:
        # Flat n-best rows repeat their sentence's reference.
        if texts.setdefault(key, own) != own:
            raise line_error(source, line, f"id {key} occurs twice, with another text")
    return sets_of(source, list(texts.values()), list(texts) if keyed else None)


def texts_in(value: Any) -> list[str] | None:
    """A field's one text or several. A right answer may be a number."""
    own = value if isinstance(value, list) else [value]
    return list(map(str, own)) if all(type(x) in (str, int, float) for x in own) else None


def _of_json(block: Block, fields: Sequence[str]) -> list[Segments]:
    source, records = block.source, list(_records(block))
    first = records[0][1] if records else {}
    if (name := find_field(first, fields)) is None:
        raise InputError(
            f"{source} is JSON with no field for the text among {listed(first, 20)}; name one "
            f"{listed(fields)}, or pass --no-keyed if each line is itself the text"
        )
    key = find_field(first.keys() - {name}, ID_FIELDS)
    rows = []
    for at, (line, record) in enumerate(records):
        if (own := texts_in(record.get(name))) is None:
            raise line_error(source, line, f"{name} must be a string, or a list of strings")
        if key and key not in record:
            raise line_error(source, line, f"{key} is missing")
        rows.append((line, str(record[key] if key else at), own))
    note(f"{source}: text from {name}" + (f", id from {key}" if key else ""))
    return _by_id(source, rows, bool(key))


def _records(block: Block) -> Iterator[tuple[int, Any]]:
    for line, value in json_records(iter([block])):
        if isinstance(value, dict) and all(isinstance(each, dict) for each in value.values()):
            value = [{"id": key, **each} for key, each in value.items()]
        for record in value if isinstance(value, list) else [value]:
            yield line, record if isinstance(record, dict) else {}
