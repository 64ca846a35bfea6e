"""Writing n-grams as ARPA text, a few megabytes at a time."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from hopefear.arrays import Bytes, Counts, Ints, Singles
from hopefear.kernel import inlined, kernel
from hopefear.models.ngrams import Ngrams
from hopefear.parallel import Workers
from hopefear.text.files import FilePath
from hopefear.text.output import writing

_SHARD_ROWS = 1 << 14
_BATCH_ROWS = 16 * _SHARD_ROWS
_DECIMALS = 7
_LIMITS = (-99.0, 99.0)  # -99 is ARPA's stand-in for the logarithm of 0
_NUMBER_BYTES = len("-99.\t") + _DECIMALS
_TAB, _NEWLINE, _SPACE, _MINUS, _POINT, _ZERO = b"\t\n -.0"


def write_arpa(ngrams: Ngrams, path: FilePath, workers: Workers) -> None:
    """Write the whole file or nothing, compressed if its suffix asks for that."""
    with writing(path) as file:
        for block in arpa_blocks(ngrams, workers):
            file.write(block)


def arpa_blocks(ngrams: Ngrams, workers: Workers) -> Iterator[bytes | memoryview]:
    sizes = enumerate(np.diff(ngrams.starts), 1)
    yield ("\\data\\\n" + "".join(f"ngram {order}={size}\n" for order, size in sizes)).encode()
    for order in workers.track(range(1, ngrams.order + 1), "writing n-grams", ngrams.order):
        yield f"\n\\{order}-grams:\n".encode()
        rows = range(ngrams.starts[order - 1], ngrams.starts[order])
        for batch in _cut(rows, _BATCH_ROWS):
            shards = _cut(batch, _SHARD_ROWS)
            yield from workers.map(partial(_lines, ngrams, order), shards, "writing n-grams")
    yield b"\n\\end\\\n"


def _cut(rows: range, size: int) -> list[range]:
    return [rows[first : first + size] for first in range(0, len(rows), size)]


def _lines(ngrams: Ngrams, order: int, shard: range) -> memoryview:
    own = slice(shard.start, shard.stop)
    words = np.empty((len(shard), order), np.int32)
    starts = ngrams.vocabulary.starts
    size = _spell_out(ngrams.words, ngrams.contexts, starts, shard.start, words)
    text = np.empty(size + len(shard) * 2 * _NUMBER_BYTES, np.uint8)
    probabilities = ngrams.probabilities[own].clip(*_LIMITS)
    backoffs = ngrams.backoffs[own if order < ngrams.order else slice(0)].clip(*_LIMITS)
    size = _write_lines(ngrams.vocabulary.data, starts, words, probabilities, backoffs, text)
    return text[:size].data


@kernel
def _spell_out(
    last_words: Counts, contexts: Counts, starts: Ints, first: int, words: Counts
) -> int:
    """Fill in the words of the rows from `first` on. Return their bytes, with a space for each."""
    size = words.size
    for line in range(len(words)):
        row = first + line
        for place in range(words.shape[1] - 1, -1, -1):
            word = words[line, place] = last_words[row]
            size += starts[word + 1] - starts[word]
            row = contexts[row]
    return size


@kernel
def _write_lines(
    data: Bytes, starts: Ints, words: Counts, probabilities: Singles, backoffs: Singles, text: Bytes
) -> int:
    at = 0
    for line in range(len(words)):
        at = _write_number(probabilities[line], text, at)
        for place, word in enumerate(words[line]):
            text[at] = _SPACE if place else _TAB
            at += 1
            # Unsigned indices spare the check for negative ones, which would double the time.
            for byte in range(starts[word], starts[word + 1]):
                text[np.uint64(at)] = data[np.uint64(byte)]
                at += 1
        if len(backoffs):
            text[at] = _TAB
            at = _write_number(backoffs[line], text, at + 1)
        text[at] = _NEWLINE
        at += 1
    return at


@inlined
def _write_number(value: float, text: Bytes, at: int) -> int:
    """Write a value below 100 in size, with no trailing zeros, and return where it ends."""
    scaled = np.uint32(abs(np.float64(value)) * 10**_DECIMALS + 0.5)
    if scaled == 0:
        text[at] = _ZERO
        return at + 1
    if value < 0:
        text[at] = _MINUS
        at += 1
    point = at + (2 if scaled >= 10 ** (_DECIMALS + 1) else 1)
    text[point], ten = _POINT, np.uint32(10)
    for place in range(point + _DECIMALS, at - 1, -1):
        if place != point:
            text[place] = _ZERO + scaled % ten
            scaled //= ten
    end = point + _DECIMALS
    while text[end] == _ZERO:
        end -= 1
    return end if end == point else end + 1
