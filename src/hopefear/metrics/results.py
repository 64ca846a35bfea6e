"""A corpus score, with what a reader needs to judge and repeat it."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from hopefear.metrics.scores import HYPOTHESIS_LENGTH, REFERENCE_LENGTH, Scorer
from hopefear.runtime.arrays import Int32Array


@dataclass(frozen=True)
class Score:
    metric: str
    score: float  # on the 0-100 scale
    higher_is_better: bool
    length_ratio: float | None  # output over reference tokens; None if the references are blank
    sentences: int
    signature: str
    edits: dict[str, int] | None = None  # for WER: substitutions, insertions, deletions, words

    @classmethod
    def of(cls, label: str, signature: str, scorer: Scorer, statistics: Int32Array) -> Self:
        """Score one row of statistics per sentence."""
        totals = statistics.sum(axis=0, dtype=np.float64)
        produced, wanted = totals[[HYPOTHESIS_LENGTH, REFERENCE_LENGTH]].tolist()
        ratio = produced / wanted if wanted else None
        return cls(label, scorer.score(totals), scorer.sign > 0, ratio, len(statistics), signature)

    def __float__(self) -> float:
        return self.score

    @property
    def gain(self) -> float:
        """The score, negated if lower is better."""
        return self.score if self.higher_is_better else -self.score

    @property
    def digits(self) -> int:
        """Two decimals suit a scale of 100; a user's gain may run from 0 to 1."""
        return 4 if self.length_ratio is None and abs(self.score) <= 1 else 2

    @property
    def rounded(self) -> str:
        return f"{self.score:.{self.digits}f}"
