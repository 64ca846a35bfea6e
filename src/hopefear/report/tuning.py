"""What a tuning run found."""

from dataclasses import dataclass
from heapq import nlargest
from typing import Any

from hopefear.errors import counted
from hopefear.metrics.results import Score
from hopefear.nbest.weights import Weights
from hopefear.report.terminal import ratio, table

_WEIGHTS_SHOWN = 40


@dataclass(frozen=True)
class Tuning:
    weights: Weights
    start: Score  # under `init`, or else of each list's first candidate
    tuned: Score
    oracle: Score  # of the best candidates that the lists hold
    method: str | None  # None if there was nothing to learn
    candidates: int
    duplicates: int  # dropped, and not among `candidates`
    untuned: dict[str, str]  # why each of these weights stayed as it was

    @property
    def score(self) -> float:
        return self.tuned.score

    def as_dict(self) -> dict[str, Any]:
        return {
            "metric": self.tuned.metric,
            "score": self.score,
            "start": self.start.score,
            "oracle": self.oracle.score,
            "length_ratio": self.tuned.length_ratio,
            "start_length_ratio": self.start.length_ratio,
            "method": self.method,
            "sentences": self.tuned.sentences,
            "candidates": self.candidates,
            "duplicates": self.duplicates,
            "signature": self.tuned.signature,
            "weights": dict(self.weights),
        }

    def __str__(self) -> str:
        sizes = (
            f"{counted(self.tuned.sentences, 'sentence')}, {counted(self.candidates, 'candidate')}"
        )
        if self.duplicates:
            sizes += f" ({counted(self.duplicates, 'duplicate')} dropped)"
        scores = {"start": self.start, "tuned": self.tuned, "oracle": self.oracle}
        rows = [(name, f"{each.score:.2f}", ratio(each)) for name, each in scores.items()]
        parts = [
            f"{sizes}; {'method ' + self.method if self.method else 'not tuned'}\n"
            f"{self.tuned.signature}",
            table([("", self.tuned.metric, "length ratio"), *rows], "<>>"),
            self._weights_table(),
        ]
        return "\n\n".join(parts)

    def _weights_table(self) -> str:
        names = list(self.weights)
        if len(names) > _WEIGHTS_SHOWN:
            names = nlargest(_WEIGHTS_SHOWN, names, key=lambda name: abs(self.weights[name]))
        rows = [(name, f"{self.weights[name]: .6g}", self.untuned.get(name, "")) for name in names]
        rest = len(self.weights) - len(names)
        more = f"\nand {counted(rest, 'smaller weight')}" if rest else ""
        return table([("feature", " weight", ""), *rows], "<<<") + more
