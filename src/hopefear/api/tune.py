"""`tune`: from n-best lists and references to weights."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from hopefear.api.inputs import References, load_references, paths_in
from hopefear.api.learning import learn, make_task
from hopefear.api.nbest_inputs import Nbest, WeightsLike, load_candidates, load_weights, make_lists
from hopefear.api.objectives import Objective
from hopefear.api.options import take
from hopefear.api.settings import check_required, settings_of, take_reading
from hopefear.api.starting import Limits, begin
from hopefear.errors import InputError, check_at_least, note
from hopefear.metrics.metric import Scoring
from hopefear.nbest.derived import PerLength, name_of
from hopefear.nbest.lists import with_blanks
from hopefear.nbest.pool import Pool
from hopefear.nbest.problem import Problem
from hopefear.nbest.reading import Reading
from hopefear.nbest.weight_files import write_weights
from hopefear.nbest.weights import Weights, match_names
from hopefear.parallel import Workers
from hopefear.report.tuning import Tuning
from hopefear.text.files import FilePath
from hopefear.text.output import check_writable
from hopefear.text.segments import ids_without_lists, pair_with_lists
from hopefear.text.tokenizers import suited_tokenizer
from hopefear.tuners.exponents import with_best_exponent
from hopefear.tuners.methods import learner_named


def tune(
    nbest: Nbest | Pool,
    references: References | None = None,
    *,
    method: str = "auto",
    init: WeightsLike | None = None,
    seed: int = 0,
    output: FilePath | None = None,
    report: FilePath | None = None,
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
        options: The command line's, with underscores: those of `score` and `rerank`; `gain`,
            `loss` and `group`; `fix`, `bound` and `sign`; and the method's, such as `restarts`.
    """
    if callable(options.get("metric")):
        options["gain"] = options.pop("metric")
    given = None if init is None else load_weights(init)
    reading, chose_metric = take_reading(options, given), "metric" in options
    scoring = replace(take(Scoring, options), missing=reading.missing)
    objective, limits, workers = (
        take(Objective, options),
        take(Limits, options),
        take(Workers, options),
    )
    learner = learner_named(method, options)
    check_at_least("--seed", seed, 0)
    joined = dict(reading.features) if isinstance(reading.features, Mapping) else {}
    inputs = paths_in(nbest, references, init, objective.group, list(joined.values()))
    check_writable([output, report], inputs)

    if isinstance(nbest, Pool):
        problem = Problem.of_pool(nbest)
    else:
        reading = replace(reading, ignore=list(dict.fromkeys([*reading.ignore, *objective.fields])))
        problem, reading = _load(
            nbest, references, reading, scoring, chose_metric, objective, workers
        )
    if given is not None:
        problem, given = _matched(problem, given, [*joined, *map(name_of, reading.add)])
    problem, reading = _tune_exponents(problem, reading, given, limits, workers)
    beginning = begin(problem.pool, problem.source, problem.totals, given, limits)
    groups = objective.groups(problem.lists) if problem.lists else None
    task = make_task(problem, beginning, groups, seed, workers)
    tuning = learn(problem, beginning, task, method, learner)
    if problem.lists:
        settings = settings_of(reading, problem.lists)
        tuning = replace(tuning, weights=replace(tuning.weights, settings=settings))

    if output is not None:
        write_weights(tuning.weights, output)
    if report is not None:
        from hopefear.report.page import write_report

        write_report(tuning, report, workers)
    return tuning


def _load(
    nbest: Nbest,
    references: References | None,
    reading: Reading,
    scoring: Scoring,
    chose_metric: bool,
    objective: Objective,
    workers: Workers,
) -> tuple[Problem, Reading]:
    """Also return the reading, with the metric that its consensus used."""
    if (references is None) == (objective.own is None) and not callable(objective.own):
        raise InputError("give either references (--ref) or a field to optimise (--gain, --loss)")
    pooled, sets = load_candidates(nbest, reading, workers), []
    if references is not None:
        sets = load_references(references, len(pooled.ids), scoring.keyed)
        if reading.lenient and (absent := ids_without_lists(sets[0], pooled.ids, scoring.keyed)):
            note(f"{len(absent):,} of the sentences have no candidates, and are scored as empty")
            pooled = with_blanks(pooled, absent)
    spaced = suited_tokenizer(pooled.texts) == "13a"
    if not chose_metric and (pooled.speech or not sets):
        scoring = replace(scoring, metric="chrf" if not sets else "wer" if spaced else "cer")
    if any(each.startswith("consensus") for each in reading.add) and not reading.scoring:
        reading = replace(reading, scoring=scoring.pinned(pooled.texts))
    lists = make_lists(pooled, reading, workers)
    del pooled
    paired = [pair_with_lists(each, lists.ids, lists.source, scoring.keyed) for each in sets]
    if objective.own is not None:
        return objective.problem(lists, paired), reading
    return Problem.of_lists(lists, scoring.settle(lists.texts, paired), workers), reading


def _matched(problem: Problem, given: Weights, added: list[str]) -> tuple[Problem, Weights]:
    """Features that this run adds start at 0, unless the weights know them."""
    check_required(given, problem.pool.features.names, problem.source)
    given, named = match_names(given, problem.pool.features)
    new = {name: 0.0 for name in added if name not in given and name in named.names}
    return replace(problem, pool=replace(problem.pool, features=named)), given.updated(new)


def _tune_exponents(
    problem: Problem, reading: Reading, given: Weights | None, limits: Limits, workers: Workers
) -> tuple[Problem, Reading]:
    requests = list(reading.add)
    for at, request in enumerate(requests):
        if problem.lists and (ratio := PerLength.parse(request)) and ratio.exponent is None:
            start = begin(problem.pool, problem.source, problem.totals, given, limits).start
            column, parts = problem.pool.column(ratio.name), ratio.parts(problem.lists)
            pool, exponent = with_best_exponent(problem.pool, start, column, *parts, workers)
            problem, requests[at] = replace(problem, pool=pool), f"{ratio.name}^{exponent}"
            note(f"{ratio.name}: the best exponent is {exponent}")
    return problem, replace(reading, add=requests)
