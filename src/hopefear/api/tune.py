"""`tune`: from n-best lists and references to weights."""

from dataclasses import replace
from typing import Any

from hopefear.api.inputs import References, load_references, paths_in
from hopefear.api.nbest_inputs import Nbest, WeightsLike, load_lists, load_weights
from hopefear.api.options import take
from hopefear.api.starting import Beginning, Fix, begin
from hopefear.arrays import Floats
from hopefear.errors import InputError, check_at_least, warn
from hopefear.metrics.checks import warn_if_misaligned
from hopefear.metrics.metric import Scoring
from hopefear.nbest.pool import Pool
from hopefear.nbest.problem import Problem
from hopefear.nbest.weight_files import write_weights
from hopefear.nbest.weights import match_names
from hopefear.parallel import Workers
from hopefear.report.tuning import Tuning
from hopefear.text.files import FilePath
from hopefear.text.output import check_writable
from hopefear.text.segments import pair_with_lists
from hopefear.tuners.methods import learner_named
from hopefear.tuners.task import Learner, Task


def tune(
    nbest: Nbest | Pool,
    references: References | None = None,
    *,
    method: str = "auto",
    init: WeightsLike | None = None,
    fix: Fix = (),
    seed: int = 0,
    output: FilePath | None = None,
    report: FilePath | None = None,
    features: Any = None,
    format: str | None = None,
    **options: Any,
) -> Tuning:
    """Learn the weights under which the lists' best candidates score best.

    Args:
        nbest: A path or several, which are pooled; a list of `|||` lines or of dictionaries; with
            `features`, a list of texts for each sentence; or a `Pool`, which needs no references.
        references: As for `score`.
        method: auto, mert, pro, mira, risk, perceptron or maxent.
        init: Weights to start from, as for `rerank`.
        fix: Features to hold: `NAME` or `NAME=VALUE` strings, or a mapping from names to values.
        seed: The same seed gives the same weights, on any number of threads.
        output: Where to write the weights.
        report: Where to write an HTML page about the run.
        options: Those of `score`, and the method's settings, such as `restarts`.
    """
    scoring, workers = take(Scoring, options), take(Workers, options)
    learner = learner_named(method, options)
    check_at_least("--seed", seed, 0)
    check_writable([output, report], paths_in(nbest, references, init))
    given = None if init is None else load_weights(init)

    if isinstance(nbest, Pool):
        problem = Problem.of_pool(nbest)
    elif references is None:
        raise InputError("tuning needs references")
    else:
        lists = load_lists(nbest, features, format, workers)
        sets = load_references(references, len(lists.ids))
        paired = [pair_with_lists(each, lists.ids, lists.source, scoring.keyed) for each in sets]
        problem = Problem.of_lists(lists, scoring.settle(lists.texts, paired), workers)
    if given is not None:
        given, named = match_names(given, problem.pool.features)
        problem = replace(problem, pool=replace(problem.pool, features=named))

    beginning = begin(problem.pool, problem.source, problem.totals, given, fix)
    tuning = _learn(problem, beginning, method, learner, seed, workers)
    if output is not None:
        write_weights(tuning.weights, output)
    if report is not None:
        from hopefear.report.page import write_report

        write_report(tuning, report, workers)
    return tuning


def _learn(
    problem: Problem,
    beginning: Beginning,
    method: str,
    learner: Learner,
    seed: int,
    workers: Workers,
) -> Tuning:
    pool, start = problem.pool, beginning.start
    baseline = pool.choose(start.weights) if beginning.given else pool.starts[:-1]
    if problem.metric and problem.lists:
        warn_if_misaligned(problem.metric, problem.lists.texts.take(baseline))
    task = Task(
        pool, start, baseline, seed, workers, None, problem.tokens_per_word, problem.per_reference
    )
    if obstacle := _obstacle(task):
        warn(f"tuning cannot distinguish the candidates: {obstacle}. The weights are not tuned")
    learnt = task.follow([]) if obstacle else learner(task)
    weights = learnt.weights if obstacle else _on_the_right_scale(pool, beginning, learnt.weights)
    chosen, validation = pool.choose(weights), learnt.validation
    tuning = Tuning(
        weights=beginning.weights.updated(dict(zip(pool.features.names, weights.tolist()))),
        method=None if obstacle else method,
        start=problem.score(baseline),
        tuned=problem.score(chosen),
        oracle=problem.score(pool.oracle([baseline, chosen])),
        cross_validated=problem.score(validation.rows) if validation else None,
        gain=validation.gain if validation else None,
        history=[pool.scorer.sign * gain for gain in learnt.history],
        problem=problem,
        start_weights=start.weights,
        baseline=baseline,
        untuned=beginning.untuned,
    )
    if not obstacle and not start.size(weights):
        warn("no weights beat the order that the lists came in, so all are left at 0")
    if pool.scorer.sign * (tuning.score - tuning.start.score) < 0:
        cause = "" if beginning.given else ", which may be ranked by a score that they do not list"
        before = "the start" if beginning.given else "the lists' first candidates"
        warn(f"the tuned weights do worse than {before}{cause}")
    return tuning


def _obstacle(task: Task) -> str | None:
    pool = task.pool
    differences = pool.statistics[1:] != pool.statistics[:-1]
    differences[pool.starts[1:-1] - 1] = False
    if not differences.any():
        return "within each list, all have the same score under the metric"
    if not pool.spreads.any():
        return "within each list, all have the same features"
    return None if len(task.start.free) else "every feature that varies is fixed"


def _on_the_right_scale(pool: Pool, beginning: Beginning, learnt: Floats) -> Floats:
    """Rescaling rounds, which can tip a near tie; the score counts for more than the scale."""
    rescaled = beginning.rescaled(learnt)
    return rescaled if pool.gain(rescaled) >= pool.gain(learnt) else learnt
