"""Tuning on fixed n-best lists."""

from collections.abc import Mapping
from dataclasses import replace

from hopefear.errors import note
from hopefear.learners.exponents import with_best_exponent
from hopefear.lists.categories import is_indicator
from hopefear.lists.derived import PerLength, name_of
from hopefear.lists.problem import Problem
from hopefear.lists.reading import ReaderOptions
from hopefear.lists.settings import check_required, settings_of
from hopefear.lists.weights import Weights, match_names
from hopefear.tuning.learning import Request, learn, make_task, summarise
from hopefear.tuning.results import Tuning
from hopefear.tuning.starting import initial_weights


def tune_lists(problem: Problem, reading: ReaderOptions, request: Request) -> Tuning:
    if (init := request.init) is not None:
        if reading.fields is None:
            check_required(init, problem.pool.features.names, problem.source)
        problem, init = _matched(problem, init, reading)
    problem, reading = _tune_exponents(problem, reading, init, request)
    if problem.lists:
        settings = settings_of(reading, problem.lists)
        problem = replace(problem, pool=replace(problem.pool, settings=settings))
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


def _tune_exponents(
    problem: Problem, reading: ReaderOptions, init: Weights | None, request: Request
) -> tuple[Problem, ReaderOptions]:
    added = list(reading.add)
    for at, feature in enumerate(added):
        if problem.lists and (ratio := PerLength.parse(feature)) and ratio.exponent is None:
            start = initial_weights(problem, init, request.limits).start
            column, parts = problem.pool.column(ratio.name), ratio.parts(problem.lists)
            workers = request.workers
            pool, exponent = with_best_exponent(problem.pool, start, column, *parts, workers)
            problem = replace(problem, pool=pool)
            added[at] = f"{ratio.name}^{exponent}"
            note(f"{ratio.name}: the best exponent is {exponent}")
    return problem, replace(reading, add=added)
