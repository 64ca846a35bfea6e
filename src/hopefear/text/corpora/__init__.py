"""Files that hold both sides of a corpus, told apart by content."""

import re
from itertools import chain

from hopefear.text.corpora.delimited import read_delimited
from hopefear.text.corpora.sheet import Sheet
from hopefear.text.fields import is_json, json_records, not_an_object
from hopefear.text.files import Block, FilePath, blocks_of, read_chunks

_OPENING_BYTES = 1 << 16
_XML = re.compile(rb"[^<a-z]{0,9}(<[?!][^>]*>[^<]*)*<(\w+:)?(tmx|xliff)\b")
_PO = re.compile(rb'^msgid[ \t]+"', re.MULTILINE)
SEPARATOR = b"|||"


def read_corpus(path: FilePath, columns: list[str] | None) -> Sheet | Block:
    """Lines of `source ||| target` come as they are."""
    source, chunks = str(path), list(read_chunks(path))
    # XML names its own encoding, so its parser gets the bytes.
    if chunks and _XML.match(chunks[0][:_OPENING_BYTES].replace(b"\0", b"")):
        from hopefear.text.corpora.memories import read_xml

        return read_xml(source, b"".join(chunks))
    block = Block.joined(source, blocks_of(source, iter(chunks)))
    sample = block.sample()
    if is_json(sample):
        return _read_json(block)
    if _PO.search(sample.data):
        from hopefear.text.corpora.memories import read_po

        return read_po(block)
    lines = [line for line in sample.data.splitlines() if line.strip()]
    if 2 * sum(SEPARATOR in line for line in lines) >= len(lines):
        return block
    return read_delimited(block, columns)


def _read_json(block: Block) -> Sheet:
    """The fields of an inner object count too, as in `{"translation": {"de": ..., "en": ...}}`."""
    records = []
    for line, value in json_records(iter([block])):
        for record in value if isinstance(value, list) else [value]:
            if not isinstance(record, dict):
                raise not_an_object(block.source, line, record)
            inner = (each.items() for each in record.values() if isinstance(each, dict))
            fields = chain(record.items(), *inner)
            records.append((line, {name: x for name, x in fields if isinstance(x, str)}))
    return Sheet.of_records(block.source, records)
