"""Logistic regression on the pairs that decide a list's winner, with a prior chosen by evidence.

All pairs of a list say much about the weights, but a model that orders the bad candidates well may
still choose badly. So one of each pair is drawn from the top of a rough first ranking. A pair
counts by its difference in gain.
"""

from typing import NamedTuple

import numpy as np

from hopefear.learners.gradient import climb, last_of, with_prior
from hopefear.learners.lbfgs import Function
from hopefear.learners.pro import pair_likelihood
from hopefear.learners.softmax import softmax
from hopefear.learners.start import Start
from hopefear.learners.task import Task
from hopefear.lists.features import Features
from hopefear.runtime.arrays import Flags, Floats, Ints, owners_of, places_in_rows, starts_of

# Newton's method takes time in the square of the features.
MAX_FEATURES = 128
_PAIRS, _FEWEST_PER_LIST, _MOST_PER_LIST = 80_000, 2, 150
_ROUGH_SHARE = 0.25  # of those, for the first ranking
_SHARPNESS = 2.0  # of the draw from the top, per spread of the scores
# Precisions of a prior, where each sentence has a weight of about 1.
_ROUGH_PRIOR, _WEAK_PRIOR = 60.0, 0.3
_DEGREES, _PRIOR_STEPS = 2.0, 40
_NEWTON_STEPS, _TOLERANCE = 20, 0.01
# For more features, by L-BFGS.
_PRIORS, _ONE_HELD_OUT_IN = (100.0, 30.0, 10.0, 3.0, 1.0, 0.3), 4
_CLIMB_STEPS, _CLIMB_TOLERANCE = 15, 3e-4
_LEAST_HELD = 1e-3


class Pairs(NamedTuple):
    one: Ints  # rows
    other: Ints
    shares: Floats  # those of a list add up to about 1
    sentences: Ints

    def where(self, kept: Flags) -> "Pairs":
        return Pairs(self.one[kept], self.other[kept], self.shares[kept], self.sentences[kept])


def is_wide(start: Start) -> bool:
    """Whether the features are too many for least squares."""
    return len(start.free) > MAX_FEATURES


def fit_top_pairs(task: Task, sentence_gain: str | None, guess: Floats) -> Floats:
    """`guess` gives the first ranking where features are too many for least squares."""
    pool, start, random = task.pool, task.start, np.random.default_rng(task.seed)
    gains = task.gains(sentence_gain)
    gains = gains / (pool.spread_of(gains) or 1.0)
    count = int(np.clip(_PAIRS // pool.sentences, _FEWEST_PER_LIST, _MOST_PER_LIST))
    if not is_wide(start):
        evenly = softmax(np.zeros(len(gains)), pool.starts)[0]
        pairs = draw_pairs(evenly, pool.starts, max(int(_ROUGH_SHARE * count), 1), random)
        guess = _least_squares(pool.features, start, pairs, gains)
    scores = pool.features.scores(guess)
    top = softmax(scores * (_SHARPNESS / (pool.spread_of(scores) or 1.0)), pool.starts)[0]
    pairs = _in_order(draw_pairs(top, pool.starts, count, random), gains)
    if not len(pairs.one):
        return start.weights
    if is_wide(start):
        return with_validated_prior(pool.features, start, pairs)
    table = differences(pool.features, start, pairs)
    return weights_from(start, shrunk(logistic_likelihood(table, pairs.shares, pairs.sentences)))


def draw_pairs(chances: Floats, starts: Ints, count: int, random: np.random.Generator) -> Pairs:
    """Stand for all pairs of a candidate drawn by `chances` and one drawn evenly from its list.

    A list with at most `count` pairs gives each once. A longer one gives a stratified sample.
    """
    sizes = np.diff(starts)
    in_all = sizes * (sizes - 1) // 2
    pair_starts = starts_of(np.minimum(in_all, count))
    sentences, places = owners_of(pair_starts), places_in_rows(pair_starts)
    first, size, is_whole = starts[sentences], sizes[sentences], (in_all <= count)[sentences]
    quantiles = sentences + (places + random.random(len(sizes))[sentences]) / count
    drawn = (chances.cumsum().searchsorted(quantiles) - first).clip(0, size - 1)
    # Around a circle: every candidate with its neighbour, then with the next but one, and so on.
    one = np.where(is_whole, places % size, drawn)
    distance = np.where(is_whole, 1 + places // size, random.integers(1, size))
    one, other = first + one, first + (one + distance) % size
    shares = np.where(is_whole, chances[one] + chances[other], (size - 1) / count) / size
    return Pairs(one, other, shares, sentences)


def _in_order(pairs: Pairs, gains: Floats) -> Pairs:
    """Put the better of each pair first, and count the pair by its gap."""
    one, other, shares, sentences = pairs
    gaps = gains[one] - gains[other]
    better, worse = np.where(gaps > 0, [one, other], [other, one])
    return Pairs(better, worse, shares * np.abs(gaps), sentences).where(gaps != 0)


def _least_squares(features: Features, start: Start, pairs: Pairs, gains: Floats) -> Floats:
    table = differences(features, start, pairs)
    weighted = table * pairs.shares
    products = weighted @ table.T + _ROUGH_PRIOR * np.eye(len(table))
    sums = weighted @ (gains[pairs.one] - gains[pairs.other])
    return weights_from(start, np.asarray(np.linalg.solve(products, sums)))


def with_validated_prior(features: Features, start: Start, pairs: Pairs) -> Floats:
    """Weaken a Gaussian prior while that helps on some held-out sentences, then fit to all."""

    def likelihood(part: Pairs) -> Function:
        return pair_likelihood(features, np.column_stack(part[:2]), part.shares)

    def fit(objective: Function, precision: float, first: Floats) -> Floats:
        regularised = with_prior(objective, start.spreads, precision)
        tolerance = _CLIMB_TOLERANCE * pairs.shares.sum()
        return last_of(climb(regularised, start, first, _CLIMB_STEPS, tolerance), first)

    held_out = pairs.sentences % _ONE_HELD_OUT_IN == 0
    training, validation = likelihood(pairs.where(~held_out)), likelihood(pairs.where(held_out))
    weights, chosen, highest = _held(start), _PRIORS[0], -np.inf
    for precision in _PRIORS:
        trial = fit(training, precision, weights)
        if (value := validation(trial)[0]) < highest:
            break
        weights, chosen, highest = trial, precision, value
    return fit(likelihood(pairs), chosen, weights)


class Likelihood(NamedTuple):
    """In Laplace's approximation, its log is (w·pull - w·curvature·w / 2) / noise."""

    curvature: Floats
    pull: Floats
    noise: float


def logistic_likelihood(table: Floats, importances: Floats, sentences: Ints) -> Likelihood:
    """Of weights under which the columns of `table` score above 0.

    Pairs of one sentence are far from independent, so the noise is measured by how much the
    sentences' gradients vary.
    """
    weights, prior = np.zeros(len(table)), _WEAK_PRIOR * np.eye(len(table))
    for _ in range(_NEWTON_STEPS):
        wrong = (1 - np.tanh(weights @ table / 2)) / 2
        rooted = table * np.sqrt(importances * wrong * (1 - wrong))
        curvature, residuals = rooted @ rooted.T, importances * wrong
        pull, covariance = curvature @ weights + table @ residuals, np.linalg.inv(curvature + prior)
        before, weights = weights, covariance @ pull
        if np.abs(weights - before).max() <= _TOLERANCE * np.abs(weights).max():
            break
    firsts = np.flatnonzero(np.diff(sentences, prepend=-1))
    gradients = np.add.reduceat(table * residuals, firsts, axis=1)
    noise = np.vdot(covariance, gradients @ gradients.T) / (np.vdot(covariance, curvature) or 1.0)
    return Likelihood(curvature, pull, float(noise) or 1.0)


def shrunk(likelihood: Likelihood) -> Floats:
    """The weights under a Student's t prior, whose scale is fitted to the evidence (MacKay 1992).

    Its long tails spare a feature that clearly matters, even if it is rare and the rest are noise.
    """
    curvature, pull, noise = likelihood
    # Such a prior is a Gaussian one with a precision of its own for each weight.
    precisions, usual = np.full(len(pull), _WEAK_PRIOR), 1.0
    for _ in range(_PRIOR_STEPS):
        covariance = np.linalg.inv(curvature + np.diag(precisions))
        weights, determined = covariance @ pull, 1 - precisions * covariance.diagonal()
        precisions = (_DEGREES + determined) / (_DEGREES / usual + weights**2 / noise)
        usual = max(precisions.mean(), _WEAK_PRIOR)
    return np.asarray(weights)


def differences(features: Features, start: Start, pairs: Pairs) -> Floats:
    """Return a row for each free feature, in its spread, and a last for the held ones together."""
    table = np.zeros((len(start.free) + 1, len(pairs.one)))
    places = np.full(len(features.names), -1)
    places[start.free] = np.arange(len(start.free))
    dense = start.free[start.free < len(features.dense)]
    for rows, add in ((pairs.one, np.add), (pairs.other, np.subtract)):
        side = features.take(rows)
        for row, column in zip(table, dense):
            add(row, side.dense[column], out=row)
        cells = places[side.sparse.columns], owners_of(side.sparse.starts)
        add.at(table, cells, side.sparse.values * (cells[0] >= 0))
        add(table[-1], side.scores(_held(start)), out=table[-1])
    table[:-1] /= start.spreads[start.free, None]
    return table


def _held(start: Start) -> Floats:
    return start.sized(start.held * (start.spreads > 0), 1)


def weights_from(start: Start, standard: Floats) -> Floats:
    """Held weights may grow or shrink together, but keep their signs."""
    scale = max(standard[-1], _LEAST_HELD * float(np.linalg.norm(standard)) or 1.0)
    return start.spanning(standard[:-1]) + scale * _held(start)
