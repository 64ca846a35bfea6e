"""One pass of an online learner: move toward one candidate and away from another.

MIRA, the ramp losses, the hinge and the perceptron differ only in that pair and in the step.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from hopefear.learners.task import Task
from hopefear.lists.features import Sparse, add_row_scores
from hopefear.metrics.scores import Scorer, gain_of
from hopefear.options.learners import MiraOptions
from hopefear.runtime.arrays import FloatMatrix, Floats, Int32Matrix, Ints, longest_row
from hopefear.runtime.kernel import inlined, kernel

# The candidate with the highest score, score + gain, score - gain, or gain.
BEST, HOPE, FEAR, ORACLE = range(4)
# At half the spread of the gains, the first hopes are nearly oracles, whatever the start prefers.
USUAL_SIZE = 0.05
_DECAY = 0.999
_VISITS = 20_000
_LEAST_HELD = 1e-3


class Rule(NamedTuple):
    toward: int
    away: int
    step: float  # the longest, if `aggressive`
    aggressive: bool  # step just far enough to separate the pair by its difference in gain


class Gains(NamedTuple):
    """Either `fixed` has a gain per candidate, or they are scored within `document`."""

    fixed: Floats
    scorer: Scorer
    statistics: Int32Matrix
    document: Floats  # the model's recent choices, as in Chiang et al. (2008)
    scale: float


class OnlineWeights(NamedTuple):
    weights: Floats
    lagged: Floats  # the sum of each update times the visits before it, for averaging
    metric: Floats  # 1 / spread², or 0 for a held weight: steps are taken in spreads
    held: Floats  # the held weights at size 1; they keep their ratios, but their scale is learnt
    held_columns: Ints  # where that is not zero


class _EpochScratch(NamedTuple):
    scores: Floats
    gains: Floats
    totals: Floats
    chosen: Ints  # a row for each kind of candidate
    difference: Floats  # of the pair's features; all zeros between updates
    columns: Ints  # where it may not be zero


def epochs(
    task: Task, first: Floats, rule: Rule, sentence_gain: str | None, count: int | None
) -> Iterator[Floats]:
    """Yield, after each pass in shuffled order, the weights averaged over all visits so far.

    By default, gains are taken within a document, and there are passes for 20,000 visits.
    """
    pool = task.pool
    start = task.start
    random = np.random.default_rng(task.seed)
    gains = _gains(task, sentence_gain)
    count = count or min(max(_VISITS // pool.sentences, 10), 200)
    metric = start.spanning(1 / start.spreads[start.free])
    held = start.sized(start.held * (start.spreads > 0), 1)
    model = OnlineWeights(first.copy(), np.zeros(len(first)), metric, held, np.flatnonzero(held))
    dense, sparse = pool.features.dense, pool.features.sparse
    scores, own_gains = np.empty((2, longest_row(pool.starts)))
    columns = np.empty(len(dense) + 2 * longest_row(sparse.starts), np.int64)
    totals = np.empty_like(gains.document)
    chosen = np.empty(4, np.int64)
    scratch = _EpochScratch(scores, own_gains, totals, chosen, np.zeros(len(first)), columns)
    for epoch in range(count):
        order = random.permutation(pool.sentences)
        visits = epoch * pool.sentences
        before = model.weights.copy()
        _epoch(dense, sparse, pool.starts, order, visits, rule, gains, model, scratch)
        if np.array_equal(before, model.weights):
            # No update was made, so the average would only converge to these weights.
            yield before
            return
        yield model.weights - model.lagged / (visits + pool.sentences)


def safe_start(task: Task, size: float) -> Floats:
    """The start at a given size, for learners that can only improve on where they begin.

    Zeros, or weights that do worse than choosing at random, are a trap for them. Those give way
    to a few passes of the hinge loss, which is convex.
    """
    pool, start = task.pool, task.start
    sums = np.add.reduceat(pool.statistics, pool.starts[:-1], dtype=np.int64)
    by_chance = pool.scorer.gain((1 / np.diff(pool.starts)) @ sums)
    weights = start.weights
    if not start.size(weights) or pool.gain(weights) < by_chance:
        hinge = Rule(ORACLE, FEAR, MiraOptions.step, aggressive=True)
        *_, weights = epochs(task, start.sized(start.held, USUAL_SIZE), hinge, None, 5)
    return start.sized(weights, size)


def _gains(task: Task, name: str | None) -> Gains:
    sentences = 1 / (1 - _DECAY)
    fixed = np.empty(0) if name is None else task.gains(name)
    scale = sentences * task.corpus_scale if name is None else 1.0
    return Gains(fixed, task.pool.scorer, task.pool.statistics, sentences * task.current, scale)


@kernel
def _epoch(
    dense: FloatMatrix,
    sparse: Sparse,
    starts: Ints,
    order: Ints,
    visits: int,
    rule: Rule,
    gains: Gains,
    model: OnlineWeights,
    scratch: _EpochScratch,
) -> None:
    for visit in range(len(order)):
        first, end = starts[order[visit]], starts[order[visit] + 1]
        scores, list_gains = scratch.scores[: end - first], scratch.gains[: end - first]
        for row in range(len(scores)):
            scores[row] = 0
        add_row_scores(dense, sparse, model.weights, first, scores)
        _fill_gains(gains, first, scratch.totals, list_gains)
        _hope_fear(scores, list_gains, scratch.chosen)
        toward, away = scratch.chosen[rule.toward], scratch.chosen[rule.away]
        if list_gains[toward] > list_gains[away]:
            count = _subtract(dense, sparse, first + toward, first + away, scratch)
            loss = list_gains[toward] - list_gains[away] - (scores[toward] - scores[away])
            _update(model, rule, loss, scratch.difference, scratch.columns[:count], visits + visit)
        joining = gains.statistics[first + scratch.chosen[BEST]]
        for at in range(len(gains.document)):
            gains.document[at] = _DECAY * gains.document[at] + joining[at]


@inlined
def _fill_gains(gains: Gains, first: int, totals: Floats, list_gains: Floats) -> None:
    for row in range(len(list_gains)):
        if len(gains.fixed):
            list_gains[row] = gains.fixed[first + row]
        else:
            for at in range(len(totals)):
                totals[at] = gains.document[at] + gains.statistics[first + row, at]
            list_gains[row] = gains.scale * gain_of(gains.scorer, totals)


@inlined
def _hope_fear(scores: Floats, gains: Floats, chosen: Ints) -> None:
    best = hope = fear = oracle = (-np.inf, 0)
    for row in range(len(scores)):
        score, gain = scores[row], gains[row]
        best = (score, row) if score > best[0] else best
        hope = (score + gain, row) if score + gain > hope[0] else hope
        fear = (score - gain, row) if score - gain > fear[0] else fear
        # Of equally good candidates, the one that the model likes most is easiest to reach.
        if gain >= oracle[0] and (gain > oracle[0] or score > scores[oracle[1]]):
            oracle = gain, row
    chosen[BEST], chosen[HOPE], chosen[FEAR], chosen[ORACLE] = best[1], hope[1], fear[1], oracle[1]


@inlined
def _subtract(dense: Floats, sparse: Sparse, toward: int, away: int, scratch: _EpochScratch) -> int:
    """Fill in the pair's difference, and return how many columns it lists."""
    for column in range(len(dense)):
        scratch.difference[column] = dense[column, toward] - dense[column, away]
        scratch.columns[column] = column
    count = len(dense)
    for row, sign in ((toward, 1.0), (away, -1.0)):
        for entry in range(sparse.starts[row], sparse.starts[row + 1]):
            column = sparse.columns[entry]
            if scratch.difference[column] == 0:
                scratch.columns[count] = column
                count += 1
            scratch.difference[column] += sign * sparse.values[entry]
    return count


@inlined
def _update(
    model: OnlineWeights, rule: Rule, loss: float, difference: Floats, columns: Ints, visits: int
) -> None:
    along_held = 0.0
    for column in model.held_columns:
        along_held += model.held[column] * difference[column]
    square = along_held * along_held
    for column in columns:
        square += model.metric[column] * difference[column] * difference[column]
    step = max(0.0, min(rule.step, loss / square)) if rule.aggressive and square else rule.step
    for column in columns:
        _move(model, column, step * model.metric[column] * difference[column], visits)
        difference[column] = 0
    for column in model.held_columns:
        scale = model.weights[column] / model.held[column]
        change = max(step * along_held, _LEAST_HELD - scale) * model.held[column]
        _move(model, column, change, visits)


@inlined
def _move(model: OnlineWeights, column: int, change: float, visits: int) -> None:
    model.weights[column] += change
    model.lagged[column] += visits * change
