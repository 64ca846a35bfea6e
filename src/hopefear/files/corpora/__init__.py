"""Files that hold both sides of a corpus, told apart by content."""

from collections.abc import Sequence
from typing import Any

from hopefear.files.corpora.delimited import read_delimited
from hopefear.files.corpora.sheet import Sheet
from hopefear.files.documents.kinds import kind_of
from hopefear.files.fields import is_json, json_records, not_an_object
from hopefear.files.lines import Block, blocks_of, read_chunks
from hopefear.options.types import FilePath

SEPARATOR = b"|||"


def read_corpus(
    path: FilePath, columns: list[str] | None, like: Sequence[str], with_codes: bool
) -> Sheet | Block:
    """Lines of `source ||| target` come as they are."""
    source, chunks = str(path), list(read_chunks(path))
    # XML and PO name their own encodings, so their readers get the bytes.
    kind = kind_of(b"".join(chunks[:1]))
    if kind == "xml":
        from hopefear.files.corpora.memories import read_xml

        return read_xml(source, b"".join(chunks), with_codes)
    if kind == "po":
        from hopefear.files.corpora.catalogues import read_po

        return read_po(source, b"".join(chunks))
    block = Block.joined(source, blocks_of(source, iter(chunks)))
    sample = block.sample()
    if is_json(sample):
        return _read_json(block)
    lines = [line for line in sample.data.splitlines() if line.strip()]
    if 2 * sum(SEPARATOR in line for line in lines) >= len(lines):
        return block
    return read_delimited(block, columns, like)


def _read_json(block: Block) -> Sheet:
    """The fields of an inner object count too, as in `{"translation": {"de": ..., "en": ...}}`."""
    records = []
    for line, value in json_records(iter([block])):
        for record in value if isinstance(value, list) else [value]:
            if not isinstance(record, dict):
                raise not_an_object(block.source, line, record)
            records.append((line, _texts_of(record)))
    return Sheet.of_records(block.source, records)


def _texts_of(record: dict[str, Any]) -> dict[str, str]:
    texts = {name: text for name, text in record.items() if isinstance(text, str)}
    for outer, inner in record.items():
        for name, text in inner.items() if isinstance(inner, dict) else ():
            if isinstance(text, str):
                texts[f"{outer}.{name}" if name in texts else name] = text
    return texts
