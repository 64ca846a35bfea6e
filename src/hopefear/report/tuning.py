"""What a tuning run found."""

from collections.abc import Collection
from dataclasses import dataclass, field
from heapq import nlargest
from typing import TYPE_CHECKING, Any

from hopefear.arrays import Floats, Ints
from hopefear.errors import counted
from hopefear.metrics.results import Score
from hopefear.metrics.significance import Interval
from hopefear.nbest.pool import Pool
from hopefear.nbest.problem import Problem
from hopefear.nbest.weights import Weights
from hopefear.report.terminal import edits, printable, ratio, table

if TYPE_CHECKING:
    from hopefear.search.translations import Translation

_WEIGHTS_SHOWN = 40


@dataclass(frozen=True)
class Tuning:
    weights: Weights
    method: str | None  # None if there was nothing to learn
    start: Score  # under `init`, or else of each list's first candidate
    tuned: Score
    oracle: Score  # of the best candidates that the lists hold
    cross_validated: Score | None  # of choices made by weights that never saw the sentence
    gain: Interval | None  # of that over the start; positive is better, for error rates too
    best_single: tuple[str, float] | None  # the feature that scores best alone, and its score
    drop_costs: dict[str, float] = field(repr=False)  # the gain lost when one weight is set to 0
    history: list[float] = field(repr=False)  # the score at the start and after each step
    problem: Problem = field(repr=False)
    start_weights: Floats = field(repr=False)
    baseline: Ints = field(repr=False)  # each sentence's row before tuning
    untuned: dict[str, str] = field(repr=False)  # why each of these weights stayed as it was
    rounds: list[Score] = field(default_factory=list, repr=False)  # of what a decoder wrote in each
    example: "Translation | None" = field(default=None, repr=False)  # by a model of ours

    @property
    def score(self) -> float:
        return self.tuned.score

    @property
    def pool(self) -> Pool:
        return self.problem.pool

    @property
    def significant(self) -> bool | None:
        """Whether cross-validation shows a gain. None if there was none to go by."""
        return self.gain and self.gain.low > 0

    @property
    def scores(self) -> dict[str, Score]:
        held_out = {"cross-validated": self.cross_validated} if self.cross_validated else {}
        return {"start": self.start, "tuned": self.tuned, **held_out, "oracle": self.oracle}

    @property
    def setting(self) -> str:
        sizes = [
            counted(self.pool.sentences, "sentence"),
            counted(len(self.pool.features), "candidate"),
        ]
        dropped = self.problem.duplicates
        note = f" ({counted(dropped, 'duplicate')} dropped)" if dropped else ""
        return (
            f"{', '.join(sizes)}{note}; {f'method {self.method}' if self.method else 'not tuned'}"
        )

    @property
    def verdict(self) -> str:
        if self.method is None:
            return "There was nothing to learn."
        if self.gain is None:
            if self.method == "auto":
                return "With fewer sentences or groups than folds, the gain cannot be estimated."
            return "Expect less on new data: --method auto estimates how much."
        value, low, high = self.gain
        digits = self.tuned.digits
        figures = (
            f"{value:+z.{digits}f} {self.tuned.metric}, "
            f"95% interval {low:+z.{digits}f} to {high:+z.{digits}f}"
        )
        if not self.tuned.higher_is_better:
            figures += " (a gain is a fall)"
        if self.rounds:
            figures += ", over the start's choices from the same pooled lists"
        if self.significant:
            return f"Tuning helps on held-out sentences. Gain: {figures}.{self._rival}"
        return f"No gain over the start could be shown on held-out sentences: {figures}."

    @property
    def _rival(self) -> str:
        if not self.best_single or not self.cross_validated:
            return ""
        name, score = self.best_single
        as_good = self.pool.scorer.sign * score >= self.cross_validated.gain
        return f" But {printable(name)} alone does as well on these lists." * as_good

    def as_dict(self) -> dict[str, Any]:
        return {
            "metric": self.tuned.metric,
            "score": self.score,
            "start": self.start.score,
            "oracle": self.oracle.score,
            "cross_validated": self.cross_validated and self.cross_validated.score,
            "gain": self.gain and self.gain._asdict(),
            "significant": self.significant,
            "verdict": self.verdict,
            "length_ratio": self.tuned.length_ratio,
            "start_length_ratio": self.start.length_ratio,
            "method": self.method,
            "sentences": self.pool.sentences,
            "candidates": len(self.pool.features),
            "duplicates": self.problem.duplicates,
            "signature": self.tuned.signature,
            "edits": self.tuned.edits,
            "best_single": self.best_single and dict(zip(("feature", "score"), self.best_single)),
            "drop_costs": self.drop_costs,
            "history": self.history,
            "rounds": [{"score": x.score, "length_ratio": x.length_ratio} for x in self.rounds],
            "weights": dict(self.weights),
        }

    def __str__(self) -> str:
        digits = self.tuned.digits
        rows = [(name, x.rounded, ratio(x), edits(x)) for name, x in self.scores.items()]
        if self.best_single:
            name, score = self.best_single
            rows.insert(1, ("best single feature", f"{score:.{digits}f}", "", name))
        parts = [
            f"{self.setting}\n{self.tuned.signature}",
            table([("", self.tuned.metric, "length ratio", ""), *rows], "<>><"),
            self.verdict,
            self._weights_table(),
        ]
        return "\n\n".join(parts)

    def _weights_table(self) -> str:
        shown: Collection[tuple[str, float]] = self.weights.items()
        if len(shown) > _WEIGHTS_SHOWN:
            shown = nlargest(_WEIGHTS_SHOWN, shown, key=lambda item: abs(item[1]))
        costs = {name: f"{cost:.{self.tuned.digits}f}" for name, cost in self.drop_costs.items()}
        rows = [
            (name, f"{weight: .6g}", costs.get(name, ""), self.untuned.get(name, ""))
            for name, weight in shown
        ]
        rest = len(self.weights) - len(shown)
        more = f"\nand {counted(rest, 'smaller weight')}" if rest else ""
        return table([("feature", " weight", "cost of dropping", ""), *rows], "<<><") + more
