"""What a training run made."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from hopefear.metrics.scores import Score
from hopefear.search.forced import Reachability
from hopefear.training.epochs import Epoch
from hopefear.tuning.results import Tuning


@dataclass(frozen=True)
class WordErrors:
    words: int
    wrong: float  # per cent of them
    symbol_errors: float  # edits per hundred symbols of the nearest references


@dataclass(frozen=True)
class WordResults:
    all: WordErrors | None
    seen: WordErrors | None  # of the words that the table has, if there are any
    unseen: WordErrors | None


@dataclass(frozen=True)
class Testing:
    score: Score
    unknown_rate: float  # per hundred source tokens, of words that the corpus lacks
    translations: list[str] = field(repr=False)
    repeats: int = 0  # sentences that, with a reference, are training pairs too
    unseen: Score | None = None  # of the rest, if there are both kinds
    words: WordResults | None = None  # of a model of single words

    def as_dict(self) -> dict[str, Any]:
        return asdict(self.score) | {
            "unknown_rate": self.unknown_rate,
            "sentences": len(self.translations),
            "repeats": self.repeats,
            "unseen": self.unseen and asdict(self.unseen),
            "words": self.words and asdict(self.words),
        }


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
    second_pass: Tuning | None = None

    def as_dict(self) -> dict[str, Any]:
        """`score` is the test set's if there is one, and otherwise the tuning set's."""
        test = self.test and self.test.as_dict()
        tuning = self.tuning and self.tuning.as_dict()
        second_pass = self.second_pass and self.second_pass.as_dict()
        score = (test or second_pass or tuning or {}).get("score")
        return {
            "model": str(self.model),
            "pairs": self.pairs,
            "score": score,
            "tuning": tuning,
            "test": test,
            "sparse": self.sparse and self.sparse.as_dict(),
            "second_pass": second_pass,
        }

    def __str__(self) -> str:
        from hopefear.report.summaries import training_summary

        return training_summary(self)
