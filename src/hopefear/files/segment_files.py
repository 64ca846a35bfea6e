"""Files of hypotheses or references: plain, `id text` or `text (id)` lines, tables or JSON."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from hopefear.errors import InputError, line_error, listed, note
from hopefear.files.dialects import TITLE_LINES, Dialect, cells_of, has_quoting, possible_headers
from hopefear.files.fields import (
    ID_FIELDS,
    TEXT_FIELDS,
    find_field,
    is_json,
    is_one_of,
    json_records,
)
from hopefear.files.ids import ID_MARK, Evidence, evidence_of
from hopefear.files.lines import Block, filled_lines, read_whole
from hopefear.files.segments import IdLayout, Segments, title_error
from hopefear.files.tables import TextTable, read_table
from hopefear.files.trn import trn_layout
from hopefear.options.types import FilePath
from hopefear.text.store import Texts

# An id and the mark after it, as in `u1,text`, but not in `1,000 people` or `In 2001, they`.
_ID_CELL = re.compile(rf'"?((?=[^,;\t]*{ID_MARK})\w[\w.:/#+-]*)"?(\t|;(?! )|,(?![ \d]))')
_COLUMN_NAME = re.compile(r"([^\W\d][\w.-]*)?")
_DELIMITERS = {".csv": ",", ".tsv": "\t"}
# Beside one of these, `text` may as well be the source or the prompt.
_OUTPUT_FIELDS = ("translation", "output", "response", "completion", "generation")


def read_segments(path: FilePath, fields: Sequence[str], keyed: bool | None) -> list[Segments]:
    """`fields` are the usual names of the text in JSON, where a list makes several sets."""
    block = read_whole(path)
    plain = Segments(block.source, Texts.of_lines(block.data), is_file=True)
    if keyed is False or not block.data:
        return [plain]
    if is_json(block):
        return _of_json(block, fields)
    if sets := _under_header(block, fields):
        return sets
    layout = _cells_layout(block) or trn_layout(plain)
    if layout and (keyed or layout.evidence == Evidence.CERTAIN):
        return [layout.read()]
    return [replace(plain, layout=layout)]


def read_field(path: FilePath, name: str) -> Segments | None:
    """One field of JSON or of a table, if the file is such and has it."""
    block = read_whole(path)
    if is_json(block):
        has_field = any(find_field(record, [name]) for _, record in _records(block))
        return _of_json(block, [name])[0] if has_field else None
    has_field = any(find_field(header.names, [name]) for header in possible_headers(block))
    return next(iter(_under_header(block, [name])), None) if has_field else None


def sets_of(source: str, texts: Sequence[Sequence[str]], ids: list[str] | None) -> list[Segments]:
    """Make sets out of each sentence's texts. A sentence with fewer is blank in the rest."""
    return [
        Segments(source, Texts.of("".join(each[at : at + 1]) for each in texts), ids)
        for at in range(max([1, *map(len, texts)]))
    ]


def _under_header(block: Block, fields: Sequence[str]) -> list[Segments]:
    """Read a table whose header names the texts, and perhaps the ids."""
    named = _delimiter_by_name(block)
    for header in possible_headers(block):
        line, names, delimiter = header.text, header.names, header.delimiter
        is_alone = header.is_first and delimiter == named and not re.search("[\t,;]", line)
        if delimiter not in line and not is_alone:
            continue
        if not (name := find_field(names, [*fields, *TEXT_FIELDS])):
            continue
        key = find_field(set(names) - {name}, ID_FIELDS[:-2])
        # Without an id to name, a header must not read like prose.
        is_bare = " " not in line.strip() and all(map(_COLUMN_NAME.fullmatch, names))
        if key or (header.is_first and (named or is_bare)):
            table = read_table(block.from_line(header.line), header.dialect).take(slice(1, None))
            if other := _other_text_field(name, names):
                ours, theirs = (list(table.columns[names.index(x)]) for x in (name, other))
                if ours != theirs:
                    raise _two_texts(block.source, name, other, fields)
            note(_fields_taken(block.source, name, key))
            at = names.index(key) if key else None
            return [_of_rows(table, at, names.index(name))]
    return []


def _delimiter_by_name(block: Block) -> str | None:
    suffixes = Path(block.source.lower()).suffixes[-2:]
    return next((_DELIMITERS[each] for each in suffixes if each in _DELIMITERS), None)


def _cells_layout(block: Block) -> IdLayout | None:
    """Each line of a table without a header opens with an id in a cell."""
    sample = islice(filled_lines([block.sample()]), TITLE_LINES)
    matches = [_ID_CELL.match(line) for _, line in sample]
    cells = [found for found in matches if found]
    marks = {found[2] for found in cells}
    if len(marks) != 1 or len(cells) < len(matches) - 1 or len({x[1] for x in cells}) < 2:
        return None
    delimiter = marks.pop()
    # A bare tab is one more space between an id and its text.
    if delimiter == "\t" and not cells[0][0].startswith('"') and not has_quoting([block]):
        return None
    keys = [found[1] for found in map(_ID_CELL.match, block.lines()) if found]
    evidence = Evidence.CERTAIN if _delimiter_by_name(block) else evidence_of(keys)
    return IdLayout("open", keys, evidence, partial(_of_cells, block, delimiter))


def _of_cells(block: Block, delimiter: str) -> Segments:
    number, first = next(filled_lines([block.sample()]))
    if " " in cells_of(first, delimiter)[0]:
        raise title_error(block.source, number, first)
    return _of_rows(read_table(block, Dialect(delimiter, 2, is_quoted=True)), 0, 1)


def _of_rows(table: TextTable, key: int | None, text: int) -> Segments:
    if key is None:
        # Rows pair by their place, so an empty one is a sentence too.
        table.check_width(1, "the table has")
        return Segments(table.source, Texts.of(map(str.strip, table.columns[text])), is_file=True)
    table = table.without(table.blank_rows())
    table.check_width(key + 1, "the table has")
    ids, texts = ([cell.strip() for cell in table.columns[at]] for at in (key, text))
    rows = zip(table.lines.tolist(), ids, ([each] for each in texts))
    return _by_id(table.source, rows, True)[0]


def _other_text_field(name: str, names: Collection[str]) -> str | None:
    # The records that `rerank` writes have a rank, and their `text` is the winner.
    is_ambiguous = is_one_of(name, ("text",)) and "rank" not in names
    return find_field(names, _OUTPUT_FIELDS) if is_ambiguous else None


def _two_texts(source: str, name: str, other: str, fields: Sequence[str]) -> InputError:
    return InputError(
        f"{source} has both {name} and {other}, which differ; name the one to score {fields[0]}"
    )


def _fields_taken(source: str, name: str, key: str | None) -> str:
    return f"{source}: text from {name}" + (f", id from {key}" if key else "")


def _by_id(source: str, rows: Iterable[tuple[int, str, list[str]]], keyed: bool) -> list[Segments]:
    texts: dict[str, list[str]] = {}
    for line, key, found in rows:
        # Flat n-best rows repeat their sentence's reference.
        if texts.setdefault(key, found) != found:
            raise line_error(source, line, f"id {key} occurs twice, with another text")
    return sets_of(source, list(texts.values()), list(texts) if keyed else None)


def texts_in(value: Any) -> list[str] | None:
    """A field's one text or several. A right answer may be a number."""
    found = value if isinstance(value, list) else [value]
    return list(map(str, found)) if all(type(x) in (str, int, float) for x in found) else None


def _of_json(block: Block, fields: Sequence[str]) -> list[Segments]:
    source, records = block.source, list(_records(block))
    # A field that the first record lacks is an error there, and no reason to take another.
    names = dict.fromkeys(name for _, record in records for name in record)
    if (name := find_field(names, fields)) is None:
        raise InputError(
            f"{source} is JSON with no field for the text among {listed(names, 20)}; name one "
            f"{listed(fields)}, or pass --no-keyed if each line is itself the text"
        )
    other = _other_text_field(name, names)
    if other and any(record.get(name) != record.get(other) for _, record in records):
        raise _two_texts(source, name, other, fields)
    key = find_field(names.keys() - {name}, ID_FIELDS)
    rows = []
    for at, (line, record) in enumerate(records):
        if (found := texts_in(record.get(name))) is None:
            raise line_error(source, line, f"{name} must be a string, or a list of strings")
        if key and key not in record:
            raise line_error(source, line, f"{key} is missing")
        rows.append((line, str(record[key] if key else at), found))
    note(_fields_taken(source, name, key))
    return _by_id(source, rows, bool(key))


def _records(block: Block) -> Iterator[tuple[int, Any]]:
    for line, value in json_records(iter([block])):
        if isinstance(value, dict) and all(isinstance(each, dict) for each in value.values()):
            value = [{"id": key, **each} for key, each in value.items()]
        for record in value if isinstance(value, list) else [value]:
            yield line, record if isinstance(record, dict) else {}
