"""The two fits that `auto` makes of a set of sentences.

Both begin with the top pairs, which draw on many candidates of each list, so that a few sentences
suffice. The steady fit averages that with MIRA, which errs in other ways. The sharp fit moves from
it toward the corpus score of the winners, which is the real aim but has more noise.

For rankings the steady fit is the pairs alone, and the sharp one moves toward the smoothed metric.
"""

from dataclasses import replace
from functools import cache

from hopefear.learners.gradient import last_of
from hopefear.learners.length import length_direction
from hopefear.learners.mira import Mira
from hopefear.learners.ranked_pairs import fit_ranked_pairs
from hopefear.learners.risk import ExpectedGain, ExpectedRanks
from hopefear.learners.task import Task
from hopefear.learners.top_pairs import fit_top_pairs, is_wide
from hopefear.lists.pool import Pool
from hopefear.lists.rankings.pool import RankingPool
from hopefear.metrics.scores import BLEU, CHRF
from hopefear.runtime.arrays import Floats

_ALPHA, _PULL, _RISK_STEPS = 32.0, 100.0, 20
_RANK_ALPHA, _RANK_PULL, _RANK_STEPS = 8.0, 20.0, 10
# In the search for a length, steps and sharpness are in spreads of the scores.
_LENGTH_ALPHA, _LENGTH_PULL, _LENGTH_STEPS = 12.0, 3.0, (0.6, 0.3, 0.15, 0.07, 0.035)


def steady_and_sharp(task: Task, sentence_gain: str | None) -> tuple[Floats, Floats]:
    """Each has size 1."""
    if isinstance(task.pool, RankingPool):
        return _of_rankings(task, task.pool)
    start, aim = task.start, task.for_sentences(sentence_gain)
    # Other scores are sums over sentences, so the pairs weigh length rightly.
    fits_length = aim.pool.scorer.kind in (BLEU, CHRF)
    with task.workers.beside() as begin:
        scale = begin(lambda: aim.corpus_scale)
        direction = begin(lambda: length_direction(task) if fits_length else None)
        mira = begin(lambda: last_of(Mira(sentence_gain=sentence_gain).epochs(task), start.weights))
        first = fit_top_pairs(task, sentence_gain, mira() if is_wide(start) else start.weights)
        risk = ExpectedGain(aim.pool, start, scale())
        first = start.sized(_with_best_length(task.pool, risk, first, direction()), 1)
        near = replace(risk, start=replace(start, weights=first))
        sharp = last_of(near.anneal(first, [_ALPHA], _PULL, _RISK_STEPS), first)
    steady = first + start.sized(mira(), 1)
    return start.sized(task.safe(steady), 1), start.sized(task.safe(sharp), 1)


def _of_rankings(task: Task, pool: RankingPool) -> tuple[Floats, Floats]:
    start = task.start
    steady = fit_ranked_pairs(pool, start, start.weights, task.seed)
    if not pool.fuses:
        # The start may say little of which documents will be near the top.
        steady = fit_ranked_pairs(pool, start, steady, task.seed)
    steady = start.sized(steady, 1)
    near = ExpectedRanks(pool, replace(start, weights=steady), 1.0)
    sharp = last_of(near.anneal(steady, [_RANK_ALPHA], _RANK_PULL, _RANK_STEPS), steady)
    return start.sized(task.safe(steady), 1), start.sized(task.safe(sharp), 1)


def _with_best_length(
    pool: Pool, risk: ExpectedGain, weights: Floats, direction: Floats | None
) -> Floats:
    """Search the direction of length by expected gain, which is far less noisy than the gain."""
    if direction is None:
        return weights
    scores, lengths = map(pool.features.scores, (weights, direction))
    spread, length_spread = pool.spread_of(scores) or 1.0, pool.spread_of(lengths)
    scores *= _LENGTH_ALPHA / spread
    lengths *= _LENGTH_ALPHA / length_spread

    @cache
    def merit(step: float) -> float:
        gain = pool.scorer.gain(risk.expectation(scores + step * lengths)[1])
        return risk.scale * pool.sentences * gain - _LENGTH_PULL / 2 * step**2

    best = 0.0
    for step in _LENGTH_STEPS:
        best = max(best, best - step, best + step, key=merit)
    return weights + best * spread / length_spread * direction
