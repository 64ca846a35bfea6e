"""Reading text files, compressed or not, as whole lines of UTF-8."""

import os
from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from io import BufferedIOBase
from typing import cast

import numpy as np
from xopen import xopen

from hopefear.errors import InputError, line_error

FilePath = str | os.PathLike[str]

MAX_LINE_BYTES = 64 << 20
_BLOCK_BYTES = 1 << 21
_SAMPLE_BYTES = 1 << 16


@dataclass(frozen=True)
class Block:
    """Some lines of a file. `data` is valid UTF-8 and ends in a line feed."""

    source: str
    first_line: int
    data: bytes

    def lines(self) -> list[str]:
        # Only a line feed ends a line: corpora hold stray carriage returns and U+2028.
        return self.data.decode().replace("\r\n", "\n").split("\n")[:-1]

    def sample(self) -> "Block":
        """Enough of the opening lines to tell the format from."""
        start = len(self.data) - len(self.data.lstrip())
        end = self.data.find(b"\n", start + _SAMPLE_BYTES) + 1
        return Block(self.source, self.first_line, self.data[: end or None])


def read_blocks(path: FilePath, eager: bool = False) -> Iterator[Block]:
    """Read a file, or standard input for `-`, in blocks of whole lines.

    If `eager`, lines come as they arrive, and those before a bad one come before its error.
    """
    source, line, rest = str(path), 1, b""
    for chunk in _chunks(source, eager):
        cut = chunk.rfind(b"\n") + 1
        if cut:
            data = b"".join((rest, memoryview(chunk)[:cut]))
            rest = b""
            yield from _checked(source, line, data, eager)
            line += int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n")))
        rest += chunk[cut:]
        if len(rest) > MAX_LINE_BYTES:
            raise line_error(source, line, f"longer than the limit of {MAX_LINE_BYTES >> 20} MB")
    if line == 1:
        # With no line feed anywhere, carriage returns are the line ends of an old Mac editor.
        rest = rest.replace(b"\r", b"\n").removesuffix(b"\n")
    if rest.removeprefix(BOM_UTF8):
        yield from _checked(source, line, rest + b"\n", eager)


def filled_lines(blocks: Iterable[Block]) -> Iterator[tuple[int, str]]:
    """Yield each line that is not blank, with its number."""
    for block in blocks:
        for number, line in enumerate(block.lines(), block.first_line):
            if line and not line.isspace():
                yield number, line


def _chunks(source: str, eager: bool) -> Iterator[bytes]:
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


def _checked(source: str, first_line: int, data: bytes, eager: bool) -> Iterator[Block]:
    fault = data.find(0)
    if not data.isascii():
        try:
            data.decode()
        except UnicodeDecodeError as error:
            fault = error.start if fault < 0 else min(fault, error.start)
    if fault >= 0:
        if eager and (sound := data[: data.rfind(b"\n", 0, fault) + 1]):
            yield from _checked(source, first_line, sound, eager)
        problem = f"not UTF-8 text (byte {data[fault]:#04x}); save the file with the UTF-8 encoding"
        name = "standard input" if source == "-" else source
        raise line_error(name, first_line + data.count(b"\n", 0, fault), problem)
    if BOM_UTF8[0] in data:
        # Files joined by `cat` keep their byte-order marks.
        data = data.removeprefix(BOM_UTF8).replace(b"\n" + BOM_UTF8, b"\n")
    yield Block(source, first_line, data)
