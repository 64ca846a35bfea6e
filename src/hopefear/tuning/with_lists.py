"""Tuning on fixed n-best lists."""

from collections.abc import Mapping
from dataclasses import replace

from hopefear.lists.categories import is_indicator
from hopefear.lists.derived import name_of
from hopefear.lists.problem import Problem
from hopefear.lists.reading import ReaderOptions
from hopefear.lists.settings import check_required, settings_of
from hopefear.lists.weights import Weights, match_names
from hopefear.tuning.derived_features import tune_derived
from hopefear.tuning.learning import Request, learn, make_task, summarise
from hopefear.tuning.results import Tuning
from hopefear.tuning.starting import initial_weights


def tune_lists(problem: Problem, reading: ReaderOptions, request: Request) -> Tuning:
    if (init := request.init) is not None:
        if reading.fields is None:
            check_required(init, problem.pool.features.names, problem.source)
        problem, init = _matched(problem, init, reading)
    problem, reading = tune_derived(problem, reading, init, request)
    if problem.lists:
        settings = settings_of(reading, problem.lists)
        problem = replace(problem, pool=replace(problem.pool, settings=settings))
    return tune_problem(problem, init, request)


def tune_problem(problem: Problem, init: Weights | None, request: Request) -> Tuning:
    initial = initial_weights(problem, init, request.limits)
    task = make_task(problem, initial, request)
    return summarise(problem, initial, task, learn(request.learner, task, initial), request)


def _matched(problem: Problem, init: Weights, reading: ReaderOptions) -> tuple[Problem, Weights]:
    """Features that this run adds start at 0, unless the weights know them."""
    init, named = match_names(init, problem.pool.features)
    joined = reading.features if isinstance(reading.features, Mapping) else ()
    categorical = problem.lists.pooled.categorical if problem.lists else ()
    indicators = (name for name in named.dense_names if is_indicator(name, categorical))
    added = [*joined, *map(name_of, reading.add), *indicators]
    new = {name: 0.0 for name in added if name not in init and name in named.names}
    return replace(problem, pool=replace(problem.pool, features=named)), init.updated(new)
