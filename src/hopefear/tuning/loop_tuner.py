"""A run of the outer loop, whichever kind of decoder it has."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from inspect import getsource
from typing import Any

from hopefear.files.segments import Segments, pair_with_lists
from hopefear.lists.candidates import Candidates
from hopefear.lists.lists import NbestLists
from hopefear.lists.problem import Problem
from hopefear.lists.weights import Weights
from hopefear.metrics.metric import Metric
from hopefear.options.tuning import LoopOptions
from hopefear.tuning.forest_pool import ForestPool
from hopefear.tuning.format_1 import as_format_1
from hopefear.tuning.learning import Request
from hopefear.tuning.loop import Evaluator, GrowingPool, Loop
from hopefear.tuning.objectives import usual_metric
from hopefear.tuning.optimiser import PoolOptimiser
from hopefear.tuning.padding import PaddingGuard, counting_words
from hopefear.tuning.results import Tuning
from hopefear.tuning.resume_keys import ResumeKeys, digest
from hopefear.tuning.starting import with_limits


@dataclass(frozen=True)
class LoopTuner:
    request: Request
    init: Weights
    options: LoopOptions
    # Of a second pass: weights to beat, which are tried first. `init` is then only a prior.
    first_pass: Weights | None = None

    def run(
        self,
        decode: Callable[[Weights, int], Candidates],
        sets: list[Segments],
        forests: ForestPool | None = None,
    ) -> Tuning:
        pool = GrowingPool(partial(self.evaluator, sets))
        guard = PaddingGuard()
        optimiser = PoolOptimiser(self.request, self.init, pool, guard, forests, self.first_pass)
        loop = Loop(decode, pool, optimiser, self.options, guard)
        loop.run(with_limits(self.first_pass or self.init, self.request.limits))
        return optimiser.summary(loop)

    def resume_keys(self, sets: Sequence[Segments]) -> ResumeKeys:
        keys, init = ResumeKeys(), self.init
        keys.add("an option", self._settings)
        keys.add("the encoding", self.request.encoding)
        keys.add("the weights to start from", init, init.config, sorted(init.frozen))
        keys.add_name("the weights to start from", init.source)
        keys.add_references("reference", sets)
        return keys

    @property
    def _settings(self) -> object:
        request = self.request
        objective = list(map(_as_written, vars(request.objective).values()))
        learning = request.learner, request.limits, request.seed
        return *learning, objective, request.scoring, self.options

    def format_1_digests(self, sets: Sequence[Segments]) -> dict[str, str]:
        init = self.init
        settings = digest(as_format_1(self._settings))
        found = {"an option": settings, init.source: digest(init, init.config)}
        for each in sets:
            found[each.source] = digest(found.get(each.source), each.texts.data, each.ids)
        return found

    def evaluator(self, sets: list[Segments], lists: NbestLists) -> Evaluator:
        scoring = self.request.scoring
        objective = self.request.objective
        workers = self.request.workers
        paired = [pair_with_lists(each, lists.ids, lists.source, scoring.keyed) for each in sets]
        if objective.custom is not None:
            return Evaluator(lambda rows: objective.values(rows, paired), objective.problem)
        name = scoring.metric or usual_metric(lists.pooled, True)
        metric = counting_words(Metric.of(replace(scoring, metric=name), lists.texts, paired))
        return Evaluator(
            lambda rows: metric.statistics(rows.texts, rows.starts, workers),
            lambda rows, statistics: Problem.of_statistics(rows, metric, statistics),
        )


def _as_written(option: Any) -> Any:
    """A function is identified by its source, so that editing it counts as a change."""
    with suppress(OSError, TypeError):
        return getsource(option)
    return getattr(option, "__qualname__", option)
