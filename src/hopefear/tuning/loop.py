"""The outer loop (Och 2003): decode, pool, optimise, and decode again."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from hopefear.errors import note, warn
from hopefear.lists.candidates import Candidates
from hopefear.lists.weights import Weights
from hopefear.metrics.results import Score
from hopefear.options.tuning import LoopOptions
from hopefear.tuning.growing_pool import GrowingPool
from hopefear.tuning.ranking import misranked_share

# The pool has settled when it held all but this share of the decoder's new choices.
_FEW_NEW_WINNERS = 0.002
# The weights have settled when a round moves them by less than this share of their size.
_SMALL_MOVE = 0.03
# Tuning has stalled when this many rounds in a row gain less than this share of the score.
_PATIENCE, _SMALL_GAIN = 3, 0.001
# Search errors and rounding may put another candidate ahead in this share of the lists.
_FEW_MISRANKED = 0.02


class Round(NamedTuple):
    weights: Weights
    score: Score  # of what they decoded


class Optimiser(Protocol):
    def step(self, weights: Weights, share: float) -> tuple[Weights, float]:
        """Move `share` of the way to better weights. Also return that way's relative length."""

    def conclude(self, weights: Weights) -> Weights:
        """The last round's weights, for which time matters less."""


@dataclass
class Loop:
    decode: Callable[[Weights, int], Candidates]  # given the iteration's number, from 1
    pool: GrowingPool
    optimiser: Optimiser
    settings: LoopOptions
    history: list[Round] = field(default_factory=list)
    ranks_otherwise: bool = False  # the decoder's order is not that of the weights

    @property
    def best(self) -> Round:
        return max(self.history, key=lambda each: each.score.gain)

    def run(self, weights: Weights) -> None:
        self._try(weights)
        for number in range(1, self.settings.rounds):
            share = self.settings.interpolation
            weights, move = self.optimiser.step(weights, share)
            new_winners = self._try(weights)
            has_few_new_winners = number > 1 and new_winners <= _FEW_NEW_WINNERS
            if move < _SMALL_MOVE or has_few_new_winners or self._stalled():
                break
        self._try(self.optimiser.conclude(weights))

    def _try(self, weights: Weights) -> float:
        if any(weights == each.weights for each in self.history):
            return 0.0
        number = len(self.history) + 1
        found = self.decode(weights, number)
        score, added, new_winners = self.pool.add(found)
        self._check_ranking(found, weights, number)
        self.history.append(Round(weights, score))
        note(f"iteration {number}: {score.metric} {score.rounded}, {added:,} new candidates")
        return new_winners

    def _check_ranking(self, found: Candidates, weights: Weights, number: int) -> None:
        if not self.ranks_otherwise and (share := misranked_share(found, weights)) > _FEW_MISRANKED:
            self.ranks_otherwise = True
            warn(
                f"the weights do not reproduce the decoder's order: in iteration {number} they "
                f"prefer another candidate to the first in {share:.0%} of the lists. Check that "
                "the decoder reads them, lists every feature, and does not normalise by length "
                "(Marian: --normalize 0)"
            )

    def _stalled(self) -> bool:
        # The start is left out: a first step may fall far below it, and recovery is progress.
        gains = [each.score.gain for each in self.history[1:]]
        if len(gains) <= _PATIENCE:
            return False
        before = max(gains[:-_PATIENCE])
        return max(gains[-_PATIENCE:]) - before <= _SMALL_GAIN * abs(before)
