"""The outer loop (Och 2003): decode, pool, optimise, and decode again."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from hopefear.errors import note, warn
from hopefear.lists.candidates import Candidates, pool_files
from hopefear.lists.lists import NbestLists, group_lists
from hopefear.lists.missing import without_missing
from hopefear.lists.problem import Problem
from hopefear.lists.weights import Weights
from hopefear.metrics.scores import Score
from hopefear.options.tuning import LoopOptions
from hopefear.runtime.arrays import Int32Array
from hopefear.text.store import Texts
from hopefear.tuning.command import misranked_share
from hopefear.tuning.padding import Merit, PaddingGuard

# The pool has settled when it held all but this share of the decoder's new choices.
_FEW_NEW_WINNERS = 0.002
# The weights have settled when a round moves them by less than this share of their size.
_SMALL_MOVE = 0.03
# Tuning has stalled when this many rounds in a row gain less than this share of the score.
_PATIENCE, _SMALL_GAIN = 3, 0.001
# Search errors and rounding may put another candidate ahead in this share of the lists.
_FEW_MISRANKED = 0.02


class Evaluator(NamedTuple):
    measure: Callable[[NbestLists], NDArray[Any]]  # a row for each candidate
    problem: Callable[[NbestLists, NDArray[Any]], Problem]


class Growth(NamedTuple):
    score: Score  # of the round's first candidates
    output: Texts  # those candidates
    statistics: Int32Array  # and theirs
    added: int
    new_winners: float  # the share of sentences whose first candidate the pool did not have


class GrowingPool:
    problem: Problem

    def __init__(self, evaluator_for: Callable[[NbestLists], Evaluator]) -> None:
        self._evaluator_for = evaluator_for
        self._known: tuple[Candidates, NDArray[Any], Evaluator] | None = None

    def add(self, new: Candidates) -> Growth:
        old = len(self._known[1]) if self._known else 0
        pooled = pool_files([self._known[0], new]) if self._known else new
        lists, places = group_lists(replace(pooled, source=new.source, file_sizes=()))
        firsts = np.sort(places[old + np.unique(new.sentences, return_index=True)[1]])
        is_new = lists.origins >= old
        if self._known is None:
            evaluator = self._evaluator_for(lists)
            measures = evaluator.measure(lists)
        else:
            _, known, evaluator = self._known
            measures = known[np.where(is_new, 0, lists.origins)]
            # A metric needs a row for every sentence.
            lacking = np.add.reduceat(is_new, lists.starts[:-1]) == 0
            rows = np.sort(np.append(np.flatnonzero(is_new), lists.starts[:-1][lacking]))
            measures[rows] = evaluator.measure(lists.with_rows(rows))
        lists = replace(lists, repeats=np.ones_like(lists.repeats))
        self._known = (lists.candidates(), measures, evaluator)
        self.problem = evaluator.problem(lists, measures)
        score = self.problem.detailed_score(firsts)
        output = lists.texts.take(firsts), self.problem.pool.statistics[firsts]
        # Gaps stay in what is known, since a later round may bring rivals that have none.
        complete, rows = without_missing(lists)
        if complete is not lists:
            self.problem = evaluator.problem(complete, measures[rows])
        return Growth(score, *output, int(is_new.sum()), is_new[firsts].mean())


class Round(NamedTuple):
    weights: Weights
    score: Score  # of what they decoded
    merit: Merit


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
    guard: PaddingGuard
    history: list[Round] = field(default_factory=list)
    ranks_otherwise: bool = False  # the decoder's order is not that of the weights

    @property
    def best(self) -> Round:
        return max(self.history, key=lambda each: each.merit.gain)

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
        score, output, statistics, added, new_winners = self.pool.add(found)
        self._check_ranking(found, weights, number)
        merit = self.guard.judge(self.pool.problem, output, statistics)
        self.history.append(Round(weights, score, merit))
        news = f"{score.metric} {score.rounded}, {added:,} new candidates"
        note(f"iteration {number}: {news}" + f"; the output {merit.padding}" * bool(merit.padding))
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
        gains = [each.merit.gain for each in self.history[1:]]
        if len(gains) <= _PATIENCE:
            return False
        before = max(gains[:-_PATIENCE])
        return max(gains[-_PATIENCE:]) - before <= _SMALL_GAIN * abs(before)
