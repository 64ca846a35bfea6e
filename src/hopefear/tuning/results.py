"""What a tuning run found."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from hopefear.lists.groups import Groups
from hopefear.lists.pool import Pool
from hopefear.lists.problem import Problem
from hopefear.lists.weights import Weights
from hopefear.metrics.scores import Score
from hopefear.metrics.significance import Interval
from hopefear.runtime.arrays import Floats, Ints

if TYPE_CHECKING:
    from hopefear.search.translations import Translation


@dataclass(frozen=True)
class Tuning:
    weights: Weights
    method: str | None  # None if there was nothing to learn
    start: Score  # under `init`; or else of each list's first candidate, or of rank fusion
    tuned: Score
    oracle: Score  # of the best candidates that the lists hold
    cross_validated: Score | None  # of choices made by weights that never saw the sentence
    gain: Interval | None  # of that over the start; positive is better, for error rates too
    best_single: tuple[str, float] | None  # the feature that scores best alone, and its score
    best_place: tuple[int, float] | None  # the same for always taking one place, from 1
    lead_over_single: Interval | None = field(repr=False)  # as `gain`, over that feature
    validates: bool = field(repr=False)  # the learner estimates its gain, where it can
    groups: Groups | None = field(repr=False)  # of sentences, if there were to be folds
    drop_costs: dict[str, float] = field(repr=False)  # the gain lost when one weight is set to 0
    history: list[float] = field(repr=False)  # the score at the start and after each step
    problem: Problem = field(repr=False)
    start_weights: Floats = field(repr=False)
    baseline: Ints = field(repr=False)  # each sentence's choice before tuning
    untuned: dict[str, str] = field(repr=False)  # why each of these weights stayed as it was
    rounds: list[Score] = field(default_factory=list, repr=False)  # of what a decoder wrote in each
    start_name: str = field(default="the start", repr=False)
    verdict: str = field(default="", repr=False)  # what may be claimed, in words
    doubt: str | None = field(default=None, repr=False)  # why nothing can be claimed
    example: "Translation | None" = field(default=None, repr=False)  # by a model of ours

    @property
    def score(self) -> float:
        return self.tuned.score

    @property
    def pool(self) -> Pool:
        return self.problem.pool

    @property
    def significant(self) -> bool | None:
        """Whether cross-validation shows a gain over the start, and no simpler choice is better.

        A single feature must be surely better: where it is all there is to learn, it is nearly
        always a little ahead. None if there was no estimate to go by.
        """
        if self.gain is None:
            return None
        is_outdone = self.lead_over_single is not None and self.lead_over_single.high < 0
        trails_place = self.best_place is not None and self.trails(self.best_place[1])
        is_doubtful = self.doubt or is_outdone or trails_place
        return self.gain.low > 0 and not is_doubtful

    @property
    def helps(self) -> bool:
        """Whether the gain is significant, and the result trails no simpler choice at all."""
        return bool(self.significant) and not any(self.trails(x) for _, _, x in self.rivals)

    @property
    def rivals(self) -> list[tuple[str, str, float]]:
        """Choices that need no tuning: the kind of each, its name and its score."""
        kind = "best single run" if self.problem.singles else "best single feature"
        single = [(kind, *self.best_single)] if self.best_single else []
        if self.best_place is None:
            return single
        place, score = self.best_place
        return [("best fixed place", self.problem.name_of_place(place), score), *single]

    def trails(self, score: float) -> bool:
        """Whether the result to expect is worse than this score, as both are printed."""
        result = self.cross_validated or self.tuned
        lead = round(result.score, result.digits) - round(score, result.digits)
        return self.pool.scorer.sign * lead < 0

    @property
    def scores(self) -> dict[str, Score]:
        held_out = {"cross-validated": self.cross_validated} if self.cross_validated else {}
        return {"start": self.start, "tuned": self.tuned, **held_out, "oracle": self.oracle}

    @property
    def grouped_by(self) -> list[str]:
        """What the sentences that were kept within one fold have in common."""
        return list(self.groups.by) if self.groups else []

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
            "best_place": self.best_place and dict(zip(("place", "score"), self.best_place)),
            "grouped_by": self.grouped_by,
            "drop_costs": self.drop_costs,
            "history": self.history,
            "rounds": [{"score": x.score, "length_ratio": x.length_ratio} for x in self.rounds],
            "weights": dict(self.weights),
        }

    def __str__(self) -> str:
        from hopefear.report.summaries import tuning_summary

        return tuning_summary(self)
