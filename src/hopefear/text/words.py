"""Cutting UTF-8 text into hashed words."""

from functools import cache
from typing import NamedTuple

import numpy as np

from hopefear.runtime.arrays import Bytes, Hashes, IntMatrix, Ints
from hopefear.runtime.hashing import EMPTY_HASH, add_symbol
from hopefear.runtime.kernel import as_int, inlined, kernel
from hopefear.text.store import Texts

# What a character does: continue a word, separate words, or stand as a word by itself.
JOINS, SEPARATES, STANDS_ALONE = range(3)
# Scripts from here on are written without spaces, so a word may begin or end anywhere in them.
FIRST_UNSPACED = "\u2e80"
_LAST_SPACE = 0x3000


class Tokens(NamedTuple):
    """Text t owns keys[starts[t]:starts[t + 1]]."""

    keys: Hashes
    starts: Ints

    @property
    def lengths(self) -> Ints:
        return np.diff(self.starts)


def character_roles(others: int) -> Bytes:
    """Return a role per code point: `str.split`'s spaces separate, the rest do as `others`."""
    roles = np.full(0x110000, others, np.uint8)
    roles[_spaces()] = SEPARATES
    return roles


@cache
def _spaces() -> list[int]:
    return [point for point in range(_LAST_SPACE + 1) if chr(point).isspace()]


def split_words(texts: Texts, roles: Bytes) -> tuple[Tokens, Texts]:
    """Return the words of each text, as hashes and as spans of the same buffer."""
    most = int(texts.sizes.sum())
    tokens = Tokens(np.empty(most, np.uint64), np.zeros(len(texts) + 1, np.int64))
    spans = np.empty((2, most), np.int64)
    count = _split_words(texts.array, texts.starts, texts.ends, roles, tokens, spans)
    return tokens._replace(keys=tokens.keys[:count]), Texts(texts.data, *spans[:, :count])


@kernel
def _split_words(
    data: Bytes, starts: Ints, ends: Ints, roles: Bytes, tokens: Tokens, spans: IntMatrix
) -> int:
    count = 0
    for text in range(len(starts)):
        at, end = starts[text], ends[text]
        while at < end:
            point, size = decode_at(data, at)
            if roles[point] == SEPARATES:
                at += size
                continue
            spans[0, count] = at
            key, joining = EMPTY_HASH, roles[point] == JOINS
            while True:
                key = add_symbol(key, point)
                at += size
                if not joining or at == end:
                    break
                point, size = decode_at(data, at)
                if roles[point] != JOINS:
                    break
            tokens.keys[count] = key
            spans[1, count] = at
            count += 1
        tokens.starts[text + 1] = count
    return count


@inlined
def decode_at(data: Bytes, at: int) -> tuple[int, int]:
    """Return the code point that starts at `at`, and its size in bytes."""
    lead = as_int(data[at])
    if lead < 0x80:
        return lead, 1
    size = 2 if lead < 0xE0 else 3 if lead < 0xF0 else 4
    point = lead & (0x7F >> size)
    for offset in range(1, size):
        point = point << 6 | as_int(data[at + offset] & 0x3F)
    return point, size
