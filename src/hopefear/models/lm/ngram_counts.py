"""Counting the n-grams of a text, an order at a time, in linear time and with no hashing.

The occurrences of each n-gram are kept together. Dividing each such group by the word that follows
gives the groups of the next order.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from hopefear.errors import InputError
from hopefear.models.lm.ngrams import BEGIN, END
from hopefear.runtime.arrays import Int32Array, Int32Matrix
from hopefear.runtime.grouping import group_items
from hopefear.runtime.kernel import kernel
from hopefear.text.vocabulary import Sentences

_MOST_TOKENS = np.iinfo(np.int32).max


class NgramCounts(NamedTuple):
    """The distinct n-grams of one order, sorted by context. Unigram w is row w."""

    words: Int32Array  # each n-gram's last
    contexts: Int32Array  # the row one order down that lacks that word; 0 for a unigram
    suffixes: Int32Array  # the row one order down that lacks the first word; 0 for a unigram
    counts: Int32Array


class _Occurrences(NamedTuple):
    """Every occurrence of the n-grams of one order, grouped by row."""

    places: Int32Array  # in the text, of the first word
    following: Int32Array  # the word after the last
    rows: Int32Array  # the n-gram that starts one place on; after `_extend`, the longer n-gram


def count_ngrams(sentences: Sentences, vocabulary_size: int, order: int) -> Iterator[NgramCounts]:
    """Yield orders 1 to `order`. Each sentence is put between BEGIN and END, which it must lack."""
    text = with_markers(sentences)
    starts, places = group_items(text, vocabulary_size)
    root = np.zeros(vocabulary_size, np.int32)
    counted = NgramCounts(np.arange(vocabulary_size, dtype=np.int32), root, root, np.diff(starts))
    yield counted
    following, rows, regrouped = (np.empty_like(text) for _ in range(3))
    # Beside each word is the row of the n-gram that starts there, so one cache miss fetches both.
    cells, live = np.stack([text, text], axis=1), len(text)
    del text
    for length in range(1, order):
        found = _Occurrences(places[:live], following[:live], rows[:live])
        _look_ahead(cells, length, found)
        longer = NgramCounts(*(np.empty(live, np.int32) for _ in NgramCounts._fields))
        latest = np.full(vocabulary_size, -1, np.int32)
        cursors = np.empty(vocabulary_size, "i4")
        size, live = _extend(counted, found, longer, regrouped, latest, cursors)
        counted = NgramCounts(*(field[:size] for field in longer))
        yield counted
        if length + 1 < order:
            _record_rows(found, cells)
            places, regrouped = regrouped, places


def with_markers(sentences: Sentences) -> Int32Array:
    """The sentences end to end, each between BEGIN and END."""
    starts = sentences.starts + 2 * np.arange(len(sentences.starts))
    if starts[-1] > _MOST_TOKENS:
        raise InputError(f"the text has {starts[-1]:,} tokens; the limit is {_MOST_TOKENS:,}")
    text = np.zeros(starts[-1], np.int32)
    text[starts[:-1]], text[starts[1:] - 1] = BEGIN, END
    text[text == 0] = sentences.words
    return text


@kernel
def _look_ahead(cells: Int32Matrix, length: int, found: _Occurrences) -> None:
    """In a loop of their own, with no branches, the cache misses of these reads overlap."""
    last = len(cells) - 1
    for at, place in enumerate(found.places):
        found.following[at] = cells[np.uint64(min(place + length, last)), 0]
        found.rows[at] = cells[np.uint64(min(place + 1, last)), 1]


@kernel
def _record_rows(found: _Occurrences, cells: Int32Matrix) -> None:
    for at, place in enumerate(found.places):
        cells[np.uint64(place), 1] = found.rows[at]


@kernel
def _extend(
    shorter: NgramCounts,
    found: _Occurrences,
    longer: NgramCounts,
    regrouped: Int32Array,
    latest: Int32Array,
    cursors: Int32Array,
) -> tuple[int, int]:
    """Fill in the next order and its places, and return how many there are of each.

    `latest` is the last row so far to end in each word.
    """
    size = end = written = 0
    for context, count in enumerate(shorter.counts):
        start, end, first = end, end + count, size
        if shorter.words[context] == END:
            continue
        for at in range(start, end):
            word = found.following[at]
            if latest[word] < first:
                latest[word] = size
                longer.words[size], longer.contexts[size] = word, context
                longer.suffixes[size], longer.counts[size] = found.rows[at], 0
                size += 1
            found.rows[at] = latest[word]
            longer.counts[latest[word]] += 1
        for row in range(first, size):
            cursors[row - first] = written
            written += longer.counts[row]
        for at in range(start, end):
            group = found.rows[at] - first
            regrouped[cursors[group]] = found.places[at]
            cursors[group] += 1
    return size, written
