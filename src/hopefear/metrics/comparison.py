"""Several systems' outputs, measured by several metrics and compared with the first system's."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from itertools import product
from typing import Any

import numpy as np

from hopefear.errors import warn
from hopefear.files.pairing import pair_segments
from hopefear.files.segments import Segments
from hopefear.metrics.conventions import differences
from hopefear.metrics.custom import Measured
from hopefear.metrics.metric import Metric
from hopefear.metrics.runs import Figures, Measure, compare_runs
from hopefear.metrics.scores import HYPOTHESIS_LENGTH, REFERENCE_LENGTH, Scorer
from hopefear.options.scoring import ScoringOptions, SignificanceOptions
from hopefear.runtime.arrays import Floats, starts_of
from hopefear.runtime.parallel import Workers
from hopefear.text.store import Texts


@dataclass(frozen=True)
class Comparison:
    systems: dict[str, dict[str, Figures]]  # by name and metric; the first is the baseline
    signatures: list[str]
    test: SignificanceOptions

    def as_dict(self) -> dict[str, Any]:
        """Each system has the first metric's figures at its top level too."""
        systems = [
            {
                "name": name,
                **next(iter(by_metric.values()))._asdict(),
                "metrics": {metric: figures._asdict() for metric, figures in by_metric.items()},
            }
            for name, by_metric in self.systems.items()
        ]
        return {"systems": systems, "signatures": self.signatures, **asdict(self.test)}

    def latex(self) -> str:
        from hopefear.report.comparison import comparison_in_latex

        return comparison_in_latex(self)

    def __str__(self) -> str:
        from hopefear.report.comparison import comparison_table

        return comparison_table(self)


def compare_systems(
    systems: Mapping[str, Sequence[Segments]],
    references: list[Segments],
    scorings: Sequence[ScoringOptions],
    test: SignificanceOptions,
    lenient: bool,
    workers: Workers,
) -> Comparison:
    """Each system has an output per run. If `lenient`, a sentence without output is empty."""
    runs = [run for outputs in systems.values() for run in outputs]
    lined_up, paired = pair_segments(runs, references, scorings[0].keyed, lenient)
    # Every run's output for the first sentence, then for the second, and so on.
    texts = Texts.joined(lined_up)
    texts = texts.take(np.arange(len(texts)).reshape(len(runs), -1).T.ravel())
    starts = np.arange(0, len(texts) + 1, len(runs))
    metrics = [x.metric if callable(x.metric) else Metric.of(x, texts, paired) for x in scorings]
    _warn_of_conventions([each for each in metrics if not callable(each)], runs, lined_up)
    measured = [
        Measured.by_function(each, texts, starts, paired)
        if callable(each)
        else Measured(
            each.label, each.signature, each.scorer, each.statistics(texts, starts, workers)
        )
        for each in metrics
    ]
    bounds = starts_of([each.statistics.shape[1] for each in measured])
    measures: dict[str, Measure] = {
        each.label: partial(_score, each.scorer, slice(first, end))
        for each, first, end in zip(measured, bounds, bounds[1:])
    }
    if with_lengths := [first for each, first in zip(metrics, bounds) if not callable(each)]:
        measures["length"] = partial(_length, with_lengths[0])
    statistics = np.hstack([x.statistics for x in measured]).reshape(len(paired[0]), -1, bounds[-1])
    by_system = np.split(statistics, np.cumsum(list(map(len, systems.values())))[:-1], axis=1)
    table = compare_runs(by_system, list(measures.values()), test, workers)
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


def _score(scorer: Scorer, columns: slice, totals: Floats) -> Floats:
    return scorer.sign * scorer.gains(totals[:, columns])


def _length(first: int, totals: Floats) -> Floats:
    totals = totals[:, first:]
    ratios: Floats = 100 * totals[:, HYPOTHESIS_LENGTH] / np.maximum(totals[:, REFERENCE_LENGTH], 1)
    return ratios
