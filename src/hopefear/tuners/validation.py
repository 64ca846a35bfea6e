"""How much better one choice of candidates is than another, and how sure that is."""

import math
from dataclasses import dataclass

import numpy as np

from hopefear.arrays import Ints
from hopefear.metrics.significance import Interval, gain_and_error
from hopefear.nbest.groups import Groups
from hopefear.nbest.pool import Pool

# Standard errors on each side. It is a fifth more than the usual 1.96, since folds share training
# data, so their gains vary together more than a bootstrap can see.
_ERRORS = 1.2 * 1.96
FEWEST_GROUPS = math.ceil(_ERRORS**2)


@dataclass(frozen=True)
class Validation:
    """What a learner chose for sentences that it had not seen."""

    rows: Ints  # (repeats, sentences)
    groups: Groups

    def gain_over(self, baseline: Ints, pool: Pool, seed: int) -> Interval | None:
        """Positive is better. None if there are too few groups for any gain to be sure."""
        count = self.groups.size
        if count < FEWEST_GROUPS:
            return None
        before, after = np.zeros((2, count, pool.statistics.shape[1]), np.int64)
        np.add.at(
            before, self.groups.numbers, len(self.rows) * pool.statistics[baseline].astype(np.int64)
        )
        np.add.at(after, self.groups.numbers, pool.statistics[self.rows].sum(axis=0))
        gain, error = gain_and_error(pool.scorer, before, after, seed)
        # As in Wilson's interval, each end counts the variance that there would be if it were the
        # truth. A few groups that agree by chance then prove nothing.
        margin = _ERRORS * error / math.sqrt(1 - _ERRORS**2 / count)
        return Interval(gain, gain - margin, gain + margin)
