"""Where a learner starts, and what it may change."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from hopefear.lists.features import Features
from hopefear.lists.outliers import outlying_rows
from hopefear.lists.pool import Pool
from hopefear.runtime.arrays import Floats, Ints, owners_of, places_in_rows

_ROWS_TO_FIT, _FEW_FEATURES = 20_000, 500


@dataclass(frozen=True)
class Start:
    weights: Floats
    spreads: Floats  # each feature's unit; 0 if it never varies within a list
    free: Ints  # the columns to tune, all of which vary
    bounds: Floats | None = None  # (2, features): the lowest and highest weights allowed

    @classmethod
    def of(cls, pool: Pool, weights: Any) -> "Start":
        """Start with every weight free."""
        return cls(pool.vector(weights), pool.spreads, np.flatnonzero(pool.spreads))

    def unit(self, weights: Floats, direction: Floats) -> float:
        """The step along `direction` that is as large as the weights."""
        return (self.size(weights) or 1.0) / (self.size(direction) or 1.0)

    def size(self, weights: Floats) -> float:
        """About how far `weights` spread the scores of one list."""
        scaled = weights * self.spreads
        return float(np.sqrt((scaled * scaled).sum()))

    def clipped(self, weights: Floats) -> Floats:
        return weights if self.bounds is None else weights.clip(self.bounds[0], self.bounds[1])

    def room(self, weights: Floats, direction: Floats) -> tuple[float, float]:
        """The lowest and highest step along `direction` that the bounds allow."""
        if self.bounds is None:
            return -np.inf, np.inf
        moving = direction != 0
        steps = (self.bounds - weights)[:, moving] / direction[moving]
        return float(steps.min(axis=0).max()), float(steps.max(axis=0).min())

    def sized(self, weights: Floats, size: float) -> Floats:
        return weights * (size / (self.size(weights) or size))

    @cached_property
    def held(self) -> Floats:
        return self.without_free(self.weights)

    def without_free(self, weights: Floats) -> Floats:
        """The weights that stay, with zeros for the free ones."""
        held = weights.copy()
        held[self.free] = 0
        return held

    def settled(self, learnt: Floats) -> Floats:
        """Learners work at a scale of their own. Return to the one where held weights hold."""
        unit = self.size(self.held)
        scale = unit / self.size(self.without_free(learnt)) if unit else 1.0
        weights = self.weights.copy()
        weights[self.free] = learnt[self.free] * scale
        return weights

    def spanning(self, standard: Floats) -> Floats:
        """Turn one number per free feature, in units of its spread, into a vector of weights."""
        weights = np.zeros(len(self.weights))
        weights[self.free] = standard / self.spreads[self.free]
        return weights


def recover_weights(pool: Pool, totals: Floats) -> Floats:
    """Estimate the dense weights that ranked the lists: from their totals, or else their order."""
    sentences, scored = owners_of(pool.starts), np.isfinite(totals)
    if np.diff(totals[scored])[np.diff(sentences[scored]) == 0].any():
        rows = np.flatnonzero(scored)
        starts = np.unique(rows.searchsorted(pool.starts))
        totals = totals.copy()
        totals[rows[outlying_rows(totals[rows], starts)[0]]] = np.nan
    else:
        totals = -np.log1p(places_in_rows(pool.starts))
    return regress(pool.ordinary.features, pool.starts, pool.spreads, totals)


def regress(features: Features, starts: Ints, spreads: Floats, targets: Floats) -> Floats:
    """Fit differences of `targets` within lists by least squares, skipping NaN.

    It uses the dense features that have a spread, and a sample of the lists.
    """
    sentences = owners_of(starts)
    rows = np.flatnonzero(np.isfinite(targets))
    rows = rows[(sentences[rows] - sentences[rows[0]]) % (1 + len(rows) // _ROWS_TO_FIT) == 0]
    varying = np.flatnonzero(spreads[: len(features.dense)])
    table = np.vstack([features.dense[:, rows][varying] / spreads[varying, None], targets[rows]])
    _, firsts, groups, sizes = np.unique(sentences[rows], True, True, True)
    table -= (np.add.reduceat(table, firsts, axis=1) / sizes)[:, groups]
    weights = np.zeros(len(spreads))
    products = table[:-1] @ table.T
    weights[varying] = _solved(products[:, :-1], products[:, -1]) / spreads[varying]
    return weights


def _solved(products: Floats, sums: Floats) -> Floats:
    """Features may be collinear. Where they are many, a small ridge penalty is faster."""
    if len(sums) <= _FEW_FEATURES:
        return np.asarray(np.linalg.lstsq(products, sums, rcond=1e-10)[0], np.float64)
    products[np.diag_indices(len(sums))] += 1e-8 * products.max() or 1.0
    return np.asarray(np.linalg.solve(products, sums), np.float64)
