"""`compare`: whether systems differ by more than test sentences and optimiser runs explain."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import product
from typing import Any

import numpy as np

from hopefear.api.inputs import References, check_row_orders, load_references, load_sets
from hopefear.api.options import check_all_taken, take
from hopefear.api.surroundings import its_encoding, within
from hopefear.errors import InputError, warn
from hopefear.files.fields import TEXT_FIELDS
from hopefear.files.pairing import pair_segments
from hopefear.files.segments import Segments
from hopefear.metrics.comparison import Measure, Test
from hopefear.metrics.conventions import differences
from hopefear.metrics.custom import Function, Measured
from hopefear.metrics.metric import Metric, Scoring
from hopefear.metrics.scores import HYPOTHESIS_LENGTH, REFERENCE_LENGTH, Scorer
from hopefear.report.comparison import Comparison
from hopefear.runtime.arrays import Floats, Ints, starts_of
from hopefear.runtime.parallel import Workers
from hopefear.text.store import Texts


@within(its_encoding)
def compare(
    systems: Mapping[str, Any],
    references: References,
    *,
    metrics: Sequence[str | Function] | None = None,
    **options: Any,
) -> Comparison:
    """Compare each system with the first.

    Args:
        systems: By name, one output in any form that `score` takes, or a list with one per run.
        references: As for `score`.
        metrics: By default BLEU, chrF and TER. Each is a name, or a function as for `score`.
        options: `test`, `samples` and `seed`, and those of `score`.
    """
    only = options.pop("metric", None)
    metrics = list(dict.fromkeys(metrics or ([only] if only else ["bleu", "chrf", "ter"])))
    scoring, test, workers = take(Scoring, options), take(Test, options), take(Workers, options)
    check_all_taken(options)
    chosen = [x if callable(x) else replace(scoring, metric=x) for x in metrics]
    if not systems:
        raise InputError("there are no systems to compare")
    check_row_orders(*systems.values(), references)
    runs = [
        load_sets(given, f"the output of {name}", TEXT_FIELDS, scoring.keyed)
        for name, given in systems.items()
    ]
    sets = load_references(references, len(runs[0][0].texts), scoring.keyed)
    outputs = [run for given in runs for run in given]
    lined_up, paired = pair_segments(outputs, sets, scoring.keyed, scoring.missing == "worst")
    # Every run's output for the first sentence, then for the second, and so on.
    texts = Texts.joined(lined_up)
    texts = texts.take(np.arange(len(texts)).reshape(len(outputs), -1).T.ravel())
    starts = np.arange(0, len(texts) + 1, len(outputs))
    settled = [each if callable(each) else each.settle(texts, paired) for each in chosen]
    _warn_of_conventions([each for each in settled if not callable(each)], outputs, lined_up)
    measured = [_measured(each, texts, starts, paired, workers) for each in settled]
    bounds = starts_of([each.statistics.shape[1] for each in measured])
    measures: dict[str, Measure] = {
        each.label: partial(_score, each.scorer, slice(first, end))
        for each, first, end in zip(measured, bounds, bounds[1:])
    }
    for first in [first for each, first in zip(chosen, bounds) if not callable(each)][:1]:
        measures["length"] = partial(_length, first)
    statistics = np.hstack([x.statistics for x in measured]).reshape(len(paired[0]), -1, bounds[-1])
    by_system = np.split(statistics, np.cumsum(list(map(len, runs)))[:-1], axis=1)
    table = test(by_system, list(measures.values()), workers)
    figures = {name: dict(zip(measures, row)) for name, row in zip(systems, table)}
    return Comparison(figures, [each.signature for each in measured], test)


def _warn_of_conventions(metrics: list[Metric], runs: list[Segments], texts: list[Texts]) -> None:
    """Name each cause once, in the first run that has it."""
    messages: dict[str, str] = {}
    for (run, output), metric in product(zip(runs, texts), metrics):
        for cause, message in differences(metric, output, known=messages).items():
            messages[cause] = f"{run.source}: {message}"
    for message in messages.values():
        warn(message)


def _measured(
    how: Metric | Function, texts: Texts, starts: Ints, references: list[Texts], workers: Workers
) -> Measured:
    if callable(how):
        return Measured.by_function(how, texts, starts, references)
    return Measured(how.label, how.signature, how.scorer, how.statistics(texts, starts, workers))


def _score(scorer: Scorer, columns: slice, totals: Floats) -> Floats:
    return scorer.sign * scorer.gains(totals[:, columns])


def _length(first: int, totals: Floats) -> Floats:
    totals = totals[:, first:]
    ratios: Floats = 100 * totals[:, HYPOTHESIS_LENGTH] / np.maximum(totals[:, REFERENCE_LENGTH], 1)
    return ratios
