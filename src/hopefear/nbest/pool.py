"""The pool: all that a learner sees of n-best lists."""

from dataclasses import dataclass

import numpy as np

from hopefear.arrays import Counts, Floats, Ints
from hopefear.kernel import kernel
from hopefear.metrics.scores import Scorer, gain_of
from hopefear.nbest.features import Features
from hopefear.nbest.lists import best_rows


@dataclass(frozen=True)
class Pool:
    features: Features
    starts: Ints  # sentence s owns rows starts[s]:starts[s + 1], never empty
    statistics: Counts  # (candidates, statistics)
    scorer: Scorer

    def choose(self, weights: Floats) -> Ints:
        """Return the row that `weights` choose for each sentence."""
        return best_rows(self.features.scores(weights), self.starts)

    def totals(self, rows: Ints) -> Floats:
        totals: Floats = self.statistics[rows].sum(axis=0, dtype=np.float64)
        return totals

    def gain(self, weights: Floats) -> float:
        """The corpus score under `weights`, negated if lower is better."""
        return self.scorer.gain(self.totals(self.choose(weights)))

    def oracle(self, choices: list[Ints]) -> Ints:
        """Improve the best of `choices`, a sentence at a time, until no single change helps.

        That is the best choice when errors simply add up, and a close lower bound otherwise.
        """
        rows = max(choices, key=lambda rows: self.scorer.gain(self.totals(rows))).copy()
        totals = self.totals(rows)
        while _improve(self.scorer, self.statistics, self.starts, rows, totals, totals.copy()):
            pass
        return rows


@kernel
def _improve(
    scorer: Scorer, statistics: Counts, starts: Ints, rows: Ints, totals: Floats, trial: Floats
) -> bool:
    best, improved = gain_of(scorer, totals), False
    for sentence in range(len(rows)):
        for row in range(starts[sentence], starts[sentence + 1]):
            for at in range(len(totals)):
                trial[at] = totals[at] + statistics[row, at] - statistics[rows[sentence], at]
            gain = gain_of(scorer, trial)
            if gain > best:
                best, improved, rows[sentence] = gain, True, row
                for at in range(len(totals)):
                    totals[at] = trial[at]
    return improved
