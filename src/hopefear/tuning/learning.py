"""Running a learner on a problem, and gathering what it found."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from typing import Any, NamedTuple

from hopefear.errors import counted, note, plural, respelt, warn
from hopefear.learners.importance import choices_alone, copies_of_label, judge_features
from hopefear.learners.learner import Learner
from hopefear.learners.outliers import without_outliers
from hopefear.learners.task import Learnt, Task, learn_within_bounds
from hopefear.lists.groups import find_groups
from hopefear.lists.pool import Pool
from hopefear.lists.problem import Problem
from hopefear.lists.weights import Weights
from hopefear.metrics.conventions import warn_if_conventions_differ, warn_if_misaligned
from hopefear.options.scoring import ScoringOptions
from hopefear.options.tuning import BoundOptions
from hopefear.options.types import Encodings
from hopefear.runtime.arrays import Floats
from hopefear.runtime.parallel import Workers
from hopefear.tuning.objectives import Objective
from hopefear.tuning.results import Tuning
from hopefear.tuning.starting import InitialWeights
from hopefear.tuning.verdict import verdict_on


class Request(NamedTuple):
    """What to learn and how, wherever the candidates come from."""

    method: str
    learner: Learner
    init: Weights | None
    seed: int
    scoring: ScoringOptions
    objective: Objective
    limits: BoundOptions
    workers: Workers
    encoding: Encodings = None


def make_task(
    problem: Problem, initial: InitialWeights, request: Request, checked: bool = True
) -> Task:
    pool, start = problem.pool, initial.start
    baseline = pool.choose(start.weights) if initial.given else problem.untuned
    if checked and problem.metric and problem.lists:
        output = problem.lists.texts.take(baseline)
        warn_if_misaligned(problem.metric, output)
        warn_if_conventions_differ(problem.metric, output)
    if checked and len(pool.outliers.rows):
        _note_outliers(problem)
    groups = request.objective.groups(problem.lists) if problem.lists else None
    all_groups = cache(partial(find_groups, pool, problem.lists, groups))
    extras = all_groups, problem.tokens_per_word, problem.per_reference
    return without_outliers(Task(pool, start, baseline, request.seed, request.workers, *extras))


def _note_outliers(problem: Problem) -> None:
    pool, (rows, columns, _) = problem.pool, problem.pool.outliers
    name = pool.features.names[columns[0]]
    value = pool.features.take(rows[:1]).column(name, problem.source)[0]
    sentence = int(pool.starts.searchsorted(rows[0], "right")) - 1
    note(
        f"{problem.source}: {counted(len(rows), 'outlier')} among the scores, such as {name} "
        f"{value:g} in id {problem.lists.ids[sentence] if problem.lists else sentence}"
    )


def learn(learner: Callable[[Task], Learnt], task: Task, initial: InitialWeights) -> Learnt:
    if _obstacle_to(task):
        return task.follow([])
    return learn_within_bounds(learner, task, partial(_on_the_right_scale, task.actual, initial))


def summarise(
    problem: Problem,
    initial: InitialWeights,
    task: Task,
    learnt: Learnt,
    request: Request,
    **decoded: Any,
) -> Tuning:
    """`decoded` has the parts of the result that a decoder's output gives, if there is one."""
    pool, sign = problem.pool, problem.pool.scorer.sign
    if obstacle := _obstacle_to(task):
        items = plural(pool.nouns[1])
        warn(f"tuning cannot distinguish the {items}: {obstacle}. The weights are not tuned")
    chosen = pool.choose(learnt.weights)
    validation, groups = learnt.validation, learnt.groups
    singles = problem.singles
    alone, costs = judge_features(pool, learnt.weights, singles)
    best = max(alone, key=alone.__getitem__, default=None)
    by_place = [pool.scorer.gain(pool.totals(rows)) for rows in problem.rows_by_place()]
    gain = lead = None
    if validation:
        gain = validation.gain_over(task.baseline, pool, task.seed)
        if best is not None:
            its_choices = singles[best] if singles else choices_alone(pool, pool.column(best))
            lead = validation.gain_over(its_choices, pool, task.seed)
    place = (1 + by_place.index(max(by_place)), sign * max(by_place) + 0.0) if by_place else None
    if groups and groups.by:
        note(f"folds keep together {counted(groups.size, 'group')} by {' and '.join(groups.by)}")
    weights = initial.weights.updated(zip(pool.features.names, learnt.weights.tolist()))
    tuning = Tuning(
        weights=replace(weights, settings=pool.settings),
        method=None if obstacle else request.method,
        validates=request.learner.abilities.validates,
        start=problem.detailed_score(task.baseline),
        tuned=problem.detailed_score(chosen),
        oracle=problem.score(pool.oracle([task.baseline, chosen])),
        cross_validated=problem.score(validation.rows) if validation else None,
        gain=gain,
        groups=groups,
        best_place=place,
        best_single=None if best is None else (best, sign * alone[best] + 0.0),
        lead_over_single=lead,
        drop_costs=costs,
        history=[sign * gain + 0.0 for gain in learnt.history],
        problem=problem,
        start_weights=task.start.weights,
        baseline=task.baseline,
        untuned=initial.untuned,
        start_name="reciprocal rank fusion" if pool.ranks and not initial.given else "the start",
    )
    tuning = replace(tuning, **decoded)
    if not obstacle:
        _warn_of_suspicious_results(tuning, alone, initial)
    return replace(tuning, verdict=respelt(verdict_on(tuning)))


def _warn_of_suspicious_results(
    tuning: Tuning, alone: dict[str, float], initial: InitialWeights
) -> None:
    if not initial.start.size(tuning.weights.vector(tuning.pool.features.names)):
        warn("no weights beat the order that the lists came in, so all are left at 0")
    if tuning.tuned.gain < tuning.start.gain and not tuning.rounds:
        cause = "" if initial.given else ", which may be ranked by a score that they do not list"
        before = "the start" if initial.given else "the lists' first candidates"
        if tuning.pool.ranks:
            before, cause = tuning.start_name, ""
        warn(f"the tuned weights do worse than {before}{cause}")
    perfect = [name for name, gain in alone.items() if gain >= tuning.oracle.gain]
    # If every feature gets there, and so does the start, there was just nothing to choose.
    if len(perfect) == len(alone) and tuning.start.score == tuning.oracle.score:
        return
    if suspects := perfect or copies_of_label(tuning.pool, alone):
        warn(
            f"feature {suspects[0]} alone reaches the oracle{'' if perfect else ', or nearly'}; "
            "if it is computed from the answers, leave it out with --features"
        )


def _obstacle_to(task: Task) -> str | None:
    pool = task.pool
    differences = pool.outcomes[1:] != pool.outcomes[:-1]
    differences[pool.starts[1:-1] - 1] = False
    if not differences.any():
        return "within each list, all have the same score under the metric"
    if not task.start.spreads.any():
        return "within each list, all have the same features"
    return None if len(task.start.free) else "every feature that varies is fixed"


def _on_the_right_scale(pool: Pool, initial: InitialWeights, learnt: Floats) -> Floats:
    """Rescaling rounds, which can tip a near tie; the score counts for more than the scale."""
    rescaled = initial.rescaled(learnt)
    return rescaled if pool.gain(rescaled) >= pool.gain(learnt) else learnt
