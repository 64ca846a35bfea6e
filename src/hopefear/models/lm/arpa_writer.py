"""Writing n-grams as ARPA text, a block at a time."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from hopefear.files.decimals import put_byte
from hopefear.files.output import writing
from hopefear.models.lm.ngrams import Ngrams
from hopefear.options.types import FilePath
from hopefear.runtime.arrays import Bytes, Int32Array, Int32Matrix, Ints, Singles
from hopefear.runtime.kernel import as_int, inlined, kernel
from hopefear.runtime.parallel import Workers
from hopefear.text.vocabulary import Spellings

_SHARD_ROWS = 1 << 14
_DECIMALS = 7
_SCALE = 10**_DECIMALS
_SHORT_WORD = 8  # bytes
_LIMITS = (-99.0, 99.0)  # -99 is ARPA's stand-in for the logarithm of 0
_NUMBER_BYTES = len("-99.\t") + _DECIMALS
_TAB, _NEWLINE, _SPACE, _MINUS, _POINT, _ZERO = b"\t\n -.0"


def write_arpa(ngrams: Ngrams, path: FilePath, workers: Workers) -> None:
    """Write the whole file or nothing, compressed if its suffix asks for that."""
    with writing(path) as file:
        file.writelines(arpa_blocks(ngrams, workers))


def arpa_blocks(ngrams: Ngrams, workers: Workers) -> Iterator[bytes | memoryview]:
    sizes = enumerate(np.diff(ngrams.starts), 1)
    yield ("\\data\\\n" + "".join(f"ngram {order}={size}\n" for order, size in sizes)).encode()
    for order in range(1, ngrams.order + 1):
        yield f"\n\\{order}-grams:\n".encode()
        rows = range(ngrams.starts[order - 1], ngrams.starts[order])
        shards = [rows[first : first + _SHARD_ROWS] for first in range(0, len(rows), _SHARD_ROWS)]
        yield from workers.stream(partial(_lines, ngrams, order), shards, f"writing {order}-grams")
    yield b"\n\\end\\\n"


def _lines(ngrams: Ngrams, order: int, shard: range) -> memoryview:
    rows = slice(shard.start, shard.stop)
    words = np.empty((len(shard), order), np.int32)
    spellings = ngrams.vocabulary.spellings
    size = _spell_out(ngrams.words, ngrams.contexts, spellings.starts, shard.start, words)
    text = np.empty(size + len(shard) * 2 * _NUMBER_BYTES + _SHORT_WORD, np.uint8)
    probabilities = ngrams.probabilities[rows].clip(*_LIMITS)
    backoffs = ngrams.backoffs[rows if order < ngrams.order else slice(0)].clip(*_LIMITS)
    size = _write_lines(spellings, words, probabilities, backoffs, text)
    return text[:size].data


@kernel
def _spell_out(
    last_words: Int32Array, contexts: Int32Array, starts: Ints, first: int, words: Int32Matrix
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
    spellings: Spellings, words: Int32Matrix, probabilities: Singles, backoffs: Singles, text: Bytes
) -> int:
    at = 0
    for line in range(len(words)):
        at = _write_number(probabilities[line], text, at)
        for place in range(words.shape[1]):
            at = put_byte(_SPACE if place else _TAB, text, at)
            at = _write_word(spellings, words[line, place], text, at)
        if len(backoffs):
            at = _write_number(backoffs[line], text, put_byte(_TAB, text, at))
        at = put_byte(_NEWLINE, text, at)
    return at


@inlined
def _write_word(spellings: Spellings, word: int, text: Bytes, at: int) -> int:
    data, start, end = spellings.data, spellings.starts[word], spellings.starts[word + 1]
    # Copying a fixed length, and overwriting the excess later, spares a mispredicted branch.
    if end - start <= _SHORT_WORD and start + _SHORT_WORD <= len(data):
        for offset in range(_SHORT_WORD):
            put_byte(data[np.uint64(start + offset)], text, at + offset)
    else:
        for offset in range(end - start):
            put_byte(data[np.uint64(start + offset)], text, at + offset)
    return at + as_int(end - start)


@inlined
def _write_number(value: float, text: Bytes, at: int) -> int:
    """Write a value below 100 in size, and return where it ends."""
    scaled = np.uint64(abs(np.float64(value)) * _SCALE + 0.5)
    if scaled == 0:
        return put_byte(_ZERO, text, at)
    if value < 0:
        at = put_byte(_MINUS, text, at)
    if scaled >= 10 * _SCALE:
        at = put_byte(_digit(scaled, 10 * _SCALE), text, at)
    at = put_byte(_POINT, text, put_byte(_digit(scaled, _SCALE), text, at))
    unit = _SCALE
    for _ in range(_DECIMALS):
        unit //= 10
        at = put_byte(_digit(scaled, unit), text, at)
    return at


@inlined
def _digit(number: np.uint64, unit: int) -> int:
    return _ZERO + as_int(number // np.uint64(unit) % np.uint64(10))
