"""The statistics that a shard's lists are expected to have, and the gradient of their gain."""

from typing import NamedTuple

import numpy as np

from hopefear.learners.softmax import softmax
from hopefear.metrics.scores import HYPOTHESIS_LENGTH
from hopefear.runtime.arrays import Floats, Singles
from hopefear.runtime.kernel import kernel
from hopefear.text.vocabulary import Sentences
from hopefear.training.xbleu.table import Rows

# Smaller derivatives change nothing, and in single precision they would be slow subnormal numbers.
_NEGLIGIBLE = 1e-7


class Expectation(NamedTuple):
    totals: Floats  # of the statistics
    with_length: Floats  # their covariances with the length, within lists
    gradient: Singles


def expectation(rows: Rows, weights: Singles, slopes: Floats) -> Expectation:
    """A candidate's probability is proportional to the exponential of its score.

    To first order, the corpus's gain is a sum over sentences of `slopes` times their statistics.
    """
    of_parts = np.empty(len(rows.features.starts) - 1, np.float32)
    of_candidates = np.empty_like(rows.scores)
    _sum(rows.features, weights, of_parts)
    _sum(rows.derivations, of_parts, of_candidates)
    shares, _ = softmax(np.add(of_candidates, rows.scores, dtype=np.float64), rows.starts)
    totals, with_length = np.zeros((2, len(slopes)))
    found = Expectation(totals, with_length, np.zeros_like(weights))
    _advantages(rows, slopes, shares, np.empty(len(shares)), found)
    of_parts.fill(0)
    _spread(rows.derivations, shares.astype(np.float32), of_parts)
    _spread(rows.features, of_parts, found.gradient)
    return found


@kernel
def _sum(rows: Sentences, values: Singles, sums: Singles) -> None:
    for row in range(len(sums)):
        total = np.float32(0)
        for item in rows.words[rows.starts[row] : rows.starts[row + 1]]:
            total += values[np.uint64(item)]
        sums[row] = total


@kernel
def _spread(rows: Sentences, amounts: Singles, sums: Singles) -> None:
    for row in range(len(amounts)):
        amount = amounts[row]
        if amount:
            for item in rows.words[rows.starts[row] : rows.starts[row + 1]]:
                sums[np.uint64(item)] += amount


@kernel
def _advantages(
    rows: Rows, slopes: Floats, shares: Floats, gains: Floats, found: Expectation
) -> None:
    """Turn each probability into the gain's derivative by that candidate's score."""
    for sentence in range(len(rows.starts) - 1):
        expected = length = 0.0
        for row in range(rows.starts[sentence], rows.starts[sentence + 1]):
            gain, statistics = 0.0, rows.statistics[row]
            for column in range(len(slopes)):
                gain += slopes[column] * statistics[column]
            gains[row] = gain
            expected += shares[row] * gain
            length += shares[row] * statistics[HYPOTHESIS_LENGTH]
        for row in range(rows.starts[sentence], rows.starts[sentence + 1]):
            share, statistics = shares[row], rows.statistics[row]
            surplus = share * (statistics[HYPOTHESIS_LENGTH] - length)
            for column in range(len(slopes)):
                found.totals[column] += share * statistics[column]
                found.with_length[column] += surplus * statistics[column]
            amount = share * (gains[row] - expected)
            shares[row] = amount if abs(amount) > _NEGLIGIBLE else 0.0
