"""Climbing the regularised expected gain by RPROP (Riedmiller and Braun 1993; Wuebker et al. 2015).

Each weight has its own step, which grows while its gradient keeps its sign. A pass needs one
exchange with the workers, and no line search.
"""

from functools import partial

import numpy as np

from hopefear.metrics.scores import HYPOTHESIS_LENGTH, Scorer
from hopefear.options.training import ExpectedMetricOptions
from hopefear.runtime.arrays import Floats, Singles
from hopefear.training.xbleu.expectation import Expectation, expectation
from hopefear.training.xbleu.numbering import NumberedTables
from hopefear.training.xbleu.table import Table

_FIRST_STEP, _FASTER, _SLOWER = 0.02, 1.2, 0.5
# Slopes are taken over this share of each total, which rounds the brevity penalty's corner.
_WIDTH = 0.02


def climb(corpus: NumberedTables, scorer: Scorer, settings: ExpectedMetricOptions) -> Singles:
    """Return the sparse weights. The objective counts a sentence's gain from 0 to 1."""
    weights, previous = np.zeros((2, corpus.features), np.float32)
    steps = np.full(corpus.features, _FIRST_STEP, np.float32)
    found = _summed(corpus, weights, None)
    passes = range(settings.iterations)
    for _ in corpus.tables.workers.track(passes, "learning", len(passes)):
        found = _summed(corpus, weights, slopes_at(found, scorer, corpus.sentences))
        gradient = _with_l1(
            found.gradient - np.float32(settings.l2) * weights, weights, settings.l1
        )
        agreement = gradient * previous
        steps[agreement > 0] *= _FASTER
        steps[agreement < 0] *= _SLOWER
        gradient[agreement < 0] = 0
        moved = np.add(weights, np.sign(gradient) * steps, dtype=np.float32)
        # A weight stops at zero, where the L1 penalty may hold it.
        moved[moved * weights < 0] = 0
        weights, previous = moved, gradient
    return weights


def slopes_at(found: Expectation, scorer: Scorer, sentences: int) -> Floats:
    """What each statistic adds to the gain, less what a longer or shorter output would anyway.

    The right length for one reference and a fold's model is not the right one for the user's
    text. So it is left to the dense weights, or every word's features would take a share of it.
    """
    steps = np.diag(_WIDTH * np.maximum(found.totals, 1e-3))
    rises = scorer.gains(found.totals + steps) - scorer.gains((found.totals - steps).clip(0))
    slopes: Floats = rises / (2 * steps.diagonal()) * sentences / 100
    if (variance := found.with_length[HYPOTHESIS_LENGTH]) > 0:
        slopes[HYPOTHESIS_LENGTH] -= slopes @ found.with_length / variance
    return slopes


def _with_l1(gradient: Singles, weights: Singles, l1: float) -> Singles:
    """At zero the penalty takes up as much of the gradient as it can."""
    at_zero = gradient.clip(-l1, l1)
    return gradient - np.where(weights == 0, at_zero, np.float32(l1) * np.sign(weights))


def _summed(corpus: NumberedTables, weights: Singles, slopes: Floats | None) -> Expectation:
    gradient, totals, with_length = np.zeros_like(weights), [], []
    own = (weights[numbers] for numbers in corpus.numbers)
    for numbers, found in zip(corpus.numbers, corpus.tables.map(partial(_of_table, slopes), own)):
        gradient[numbers] += found.gradient
        totals.append(found.totals)
        with_length.append(found.with_length)
    return Expectation(np.sum(totals, axis=0), np.sum(with_length, axis=0), gradient)


def _of_table(slopes: Floats | None, table: Table, weights: Singles) -> Expectation:
    none = np.zeros(table.rows.statistics.shape[1])
    return expectation(table.rows, weights, none if slopes is None else slopes)
