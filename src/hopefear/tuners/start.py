"""Where a learner starts, and what it may change."""

from dataclasses import dataclass

import numpy as np

from hopefear.arrays import Floats, Ints, owners_of
from hopefear.nbest.lists import NbestLists

_ROWS_TO_FIT = 20_000


@dataclass(frozen=True)
class Start:
    weights: Floats
    spreads: Floats  # each feature's unit; 0 if it never varies within a list
    free: Ints  # the columns to tune, all of which vary

    def size(self, weights: Floats) -> float:
        """About how far `weights` spread the scores of one list."""
        scaled = weights * self.spreads
        return float(np.sqrt((scaled * scaled).sum()))

    def spanning(self, standard: Floats) -> Floats:
        """Turn one number per free feature, in units of its spread, into a vector of weights."""
        weights = np.zeros(len(self.weights))
        weights[self.free] = standard / self.spreads[self.free]
        return weights


def recover_weights(lists: NbestLists, spreads: Floats) -> Floats:
    """Estimate the dense weights that ranked the lists: from their totals, or else their order."""
    stride = 1 + len(lists.features) // _ROWS_TO_FIT
    sentences = owners_of(lists.starts)
    rows = np.flatnonzero(sentences % stride == 0)
    scored = rows[np.isfinite(lists.totals[rows])]
    if np.diff(lists.totals[scored])[np.diff(sentences[scored]) == 0].any():
        rows, targets = scored, lists.totals[scored]
    else:
        targets = -np.log1p(rows - lists.starts[sentences[rows]])
    varying = np.flatnonzero(spreads[: len(lists.features.dense)])
    table = np.vstack([lists.features.dense[:, rows][varying] / spreads[varying, None], targets])
    _, firsts, groups, sizes = np.unique(sentences[rows], True, True, True)
    table -= (np.add.reduceat(table, firsts, axis=1) / sizes)[:, groups]
    weights = np.zeros(len(spreads))
    weights[varying] = np.linalg.lstsq(table[:-1].T, table[-1], rcond=1e-6)[0] / spreads[varying]
    return weights
