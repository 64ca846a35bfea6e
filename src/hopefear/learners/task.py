"""What every learner is given, and what it returns."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from hopefear.learners.envelope import SearchSpace
from hopefear.learners.start import Start
from hopefear.learners.validation import Validation
from hopefear.lists.groups import Groups
from hopefear.lists.pool import Pool
from hopefear.metrics.gains import BLEU_VARIANTS, gains_in_context, sentence_gains
from hopefear.metrics.scores import BLEU, VALUE, mean_statistics
from hopefear.runtime.arrays import Flags, Floats, Int32Array, Ints
from hopefear.runtime.parallel import Workers

# About the spread of BLEU+1 within a real list, which the literature's constants suppose.
GAIN_SPREAD = 0.1
_USUAL_BLEU = "grounded"


@dataclass(frozen=True)
class Task:
    pool: Pool  # to learn from
    start: Start
    baseline: Ints  # the choice for each sentence before tuning
    seed: int = 0
    workers: Workers = field(default_factory=Workers)
    groups: Callable[[], Groups] | None = None  # a group is never split between folds
    tokens_per_word: int = 1  # how lengths in the statistics compare to words
    # For each set of references: the statistics against it alone, and the sentences that it has.
    per_reference: Callable[[], list[tuple[Int32Array, Flags]]] = list
    forests: SearchSpace | None = None  # which hold the pool's candidates and many more
    with_outliers: Pool | None = None  # the same rows, if `pool` has other values in their place
    patterned: tuple[int, ...] = ()  # the columns of which `pool` hides many outliers

    @property
    def actual(self) -> Pool:
        """The pool by which weights are judged."""
        return self.with_outliers or self.pool

    @property
    def current(self) -> Floats:
        """The baseline's mean row of statistics."""
        return self.pool.totals(self.baseline) / self.pool.sentences

    def take(self, sentences: Ints, seed: int) -> "Task":
        """The task on some of the sentences, for one thread."""
        pool = self.pool.take(sentences)
        baseline = pool.offsets + (self.baseline - self.pool.offsets)[sentences]
        part = Task(pool, self.start, baseline, seed, Workers(1), None, self.tokens_per_word)
        if not self.patterned:
            return part
        return replace(part, with_outliers=self.actual.take(sentences), patterned=self.patterned)

    def gains(self, name: str | None) -> Floats:
        """A gain per candidate, on the scale of BLEU+1 whatever the metric. None: the usual one."""
        name = name or (_USUAL_BLEU if self.pool.scorer.kind == BLEU else "document")
        gains = sentence_gains(name, self.pool.scorer, self.pool.statistics, self.current)
        return gains if name in BLEU_VARIANTS else gains * self._rescaling(gains)

    @cached_property
    def corpus_scale(self) -> float:
        """The factor that puts a corpus gain, times its sentences, on the scale of `gains`."""
        pool = self.pool
        return self._rescaling(gains_in_context(pool.scorer, pool.statistics, self.current, 1000))

    def for_sentences(self, name: str | None) -> "Task":
        """The task of maximising the mean sentence gain, or this task for None."""
        if name is None:
            return self
        statistics, scorer = mean_statistics(self.gains(name), self.pool.statistics[:, :VALUE], 1.0)
        return replace(self, pool=replace(self.pool, statistics=statistics, scorer=scorer))

    def follow(self, steps: Iterable[Floats], keep_best: bool = False) -> "Learnt":
        """Record a learner's path, and keep its end, or else its best point, the start included."""
        kept = self.start.weights
        history = [self.actual.gain(kept)]
        for weights in self.workers.track(steps, "tuning"):
            history.append(self.actual.gain(weights))
            if not keep_best or history[-1] > max(history[:-1]):
                kept = weights
        return Learnt(self.start.settled(self.safe(kept)), history)

    def safe(self, weights: Floats) -> Floats:
        """Drop any weight that does more harm by its hidden outliers than good by other values."""
        for column in np.intersect1d(self.start.free, self.patterned) if self.patterned else ():
            without = weights.copy()
            without[column] = 0
            weights = max(weights, without, key=self.actual.gain)
        return weights

    def _rescaling(self, gains: Floats) -> float:
        return GAIN_SPREAD / (self.pool.spread_of(gains) or 1.0)


@dataclass(frozen=True)
class Learnt:
    weights: Floats
    history: list[float]  # the corpus gain at the start and after each step
    validation: Validation | None = None
    groups: Groups | None = None  # of a learner that validates, even if they were too few


def learn_within_bounds(
    learner: Callable[[Task], Learnt], task: Task, rescaled: Callable[[Floats], Floats]
) -> Learnt:
    """Hold each weight that crosses a bound at that bound, and learn the rest again.

    `rescaled` chooses a scale for weights whose scale nothing holds.
    """
    learnt = learner(task)
    weights, start = rescaled(learnt.weights), task.start
    while (crossed := start.clipped(weights) != weights).any():
        pinned = np.where(crossed, start.clipped(weights), start.weights)
        start = replace(start, weights=pinned, free=start.free[~crossed[start.free]])
        task = replace(task, start=start)
        learnt = learner(task) if len(start.free) else task.follow([])
        weights = rescaled(learnt.weights) if not start.size(start.held) else learnt.weights
    return replace(learnt, weights=weights)
