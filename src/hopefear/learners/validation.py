"""How much better one choice of candidates is than another, and how sure that is."""

import math
from dataclasses import dataclass

import numpy as np

from hopefear.lists.groups import Groups
from hopefear.lists.pool import Pool
from hopefear.metrics.significance import Interval, gain_and_error
from hopefear.runtime.arrays import Ints

# Each group is judged by weights that the others taught, and teaches theirs in turn. That doubles
# the variance of the tuned choices, unseen by a bootstrap. Those make about half of the variance of
# a sentence's gain, and nearly all of a large group's, in which the baseline's luck averages out.
_WIDENING_OF_SENTENCES, _WIDENING_OF_GROUPS = 1.2, 1.5
_NORMAL_QUANTILE = 1.96


@dataclass(frozen=True)
class Validation:
    """What a learner chose for sentences that it had not seen."""

    rows: Ints  # (repeats, sentences)
    groups: Groups

    def gain_over(self, baseline: Ints, pool: Pool, seed: int) -> Interval | None:
        """Positive is better. None if there are too few groups for any gain to be sure."""
        count = self.groups.size
        # As in Wilson's interval, each end counts the variance that there would be if it were the
        # truth. A few groups that agree by chance then prove nothing.
        spare = 1 - (_WIDENING_OF_SENTENCES * _NORMAL_QUANTILE) ** 2 / count
        if spare <= 0:
            return None
        untuned = pool.statistics_of(baseline)
        before, after = np.zeros((2, count, untuned.shape[1]), np.int64)
        np.add.at(before, self.groups.numbers, untuned)
        np.add.at(after, self.groups.numbers, pool.statistics_of(self.rows).sum(axis=0))
        gain, error = gain_and_error(pool.scorer, len(self.rows) * before, after, seed)
        widenings = _WIDENING_OF_GROUPS, _WIDENING_OF_SENTENCES
        widening = float(np.interp(count / pool.sentences, (0, 1), widenings))
        margin = widening * _NORMAL_QUANTILE * error / math.sqrt(spare)
        return Interval(gain, gain - margin, gain + margin)
