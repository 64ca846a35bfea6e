"""Systems with several optimiser runs each, compared as Clark et al. (2011) propose."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from hopefear.metrics.significance import Statistics, bootstrap_totals, p_value, shuffled_totals
from hopefear.options.scoring import SignificanceOptions
from hopefear.runtime.arrays import Floats
from hopefear.runtime.parallel import Workers

# From rows of summed statistics to a figure for each row.
Measure = Callable[[Floats], Floats]


class Figures(NamedTuple):
    score: float  # the mean over runs
    s_sel: float  # deviation over resampled test sentences, averaged over runs
    s_test: float | None  # deviation over runs; None with one run
    difference: float | None  # from the baseline; None for the baseline itself, as is `p`
    p: float | None
    runs: list[float]


def compare_runs(
    systems: Sequence[Statistics],
    measures: Sequence[Measure],
    options: SignificanceOptions,
    workers: Workers,
) -> list[list[Figures]]:
    """Return figures by system and measure. A system is (sentences, runs, statistics)."""
    # The same seed draws the same sentences for every system, which pairs the samples.
    resampled = [_resample(options, runs, workers) for runs in systems]
    table = [[_figures(measure, systems[0], resampled[0]) for measure in measures]]
    for runs, samples in zip(systems[1:], resampled[1:]):
        totals = [each.sum(axis=(0, 1), dtype=np.float64)[None] for each in (systems[0], runs)]
        if options.test == "bootstrap":
            by_chance = [resampled[0].sum(axis=1), samples.sum(axis=1)]
        else:
            both = np.concatenate([systems[0], runs], axis=1)
            width = systems[0].shape[1]
            dealt = shuffled_totals(both, width, options.samples, options.seed, workers)
            by_chance = [dealt, sum(totals) - dealt]
        test = partial(_p_value, options, totals, by_chance)
        row = [_figures(measure, runs, samples) for measure in measures]
        compared = [
            figures._replace(difference=figures.score - baseline.score, p=test(measure))
            for figures, baseline, measure in zip(row, table[0], measures)
        ]
        table.append(compared)
    return table


def _resample(options: SignificanceOptions, runs: Statistics, workers: Workers) -> Floats:
    totals = bootstrap_totals(runs.reshape(len(runs), -1), options.samples, options.seed, workers)
    return totals.reshape(options.samples, *runs.shape[1:])


def _p_value(
    options: SignificanceOptions, totals: list[Floats], by_chance: list[Floats], measure: Measure
) -> float:
    """Each list holds the baseline's statistics and the other system's, summed over runs."""
    observed = float((measure(totals[1]) - measure(totals[0]))[0])
    differences = measure(by_chance[1]) - measure(by_chance[0])
    # Resampled differences centre on the observed one; chance alone would centre them on 0.
    return p_value(observed, differences - observed * (options.test == "bootstrap"))


def _figures(measure: Measure, runs: Statistics, samples: Floats) -> Figures:
    scores = measure(runs.sum(axis=0, dtype=np.float64))
    s_sel = np.mean([measure(samples[:, run]).std(ddof=1) for run in range(len(scores))])
    s_test = float(scores.std(ddof=1)) if len(scores) > 1 else None
    return Figures(float(scores.mean()), float(s_sel), s_test, None, None, scores.tolist())
