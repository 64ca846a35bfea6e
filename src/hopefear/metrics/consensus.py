"""How well each candidate agrees with the others of its list, as in minimum Bayes risk."""

from functools import partial

import numpy as np

from hopefear.errors import InputError
from hopefear.metrics.batch import Batch
from hopefear.metrics.metric import Metric
from hopefear.metrics.ngrams import bleu_statistics
from hopefear.metrics.scores import MATCHES
from hopefear.runtime.arrays import (
    Floats,
    Int32Array,
    Ints,
    longest_row,
    owners_of,
    split_rows,
    starts_of,
    take_rows,
)
from hopefear.runtime.hashing import number_distinct
from hopefear.runtime.parallel import Workers
from hopefear.text.store import Texts
from hopefear.text.words import Tokens

MAX_LIST = 10_000
_FEWEST_ROWS, _MOST_ROWS = 2000, 16_000  # in a shard


def consensus(
    metric: Metric, texts: Texts, starts: Ints, repeats: Ints, workers: Workers
) -> Floats:
    """Each candidate's mean gain against the others. A row counts `repeats` times, or never."""
    sums = _summed_gains(metric, texts, starts, repeats[None], 1, workers)[0]
    others = np.add.reduceat(repeats, starts[:-1]).repeat(np.diff(starts)) - (repeats > 0)
    return np.asarray(sums / np.maximum(others, 1))


def expected_gains(
    metric: Metric, texts: Texts, starts: Ints, shares: Floats, workers: Workers
) -> Floats:
    """Each candidate's gain if the reference is one of its list, itself included.

    `shares` are their probabilities. It and the result are (distributions, candidates).
    """
    return _summed_gains(metric, texts, starts, shares, 0, workers)


def summed_votes(answers: Ints, starts: Ints, votes: Floats | Ints) -> Floats:
    """As `expected_gains`, where the gain is 1 for the same answer and 0 for any other."""
    numbers, _ = number_distinct((owners_of(starts) << 32 | answers).view(np.uint64))
    return np.array([np.bincount(numbers, each)[numbers] for each in votes])


def short_text_bleu(batch: Batch) -> Int32Array:
    """BLEU's statistics, where an order that a candidate is too short for counts as matched.

    Otherwise a text of three words would score 0, even against itself.
    """
    statistics = bleu_statistics(batch)
    matches, guessed = np.hsplit(statistics[:, MATCHES:], 2)
    is_too_short = (guessed == 0) & (guessed[:, :1] > 0)
    matches[is_too_short] = guessed[is_too_short] = 1
    return statistics


def _summed_gains(
    metric: Metric, texts: Texts, starts: Ints, votes: Floats | Ints, own: int, workers: Workers
) -> Floats:
    """A candidate's `own` votes are left out."""
    sentences = owners_of(starts)
    numbers, firsts = number_distinct(texts.hashes() + sentences.astype(np.uint64))
    starts = starts_of(np.bincount(sentences[firsts]))
    if (longest := longest_row(starts)) > MAX_LIST:
        raise InputError(
            f"consensus compares every pair, and takes up to {MAX_LIST:,} distinct candidates for "
            f"a sentence; one has {longest:,}"
        )
    by_text = np.array([np.bincount(numbers, each) for each in votes], np.float64)
    task = partial(_of_shard, metric, texts.take(firsts), starts, by_text, own)
    # Large shards are quicker, and no list's gains depend on its shard.
    rows = min(max(1 + int(starts[-1]) // workers.cores, _FEWEST_ROWS), _MOST_ROWS)
    sums = workers.map(task, split_rows(starts, rows), "consensus")
    return np.asarray(np.hstack(sums)[:, numbers])


def _of_shard(
    metric: Metric, texts: Texts, starts: Ints, votes: Floats, own: int, shard: slice
) -> Floats:
    rows = slice(starts[shard.start], starts[shard.stop])
    tokens = metric.tokenize(texts.take(rows))
    votes = votes[:, rows]
    starts = starts[shard.start : shard.stop + 1] - rows.start
    sizes, sums = np.diff(starts), np.zeros(votes.shape)
    for place in range(sizes.max()):
        # Every list that is long enough is scored against its candidate in this place.
        if place == 0 or place in sizes:
            (sentences,) = (sizes > place).nonzero()
            scored, scored_starts = take_rows(starts, sentences)
            hypotheses = _take(tokens, scored)
        pseudo_references = starts[sentences] + place
        batch = Batch(hypotheses, scored_starts, _take(tokens, pseudo_references))
        scores = metric.scorer.gains(metric.definition.count(batch))
        reference = pseudo_references[batch.sentences]
        sums[:, scored] += scores * np.maximum(votes[:, reference] - own * (reference == scored), 0)
    return sums


def _take(tokens: Tokens, rows: Ints) -> Tokens:
    items, starts = take_rows(tokens.starts, rows)
    return Tokens(tokens.keys[items], starts)
