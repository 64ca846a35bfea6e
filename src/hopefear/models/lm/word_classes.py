"""Word classes by the exchange algorithm (Kneser and Ney, 1993; Martin, Liermann and Ney, 1998).

Each word in turn moves to the class that makes the text likeliest under a class bigram model. With
f(n) = n ln n, that likelihood is, up to a constant, the sum of f over the counts of class bigrams
less twice its sum over the counts of classes.
"""

from math import log
from typing import Annotated, NamedTuple

import numpy as np

from hopefear.models.lm.ngram_counts import count_ngrams
from hopefear.models.lm.ngrams import MARKERS
from hopefear.runtime.arrays import Floats, Int32Array, Int32Matrix, Ints, owners_of, starts_of
from hopefear.runtime.kernel import inlined, kernel, shared
from hopefear.runtime.parallel import Workers
from hopefear.text.vocabulary import Corpus, Sentences

_MOST_PASSES = 20
_LEAST_GAIN = 1e-3  # of a pass, in nats per token
_ROUNDING = 1e-6  # a smaller gain moves no word, so that ties cannot go round in circles
_TABLE_SIZE = 1 << 20
_AFTER, _BEFORE = range(2)


class _Neighbours(NamedTuple):
    """Row 2w + side lists the words seen on that side of word w, other than w itself."""

    starts: Ints
    words: Int32Array
    counts: Int32Array
    frequencies: Int32Array  # (words,)
    repeats: Int32Array  # (words,): how often each follows itself


class _Clustering(NamedTuple):
    """Its last class is the edge of a sentence."""

    classes: Int32Array  # (words,)
    sizes: Int32Array  # (classes,): in tokens
    # (sides, classes, classes): [s, d, c] counts d on side s of c.
    bigrams: Annotated[Int32Array, 3]
    # As `bigrams`: f(n + 1) - f(n), since most neighbours are seen once.
    steps: Annotated[Floats, 3]
    table: Floats  # f of the smaller counts


class _Profile(NamedTuple):
    """One word's neighbours by class."""

    counts: Int32Matrix  # (sides, classes)
    present: Int32Matrix  # (sides, classes): the classes with a count
    lengths: Ints  # (sides,): how many those are


def word_classes(corpus: Corpus, count: int, workers: Workers) -> Int32Array:
    """Return a class below `count` for each word of the vocabulary."""
    neighbours = _neighbours(corpus)
    frequencies, markers = neighbours.frequencies, len(MARKERS)
    by_frequency = np.argsort(-frequencies[markers:], kind="stable") + markers
    count = min(count, len(by_frequency))
    classes = np.full(len(frequencies), count, np.int32)
    classes[by_frequency] = np.minimum(np.arange(len(by_frequency)), count - 1)
    model = _model_of(neighbours, classes, count + 1)
    shape = (2, count + 1)
    profile = _Profile(np.zeros(shape, np.int32), np.zeros(shape, np.int32), np.zeros(2, np.int64))
    for _ in workers.track(range(_MOST_PASSES), "word classes"):
        gain = _exchange(neighbours, model, by_frequency, profile, np.empty(count))
        if gain <= _LEAST_GAIN * len(corpus.sentences.words):
            break
    return classes[markers:]


def _neighbours(corpus: Corpus) -> _Neighbours:
    """Words are numbered after the markers here."""
    size = len(corpus.vocabulary) + len(MARKERS)
    shifted = Sentences(corpus.sentences.words + np.int32(len(MARKERS)), corpus.sentences.starts)
    unigrams, bigrams = count_ngrams(shifted, size, 2)
    repeated = bigrams.contexts == bigrams.words
    repeats = np.zeros(size, np.int32)
    repeats[bigrams.words[repeated]] = bigrams.counts[repeated]
    columns = bigrams.contexts, bigrams.words, bigrams.counts
    firsts, seconds, counts = (column[~repeated] for column in columns)
    rows = np.concatenate([2 * firsts + _AFTER, 2 * seconds + _BEFORE])
    order = rows.argsort()
    return _Neighbours(
        starts_of(np.bincount(rows, minlength=2 * size)),
        np.concatenate([seconds, firsts])[order],
        np.tile(counts, 2)[order],
        unigrams.counts,
        repeats,
    )


def _model_of(neighbours: _Neighbours, classes: Int32Array, count: int) -> _Clustering:
    words, sides = np.divmod(owners_of(neighbours.starts), 2)
    bigrams = np.zeros((2, count, count), np.int32)
    np.add.at(bigrams, (sides, classes[neighbours.words], classes[words]), neighbours.counts)
    for side in bigrams:
        np.add.at(side, (classes, classes), neighbours.repeats)
    sizes = np.bincount(classes, neighbours.frequencies, count).astype(np.int32)
    table = np.empty(min(_TABLE_SIZE, int(sizes.sum()) + 2))
    model = _Clustering(classes, sizes, bigrams, np.empty(bigrams.shape), table)
    _tabulate(model)
    return model


@kernel
def _tabulate(model: _Clustering) -> None:
    for n in range(len(model.table)):
        model.table[n] = n * log(max(n, 1))
    for one in range(len(model.sizes)):
        for other in range(len(model.sizes)):
            _count_bigram(model, _AFTER, one, other, 0)


@kernel
def _exchange(
    neighbours: _Neighbours, model: _Clustering, words: Ints, profile: _Profile, gains: Floats
) -> float:
    """Move each of `words` to its best class, and return the gain in log likelihood."""
    total = 0.0
    for word in words:
        frequency, repeats = neighbours.frequencies[word], neighbours.repeats[word]
        _profile(neighbours, model.classes, word, profile)
        best = old = model.classes[word]
        _add(model, profile, frequency, repeats, old, -1)
        _class_gains(model, profile, frequency, repeats, gains)
        for candidate in range(len(gains)):
            if gains[candidate] > gains[best] + _ROUNDING:
                best = candidate
        _add(model, profile, frequency, repeats, best, 1)
        model.classes[word] = best
        total += gains[best] - gains[old]
    return total


@inlined
def _profile(neighbours: _Neighbours, classes: Int32Array, word: int, profile: _Profile) -> None:
    for side in range(2):
        counts, present, length = profile.counts[side], profile.present[side], 0
        for other in present[: profile.lengths[side]]:
            counts[other] = 0
        row = 2 * word + side
        for at in range(neighbours.starts[row], neighbours.starts[row + 1]):
            other = classes[neighbours.words[at]]
            if counts[other] == 0:
                present[length] = other
                length += 1
            counts[other] += neighbours.counts[at]
        profile.lengths[side] = length


@shared
def _add(
    model: _Clustering, profile: _Profile, frequency: int, repeats: int, label: int, sign: int
) -> None:
    """Put a word's counts into a class, or with a `sign` of -1 take them out."""
    model.sizes[label] += sign * frequency
    _count_bigram(model, _AFTER, label, label, sign * repeats)
    for side in range(2):
        for other in profile.present[side, : profile.lengths[side]]:
            _count_bigram(model, side, other, label, sign * profile.counts[side, other])


@inlined
def _count_bigram(model: _Clustering, side: int, other: int, label: int, change: int) -> None:
    count = model.bigrams[side, other, label] + change
    model.bigrams[side, other, label] = model.bigrams[1 - side, label, other] = count
    step = _delta(model.table, count, 1)
    model.steps[side, other, label] = model.steps[1 - side, label, other] = step


@inlined
def _class_gains(
    model: _Clustering, profile: _Profile, frequency: int, repeats: int, gains: Floats
) -> None:
    """Find the gain from putting a word, which is now in no class, into each."""
    table = model.table
    for label in range(len(gains)):
        gains[label] = -2 * _delta(table, model.sizes[label], frequency)
        after, before = profile.counts[_AFTER, label], profile.counts[_BEFORE, label]
        if repeats or (after and before):
            # The loop below counts the class's bigram with itself as two cells: correct that.
            cell = model.bigrams[_AFTER, label, label]
            joined = _delta(table, cell + after, before + repeats)
            gains[label] += joined - _delta(table, cell, before)
    for side in range(2):
        for other in profile.present[side, : profile.lengths[side]]:
            count = profile.counts[side, other]
            cells, steps = model.bigrams[side, other], model.steps[side, other]
            if count == 1:
                for label in range(len(gains)):
                    gains[label] += steps[label]
            else:
                for label in range(len(gains)):
                    gains[label] += _delta(table, cells[label], count)


@inlined
def _delta(table: Floats, count: int, added: int) -> float:
    """Return f(count + added) - f(count)."""
    total = count + added
    if total < len(table):
        return float(table[np.uint64(total)] - table[np.uint64(count)])
    return total * log(total) - count * log(max(count, 1))
