"""A corpus score, with what a reader needs to judge and repeat it."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from hopefear.arrays import Counts
from hopefear.metrics.metric import Metric
from hopefear.metrics.scores import HYPOTHESIS_LENGTH, REFERENCE_LENGTH


@dataclass(frozen=True)
class Score:
    metric: str
    score: float  # on the 0-100 scale
    higher_is_better: bool
    length_ratio: float | None  # output over reference tokens; None if the references are blank
    sentences: int
    signature: str

    @classmethod
    def of(cls, metric: Metric, statistics: Counts) -> Self:
        """Score one row of statistics per sentence."""
        totals = statistics.sum(axis=0, dtype=np.float64)
        produced, wanted = totals[[HYPOTHESIS_LENGTH, REFERENCE_LENGTH]].tolist()
        return cls(
            metric.definition.label,
            metric.scorer.score(totals),
            metric.scorer.sign > 0,
            produced / wanted if wanted else None,
            len(statistics),
            metric.signature,
        )

    def __float__(self) -> float:
        return self.score
