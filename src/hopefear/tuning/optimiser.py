"""A learner as the outer loop uses it, and the loop's result as a tuning run."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from hopefear.errors import note
from hopefear.learners.task import Learnt, Task
from hopefear.lists.problem import Problem
from hopefear.lists.weights import Weights, with_omitted_zeros
from hopefear.runtime.arrays import Floats
from hopefear.tuning.forest_pool import ForestPool
from hopefear.tuning.learning import Request, learn, make_task, summarise
from hopefear.tuning.loop import GrowingPool, Loop
from hopefear.tuning.padding import PaddingGuard
from hopefear.tuning.results import Tuning
from hopefear.tuning.starting import InitialWeights, initial_weights


@dataclass
class PoolOptimiser:
    request: Request
    init: Weights
    pool: GrowingPool
    guard: PaddingGuard
    forests: ForestPool | None = None
    first_pass: Weights | None = None  # see `LoopTuner`
    _last: tuple[Problem, Learnt] | None = None

    def step(self, weights: Weights, share: float) -> tuple[Weights, float]:
        self._add_hopes_and_fears(weights)
        initial, task, learnt = self._learn(self.request.learner.in_early_round, weights)
        start = task.start
        # Scores fix only the direction, so the two are compared at one size.
        aim = learnt.weights
        if not start.size(start.held) and start.bounds is None:
            aim = start.sized(aim, start.size(start.weights) or 1.0)
        way = aim - start.weights
        moved = start.weights + share * way
        moved = initial.rescaled(moved)
        return _named(initial, task, moved), start.size(way) / (start.size(aim) or 1.0)

    def conclude(self, weights: Weights) -> Weights:
        learner = self.request.learner.for_last_round()
        self._add_hopes_and_fears(weights)
        start = self.init if learner.abilities.validates else weights
        initial, task, learnt = self._learn(learner, start)
        self._last = self.pool.problem, learnt
        return _named(initial, task, learnt.weights)

    def summary(self, loop: Loop) -> Tuning:
        assert self._last is not None
        history, best = loop.history, loop.best
        problem, learnt = self._last
        # Cross-validation's choices are rows of the pool as it was then.
        problem = problem if learnt.validation else self.pool.problem
        initial, task = self._task(problem, self.first_pass or self.init, checked=True)
        kept = replace(learnt, weights=best.weights.vector(problem.pool.features.names))
        doubt = None
        if loop.ranks_otherwise:
            doubt = "the decoder ranks its lists otherwise than the weights do"
            kept = replace(kept, validation=None)
        elif best is history[0]:
            doubt = "no weights decoded better than the start's, which are kept"
        elif history[0].merit.padding and best.score.gain < history[0].score.gain:
            doubt = f"the start scores higher, but only as its output {history[0].merit.padding}"
        # In a second pass's short lists, later places hold the winners of later rounds.
        against = {"start_name": "the first pass", "best_place": (1, history[0].score.score)}
        note(f"keeping the weights of iteration {1 + [x is best for x in history].index(True)}")
        return summarise(
            problem,
            initial,
            task,
            learn(lambda _: kept, task, initial),
            self.request,
            weights=best.weights,
            start=history[0].score,
            tuned=best.score,
            history=[each.score.score for each in history],
            rounds=[each.score for each in history],
            doubt=doubt,
            **(against if self.first_pass else {}),
        )

    def _add_hopes_and_fears(self, weights: Weights) -> None:
        """Search the forests under these weights, and again under what is learnt from that."""
        metric, learner = self.pool.problem.metric, self.request.learner
        if self.forests and metric and not learner.abilities.searches_forests:
            self.pool.add(self.forests.hopes_and_fears(self.pool.problem.pool, metric, weights))
            initial, task, learnt = self._learn(learner.in_early_round, weights)
            weights = _named(initial, task, learnt.weights)
            self.pool.add(self.forests.hopes_and_fears(task.pool, metric, weights))

    def _learn(
        self, learner: Callable[[Task], Learnt], weights: Weights
    ) -> tuple[InitialWeights, Task, Learnt]:
        problem = self.guard.for_learning(self.pool.problem)
        initial, task = self._task(problem, weights, checked=False)
        if self.forests and problem.metric and self.request.learner.abilities.searches_forests:
            space = self.forests.space(task.pool.features.names, problem.metric, task.pool.scorer)
            task = replace(task, forests=space)
        return initial, task, learn(partial(self.guard.restraining, learner), task, initial)

    def _task(
        self, problem: Problem, weights: Weights, checked: bool
    ) -> tuple[InitialWeights, Task]:
        weights = with_omitted_zeros(weights, problem.pool.features)
        initial = initial_weights(problem, weights, self.request.limits)
        return initial, make_task(problem, initial, self.request, checked)


def _named(initial: InitialWeights, task: Task, weights: Floats) -> Weights:
    return initial.weights.updated(dict(zip(task.pool.features.names, weights.tolist())))
