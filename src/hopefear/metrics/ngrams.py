"""BLEU (Papineni et al. 2002) and chrF (Popović 2015): clipped n-gram matches."""

import numpy as np

from hopefear.metrics.batch import Batch, columns
from hopefear.metrics.scores import BLEU_ORDER, CHRF, CHRF_ORDER, Scorer
from hopefear.runtime.arrays import Hashes, Int32Array, Int32Matrix, IntMatrix, Ints, longest_row
from hopefear.runtime.hashing import EMPTY_HASH, combine
from hopefear.runtime.kernel import inlined, kernel
from hopefear.text.words import Tokens

# An n-gram's tally: its highest count in any reference, and its count in the text last seen.
_LIMIT, _SEEN, _SEEN_IN = range(3)
_SLOTS_PER_NGRAM = 4


def bleu_statistics(batch: Batch) -> Int32Array:
    lengths = batch.hypotheses.lengths
    matches = clipped_matches(batch, batch.reference_rows, BLEU_ORDER)
    return columns(lengths, _closest_lengths(batch), matches, _ngram_counts(lengths, BLEU_ORDER))


def _closest_lengths(batch: Batch) -> Ints:
    """Of two references that are as close, the shorter counts."""
    lengths, wanted = batch.hypotheses.lengths, batch.reference_lengths
    if len(wanted) == 1:
        return wanted.ravel()
    distances = np.where(batch.usable, 2 * np.abs(wanted - lengths) + (wanted > lengths), np.inf)
    return np.asarray(wanted[distances.argmin(axis=0), np.arange(len(lengths))])


def chrf_statistics(batch: Batch) -> Int32Array:
    return batch.of_best_reference(_chrf_against, Scorer(CHRF).gains)


def _chrf_against(batch: Batch, reference: int) -> Int32Array:
    lengths, reference_lengths = batch.hypotheses.lengths, batch.reference_lengths[reference]
    matches = clipped_matches(batch, batch.reference_rows[[reference]], CHRF_ORDER)
    wanted = _ngram_counts(reference_lengths, CHRF_ORDER)
    # As in sacreBLEU, orders that the reference is too short for cost nothing.
    guessed = _ngram_counts(lengths, CHRF_ORDER) * (wanted > 0)
    return columns(lengths, reference_lengths, matches, guessed, wanted)


def _ngram_counts(lengths: Ints, order: int) -> Ints:
    # NumPy is quick along the long axis.
    return np.asarray(np.maximum(lengths - np.arange(order)[:, None], 0).T)


def clipped_matches(batch: Batch, reference_rows: Ints, order: int) -> Int32Array:
    """Count matches per hypothesis and order, clipped to the most that any one reference has."""
    most = longest_row(batch.references.starts) * len(reference_rows) * order
    size = 1 << (_SLOTS_PER_NGRAM * most + 1).bit_length()
    table = np.empty(size, np.uint64), np.empty((size, 3), np.int32)
    matches = np.zeros((len(batch.sentences), order), np.int32)
    _match(batch.hypotheses, batch.starts, batch.references, reference_rows, *table, matches)
    return matches


@kernel
def _match(
    hypotheses: Tokens,
    starts: Ints,
    references: Tokens,
    reference_rows: IntMatrix,
    all_keys: Hashes,
    tallies: Int32Matrix,
    matches: Int32Matrix,
) -> None:
    order = matches.shape[1]
    for sentence in range(len(starts) - 1):
        ngrams, size = 0, 2
        for row in reference_rows[:, sentence]:
            ngrams += order * (references.starts[row + 1] - references.starts[row])
        while size < _SLOTS_PER_NGRAM * ngrams:
            size *= 2
        keys = all_keys[:size]
        for slot in range(size):
            keys[slot] = 0
        for row in reference_rows[:, sentence]:
            text = references.keys[references.starts[row] : references.starts[row + 1]]
            _add_reference(text, -1 - row, order, keys, tallies)
        for row in range(starts[sentence], starts[sentence + 1]):
            text = hypotheses.keys[hypotheses.starts[row] : hypotheses.starts[row + 1]]
            _add_matches(text, row, keys, tallies, matches[row])


@inlined
def _add_reference(text: Hashes, stamp: int, order: int, keys: Hashes, tallies: Int32Array) -> None:
    for first in range(len(text)):
        key = EMPTY_HASH
        for last in range(first, min(first + order, len(text))):
            key = combine(key, text[last])
            slot = _find(keys, key)
            if keys[slot] == 0:
                keys[slot] = key
                tallies[slot, _LIMIT] = tallies[slot, _SEEN_IN] = 0
            tallies[slot, _LIMIT] = max(tallies[slot, _LIMIT], _see(tallies, slot, stamp))


@inlined
def _add_matches(
    text: Hashes, stamp: int, keys: Hashes, tallies: Int32Array, matches: Int32Array
) -> None:
    for first in range(len(text)):
        key = EMPTY_HASH
        for extra in range(min(len(matches), len(text) - first)):
            key = combine(key, text[first + extra])
            slot = _find(keys, key)
            if keys[slot] == 0:
                break  # nor can any longer n-gram match
            matches[extra] += _see(tallies, slot, stamp) <= tallies[slot, _LIMIT]


@inlined
def _find(keys: Hashes, key: np.uint64) -> np.uint64:
    """Return the slot that holds `key`, or the empty one where it belongs."""
    mask = np.uint64(len(keys) - 1)
    slot = key & mask
    while keys[slot] != key and keys[slot] != 0:
        slot = (slot + np.uint64(1)) & mask
    return slot


@inlined
def _see(tallies: Int32Array, slot: np.uint64, stamp: int) -> int:
    """Count one more occurrence in the text marked `stamp`."""
    seen: int = tallies[slot, _SEEN] * (tallies[slot, _SEEN_IN] == stamp) + 1
    tallies[slot, _SEEN], tallies[slot, _SEEN_IN] = seen, stamp
    return seen
