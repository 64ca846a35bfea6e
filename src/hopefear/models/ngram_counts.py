"""Counting the n-grams of a text, an order at a time, in linear time and with no hashing.

The occurrences of each n-gram are kept together. Dividing each such group by the word that follows
gives the groups of the next order.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from hopefear.arrays import Counts
from hopefear.errors import InputError
from hopefear.kernel import kernel
from hopefear.models.ngrams import BEGIN, END
from hopefear.text.vocabulary import Sentences

_MOST_TOKENS = np.iinfo(np.int32).max


class Counted(NamedTuple):
    """The distinct n-grams of one order, sorted by context. Unigram w is row w."""

    words: Counts  # each n-gram's last
    contexts: Counts  # the row one order down that lacks that word; 0 for a unigram
    suffixes: Counts  # the row one order down that lacks the first word; 0 for a unigram
    counts: Counts


class _Occurrences(NamedTuple):
    places: Counts  # where the n-grams start, grouped by row
    rows: Counts  # the n-gram that starts at each place


def count_ngrams(sentences: Sentences, vocabulary_size: int, order: int) -> Iterator[Counted]:
    """Yield orders 1 to `order`. Each sentence is put between BEGIN and END, which it must lack."""
    text = _with_markers(sentences)
    counts = np.bincount(text, minlength=vocabulary_size).astype(np.int32)
    root = np.zeros(vocabulary_size, np.int32)
    counted = Counted(np.arange(vocabulary_size, dtype=np.int32), root, root, counts)
    yield counted
    found, spare = (_Occurrences(np.empty_like(text), text.copy()) for _ in range(2))
    _group_by_word(text, np.cumsum(counts, dtype=np.int32) - counts, found.places)
    for length in range(1, order):
        longer = Counted(*(np.empty_like(text) for _ in Counted._fields))
        latest, cursors = np.full(vocabulary_size, -1, np.int32), np.empty(vocabulary_size, "i4")
        size = _extend(text[length:], counted, found, longer, spare, latest, cursors)
        counted = Counted(*(field[:size] for field in longer))
        found, spare = spare, found
        yield counted


def _with_markers(sentences: Sentences) -> Counts:
    starts = sentences.starts + 2 * np.arange(len(sentences.starts))
    if starts[-1] > _MOST_TOKENS:
        raise InputError(f"the text has {starts[-1]:,} tokens; the limit is {_MOST_TOKENS:,}")
    text = np.zeros(starts[-1], np.int32)
    text[starts[:-1]], text[starts[1:] - 1] = BEGIN, END
    text[text == 0] = sentences.words
    return text


@kernel
def _group_by_word(text: Counts, cursors: Counts, places: Counts) -> None:
    for place, word in enumerate(text):
        places[cursors[word]] = place
        cursors[word] += 1


@kernel
def _extend(
    following: Counts,
    shorter: Counted,
    old: _Occurrences,
    longer: Counted,
    new: _Occurrences,
    latest: Counts,
    cursors: Counts,
) -> int:
    """Fill in the next order, and return its size. `latest` is the last row to end in each word."""
    size = read = written = 0
    for context, count in enumerate(shorter.counts):
        places = old.places[read : read + count]
        read += count
        if shorter.words[context] == END:
            continue
        first = size
        for place in places:
            word = following[place]
            if latest[word] < first:
                latest[word] = size
                longer.words[size], longer.contexts[size] = word, context
                longer.suffixes[size], longer.counts[size] = old.rows[place + 1], 0
                size += 1
            new.rows[place] = latest[word]
            longer.counts[latest[word]] += 1
        for row in range(first, size):
            cursors[row - first] = written
            written += longer.counts[row]
        for place in places:
            group = new.rows[place] - first
            new.places[cursors[group]] = place
            cursors[group] += 1
    return size
