"""Maximum entropy (Och and Ney 2002): make the candidates nearest the references likely."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from hopefear.learners.gradient import climb, with_prior
from hopefear.learners.lbfgs import Function
from hopefear.learners.learner import Learner
from hopefear.learners.length import with_fitted_length
from hopefear.learners.softmax import softmax
from hopefear.learners.start import Start
from hopefear.learners.task import Learnt, Task
from hopefear.lists.features import Features
from hopefear.lists.pool import Pool
from hopefear.options.learners import MaxEntOptions
from hopefear.runtime.arrays import Floats, Ints, owners_of

_TOLERANCE = 1e-9  # per sentence
_ITERATIONS = {"lbfgs": 200, "gis": 4000}


class MaxEnt(MaxEntOptions, Learner):
    def __call__(self, task: Task) -> Learnt:
        targets, start = self.targets(task), task.start
        steps = self.iterations or _ITERATIONS[self.solver]
        first = start.sized(start.held, 1)
        if self.solver == "gis":
            path = iterative_scaling(task.pool, start, targets, first, steps)
        else:
            objective = with_prior(log_likelihood(task.pool, targets), start.spreads, self.l2)
            path = climb(objective, start, first, steps, _TOLERANCE * task.pool.sentences)
        learnt = task.follow(path)
        return learnt if self.sentence_gain else with_fitted_length(task, learnt)

    def targets(self, task: Task) -> Floats:
        """Each candidate's share of its sentence's pseudo-references."""
        views = task.per_reference() if self.pseudo_references == "each" else []
        pool, sizes = task.pool, np.diff(task.pool.starts)
        shares = np.zeros(len(pool.features))
        for statistics, present in views or [(pool.statistics, np.ones(pool.sentences, bool))]:
            against_one = replace(task, pool=replace(pool, statistics=statistics))
            gains = against_one.gains(self.sentence_gain)
            best = gains == np.repeat(np.maximum.reduceat(gains, pool.starts[:-1]), sizes)
            shares += _normalised(best * 1.0, pool.starts) * np.repeat(present, sizes)
        return _normalised(shares, task.pool.starts)


def _normalised(values: Floats, starts: Ints) -> Floats:
    sums = np.add.reduceat(values, starts[:-1])
    return np.asarray(values / np.repeat(sums, np.diff(starts)))


def log_likelihood(pool: Pool, targets: Floats) -> Function:
    def objective(weights: Floats) -> tuple[float, Floats]:
        scores = pool.features.scores(weights)
        probabilities, normalisers = softmax(scores, pool.starts)
        gradient = pool.features.weighted_sums(targets - probabilities)
        return float(targets @ scores - normalisers.sum()), gradient

    return objective


def iterative_scaling(
    pool: Pool, start: Start, targets: Floats, weights: Floats, steps: int
) -> Iterator[Floats]:
    """GIS (Darroch and Ratcliff 1972), which needs features that are positive and of constant sum.

    Shifting a feature within a list changes no probability, so each is counted from its list's
    lowest value, and a slack feature tops every candidate up to the largest sum.
    """
    features = pool.features
    units = start.spanning(np.ones(len(start.free)))
    floors, sentence_floors = _floors(features, pool.starts, units)
    most = (features.scores(units) - sentence_floors[owners_of(pool.starts)]).max()

    def counts(shares: Floats) -> Floats:
        sums = ((features.weighted_sums(shares) - floors) * units)[start.free]
        # A count of zero would send its weight to infinity in one step.
        return np.asarray(np.maximum(np.append(sums, most * pool.sentences - sums.sum()), 1e-9))

    observed = counts(targets)
    for _ in range(steps):
        expected = counts(softmax(features.scores(weights), pool.starts)[0])
        changes = np.log(observed / expected) / most
        weights = weights + start.spanning(changes[:-1] - changes[-1])
        yield weights
        if np.abs(changes).max() < _TOLERANCE:
            return


def _floors(features: Features, starts: Ints, units: Floats) -> tuple[Floats, Floats]:
    """Sum each list's lowest values: per feature, and, weighted by `units`, per sentence."""
    lowest = np.minimum.reduceat(features.dense, starts[:-1], axis=1)
    sparse, width = features.sparse, len(units)
    keys = owners_of(sparse.starts[starts]) * width + sparse.columns
    cells, groups, sizes = np.unique(keys, return_inverse=True, return_counts=True)
    sentences, columns = np.divmod(cells, width)
    least = np.where(sizes < np.diff(starts)[sentences], 0.0, np.inf)
    np.minimum.at(least, groups, sparse.values)
    floors = np.bincount(columns, least, width).astype(np.float64)
    floors[: len(lowest)] = lowest.sum(axis=1)
    per_sentence = np.bincount(sentences, least * units[columns], len(starts) - 1)
    return floors, per_sentence + units[: len(lowest)] @ lowest
