"""Minimum risk (Smith and Eisner 2006): maximise the gain expected under the model.

A candidate's probability is proportional to exp(alpha * score / size of the weights), so alpha
alone sets how smooth the objective is. As it grows, the objective becomes MERT's.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain

from hopefear.learners.gradient import climb
from hopefear.learners.lbfgs import Function
from hopefear.learners.learner import Abilities, Learner
from hopefear.learners.online import safe_start
from hopefear.learners.ranked_pairs import fit_ranked_pairs
from hopefear.learners.smooth_ranks import SmoothRanks
from hopefear.learners.softmax import softmax
from hopefear.learners.start import Start
from hopefear.learners.task import Learnt, Task
from hopefear.lists.pool import Pool
from hopefear.lists.rankings.pool import RankingPool
from hopefear.options.learners import RiskOptions
from hopefear.runtime.arrays import Floats, Ints
from hopefear.runtime.kernel import kernel

_ANNEALING = (2.0, 4.0, 8.0, 16.0, 32.0)
# Per sentence, on the scale of BLEU+1: a thousandth of a BLEU point.
_TOLERANCE = 1e-5


class Risk(RiskOptions, Learner):
    @property
    def abilities(self) -> Abilities:
        return Abilities(ranks=True)

    def __call__(self, task: Task) -> Learnt:
        alphas = _ANNEALING if self.alpha is None else [self.alpha]
        if isinstance(task.pool, RankingPool):
            first = fit_ranked_pairs(task.pool, task.start, task.start.weights, task.seed)
            smooth = ExpectedRanks(task.pool, task.start, 1.0)
            return task.follow(
                chain([first], smooth.anneal(first, alphas, self.l2, self.iterations))
            )
        by_sentence = task.for_sentences(self.sentence_gain)
        risk = ExpectedGain(by_sentence.pool, task.start, by_sentence.corpus_scale)
        first = safe_start(task, 1)
        # With one feature that counts, only the sign is left to choose, and no step changes that.
        return task.follow(chain([first], risk.anneal(first, alphas, self.l2, self.iterations)))


@dataclass(frozen=True)
class ExpectedGain:
    """The gain of a pool's expected statistics, times its sentences and `scale`."""

    pool: Pool
    start: Start
    scale: float

    def anneal(
        self, weights: Floats, alphas: Sequence[float], l2: float, steps: int
    ) -> Iterator[Floats]:
        for alpha in alphas:
            weights = self.start.sized(weights, 1)
            objective = self._near(weights, alpha, l2)
            tolerance = _TOLERANCE * self.pool.sentences
            for weights in climb(objective, self.start, weights, steps, tolerance):  # noqa: B020
                yield weights

    def __call__(self, weights: Floats, alpha: float, l2: float) -> tuple[float, Floats]:
        """Return the objective and its gradient."""
        return self._of_direction(self._of_scores, weights, alpha=alpha, l2=l2)

    def _near(self, weights: Floats, alpha: float, l2: float) -> Function:
        return partial(self, alpha=alpha, l2=l2)

    def _of_direction(
        self, of_scores: Function, weights: Floats, alpha: float, l2: float
    ) -> tuple[float, Floats]:
        size = self.start.size(weights) or 1.0
        squares = self.start.spreads**2
        unit = weights / size
        value, gradient = of_scores(alpha * unit)
        drift = unit - self.start.sized(self.start.weights, 1)
        value -= l2 / 2 * self.start.size(drift) ** 2
        gradient = alpha * gradient - l2 * drift * squares
        # Only the direction of the weights matters.
        return value, (gradient - (gradient @ unit) * unit * squares) / size

    def expectation(self, scores: Floats) -> tuple[Floats, Floats]:
        """Return each candidate's probability, and the expected sum of statistics."""
        probabilities, _ = softmax(scores, self.pool.starts)
        return probabilities, probabilities @ self.pool.float_statistics

    def _of_scores(self, weights: Floats) -> tuple[float, Floats]:
        pool, scale = self.pool, self.scale * self.pool.sentences
        shares, totals = self.expectation(pool.features.scores(weights))
        # To first order the corpus gain is a sum over candidates, of these.
        linear_gains = pool.float_statistics @ (scale * pool.scorer.gradient(totals))
        _weigh_by_advantage(linear_gains, pool.starts, shares)
        return scale * pool.scorer.gain(totals), pool.features.weighted_sums(shares)


class ExpectedRanks(ExpectedGain):
    """The same for rankings, where alpha is set against the spread of the leading scores."""

    pool: RankingPool

    def _near(self, weights: Floats, alpha: float, l2: float) -> Function:
        smooth = SmoothRanks(self.pool, weights)
        spread = smooth.pool.spread_of(smooth.pool.features.scores(weights)) or 1.0
        return partial(self._of_direction, smooth, alpha=alpha / spread, l2=l2)


@kernel
def _weigh_by_advantage(linear_gains: Floats, starts: Ints, shares: Floats) -> None:
    """Turn each probability into the objective's derivative by that candidate's score."""
    for sentence in range(len(starts) - 1):
        first, end = starts[sentence], starts[sentence + 1]
        probabilities, list_gains = shares[first:end], linear_gains[first:]
        expected = 0.0
        for row in range(len(probabilities)):
            expected += probabilities[row] * list_gains[row]
        for row in range(len(probabilities)):
            probabilities[row] *= list_gains[row] - expected
