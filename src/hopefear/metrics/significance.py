"""Resampling tests on additive statistics: the bootstrap, and approximate randomisation."""

from functools import partial
from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hopefear.metrics.scores import Scorer
from hopefear.runtime.arrays import Floats, IntMatrix, Ints
from hopefear.runtime.hashing import below, next_random
from hopefear.runtime.kernel import kernel
from hopefear.runtime.parallel import Workers

Statistics = NDArray[np.signedinteger[Any]]  # of sentences, or summed over groups of them

_TRIALS_PER_SHARD = 250
_INTERVAL_SAMPLES = 2000


class Interval(NamedTuple):
    """An estimate with its 95% confidence interval."""

    value: float
    low: float
    high: float


def bootstrap_totals(statistics: Statistics, samples: int, seed: int, workers: Workers) -> Floats:
    """Return (samples, statistics): the sums over sentences drawn with replacement."""
    task = partial(_sum_draws, np.ascontiguousarray(statistics, np.int64), 0, seed)
    return np.concatenate(workers.map(task, _shards(samples), "resampling"))


def shuffled_totals(
    runs: Statistics, first: int, trials: int, seed: int, workers: Workers
) -> Floats:
    """Sum the first system's outputs after shuffling, as MultEval does, within each sentence.

    The two systems' runs are paired at random, and each pair is swapped on the toss of a coin.
    `runs` is (sentences, runs of both systems, statistics), and the first system has `first` runs.
    """
    task = partial(_sum_draws, np.ascontiguousarray(runs, np.int64), first, seed)
    return np.concatenate(workers.map(task, _shards(trials), "shuffling"))


def gain_and_error(scorer: Scorer, before: Ints, after: Ints, seed: int) -> tuple[float, float]:
    """One output's gain over another, and its standard error by the paired bootstrap of rows."""
    totals = bootstrap_totals(np.hstack([before, after]), _INTERVAL_SAMPLES, seed, Workers(1))
    old, new = (scorer.gains(half) for half in np.hsplit(totals, 2))
    gain = scorer.gain(after.sum(axis=0)) - scorer.gain(before.sum(axis=0))
    return gain, float(np.std(new - old))


def p_value(observed: float, by_chance: Floats) -> float:
    """The two-sided share of chance differences that are at least as large, ties included."""
    hits = np.count_nonzero(np.abs(by_chance) >= abs(observed) * (1 - 1e-9))
    return float((hits + 1) / (len(by_chance) + 1))


def _shards(trials: int) -> list[range]:
    firsts = range(0, trials, _TRIALS_PER_SHARD)
    return [range(first, min(first + _TRIALS_PER_SHARD, trials)) for first in firsts]


def _sum_draws(statistics: Ints, first_runs: int, seed: int, trials: range) -> Floats:
    state = np.random.default_rng([seed, trials.start]).integers(2**64, dtype=np.uint64)
    totals = np.zeros((len(trials), statistics.shape[-1]), np.int64)
    if first_runs:
        _shuffle(statistics, first_runs, state, np.arange(statistics.shape[1]), totals)
    else:
        _resample(statistics, state, totals)
    return totals.astype(np.float64)


@kernel
def _resample(statistics: IntMatrix, state: np.uint64, totals: IntMatrix) -> None:
    for trial in range(len(totals)):
        sums = totals[trial]
        for _ in range(len(statistics)):
            state, bits = next_random(state)
            row = statistics[below(bits, len(statistics))]
            for column in range(len(sums)):
                sums[column] += row[column]


@kernel
def _shuffle(
    runs: Annotated[Ints, 3], first_runs: int, state: np.uint64, order: Ints, totals: IntMatrix
) -> None:
    ours, theirs = order[:first_runs], order[first_runs:]
    longer = ours if len(ours) > len(theirs) else theirs
    for trial in range(len(totals)):
        sums = totals[trial]
        for sentence in range(len(runs)):
            for place in range(len(longer) - 1):
                state, bits = next_random(state)
                other = place + np.int64(below(bits, len(longer) - place))
                longer[place], longer[other] = longer[other], longer[place]
            for place in range(first_runs):
                state, bits = next_random(state)
                swap = below(bits, 2 if place < len(theirs) else 1)
                row = runs[sentence, order[place + first_runs * np.int64(swap)]]
                for column in range(len(sums)):
                    sums[column] += row[column]
