"""Telling PO and XML from lines of text, by how a file opens."""

import re
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from itertools import chain
from os.path import isfile
from typing import Literal, NamedTuple

from hopefear.errors import InputError
from hopefear.files.lines import read_chunks
from hopefear.options.types import FilePath

Kind = Literal["text", "po", "xml"]

_STANDARD_INPUT = 0
_HEAD_BYTES = 1 << 18
_SECONDS_TO_WAIT = 0.5
_MARK = rb"[\s\xbb-\xff]*+"  # a byte-order mark of any encoding, and blank lines
# The root need not come first, since a declaration or comments may stand above it.
_XML = re.compile(_MARK + rb"(?:<\?xml\s|(?:<[?!].*?)?<(?:\w+:)?(?:tmx|xliff)[\s>])", re.DOTALL)
_PO = re.compile(
    rb'(?:\A\xef\xbb\xbf|\A\xff\xfe|\A\xfe\xff|^|\r)(?:#~)?[ \t]*msgid\s*"', re.MULTILINE
)
# What may stand above the first entry or the root, and then perhaps an unfinished line.
_PREAMBLE = re.compile(
    _MARK + rb'(?:<[?!].*|(?:(?:#|domain\s*")[^\n]*\n\s*)*+(?:msgctxt\s*".*|[^\n]*))', re.DOTALL
)


class Input(NamedTuple):
    """A file of which enough has been read to tell its kind."""

    path: str
    kind: Kind
    chunks: Iterator[bytes]

    @property
    def name(self) -> str:
        return "standard input" if self.path == "-" else self.path


def kind_of(opening: bytes) -> Kind:
    head = _head(opening)
    if _XML.match(head):
        return "xml"
    if b"msgid" not in head or not (found := _PO.search(head)):
        return "text"
    # Prose may quote a msgid. With a msgstr too, it is more likely a damaged catalogue.
    return "po" if b"msgstr" in head or _PREAMBLE.fullmatch(head, 0, found.start()) else "text"


def open_input(path: FilePath, plain: bool = False) -> Input:
    """From a pipe or a terminal, text still arrives line by line. `plain` says it is text."""
    is_file = isfile(_STANDARD_INPUT if str(path) == "-" else path)  # noqa: PTH113
    chunks = read_chunks(path, eager=not is_file)
    if plain:
        return Input(str(path), "text", chunks)
    opening = next(chunks, b"")
    while opening and _is_undecided(opening):
        reader = ThreadPoolExecutor(1)
        coming = reader.submit(next, chunks, b"")
        reader.shutdown(wait=False)
        # Whoever wrote `# Title` may be waiting for its translation.
        if opening.endswith(b"\n") and not wait([coming], _SECONDS_TO_WAIT).done:
            return Input(str(path), "text", _while_text(opening, coming, chunks))
        if not (more := coming.result()):
            break
        opening += more
    return Input(str(path), kind_of(opening), chain([opening], chunks))


def _head(opening: bytes) -> bytes:
    """Without NULs, the ASCII of UTF-16 reads as itself."""
    return opening[:_HEAD_BYTES].replace(b"\0", b"")


def _is_undecided(opening: bytes) -> bool:
    is_short = len(opening) < _HEAD_BYTES
    return is_short and kind_of(opening) == "text" and bool(_PREAMBLE.fullmatch(_head(opening)))


def _while_text(opening: bytes, coming: Future[bytes], rest: Iterator[bytes]) -> Iterator[bytes]:
    yield opening
    for chunk in chain([coming.result()], rest):
        opening += chunk
        if kind_of(opening) != "text":
            raise InputError(
                "the input has turned out to be PO or XML, after a pause in which its first lines "
                "were taken for text; save it to a file first, or pass --plain"
            )
        yield chunk
        if not _is_undecided(opening):
            break
    yield from rest
