"""The one number within a derived feature: a length's exponent, or a consensus's temperature."""

from dataclasses import replace

import numpy as np

from hopefear.errors import note
from hopefear.learners.exponents import merit_of, with_best_exponent
from hopefear.learners.importance import choices_alone
from hopefear.lists.agreement import Consensus
from hopefear.lists.derived import PerLength, column_for, name_of, parse_request
from hopefear.lists.features import Features
from hopefear.lists.problem import Problem
from hopefear.lists.reading import ReaderOptions
from hopefear.lists.weights import Weights
from hopefear.runtime.arrays import Floats
from hopefear.tuning.learning import Request
from hopefear.tuning.starting import initial_weights

# In units of the score's spread: from nearly equal votes to nearly the best candidate's alone.
_TEMPERATURES = 2.0 ** np.arange(4, -5, -1)


def tune_derived(
    problem: Problem, reading: ReaderOptions, init: Weights | None, request: Request
) -> tuple[Problem, ReaderOptions]:
    """Tune them in turn. The reading that is returned has the numbers spelt out."""
    added, changed = list(reading.add), set[str | None]()
    for at, text in enumerate(added if problem.lists else ()):
        assert problem.lists
        derived = parse_request(text)
        if isinstance(derived, PerLength) and derived.exponent is None:
            values, added[at] = _best_exponent(problem, derived, init, request)
        elif isinstance(derived, Consensus) and derived.score and derived.temperature is None:
            values, added[at] = _best_temperature(problem, derived, reading, init, request)
        elif derived and derived.score in changed:
            values = column_for(text, problem.lists, reading, request.workers)
        else:
            continue
        problem = _with_values(problem, name_of(text), values)
        changed.add(name_of(text))
    return problem, replace(reading, add=added)


def _with_values(problem: Problem, name: str, values: Floats) -> Problem:
    assert problem.lists
    pool = problem.pool.with_values(problem.pool.column(name), values)
    features = replace(problem.lists.features, dense=pool.features.dense)
    return replace(problem, pool=pool, lists=replace(problem.lists, features=features))


def _best_exponent(
    problem: Problem, ratio: PerLength, init: Weights | None, request: Request
) -> tuple[Floats, str]:
    assert problem.lists
    parts = ratio.parts(problem.lists)
    # What it divides may itself have been tuned since the lists were made.
    problem = _with_values(problem, ratio.name, parts[0] / parts[1])
    start = initial_weights(problem, init, request.limits).start
    column = problem.pool.column(ratio.name)
    pool, exponent = with_best_exponent(problem.pool, start, column, *parts, request.workers)
    note(f"{ratio.name}: the best exponent is {exponent}")
    return pool.features.dense[column], f"{ratio.name}^{exponent}"


def _best_temperature(
    problem: Problem,
    consensus: Consensus,
    reading: ReaderOptions,
    init: Weights | None,
    request: Request,
) -> tuple[Floats, str]:
    assert problem.lists
    scores = problem.lists.score_as_read(consensus.score or "")
    alone = replace(problem.pool, features=Features.of_columns([""], [scores]))
    # For a cost, the temperature is negative.
    is_gain = np.array_equal(choices_alone(alone, 0), alone.choose(np.ones(1)))
    unit = (alone.spreads[0] or 1.0) * (1 if is_gain else -1)
    temperatures = [float(f"{each:.3g}") for each in unit * _TEMPERATURES]
    columns = consensus.columns(problem.lists, temperatures, reading, request.workers)

    def merit(values: Floats) -> float:
        trial = _with_values(problem, consensus.name, values)
        return merit_of(trial.pool, initial_weights(trial, init, request.limits).start)

    merits = request.workers.map(merit, columns, "trying temperatures")
    # Neighbours count too, so that a broad rise beats a lucky spike.
    best = int(np.convolve(np.pad(merits, 1, "edge"), [1, 2, 1], "valid").argmax())
    note(f"{consensus.name}: the best temperature is {temperatures[best]}")
    return columns[best], f"{consensus.name}/{temperatures[best]}"
