"""Reading text files, compressed or not, as whole lines of UTF-8."""

import codecs
import os
from codecs import BOM_UTF8, BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from io import BufferedIOBase
from itertools import chain
from pathlib import Path
from typing import TypeGuard, cast

import numpy as np
from xopen import xopen

from hopefear.errors import InputError, line_error
from hopefear.options.types import FilePath

MAX_LINE_BYTES = 64 << 20
_BLOCK_BYTES = 1 << 21
_SAMPLE_BYTES = 1 << 16
# By resolved path, and under None for all other files.
_encodings: ContextVar[Mapping[Path | None, str]] = ContextVar("encodings")
# No text holds a NUL, so this leaves a mark whose line can be named.
codecs.register_error("hopefear", lambda error: ("\0", cast(UnicodeDecodeError, error).end))


@dataclass(frozen=True)
class Block:
    """Some lines of a file. `data` is valid UTF-8 and ends in a line feed."""

    source: str
    first_line: int
    data: bytes

    @classmethod
    def joined(cls, path: FilePath, blocks: Iterable["Block"]) -> "Block":
        """A whole file as one block, which may be empty."""
        return cls(str(path), 1, b"".join(block.data for block in blocks))

    def lines(self) -> list[str]:
        # Only a line feed ends a line: corpora hold stray carriage returns and U+2028.
        return self.data.decode().replace("\r\n", "\n").split("\n")[:-1]

    def from_line(self, line: int) -> "Block":
        start = 0
        for _ in range(line - self.first_line):
            start = self.data.index(b"\n", start) + 1
        return Block(self.source, line, self.data[start:])

    def sample(self) -> "Block":
        """Enough of the first lines to tell the format from."""
        start = len(self.data) - len(self.data.lstrip())
        end = self.data.find(b"\n", start + _SAMPLE_BYTES) + 1
        return Block(self.source, self.first_line, self.data[: end or None])


def is_path(value: object) -> TypeGuard[FilePath]:
    return isinstance(value, str | os.PathLike)


@contextmanager
def read_as(encoding: str | Iterable[str] | Mapping[FilePath, str] | None) -> Iterator[None]:
    """Take `NAME` for all files, or `FILE=NAME` for one; or several of those, or a mapping."""
    if isinstance(encoding, Mapping):
        encoding = [f"{path}={name}" for path, name in encoding.items()]
    encodings = dict(_encodings.get({}))
    for each in [encoding] if isinstance(encoding, str) else encoding or ():
        path, _, name = each.rpartition("=")
        try:
            "a".encode(name)
        except (LookupError, UnicodeError):
            raise InputError(f"unknown encoding {name!r}; try one such as cp1252") from None
        encodings[Path(path).resolve() if path else None] = name
    token = _encodings.set(encodings)
    try:
        yield
    finally:
        _encodings.reset(token)


def read_blocks(path: FilePath, eager: bool = False) -> Iterator[Block]:
    """Read a file, or standard input for `-`, in blocks of whole lines.

    If `eager`, lines come as they arrive, and those before a bad one come before its error.
    """
    return blocks_of(str(path), read_chunks(path, eager), eager)


def read_whole(path: FilePath) -> Block:
    return Block.joined(path, read_blocks(path))


def blocks_of(source: str, chunks: Iterator[bytes], eager: bool = False) -> Iterator[Block]:
    encodings, first = _encodings.get({}), next(chunks, b"")
    marked = "UTF-16" if first.startswith((BOM_UTF16_LE, BOM_UTF16_BE)) else None
    encoding = encodings and (encodings.get(Path(source).resolve()) or encodings.get(None))
    name, chunks = encoding or marked or "UTF-8", chain([first], chunks)
    if codecs.lookup(name).name != "utf-8":
        chunks = _transcoded(source, chunks, name)
    line, rest = 1, b""
    for chunk in chunks:
        cut = chunk.rfind(b"\n") + 1
        if cut:
            data = b"".join((rest, memoryview(chunk)[:cut]))
            block, rest = Block(source, line, data), b""
            line += int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n")))
            yield from _checked(block, name, eager)
        rest += chunk[cut:]
        if len(rest) > MAX_LINE_BYTES:
            raise line_error(source, line, f"longer than the limit of {MAX_LINE_BYTES >> 20} MB")
    if line == 1:
        # With no line feed anywhere, carriage returns are the line ends of an old Mac editor.
        rest = rest.replace(b"\r", b"\n").removesuffix(b"\n")
    if rest.removeprefix(BOM_UTF8):
        yield from _checked(Block(source, line, rest + b"\n"), name, eager)


def peeked(blocks: Iterator[Block]) -> tuple[Block, Iterator[Block]]:
    """Return a sample of the first block, which is empty if there is none, and then them all."""
    first = next(blocks, None)
    return (first.sample(), chain([first], blocks)) if first else (Block("", 1, b""), blocks)


def filled_lines(blocks: Iterable[Block]) -> Iterator[tuple[int, str]]:
    """Yield each line that is not blank, with its number."""
    for block in blocks:
        for number, line in enumerate(block.lines(), block.first_line):
            if line and not line.isspace():
                yield number, line


def _transcoded(source: str, chunks: Iterator[bytes], encoding: str) -> Iterator[bytes]:
    try:
        yield from (text.encode() for text in codecs.iterdecode(chunks, encoding, "hopefear"))
    except UnicodeError as error:
        raise InputError(f"{source} is not {encoding} text: {error}") from None


def read_chunks(path: FilePath, eager: bool = False) -> Iterator[bytes]:
    source = str(path)
    try:
        with xopen(source, "rb", threads=0) as file:
            read = cast(BufferedIOBase, file).read1 if eager else file.read
            while chunk := read(_BLOCK_BYTES):
                yield chunk
    except EOFError:
        raise InputError(f"{source} is truncated; copy or compress it again") from None
    except Exception as error:  # every decompressor has an error class of its own
        cause = getattr(error, "strerror", None) or f"it is damaged or truncated ({error})"
        raise InputError(f"cannot read {source}: {cause}") from None


def _checked(block: Block, encoding: str, eager: bool) -> Iterator[Block]:
    source, first_line, data = block.source, block.first_line, block.data
    fault = data.find(0)
    if not data.isascii():
        try:
            data.decode()
        except UnicodeDecodeError as error:
            fault = error.start if fault < 0 else min(fault, error.start)
    if fault >= 0:
        if eager and (sound := data[: data.rfind(b"\n", 0, fault) + 1]):
            yield from _checked(Block(source, first_line, sound), encoding, eager)
        remedy = f"save it as UTF-8, or name its encoding, as in --encoding {source}=cp1252"
        problem = f"not {encoding} text; {remedy}"
        name = "standard input" if source == "-" else source
        raise line_error(name, first_line + data.count(b"\n", 0, fault), problem)
    if BOM_UTF8[0] in data:
        # Files joined by `cat` keep their byte-order marks.
        data = data.removeprefix(BOM_UTF8).replace(b"\n" + BOM_UTF8, b"\n")
    yield Block(source, first_line, data)
