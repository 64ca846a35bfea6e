"""TER (Snover et al. 2006): edit distance in which moving a phrase is one edit.

The exact minimum is intractable, so the score is defined by a greedy search. The limits and
tie-breaks here are those of sacreBLEU, whose results this reproduces.
"""

import math
from typing import Annotated, NamedTuple

import numpy as np

from hopefear.errors import InputError
from hopefear.metrics.batch import Batch, columns
from hopefear.runtime.arrays import Hashes, Int32Array, Int32Matrix, IntMatrix, Ints, longest_row
from hopefear.runtime.kernel import as_int, inlined, kernel
from hopefear.text.words import Tokens

MAX_WORDS = 10_000
_MAX_PHRASE, _MAX_DISTANCE, _MAX_TRIALS, _BAND = 10, 50, 1000, 25
_FAR = 1 << 28
_BITS = 64
# Edits count against the mean reference length. In these units, the mean of up to twelve
# lengths is a whole number.
_UNIT = 55_440


class _Workspace(NamedTuple):
    words: Hashes  # the hypothesis after the shifts so far
    trial: Hashes  # and after one more
    # (2, words) for each of those two, a bit per reference word that a word equals.
    masks: Annotated[Hashes, 2]
    costs: Int32Matrix  # (hypothesis + 1, reference + 1) edit distances of `words`
    trial_costs: Int32Matrix  # the same for `trial`
    partners: Ints  # per reference word, the last hypothesis word at or before it
    wrong: IntMatrix  # (2, words + 1) running counts of wrong hypothesis and reference words


def ter_statistics(batch: Batch) -> Int32Array:
    longest = max(longest_row(batch.hypotheses.starts), longest_row(batch.references.starts))
    if longest > MAX_WORDS:
        raise InputError(
            f"TER takes sentences of up to {MAX_WORDS:,} words, and one has {longest:,}; "
            "split the text into sentences, or use WER"
        )
    size = longest + 2
    words, trial = np.empty((2, size), np.uint64)
    costs, trial_costs = np.empty((2, size, size), np.int32)
    partners = np.empty(size, np.int64)
    wrong = np.zeros((2, size), np.int64)
    spare = np.empty((2, size), np.uint64)
    work = _Workspace(words, trial, spare, costs, trial_costs, partners, wrong)
    edits = np.empty(batch.usable.shape, np.int64)
    for rows, found in zip(batch.reference_rows, edits):
        _count_edits(batch.hypotheses, batch.references, rows[batch.sentences], work, found)
    fewest = np.where(batch.usable, edits, _FAR).min(axis=0)
    mean_length = batch.reference_lengths.sum(axis=0) / batch.usable.sum(axis=0)
    length, chances = (np.rint(mean_length * unit).astype(np.int64) for unit in (1, _UNIT))
    return columns(batch.hypotheses.lengths, length, fewest * _UNIT, chances)


@kernel
def _count_edits(
    hypotheses: Tokens, references: Tokens, paired: Ints, work: _Workspace, edits: Ints
) -> None:
    for row in range(len(edits)):
        hypothesis = hypotheses.keys[hypotheses.starts[row] : hypotheses.starts[row + 1]]
        other = paired[row]
        reference = references.keys[references.starts[other] : references.starts[other + 1]]
        if len(hypothesis) == 0 or len(reference) == 0:
            edits[row] = len(hypothesis) + len(reference)
            continue
        words, trial = work.words[: len(hypothesis)], work.trial[: len(hypothesis)]
        for column in range(len(reference) + 1):
            work.costs[0, column] = column
        shifts, trials, chosen = 0, 0, hypothesis
        while True:
            for at in range(len(words)):
                words[at] = chosen[at]
            distance = _fill(words, reference, 0, work.costs[0], work.costs)
            _align(words, reference, work)
            (saving, length, start, target), trials = _best_shift(words, reference, trials, work)
            if trials >= _MAX_TRIALS or saving <= 0:
                break
            _shift(words, -start, length, -target, trial)
            shifts, chosen = shifts + 1, trial
        edits[row] = shifts + distance


@inlined
def _fill(
    words: Hashes, reference: Hashes, known: int, above: Int32Array, costs: Int32Array
) -> int:
    """Return the edit distance within a band, given in `above` the row of words[:known]."""
    slope = len(reference) / len(words)
    band = math.ceil(slope / 2 + _BAND) if slope / 2 > _BAND else _BAND
    width = len(reference) + 1
    for row in range(known + 1, len(words) + 1):
        diagonal = math.floor(row * slope)
        low = max(0, diagonal - band)
        high = width if row == len(words) else min(width, diagonal + band)
        here, word = costs[row], words[row - 1]
        left = above[0] + 1 if low == 0 else _FAR
        low = max(low, 1)
        here[low - 1] = left
        for column in range(low, high):
            swap = above[column - 1] + (word != reference[column - 1])
            left = min(min(swap, above[column] + 1), left + 1)
            here[column] = left
        # The next row's band reaches further right, and must find these cells closed.
        for column in range(high, min(width, high + math.ceil(slope) + 2)):
            here[column] = _FAR
        above = here
    return int(above[len(reference)])


@inlined
def _align(words: Hashes, reference: Hashes, work: _Workspace) -> None:
    """Trace the cheapest path back, preferring a match or swap, then a dropped word."""
    costs, wrong = work.costs, work.wrong
    row, column = len(words), len(reference)
    while row > 0 or column > 0:
        differs = row > 0 and column > 0 and words[row - 1] != reference[column - 1]
        if column > 0:
            work.partners[column - 1] = row - 1
        if row > 0 and column > 0 and costs[row, column] == costs[row - 1, column - 1] + differs:
            wrong[0, row] = wrong[1, column] = differs
            row, column = row - 1, column - 1
        elif row > 0 and costs[row, column] == costs[row - 1, column] + 1:
            wrong[0, row] = 1
            row -= 1
        else:
            wrong[1, column] = 1
            column -= 1
    for at in range(len(words)):
        wrong[0, at + 1] += wrong[0, at]
    for at in range(len(reference)):
        wrong[1, at + 1] += wrong[1, at]


@inlined
def _best_shift(
    words: Hashes, reference: Hashes, trials: int, work: _Workspace
) -> tuple[tuple[int, int, int, int], int]:
    """Return the highest (saving, length, -start, -target), and the trials made so far."""
    best = (0, 0, 0, 0)
    distance, trial = work.costs[len(words), len(reference)], work.trial[: len(words)]
    masks, trial_masks = work.masks[0][: len(words)], work.masks[1][: len(words)]
    for at in range(len(words)):
        masks[at] = _mask(words[at], reference)
    for start in range(len(words)):
        nearest = max(0, start - _MAX_DISTANCE)
        for goal in range(nearest, min(len(reference), start + _MAX_DISTANCE + 1)):
            for length in range(1, 1 + min(_MAX_PHRASE, len(words) - start, len(reference) - goal)):
                if words[start + length - 1] != reference[goal + length - 1]:
                    break
                if (
                    work.wrong[0, start + length] == work.wrong[0, start]
                    or work.wrong[1, goal + length] == work.wrong[1, goal]
                    or start <= work.partners[goal] < start + length
                ):
                    continue
                tried = -1
                for before in range(goal - 1, goal + length):
                    target = work.partners[before] + 1 if before >= 0 else 0
                    if target == tried:
                        continue
                    tried, same = target, min(start, target)
                    trials += 1
                    if len(reference) <= _BITS:
                        _shift(masks, start, length, target, trial_masks)
                        most = distance - _unbanded_distance(trial_masks, len(reference))
                        if most <= 0 or (most, length, -start, -target) <= best:
                            continue
                    _shift(words, start, length, target, trial)
                    cost = _fill(trial, reference, same, work.costs[same], work.trial_costs)
                    if (distance - cost, length, -start, -target) > best:
                        best = (distance - cost, length, -start, -target)
                if trials >= _MAX_TRIALS:
                    return best, trials
    return best, trials


@inlined
def _mask(word: np.uint64, reference: Hashes) -> np.uint64:
    mask = np.uint64(0)
    for at in range(min(len(reference), _BITS)):
        mask |= np.uint64(word == reference[at]) << np.uint64(at)
    return mask


@inlined
def _unbanded_distance(masks: Hashes, length: int) -> int:
    """Edit distance a column at a time (Myers 1999). It rules most shifts out cheaply."""
    one, last = np.uint64(1), np.uint64(length - 1)
    rises, falls, distance = ~np.uint64(0), np.uint64(0), length
    for at in range(len(masks)):
        level = (((masks[at] & rises) + rises) ^ rises) | masks[at] | falls
        up, down = falls | ~(level | rises), level & rises
        distance += as_int(up >> last & one) - as_int(down >> last & one)
        up = up << one | one
        rises, falls = down << one | ~(level | up), level & up
    return distance


@inlined
def _shift(words: Hashes, start: int, length: int, target: int, moved: Hashes) -> None:
    """Move a phrase to just before word `target`; a target inside it counts from its start."""
    landing = target - length if target > start + length else min(target, len(words) - length)
    for at in range(len(words)):
        if landing <= at < landing + length:
            moved[at] = words[start + at - landing]
        else:
            other = at if at < landing else at - length
            moved[at] = words[other if other < start else other + length]
