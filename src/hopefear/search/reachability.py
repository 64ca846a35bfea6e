"""How much of a corpus a model can produce."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from hopefear.report.terminal import table
from hopefear.runtime.arrays import Ints

_LENGTHS = (1, 6, 11, 21, 41)


@dataclass(frozen=True)
class Reachability:
    words: Ints  # per pair, on the source side
    covered: Ints  # those in the longest opening that yields an opening of the reference
    whole: Ints  # 1 if the whole reference is reached

    def shares(self, low: int = 0, high: float = np.inf) -> dict[str, float]:
        """Per cent, among the pairs of `low` up to `high` words."""
        own = (low <= self.words) & (self.words < high)
        words = max(self.words[own].sum(), 1)
        whole = self.whole[own]
        return {
            "pairs": int(own.sum()),
            "sentences": float(100 * whole.sum() / max(own.sum(), 1)),
            "words": float(100 * (self.words[own] @ whole) / words),
            "words_with_prefixes": float(100 * self.covered[own].sum() / words),
        }

    def by_length(self) -> dict[str, dict[str, float]]:
        bands = {f"{low}-{high - 1}": self.shares(low, high) for low, high in pairwise(_LENGTHS)}
        bands[f"{_LENGTHS[-1]} or more"] = self.shares(_LENGTHS[-1])
        return {name: own for name, own in bands.items() if own["pairs"]}

    def as_dict(self) -> dict[str, Any]:
        return {**self.shares(), "by_length": self.by_length()}

    def __str__(self) -> str:
        rows: list[tuple[str, ...]] = [
            ("source words", "pairs", "reachable", "their words", "with prefixes")
        ]
        for name, own in (self.by_length() | {"all": self.shares()}).items():
            pairs, *shares = own.values()
            rows.append((name, f"{pairs:,}", *(f"{share:.1f}%" for share in shares)))
        return table(rows, "<>>>>")
