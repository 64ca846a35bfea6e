"""A learner as the outer loop uses it, and the loop's result as a tuning run."""

from dataclasses import dataclass, replace
from functools import partial

from hopefear.errors import note
from hopefear.learners.auto import Auto
from hopefear.learners.bounds import learn_within_bounds
from hopefear.learners.mert import Mert
from hopefear.learners.task import Learner, Learnt, Task
from hopefear.lists.problem import Problem
from hopefear.lists.weights import Weights, with_omitted_zeros
from hopefear.runtime.arrays import Floats
from hopefear.tuning.forest_pool import ForestPool
from hopefear.tuning.growing_pool import GrowingPool
from hopefear.tuning.learning import Request, learn, make_task, obstacle_to, on_the_right_scale
from hopefear.tuning.loop import Loop
from hopefear.tuning.results import Tuning
from hopefear.tuning.starting import Beginning, begin


@dataclass
class PoolOptimiser:
    request: Request
    init: Weights
    pool: GrowingPool
    forests: ForestPool | None = None
    _last: tuple[Problem, Learnt] | None = None

    def step(self, weights: Weights, share: float) -> tuple[Weights, float]:
        learner = self.request.learner
        quick = learner.quickly if isinstance(learner, Auto) else learner
        self._add_hopes_and_fears(quick, weights)
        beginning, task, learnt = self._learn(quick, weights)
        start = task.start
        # Scores fix only the direction, so the two are compared at one size.
        aim = learnt.weights
        if not start.size(start.held) and start.bounds is None:
            aim = start.sized(aim, start.size(start.weights) or 1.0)
        way = aim - start.weights
        moved = start.weights + share * way
        moved = beginning.rescaled(moved)
        return _named(beginning, task, moved), start.size(way) / (start.size(aim) or 1.0)

    def conclude(self, weights: Weights) -> Weights:
        learner = self.request.learner
        self._add_hopes_and_fears(
            learner.quickly if isinstance(learner, Auto) else learner, weights
        )
        if isinstance(learner, Auto):
            # Cross-validation must set out from weights that never saw these sentences.
            learner = replace(learner, repeats=learner.repeats or 1)
            weights = self.init
        beginning, task, learnt = self._learn(learner, weights)
        self._last = self.pool.problem, learnt
        return _named(beginning, task, learnt.weights)

    def summary(self, loop: Loop) -> Tuning:
        assert self._last is not None
        history, best = loop.history, loop.best
        problem, learnt = self._last
        # Cross-validation's choices are rows of the pool as it was then.
        problem = problem if learnt.validation else self.pool.problem
        beginning, task = self._task(problem, self.init, checked=True)
        kept = replace(learnt, weights=best.weights.vector(problem.pool.features.names))
        doubt = None
        if loop.ranks_otherwise:
            doubt = "the decoder ranks its lists otherwise than the weights do"
            kept = replace(kept, validation=None)
        elif best is history[0]:
            doubt = "no weights decoded better than the start's, which are kept"
        note(f"keeping the weights of iteration {1 + [x is best for x in history].index(True)}")
        return learn(
            problem,
            beginning,
            task,
            self.request.method,
            lambda task: kept,
            weights=best.weights,
            start=history[0].score,
            tuned=best.score,
            history=[each.score.score for each in history],
            rounds=[each.score for each in history],
            doubt=doubt,
        )

    def _add_hopes_and_fears(self, learner: Learner, weights: Weights) -> None:
        """Search the forests under these weights, and again under what is learnt from that."""
        metric = self.pool.problem.metric
        if self.forests and metric and not isinstance(learner, Mert):
            self.pool.add(self.forests.hopes_and_fears(self.pool.problem.pool, metric, weights))
            beginning, task, learnt = self._learn(learner, weights)
            weights = _named(beginning, task, learnt.weights)
            self.pool.add(self.forests.hopes_and_fears(task.pool, metric, weights))

    def _learn(self, learner: Learner, weights: Weights) -> tuple[Beginning, Task, Learnt]:
        problem = self.pool.problem
        beginning, task = self._task(problem, weights, checked=False)
        if self.forests and problem.metric and isinstance(learner, Mert):
            task = replace(
                task, forests=self.forests.space(task.pool.features.names, problem.metric)
            )
        if obstacle_to(task):
            return beginning, task, task.follow([])
        rescaled = partial(on_the_right_scale, task.actual, beginning)
        return beginning, task, learn_within_bounds(learner, task, rescaled)

    def _task(self, problem: Problem, weights: Weights, checked: bool) -> tuple[Beginning, Task]:
        weights = with_omitted_zeros(weights, problem.pool.features)
        beginning = begin(
            problem.pool, problem.source, problem.totals, weights, self.request.limits
        )
        groups = self.request.objective.groups(problem.lists) if problem.lists else None
        return beginning, make_task(
            problem, beginning, groups, self.request.seed, self.request.workers, checked
        )


def _named(beginning: Beginning, task: Task, weights: Floats) -> Weights:
    return beginning.weights.updated(dict(zip(task.pool.features.names, weights.tolist())))
