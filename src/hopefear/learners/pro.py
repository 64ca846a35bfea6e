"""Pairwise ranking optimisation (Hopkins and May 2011): sample pairs, then classify them."""

from typing import NamedTuple

import numpy as np

from hopefear.errors import warn
from hopefear.learners.gradient import climb, with_prior
from hopefear.learners.lbfgs import Function
from hopefear.learners.learner import Abilities, Learner
from hopefear.learners.length import with_fitted_length
from hopefear.learners.task import Learnt, Task
from hopefear.lists.features import Features
from hopefear.lists.rankings.pool import RankingPool
from hopefear.metrics.scores import HYPOTHESIS_LENGTH
from hopefear.options.learners import ProOptions
from hopefear.runtime.arrays import Floats, IntMatrix, Ints
from hopefear.runtime.hashing import below, next_random
from hopefear.runtime.kernel import as_int, inlined, kernel

_DRAWS, _ACCEPTED, _THRESHOLD = 5000, 50, 0.05
_DRAWS_PER_PAIR = 10  # enough to see every pair of a short list
_TOLERANCE = 1e-6  # per pair


class Sampling(NamedTuple):
    threshold: float  # select pairs whose gains differ by more
    at_random: bool  # accept any of those, rather than the ones that differ most


# Nakov et al. (2012)
SAMPLINGS = {
    "top": Sampling(_THRESHOLD, False),
    "select-all": Sampling(0.0, False),
    "random-accept": Sampling(_THRESHOLD, True),
    "select-all-random-accept": Sampling(0.0, True),
}


class Pro(ProOptions, Learner):
    @property
    def abilities(self) -> Abilities:
        return Abilities(ranks=True)

    def __call__(self, task: Task) -> Learnt:
        pairs = self.pairs(task)
        if not len(pairs):
            warn("PRO found no pair to learn from; try --sampling select-all or another --method")
            return task.follow([])
        likelihood = pair_likelihood(task.pool.features, pairs)
        objective = with_prior(likelihood, task.start.spreads, self.l2)
        first = task.start.sized(task.start.held, 1)
        steps = climb(objective, task.start, first, self.iterations, _TOLERANCE * len(pairs))
        learnt = task.follow(steps)
        return learnt if self.sentence_gain or task.pool.ranks else with_fitted_length(task, learnt)

    def pairs(self, task: Task) -> Ints:
        """Return (pairs, 2): the row of the better candidate, and of the worse."""
        pool = task.pool
        if isinstance(pool, RankingPool):
            best = np.maximum.reduceat(pool.shares, pool.starts[:-1]).repeat(np.diff(pool.starts))
            gains, lengths = pool.shares / np.where(best > 0, best, 1), np.zeros(len(best))
        else:
            gains = task.gains(self.sentence_gain)
            lengths = pool.statistics[:, HYPOTHESIS_LENGTH] / task.tokens_per_word
        state = np.random.default_rng(task.seed).integers(2**64, dtype=np.uint64)
        pairs = np.empty((pool.sentences * _ACCEPTED, 2), np.int64)
        limit = float(self.max_length_difference)
        sampling = SAMPLINGS[self.sampling]
        gaps = np.empty(_ACCEPTED)
        return pairs[: _sample(gains, lengths, pool.starts, sampling, limit, state, gaps, pairs)]


def pair_likelihood(features: Features, pairs: Ints, importances: Floats | float = 1.0) -> Function:
    """Logistic regression's log-likelihood that each pair is in order."""
    used = np.zeros(len(features), bool)
    used[pairs] = True
    paired = features.take(np.flatnonzero(used))
    better, worse = (used.cumsum() - 1)[pairs.T]

    def objective(weights: Floats) -> tuple[float, Floats]:
        scores = paired.scores(weights)
        margins = scores[better] - scores[worse]
        losses = np.maximum(-margins, 0) + np.log1p(np.exp(-np.abs(margins)))
        residuals = -np.expm1(-losses) * importances
        shares = np.zeros(len(paired))
        np.add.at(shares, better, residuals)
        np.subtract.at(shares, worse, residuals)
        return -float((losses * importances).sum()), paired.weighted_sums(shares)

    return objective


@kernel
def _sample(
    gains: Floats,
    lengths: Floats,
    starts: Ints,
    sampling: Sampling,
    length_limit: float,
    state: np.uint64,
    gaps: Floats,
    pairs: IntMatrix,
) -> int:
    count = 0
    for sentence in range(len(starts) - 1):
        first = starts[sentence]
        size = starts[sentence + 1] - starts[sentence]
        gain, length, kept = gains[first:], lengths[first:], pairs[count:]
        accepted, least_gap = 0, sampling.threshold
        for _ in range(min(_DRAWS, _DRAWS_PER_PAIR * size * (size - 1) // 2)):
            state, bits = next_random(state)
            one, other = below(bits, size), below(bits >> np.uint64(32), size)
            gap = abs(gain[one] - gain[other])
            if gap <= least_gap or abs(length[one] - length[other]) > length_limit:
                continue
            better, worse = (one, other) if gain[one] > gain[other] else (other, one)
            # In a short list, repeats of the widest pair would crowd out all the others.
            if _holds(kept[:accepted], first + as_int(better), first + as_int(worse)):
                continue
            # Keep the accepted pairs in falling order of their gap in gain; the last makes way.
            at = min(accepted, _ACCEPTED - 1)
            while at and gaps[at - 1] < gap:
                gaps[at] = gaps[at - 1]
                kept[at, 0], kept[at, 1] = kept[at - 1, 0], kept[at - 1, 1]
                at -= 1
            gaps[at] = gap
            kept[at, 0], kept[at, 1] = first + as_int(better), first + as_int(worse)
            accepted = min(accepted + 1, _ACCEPTED)
            if accepted == _ACCEPTED:
                if sampling.at_random:
                    break  # the draws are independent, so the first are a uniform sample
                least_gap = gaps[_ACCEPTED - 1]
        count += accepted
    return count


@inlined
def _holds(pairs: Ints, better: int, worse: int) -> bool:
    found = False
    for at in range(len(pairs)):
        found |= (pairs[at, 0] == better) & (pairs[at, 1] == worse)
    return found
