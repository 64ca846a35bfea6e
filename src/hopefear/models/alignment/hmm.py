"""The alignment HMM (Vogel, Ney and Tillmann 1996), with jumps that depend on the word (He 2007).

Given words have positions 1 to n, between a start at 0 and an end at n + 1. An unlinked word
stays at the position before it. A jump is either one of the few near ones, or goes anywhere with
equal probability, so a step costs time in proportion to n and not to its square.
"""

from typing import NamedTuple, Self

import numpy as np

from hopefear.runtime.arrays import FloatMatrix, Floats, Int32Array, SingleMatrix, Singles
from hopefear.runtime.kernel import inlined, shared

REACH = 7
NEAR_JUMPS = 2 * REACH + 1
ANYWHERE = NEAR_JUMPS
# A table of jumps has a row for the start, one for each common word and one for all the others.
JUMP_TABLE = (512, NEAR_JUMPS + 1)
_START, _RARE = 0, JUMP_TABLE[0] - 1
_LANES = 8
_UNLIKELY = 1e-2


class Trellis(NamedTuple):
    """Working space. Where marked, position p is at index REACH + p, so no jump falls outside."""

    leaving: SingleMatrix  # (near jumps, positions): from p to p + jump - REACH
    arriving: SingleMatrix  # (near jumps, positions): to p from p + jump - REACH
    anywhere: Singles  # (positions,): from p to each position
    before: SingleMatrix  # (words, REACH + positions): of being at p, given the earlier words
    reached: SingleMatrix  # (words, positions): of jumping to p, given the earlier words
    totals: Singles  # (words,): of each word, given the earlier ones
    onward: Singles  # (REACH + positions,): of this word and the later ones, on jumping to p
    later: Singles  # (positions,): of the later words, from p
    spread: Singles  # (positions,)

    @classmethod
    def for_sentences(cls, longest: int) -> Self:
        words, width = longest + 2, longest + 2 + _LANES + 2 * REACH
        near, rows = (NEAR_JUMPS, width), (words, width)
        shapes = near, near, width, rows, rows, words, width, width, width
        return cls(*(np.zeros(shape, np.float32) for shape in shapes))


def first_jumps() -> Singles:
    near = 0.6 ** np.abs(np.arange(NEAR_JUMPS) - REACH - 1)
    return np.tile(np.append(0.8 * near / near.sum(), 0.2).astype(np.float32), (JUMP_TABLE[0], 1))


def next_jumps(counts: Floats, prior: float) -> Singles:
    """Add to each word's counts `prior` more, which are spread like those of all words."""
    pooled = counts.sum(axis=0) + 1
    smoothed = counts + prior * pooled / pooled.sum()
    return np.asarray(smoothed / smoothed.sum(axis=1, keepdims=True), np.float32)


@shared
def hmm_posteriors(
    grid: SingleMatrix,
    given: Int32Array,
    produced: int,
    jumps: SingleMatrix,
    null: float,
    trellis: Trellis,
    counts: FloatMatrix,
) -> None:
    """Turn a sentence pair's grid of emissions into posteriors.

    The expected jumps are added to `counts`, but for those from unlikely positions.
    """
    end = len(given) + 1
    _set_transitions(given, jumps, trellis)
    # One more word, which only the end can produce, makes the last jump like the others.
    for position in range(end):
        grid[produced, position] = 0
    for j in range(produced + 1):
        grid[j, 0] *= null / (1 - null)
        grid[j, end] = j == produced
    _forward(grid, end, produced + 1, trellis)
    _backward(grid, given, produced + 1, trellis, counts)


@inlined
def _row_of(given: Int32Array, position: int) -> int:
    return min(given[position - 1] + 1, _RARE) if position else _START


@inlined
def _set_transitions(given: Int32Array, jumps: Singles, trellis: Trellis) -> None:
    end = len(given) + 1
    for jump in range(NEAR_JUMPS):
        for position in range(end + 1):
            trellis.leaving[jump, position] = trellis.arriving[jump, position] = 0
    trellis.anywhere[end] = 0
    for position in range(end):
        weights = jumps[_row_of(given, position)]
        inside = range(max(0, REACH + 1 - position), min(NEAR_JUMPS, REACH + end + 1 - position))
        total = weights[ANYWHERE]
        for jump in inside:
            total += weights[jump]
        scale = np.float32(1) / total
        for jump in inside:
            trellis.leaving[jump, position] = weights[jump] * scale
            trellis.arriving[2 * REACH - jump, position + jump - REACH] = weights[jump] * scale
        trellis.anywhere[position] = weights[ANYWHERE] * scale / end


@inlined
def _convolve(weights: Singles, padded: Singles, end: int, out: Singles) -> None:
    # Rounding up to whole SIMD vectors is faster than a scalar tail.
    for position in range((end + _LANES) & -_LANES):
        total = np.float32(0)
        for jump in range(NEAR_JUMPS):
            total += weights[jump, position] * padded[position + jump]
        out[position] = total


@inlined
def _forward(grid: Singles, end: int, words: int, trellis: Trellis) -> None:
    for position in range(end + 1):
        trellis.before[0, REACH + position] = position == 0
    far = trellis.anywhere[0]
    for j in range(words):
        emissions, reached = grid[j], trellis.reached[j]
        before, after = trellis.before[j], trellis.before[j + 1]
        _convolve(trellis.arriving, before, end, reached)
        unlinked = emissions[0]
        total = after[REACH] = unlinked * before[REACH]
        next_far = total * trellis.anywhere[0]
        for position in range(1, end + 1):
            reached[position] += far
            mass = reached[position] * emissions[position] + unlinked * before[REACH + position]
            after[REACH + position] = mass
            total += mass
            next_far += mass * trellis.anywhere[position]
        scale = np.float32(1) / total
        for position in range(end + 1):
            after[REACH + position] *= scale
        far, trellis.totals[j] = next_far * scale, total


@inlined
def _backward(
    grid: Singles, given: Int32Array, words: int, trellis: Trellis, counts: Floats
) -> None:
    end = len(given) + 1
    later = trellis.later
    onward = trellis.onward
    for position in range(end + 1):
        later[position] = 1
    for j in range(words - 1, -1, -1):
        row, scale = grid[j], np.float32(1) / trellis.totals[j]
        far = linked = np.float32(0)
        for position in range(1, end + 1):
            value = onward[REACH + position] = row[position] * later[position] * scale
            row[position] = value * trellis.reached[j, position]
            far += value
            linked += row[position]
        unlinked, row[0] = row[0] * scale, max(0, 1 - linked)
        _convolve(trellis.leaving, onward, end, trellis.spread)
        for position in range(end):
            mass = trellis.before[j, REACH + position]
            jumped = trellis.anywhere[position] * far
            jumping = trellis.spread[position] + jumped
            later[position] = jumping + unlinked * later[position]
            if mass * jumping > _UNLIKELY:
                jumps = counts[_row_of(given, position)]
                for jump in range(NEAR_JUMPS):
                    jumps[jump] += mass * trellis.leaving[jump, position] * onward[position + jump]
                jumps[ANYWHERE] += mass * jumped
