"""The default learner: an average over resamples, mixed as cross-validation advises.

Each fold's training part gives a steady answer and a sharp one. The recipes are each of those,
alone or drawn toward the start; the start; and the leading feature alone. A recipe's share of the
result is how often it wins when the held-out sentences are resampled, so close calls are averaged
rather than decided.
"""

from dataclasses import replace
from functools import partial
from itertools import product
from typing import NamedTuple, Self

import numpy as np

from hopefear.learners.answers import steady_and_sharp
from hopefear.learners.learner import Abilities, Learner
from hopefear.learners.mert import MAX_FEATURES, Mert
from hopefear.learners.mira import Mira
from hopefear.learners.start import Start
from hopefear.learners.task import Learnt, Task
from hopefear.learners.validation import Validation
from hopefear.lists.groups import Groups
from hopefear.metrics.significance import bootstrap_totals
from hopefear.options.learners import AutoOptions
from hopefear.runtime.arrays import Flags, Floats, Ints
from hopefear.runtime.parallel import Workers

# Each recipe's shares of the steady answer, the sharp one, the start and the leading feature.
_RECIPES = np.array(
    [[0, 1, 0, 0], [1, 0, 0, 0], [0, 0.7, 0.3, 0], [0.7, 0, 0.3, 0], [0, 0, 1, 0], [0, 0, 0, 1]]
)
_VOTES = 1000
# More sentences need fewer repeats to give a steady answer.
_SENTENCES_TO_HOLD_OUT, _MOST_REPEATS = 2500, 4


class Auto(AutoOptions, Learner):
    @property
    def abilities(self) -> Abilities:
        return Abilities(validates=True, ranks=True)

    def __call__(self, task: Task) -> Learnt:
        apart = Groups.apart(task.pool.sentences)
        groups = task.groups() if task.groups else apart
        if apart.size < self.folds and task.pool.ranks:
            return replace(task.follow([self.in_early_round(task).weights], True), groups=apart)
        if apart.size < self.folds:
            learner = Mert if len(task.start.free) <= MAX_FEATURES else Mira
            return replace(learner(sentence_gain=self.sentence_gain)(task), groups=apart)
        # Folds that split groups still give good weights, but no estimate of their gain.
        can_validate = groups.size >= self.folds
        splits = self._splits(task, (groups if can_validate else apart).numbers)
        workers = task.workers.each_needing(task.pool.working_size)
        # The folds that are left over at the end have cores to spare.
        last = len(splits) - len(splits) % workers.cores
        splits[last:] = [each._replace(threads=2) for each in splits[last:]]
        fits = workers.map(partial(_fit, task, self.sentence_gain), splits, "cross-validating")
        votes = _Votes(task, fits)
        answers = np.mean([fit.answers for fit in fits], axis=0)
        weights = task.start.settled(task.safe(votes.mixture(np.ones(apart.size, bool)) @ answers))
        history = [task.actual.gain(each) for each in (task.start.weights, answers[1], weights)]
        if history[-1] < history[0]:
            weights = task.start.weights
        validation = Validation(_held_out_choices(task, fits, votes), groups)
        return Learnt(weights, history, validation if can_validate else None, groups)

    def in_early_round(self, task: Task) -> Learnt:
        """One fit to all sentences, with no cross-validation."""
        steady, sharp = steady_and_sharp(task, self.sentence_gain)
        return Learnt(task.start.settled(task.safe(steady + sharp)), [])

    def for_last_round(self) -> Self:
        return replace(self, repeats=self.repeats or 1)

    def _splits(self, task: Task, groups: Ints) -> list["_Split"]:
        random = np.random.default_rng(task.seed)
        repeats = self.repeats or min(max(_SENTENCES_TO_HOLD_OUT // len(groups), 1), _MOST_REPEATS)
        deals = [random.permutation(groups.max() + 1)[groups] % self.folds for _ in range(repeats)]
        return [
            _Split(deals[repeat] == fold, repeat, int(random.integers(2**32)))
            for repeat, fold in product(range(repeats), range(self.folds))
        ]


class _Split(NamedTuple):
    held_out: Flags
    repeat: int
    seed: int
    threads: int = 1


class _FoldFit(NamedTuple):
    split: _Split
    answers: Floats  # (4, features): what the recipes mix, each of size 1
    choices: Ints  # (recipes, held-out sentences)


def _fit(task: Task, sentence_gain: str | None, split: _Split) -> _FoldFit:
    part = task.take(np.flatnonzero(~split.held_out), split.seed)
    part = replace(part, workers=Workers(split.threads))
    start, (steady, sharp) = task.start, steady_and_sharp(part, sentence_gain)
    simple = start.sized(start.weights, 1), _leading_alone(start, steady + sharp)
    answers = np.array([steady, sharp, *simple])
    (sentences,) = split.held_out.nonzero()
    rest = task.actual.take(sentences)
    shift = task.pool.offsets[sentences] - rest.offsets
    choices = np.array([rest.choose(each) + shift for each in _RECIPES @ answers])
    return _FoldFit(split, answers, choices)


def _leading_alone(start: Start, weights: Floats) -> Floats:
    """Of the free weights, keep only the one with most influence."""
    influences = np.abs(weights * start.spreads)[start.free]
    alone = weights.copy()
    alone[np.delete(start.free, influences.argmax())] = 0
    return start.sized(alone, 1)


class _Votes:
    """What every recipe chose for every sentence while that sentence was held out."""

    def __init__(self, task: Task, fits: list[_FoldFit]) -> None:
        self._task = task
        shape = task.pool.sentences, len(_RECIPES), len(task.current)
        self._statistics = np.zeros(shape, np.int64)
        for fit in fits:
            self._statistics[fit.split.held_out] += task.pool.statistics_of(fit.choices.T)

    def mixture(self, voters: Flags) -> Floats:
        """The shares of a fit's answers, going by these sentences."""
        table = self._statistics[voters].reshape(voters.sum(), -1)
        totals = bootstrap_totals(table, _VOTES, self._task.seed, Workers(1))
        gains = self._task.pool.scorer.gains(totals.reshape(_VOTES * len(_RECIPES), -1))
        # Ties go to the first: if held-out sentences cannot tell, the training sentences can.
        return np.asarray(_RECIPES[gains.reshape(_VOTES, -1).argmax(axis=1)].mean(axis=0))


def _held_out_choices(task: Task, fits: list[_FoldFit], votes: _Votes) -> Ints:
    """Each fold chooses by a mixture that its own sentences had no vote in."""
    rows = np.empty((fits[-1].split.repeat + 1, task.pool.sentences), np.int64)
    for (held_out, repeat, *_), answers, _ in fits:
        rows[repeat, held_out] = task.actual.choose(votes.mixture(~held_out) @ answers)[held_out]
    return rows
