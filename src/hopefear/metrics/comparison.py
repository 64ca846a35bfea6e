"""Several systems' outputs, measured by several metrics and compared with the first system's."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from itertools import product
from typing import Any

import numpy as np

from hopefear.errors import InputError, warn
from hopefear.files.grouping import group_label, group_values, numbered_groups
from hopefear.files.pairing import pair_segments
from hopefear.files.segments import Segments
from hopefear.metrics.conventions import differences
from hopefear.metrics.custom import Measured
from hopefear.metrics.metric import Metric
from hopefear.metrics.runs import Figures, Measure, compare_runs
from hopefear.metrics.scores import HYPOTHESIS_LENGTH, REFERENCE_LENGTH, Scorer
from hopefear.metrics.significance import Statistics
from hopefear.options.scoring import ScoringOptions, SignificanceOptions
from hopefear.options.types import FilePath
from hopefear.runtime.arrays import Floats, Ints, starts_of
from hopefear.runtime.parallel import Workers
from hopefear.text.store import Texts

_FEW_GROUPS = 20


@dataclass(frozen=True)
class Comparison:
    systems: dict[str, dict[str, Figures]]  # by name and metric; the first is the baseline
    signatures: list[str]
    test: SignificanceOptions
    groups: int | None = None  # how many were resampled, in place of single sentences
    grouped_by: str | None = None
    of_rankings: bool = False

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
        groups = {"groups": self.groups, "grouped_by": self.grouped_by}
        return {"systems": systems, "signatures": self.signatures, **asdict(self.test), **groups}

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
    group: FilePath | Iterable[Any] | None,
    lenient: bool,
    workers: Workers,
) -> Comparison:
    """Each system has an output per run. If `lenient`, a sentence without output is empty."""
    runs = [run for outputs in systems.values() for run in outputs]
    lined_up, paired, ids = pair_segments(runs, references, scorings[0].keyed, lenient)
    holders = list(dict.fromkeys(each.source for each in [*references, *runs]))
    groups = (
        None
        if group is None
        else numbered_groups(group_values(group, len(paired[0]), ids, holders))
    )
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
    with_lengths = [first for each, first in zip(metrics, bounds) if not callable(each)]
    length = {"length": partial(_length, with_lengths[0])} if with_lengths else {}
    sizes = {name: len(outputs) for name, outputs in systems.items()}
    return compare_measured(sizes, measured, length, groups, group_label(group), test, workers)


def compare_measured(
    runs: Mapping[str, int],
    measured: Sequence[Measured],
    further: Mapping[str, Measure],
    groups: Ints | None,
    grouped_by: str,
    test: SignificanceOptions,
    workers: Workers,
) -> Comparison:
    """`runs` counts each system's. Statistics go by sentence, and within that by run."""
    bounds = starts_of([each.statistics.shape[1] for each in measured])
    measures: dict[str, Measure] = {
        each.label: partial(_score, each.scorer, slice(first, end))
        for each, first, end in zip(measured, bounds, bounds[1:])
    }
    measures |= further
    sizes = list(runs.values())
    statistics = np.hstack([x.statistics for x in measured]).reshape(-1, sum(sizes), bounds[-1])
    units: Statistics = statistics if groups is None else _by_group(statistics, groups, test)
    by_system = np.split(units, np.cumsum(sizes)[:-1], axis=1)
    table = compare_runs(by_system, list(measures.values()), test, workers)
    figures = {name: dict(zip(measures, row)) for name, row in zip(runs, table)}
    grouping = () if groups is None else (len(units), grouped_by)
    return Comparison(figures, [each.signature for each in measured], test, *grouping)


def _by_group(statistics: Statistics, groups: Ints, test: SignificanceOptions) -> Ints:
    """Statistics add up, so a group is resampled or swapped as one long sentence."""
    sums = np.zeros((groups.max() + 1, *statistics.shape[1:]), np.int64)
    np.add.at(sums, groups, statistics)
    if len(sums) < 2:
        raise InputError("--group puts every sentence in one group, which leaves nothing to test")
    if len(sums) < _FEW_GROUPS and test.test == "bootstrap":
        warn(f"with only {len(sums)} groups the bootstrap's p is too low; use --test randomization")
    return sums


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
