"""What a training run made."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from hopefear.errors import counted
from hopefear.metrics.results import Score
from hopefear.report.reachability import Reachability
from hopefear.report.terminal import score_line
from hopefear.report.tuning import Tuning
from hopefear.training.maxvio.epochs import Epoch


@dataclass(frozen=True)
class Testing:
    score: Score
    unknown_rate: float  # per hundred source tokens, of words that the corpus lacks
    translations: list[str] = field(repr=False)


@dataclass(frozen=True)
class SparseTraining:
    reachability: Reachability | None
    epochs: list[Epoch]

    def as_dict(self) -> dict[str, Any]:
        reachability = self.reachability and self.reachability.as_dict()
        return {"reachability": reachability, "epochs": [each._asdict() for each in self.epochs]}


@dataclass(frozen=True)
class Training:
    model: Path
    pairs: int
    tuning: Tuning | None
    test: Testing | None
    sparse: SparseTraining | None = None

    def as_dict(self) -> dict[str, Any]:
        """`score` is the test set's if there is one, and otherwise the tuning set's."""
        test = self.test and asdict(self.test.score) | {"unknown_rate": self.test.unknown_rate}
        tuning = self.tuning and self.tuning.as_dict()
        score = (test or tuning or {}).get("score")
        return {
            "model": str(self.model),
            "pairs": self.pairs,
            "score": score,
            "tuning": tuning,
            "test": test,
            "sparse": self.sparse and self.sparse.as_dict(),
        }

    def __str__(self) -> str:
        parts = [str(self.tuning)] if self.tuning else []
        if self.test:
            unknown = f"unknown words: {self.test.unknown_rate:.1f}% of the source"
            parts.append(f"test: {score_line(self.test.score)}\n{unknown}")
        made = f"{self.model} is trained on {counted(self.pairs, 'pair')}"
        return "\n\n".join([*parts, made + ("." if self.tuning else ", and not tuned.")])
