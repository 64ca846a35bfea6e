"""Writing rules as Moses' phrase and reordering tables, a few megabytes at a time."""

import math
from contextlib import ExitStack
from functools import partial
from typing import NamedTuple

import numpy as np

from hopefear.files.decimals import put_byte
from hopefear.files.output import writing
from hopefear.models.rules import LINK_BASE, Rules
from hopefear.options.types import FilePath
from hopefear.runtime.arrays import (
    Bytes,
    FloatMatrix,
    Ints,
    Singles,
    longest_row,
    starts_of,
)
from hopefear.runtime.kernel import inlined, kernel
from hopefear.runtime.parallel import Workers
from hopefear.text.store import Texts
from hopefear.text.vocabulary import Sentences, Spellings, Vocabulary

_SHARD_ROWS = 1 << 14
_DIGITS = 6
_LOG_LIMITS = (-100.0, 88.0)  # Moses' floor, and the most that its floats hold
_NUMBER_BYTES = len("0.000 ") + _DIGITS
_LINK_BYTES = len("255-255 ")
_BAR, _SPACE, _NEWLINE, _MINUS, _PLUS, _POINT, _ZERO, _EXPONENT = b"| \n-+.0e"
_FIELD_END = b"||| "


class _Side(NamedTuple):
    spellings: Spellings  # each word with a space after it
    phrases: Sentences


def write_moses_tables(
    rules: Rules, phrases: FilePath, reordering: FilePath | None, workers: Workers
) -> None:
    """Write whole files or nothing, compressed if their suffixes ask for that.

    Lines are sorted by their bytes, as Moses' binarisers expect. Moses takes the logarithm of every
    score, so a feature's value v is written as exp(v).
    """
    source, source_ranks = _spell(rules.source_vocabulary)
    target, target_ranks = _spell(rules.target_vocabulary)
    sides = _Side(source, rules.sources), _Side(target, rules.targets)
    ranks = _refined(np.zeros(len(rules), np.int64), rules.sources, source_ranks)
    order = _refined(ranks, rules.targets, target_ranks).argsort(kind="stable")
    shards = [order[first : first + _SHARD_ROWS] for first in range(0, len(order), _SHARD_ROWS)]
    tables = [(phrases, rules.scores, rules.links), (reordering, rules.reordering, None)]
    # Neither file replaces an old one until both are complete.
    with ExitStack() as files:
        for path, scores, links in tables:
            if path is not None:
                file = files.enter_context(writing(path))
                task = partial(_lines, sides, scores, links)
                file.writelines(workers.stream(task, shards, f"writing {path}"))


def escaped(vocabulary: Vocabulary) -> Vocabulary:
    """Write Moses' entity for `|`, at which it would cut a word into factors.

    Other words stay as they are, so a corpus that Moses' tokeniser escaped is not escaped twice.
    Every word keeps its number, and the same vocabulary is returned if none changes.
    """
    if ord("|") not in vocabulary.data:
        return vocabulary
    words = vocabulary.texts.encoded()
    # A corpus may have both `|` and `&#124;`, which must stay two words.
    rows = (at for mark in (b"|", b"&") for at, word in enumerate(words) if mark in word)
    taken: set[bytes] = set()
    for at in dict.fromkeys(rows):
        words[at] = words[at].replace(b"|", b"&#124;")
        while words[at] in taken:
            words[at] = words[at].replace(b"&", b"&amp;")
        taken.add(words[at])
    return Vocabulary.of(Texts.of_bytes(words))


def _spell(vocabulary: Vocabulary) -> tuple[Spellings, Ints]:
    """Each word with a space after it. Also rank the words and, last, the end of a field."""
    words = [word + b" " for word in escaped(vocabulary).texts.encoded()]
    texts = Texts.of_bytes(words)
    words.append(_FIELD_END)
    ranks = np.argsort(sorted(range(len(words)), key=words.__getitem__))
    return Spellings(texts.array, starts_of(texts.sizes)), ranks


def _refined(ranks: Ints, phrases: Sentences, word_ranks: Ints) -> Ints:
    """Break the ties among `ranks` by phrase, packing in as many words as fit before each sort."""
    lengths, end = phrases.lengths, len(word_ranks) - 1
    for place in range(longest_row(phrases.starts)):
        if (int(ranks.max()) + 1) * len(word_ranks) >= 1 << 63:
            ranks = np.unique(ranks, return_inverse=True)[1]
        words = phrases.words.take(phrases.starts[:-1] + place, mode="clip")
        ranks = ranks * len(word_ranks) + word_ranks[np.where(place < lengths, words, end)]
    return ranks


def _lines(
    sides: tuple[_Side, _Side], scores: Singles, links: Sentences | None, rows: Ints
) -> memoryview:
    source, target = (_Side(spellings, phrases.select(rows)) for spellings, phrases in sides)
    inner = links.select(rows) if links else Sentences(np.empty(0, np.int32), np.empty(0, np.int64))
    logarithms = scores[rows].astype(np.float64).clip(*_LOG_LIMITS) / math.log(10)
    size = _size(source) + _size(target) + 5 * len(_FIELD_END) * len(rows)
    size += _NUMBER_BYTES * logarithms.size + _LINK_BYTES * len(inner.words)
    text = np.empty(size, np.uint8)
    return text[: _write_lines(source, target, logarithms, inner, text)].data


def _size(side: _Side) -> int:
    starts, words = side.spellings.starts, side.phrases.words
    return int((starts[words + 1] - starts[words]).sum())


@kernel
def _write_lines(
    source: _Side, target: _Side, logarithms: FloatMatrix, links: Sentences, text: Bytes
) -> int:
    at = 0
    for line in range(len(logarithms)):
        at = _write_phrase(source, line, text, at)
        at = _write_phrase(target, line, text, at)
        for logarithm in logarithms[line]:
            at = put_byte(_SPACE, text, _write_power_of_ten(logarithm, text, at))
        if len(links.starts):
            at = _end_field(text, at)
            for link in links.words[links.starts[line] : links.starts[line + 1]]:
                at = put_byte(_MINUS, text, _write_whole(link // LINK_BASE, text, at))
                at = put_byte(_SPACE, text, _write_whole(link % LINK_BASE, text, at))
            # Empty fields for counts and sparse scores, after which tools append properties.
            at = _end_field(text, _end_field(text, _end_field(text, at)))
        text[at - 1] = _NEWLINE
    return at


@inlined
def _end_field(text: Bytes, at: int) -> int:
    for _ in range(3):
        at = put_byte(_BAR, text, at)
    return put_byte(_SPACE, text, at)


@inlined
def _write_phrase(side: _Side, row: int, text: Bytes, at: int) -> int:
    spellings, phrases = side
    for word in phrases.words[phrases.starts[row] : phrases.starts[row + 1]]:
        for byte in range(spellings.starts[word], spellings.starts[word + 1]):
            at = put_byte(spellings.data[np.uint64(byte)], text, at)
    return _end_field(text, at)


@inlined
def _write_whole(number: int, text: Bytes, at: int) -> int:
    """Write a number from 0 to 999."""
    for unit in (100, 10):
        if number >= unit:
            at = put_byte(_ZERO + number // unit % 10, text, at)
    return put_byte(_ZERO + number % 10, text, at)


@inlined
def _write_power_of_ten(logarithm: float, text: Bytes, at: int) -> int:
    """Write six significant digits, with an exponent unless the number is from 0.0001 to 10."""
    exponent = math.floor(logarithm)
    digits = int(10.0 ** (logarithm - exponent + _DIGITS - 1) + 0.5)
    if digits == 10**_DIGITS:
        digits, exponent = digits // 10, exponent + 1
    zeros = -exponent if -4 <= exponent < 0 else 0
    point, end = at + 1, at + zeros + _DIGITS
    for place in range(end, point, -1):
        text[np.uint64(place)] = _ZERO + digits % 10
        digits //= 10
    text[at], text[point] = _ZERO + digits, _POINT
    while text[end] == _ZERO:
        end -= 1
    at = point if end == point else end + 1
    if exponent + zeros == 0:
        return at
    at = put_byte(_MINUS if exponent < 0 else _PLUS, text, put_byte(_EXPONENT, text, at))
    return _write_whole(abs(exponent), text, at)
