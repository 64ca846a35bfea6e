"""Interpolated modified Kneser-Ney (Chen and Goodman, 1998), with the numbers of KenLM's lmplz."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hopefear.errors import InputError, listed, warn
from hopefear.models.lm.ngram_counts import NgramCounts, count_ngrams
from hopefear.models.lm.ngrams import BEGIN, MARKERS, UNSEEN, Ngrams
from hopefear.options.models import MAX_ORDER
from hopefear.runtime import storage
from hopefear.runtime.arrays import Flags, Floats, Int32Array, Ints, Singles, starts_of
from hopefear.runtime.kernel import kernel
from hopefear.runtime.parallel import Workers
from hopefear.text.vocabulary import Corpus, Sentences, Vocabulary

# Discounts for counts of 0, 1, 2, and 3 or more.
FIXED_DISCOUNTS = np.array([0, 0.5, 1, 1.5])


def estimate(
    corpus: Corpus, order: int, workers: Workers, *, quiet: bool = False, prune_from: int = 0
) -> Ngrams:
    """Estimate a model of the words that occur in `corpus`.

    An order whose counts give no discounts gets fixed ones, with a warning unless `quiet`: among
    few word classes or characters, that is to be expected. From the order `prune_from` on, which is
    above 1, n-grams that occur once are left out, and their probability goes to the lower order.
    """
    if not len(corpus):
        raise InputError("a language model needs at least one sentence")
    vocabulary, sentences = _renumbered(corpus)
    orders = _adjusted(count_ngrams(sentences, len(vocabulary), order))
    words, contexts, suffixes, probabilities, backoffs, fixed = [], [], [], [], [], []
    # Below the unigrams is one empty n-gram, which predicts any word but <s>.
    lower = np.full(1, 1 / (len(vocabulary) - 1), np.float32)
    lower_rows, rows = np.full(1, -1, np.int32), 0  # in the model; and how many it has so far
    is_lower_kept = np.ones(1, np.bool_)
    for n, (ngrams, is_repeated, discounts) in enumerate(
        workers.track(orders, "language model", order), 1
    ):
        if discounts is None and len(ngrams.words):
            fixed.append(n)
        higher = np.empty(len(ngrams.words), np.float32)
        weights = np.ones_like(lower)
        used = FIXED_DISCOUNTS if discounts is None else discounts
        is_kept = is_repeated | (not 0 < prune_from <= n)
        _interpolate(ngrams, is_kept, used, lower, higher, weights)
        words.append(ngrams.words[is_kept])
        contexts.append(lower_rows[ngrams.contexts[is_kept]])
        suffixes.append(lower_rows[ngrams.suffixes[is_kept]])
        probabilities.append(np.log10(higher[is_kept]))
        backoffs.append(np.log10(weights[is_lower_kept]))
        lower_rows = is_kept.cumsum(dtype=np.int32) + np.int32(rows - 1)
        lower, is_lower_kept, rows = higher, is_kept, rows + len(words[-1])
    if fixed and not quiet:
        warn(
            f"the text is too small or too repetitive to estimate Kneser-Ney discounts for order "
            f"{listed(fixed, MAX_ORDER)}; using the fixed discounts 0.5, 1 and 1.5 there"
        )
    probabilities[0][BEGIN] = 0
    backoffs = [*backoffs[1:], np.zeros_like(probabilities[-1])]
    starts = starts_of([len(each) for each in words])
    if starts[-1] > np.iinfo(np.int32).max:
        raise InputError(f"{starts[-1]:,} n-grams are too many for one model; lower the order")
    fields = map(_drained, (words, contexts, suffixes, probabilities, backoffs))
    return storage.spilled(Ngrams(vocabulary, starts, *fields))


def _renumbered(corpus: Corpus) -> tuple[Vocabulary, Sentences]:
    """Number the markers, then the words as they first occur. Literal markers become unseen."""
    words = corpus.sentences.words
    firsts = np.full(len(corpus.vocabulary), len(words))
    np.minimum.at(firsts, words, np.arange(len(words)))
    used = words[np.sort(firsts[firsts < len(words)])].astype(np.int64)
    parts = Vocabulary.of(MARKERS), Vocabulary.of(corpus.vocabulary.texts.take(used))
    vocabulary, (_, numbers) = Vocabulary.merging(parts)
    renumbering = np.zeros(len(corpus.vocabulary), np.int32)
    renumbering[used] = np.where(numbers < len(MARKERS), UNSEEN, numbers)
    return vocabulary, corpus.sentences._replace(words=renumbering[words])


def _adjusted(orders: Iterator[NgramCounts]) -> Iterator[tuple[NgramCounts, Flags, Floats | None]]:
    """Yield each order with Kneser and Ney's counts, its repeated n-grams, and its discounts."""
    ngrams = next(orders)
    ngrams = ngrams._replace(counts=np.where(ngrams.words == BEGIN, np.int32(0), ngrams.counts))
    last = ngrams.words[-1:].astype(np.int64)
    for longer in orders:
        preceding = np.bincount(longer.suffixes, minlength=len(ngrams.words)).astype(np.int32)
        # Nothing precedes an n-gram that begins with <s>, so it keeps its own count.
        adjusted = np.where(preceding > 0, preceding, ngrams.counts)
        # lmplz tallies the raw count of the n-gram that sorts last when read backwards.
        tallied = adjusted.copy()
        tallied[last] = ngrams.counts[last]
        last = np.flatnonzero(longer.suffixes == last)[-1:] if len(last) else last
        yield ngrams._replace(counts=adjusted), ngrams.counts > 1, _discounts(tallied)
        ngrams = longer
    yield ngrams, ngrams.counts > 1, _discounts(ngrams.counts)


def _discounts(counts: Int32Array) -> Floats | None:
    return discounts_for(np.array([np.count_nonzero(counts == count) for count in (1, 2, 3, 4)]))


def discounts_for(tallies: Ints) -> Floats | None:
    """Chen and Goodman's equation 26, from the numbers of things seen one to four times.

    Return None where it has no usable answer.
    """
    if not tallies[:3].all():
        return None
    k = np.arange(1, 4)
    y = tallies[0] / (tallies[0] + 2 * tallies[1])
    discounts = k - (k + 1) * y * tallies[1:] / tallies[:3]
    return np.append(0, discounts) if (discounts > 0).all() else None


@kernel
def _interpolate(
    ngrams: NgramCounts,
    is_kept: Flags,
    discounts: Floats,
    lower: Singles,
    probabilities: Singles,
    weights: Singles,
) -> None:
    """Give each context's discounted mass, its entry in `weights`, to the lower order."""
    # Fetching these first lets their cache misses overlap.
    for row, suffix in enumerate(ngrams.suffixes):
        probabilities[row] = lower[suffix]
    end = 0
    while end < len(ngrams.counts):
        start, context = end, ngrams.contexts[end]
        total, freed = 0, 0.0
        while end < len(ngrams.counts) and ngrams.contexts[end] == context:
            total += ngrams.counts[end]
            freed += discounts[min(ngrams.counts[end], 3)] if is_kept[end] else ngrams.counts[end]
            end += 1
        weights[context] = freed / total
        for row in range(start, end):
            kept = ngrams.counts[row] - discounts[min(ngrams.counts[row], 3)]
            probabilities[row] = (kept + freed * probabilities[row]) / total


def _drained(parts: list[NDArray[Any]]) -> NDArray[Any]:
    """Concatenate and free the parts, so that only one field is ever held twice."""
    whole = np.concatenate(parts)
    parts.clear()
    return whole
