"""Files of hypotheses or references: plain or `id text` lines, sclite's `text (id)`, or JSON."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from hopefear.errors import line_error, note
from hopefear.text.fields import ID_FIELDS, find_field, is_json, json_records
from hopefear.text.files import Block, FilePath, read_blocks
from hopefear.text.segments import ID_LIKE, Segments
from hopefear.text.store import Texts

_TRN = re.compile(r"(.*)\(([^\s()]+)\)")


def read_segments(path: FilePath, fields: Sequence[str], keyed: bool | None) -> list[Segments]:
    """`fields` are the usual names of the text in JSON, where a list makes several sets."""
    source, blocks = str(path), list(read_blocks(path))
    texts = Texts.of_lines(Block.joined(path, blocks).data)
    if keyed is False or not blocks:
        return [Segments(source, texts)]
    if is_json(blocks[0]) and (sets := _of_json(source, blocks, fields)):
        return sets
    return [_of_trn(source, texts) or Segments(source, texts)]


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


def _of_json(source: str, blocks: list[Block], fields: Sequence[str]) -> list[Segments]:
    records = list(_records(blocks))
    first = records[0][1] if records else {}
    if (name := find_field(first, fields)) is None:
        return []  # the texts themselves are JSON
    key = find_field(first.keys() - {name}, ID_FIELDS)
    texts: dict[str, list[str]] = {}
    for at, (line, record) in enumerate(records):
        own = [record[name]] if isinstance(record.get(name), str) else record.get(name)
        if not isinstance(own, list) or not all(isinstance(each, str) for each in own):
            raise line_error(source, line, f"{name} must be a string, or a list of strings")
        if key and key not in record:
            raise line_error(source, line, f"{key} is missing")
        # Flat n-best rows repeat their sentence's reference.
        if texts.setdefault(str(record[key]) if key else str(at), own) != own:
            raise line_error(source, line, f"id {record[key]} occurs twice, with another {name}")
    note(f"{source}: text from {name}" + (f", id from {key}" if key else ""))
    return sets_of(source, list(texts.values()), list(texts) if key else None)


def _records(blocks: list[Block]) -> Iterator[tuple[int, Any]]:
    for line, value in json_records(iter(blocks)):
        if isinstance(value, dict) and all(isinstance(each, dict) for each in value.values()):
            value = [{"id": key, **each} for key, each in value.items()]
        for record in value if isinstance(value, list) else [value]:
            yield line, record if isinstance(record, dict) else {}
