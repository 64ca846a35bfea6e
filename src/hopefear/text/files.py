"""Reading text files, compressed or not, as whole lines of UTF-8."""

import os
from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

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


def read_blocks(path: FilePath) -> Iterator[Block]:
    """Read a file, or standard input for `-`, in blocks of whole lines."""
    source, line, rest = str(path), 1, b""
    for chunk in _chunks(source):
        cut = chunk.rfind(b"\n") + 1
        if cut:
            block = _checked_block(source, line, b"".join((rest, memoryview(chunk)[:cut])))
            line += int(np.count_nonzero(np.frombuffer(block.data, np.uint8) == ord("\n")))
            rest = b""
            yield block
        rest += chunk[cut:]
        if len(rest) > MAX_LINE_BYTES:
            raise line_error(source, line, f"longer than the limit of {MAX_LINE_BYTES >> 20} MB")
    if line == 1:
        # With no line feed anywhere, carriage returns are the line ends of an old Mac editor.
        rest = rest.replace(b"\r", b"\n").removesuffix(b"\n")
    if rest.removeprefix(BOM_UTF8):
        yield _checked_block(source, line, rest + b"\n")


def filled_lines(blocks: Iterable[Block]) -> Iterator[tuple[int, str]]:
    """Yield each line that is not blank, with its number."""
    for block in blocks:
        for number, line in enumerate(block.lines(), block.first_line):
            if line and not line.isspace():
                yield number, line


def _chunks(source: str) -> Iterator[bytes]:
    try:
        with xopen(source, "rb", threads=0) as file:
            while chunk := file.read(_BLOCK_BYTES):
                yield chunk
    except EOFError:
        raise InputError(f"{source} is truncated; copy or compress it again") from None
    except Exception as error:  # every decompressor has an error class of its own
        cause = getattr(error, "strerror", None) or f"it is damaged or truncated ({error})"
        raise InputError(f"cannot read {source}: {cause}") from None


def _checked_block(source: str, first_line: int, data: bytes) -> Block:
    if not data.isascii():
        try:
            data.decode()
        except UnicodeDecodeError as error:
            raise _not_utf8(source, first_line, data, error.start) from None
    if BOM_UTF8[0] in data:
        # Files joined by `cat` keep their byte-order marks.
        data = data.removeprefix(BOM_UTF8).replace(b"\n" + BOM_UTF8, b"\n")
    if (null := data.find(0)) >= 0:
        raise _not_utf8(source, first_line, data, null)
    return Block(source, first_line, data)


def _not_utf8(source: str, first_line: int, data: bytes, at: int) -> InputError:
    problem = f"not UTF-8 text (byte {data[at]:#04x}); save the file with the UTF-8 encoding"
    return line_error(source, first_line + data.count(b"\n", 0, at), problem)
