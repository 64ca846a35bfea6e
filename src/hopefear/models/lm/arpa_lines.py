"""The lines of one order in an ARPA file: a probability, the words, and perhaps a back-off."""

from typing import Annotated, NamedTuple

import numpy as np

from hopefear.errors import line_error, quoted
from hopefear.files.decimals import byte_at, scan_number, to_number
from hopefear.files.lines import Block
from hopefear.runtime.arrays import (
    Bytes,
    Flags,
    Int32Matrix,
    Ints,
    Records,
    SingleMatrix,
)
from hopefear.runtime.hashing import EMPTY_HASH, INDEX_SLOT, add_symbol, find_slot
from hopefear.runtime.kernel import inlined, kernel

# What KenLM gives a missing <unk>; it also stands for a probability of zero.
IMPOSSIBLE = -100.0
_TAB, _LINE_FEED, _RETURN, _SPACE = b"\t\n\r "


class Level(NamedTuple):
    """N-grams of one order."""

    words: Int32Matrix  # (n-grams, order)
    values: SingleMatrix  # (n-grams, 2): probability, or NaN if unlisted, and back-off
    lines: Ints

    def keeping(self, kept: Flags | slice) -> "Level":
        return Level(self.words[kept], self.values[kept], self.lines[kept])


def read_level(block: Block, order: int, vocabulary: Records) -> Level:
    """`vocabulary` is the index of the words' hashes."""
    data = np.frombuffer(block.data, np.uint8)
    most = np.count_nonzero(data == _LINE_FEED)
    arrays = np.empty((most, order), np.int32), np.empty((most, 2), np.float32)
    level = Level(*arrays, np.empty(most, np.int64))
    level = level.keeping(slice(_scan(data, vocabulary, block.first_line, level)))
    if not (level.values < -IMPOSSIBLE).all() or level.words.min(initial=0) < 0:
        _reparse(block, level)
    level.values.clip(min=IMPOSSIBLE, out=level.values)
    return level


def _reparse(block: Block, level: Level) -> None:
    """Read the numbers that the kernel could not, or say what is wrong with a line."""
    lines, order = block.data.split(b"\n"), level.words.shape[1]
    doubtful = ~(level.values < -IMPOSSIBLE).all(axis=1) | (level.words < 0).any(axis=1)
    for row in np.flatnonzero(doubtful).tolist():
        tokens = [each.decode() for each in lines[level.lines[row] - block.first_line].split()]
        try:
            if len(tokens) - order not in (1, 2):
                raise ValueError(f"expected a probability, a {order}-gram, a back-off")
            level.values[row] = _logarithm(tokens[0]), _logarithm([*tokens, "0"][order + 1])
            if (unknown := level.words[row] < 0).any():
                raise ValueError(f"{quoted(tokens[unknown.argmax() + 1])} is not among the 1-grams")
        except ValueError as error:
            raise line_error(block.source, level.lines[row], str(error)) from None


def _logarithm(token: str) -> float:
    if (value := to_number(token)) is None or not value < -IMPOSSIBLE:
        raise ValueError(f"{quoted(token)} is not a logarithm")
    return max(value, IMPOSSIBLE)


@kernel
def _scan(data: Bytes, vocabulary: Annotated[Records, INDEX_SLOT], line: int, level: Level) -> int:
    """Return the number of n-grams. A line that it cannot parse gets NaN for a value."""
    at = count = 0
    while at < len(data):
        at = _after_spaces(data, at)
        if byte_at(data, at) != _LINE_FEED:
            values, words, level.lines[count] = level.values[count], level.words[count], line
            values[0], at = _number(data, at)
            for place in range(len(words)):
                key = EMPTY_HASH
                while _is_in_token(data, at):
                    key, at = add_symbol(key, byte_at(data, at)), at + 1
                words[place] = vocabulary[np.uint64(find_slot(vocabulary, key))].row - 1
                at = _after_spaces(data, at)
            values[1], count = 0, count + 1
            if byte_at(data, at) != _LINE_FEED:
                values[1], at = _number(data, at)
            while byte_at(data, at) != _LINE_FEED:
                values[1], at = np.nan, at + 1
        at, line = at + 1, line + 1
    return count


@inlined
def _number(data: Bytes, at: int) -> tuple[float, int]:
    value, at = scan_number(data, at)
    while _is_in_token(data, at):
        value, at = np.nan, at + 1
    return value, _after_spaces(data, at)


@inlined
def _is_in_token(data: Bytes, at: int) -> bool:
    byte = byte_at(data, at)
    return byte > _SPACE or not (byte == _SPACE or _TAB <= byte <= _RETURN)


@inlined
def _after_spaces(data: Bytes, at: int) -> int:
    while not _is_in_token(data, at) and byte_at(data, at) != _LINE_FEED:
        at += 1
    return at
