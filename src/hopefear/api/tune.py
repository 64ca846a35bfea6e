"""`tune`: from n-best lists and references to weights."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from hopefear.api.inputs import References
from hopefear.api.nbest_inputs import Nbest
from hopefear.api.options import check_all_taken, names_of, take, take_named
from hopefear.api.problems import load_problem, tune_exponents
from hopefear.api.settings import check_required, settings_of, take_reading
from hopefear.api.surroundings import its_cluster, its_encoding, within
from hopefear.errors import InputError, check_at_least, flag
from hopefear.files.lines import FilePath
from hopefear.learners.methods import SETTINGS, learner_named
from hopefear.lists.derived import name_of
from hopefear.lists.pool import Pool
from hopefear.lists.problem import Problem
from hopefear.lists.reading import ReaderOptions
from hopefear.lists.weight_files import WeightsLike, load_weights, write_weights
from hopefear.lists.weights import Weights, match_names
from hopefear.metrics.metric import Scoring
from hopefear.options.search import SearchOptions
from hopefear.runtime import storage
from hopefear.runtime.parallel import Workers
from hopefear.tuning.learning import Request, learn, make_task
from hopefear.tuning.objectives import Objective
from hopefear.tuning.results import Tuning
from hopefear.tuning.run_files import Files
from hopefear.tuning.starting import Limits, begin

_OF_LOOPS = {"source", "work_dir", "timeout", "glossary", "columns", *names_of(SearchOptions)}
_OF_LOOPS |= {"sparse", "rounds", "nbest_size", "interpolation", "forests"}


@within(its_cluster)
@within(its_encoding)
def tune(
    nbest: Nbest | Pool | None = None,
    references: References | None = None,
    *,
    method: str = "auto",
    init: WeightsLike | None = None,
    seed: int = 0,
    output: FilePath | None = None,
    report: FilePath | None = None,
    memory: str | None = None,
    **options: Any,
) -> Tuning:
    """Learn the weights under which the lists' best candidates score best.

    Args:
        nbest: A path or several, which are pooled; a data frame; a list of `|||` lines or of
            dictionaries; a list of texts for each sentence; or a `Pool`, which needs nothing else.
        references: As for `score`. Not needed with `gain` or `loss`.
        method: auto, mert, pro, mira, risk, perceptron or maxent.
        init: Weights to start from, as for `rerank`.
        seed: The same seed gives the same weights, on any number of threads.
        output: Where to write the weights.
        report: Where to write an HTML page about the run.
        memory: Such as `8G`. Lists that are large for it go to temporary files.
        options: The command line's, with underscores: those of `score` and `rerank`; `gain`,
            `loss` and `group`; `fix`, `bound` and `sign`; and the method's, such as `restarts`.
            In place of `nbest`, give `model` and `source`, or `decoder`, to decode in a loop.
    """
    if callable(options.get("metric")):
        options["gain"] = options.pop("metric")
    given = None if init is None else load_weights(init)
    reading = take_reading(options, given)
    scoring = take(Scoring, options)
    objective, limits = take(Objective, options), take(Limits, options)
    workers = take(Workers, options)
    check_at_least("--seed", seed, 0)
    systems = [name for name in ("model", "decoder") if name in options]
    if len(systems) + (nbest is not None) != 1:
        raise InputError("give one of n-best lists, --model and --decoder")
    if workers.cluster and systems != ["model"]:
        raise InputError("--scheduler and --workers go with --model")
    learner = learner_named(method, take_named(SETTINGS, options))
    request = Request(method, learner, given, seed, scoring, objective, limits, workers)
    inputs = [references, objective.own, objective.group]
    if systems:
        files = Files(
            [*inputs, options.get("source"), options.get("glossary")], init, output, report
        )
        run = partial(_tune_system, request, references, reading, files, options)
    else:
        if stray := sorted(options.keys() & _OF_LOOPS):
            raise InputError(f"{flag(stray[0])} goes with --model or --decoder")
        check_all_taken(options)
        Files([*inputs, nbest, reading.features], init, output, report).check(given)
        run = partial(_tune_lists, request, nbest, references, reading)
    with storage.within(memory):
        tuning = run()
    if output is not None:
        write_weights(tuning.weights, output)
    if report is not None:
        from hopefear.report.page import write_report

        write_report(tuning, report, workers)
    return tuning


def _tune_system(
    request: Request,
    references: References | None,
    reading: ReaderOptions,
    files: Files,
    options: dict[str, Any],
) -> Tuning:
    if references is None and request.objective.own is None:
        raise InputError("give references (--ref)")
    if reading.add or reading.features is not None:
        raise InputError("--add and --feature cannot be used here: the decoder would lack them")
    # Tuning lists does not wait for the decoders to be imported.
    from hopefear.tuning.with_command import tune_command
    from hopefear.tuning.with_model import tune_folder

    if "decoder" in options:
        return tune_command(request, references, reading, files, options)
    return tune_folder(request, references, files, options)


def _tune_lists(
    request: Request, nbest: Any, references: References | None, reading: ReaderOptions
) -> Tuning:
    method, learner, given, seed, scoring, objective, limits, workers = request
    joined = dict(reading.features) if isinstance(reading.features, Mapping) else {}
    if isinstance(nbest, Pool):
        if references is not None or (scoring, objective) != (Scoring(), Objective()):
            raise InputError("a pool has its metric already; pass the lists to score them anew")
        problem = Problem.of_pool(nbest)
    else:
        problem, reading = load_problem(nbest, references, reading, scoring, objective, workers)
    if given is not None:
        if reading.fields is None:
            check_required(given, problem.pool.features.names, problem.source)
        problem, given = _matched(problem, given, [*joined, *map(name_of, reading.add)])
    problem, reading = tune_exponents(problem, reading, given, limits, workers)
    if problem.lists:
        settings = settings_of(reading, problem.lists)
        problem = replace(problem, pool=replace(problem.pool, settings=settings))
    beginning = begin(problem.pool, problem.source, problem.totals, given, limits)
    groups = objective.groups(problem.lists) if problem.lists else None
    task = make_task(problem, beginning, groups, seed, workers)
    return learn(problem, beginning, task, method, learner)


def _matched(problem: Problem, given: Weights, added: list[str]) -> tuple[Problem, Weights]:
    """Features that this run adds start at 0, unless the weights know them."""
    given, named = match_names(given, problem.pool.features)
    new = {name: 0.0 for name in added if name not in given and name in named.names}
    return replace(problem, pool=replace(problem.pool, features=named)), given.updated(new)
