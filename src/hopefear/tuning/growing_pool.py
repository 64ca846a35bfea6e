"""N-best lists that grow by a round at a time. Each candidate is judged once."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hopefear.lists.candidates import Candidates, pool_files
from hopefear.lists.lists import NbestLists, group_lists
from hopefear.lists.missing import without_missing
from hopefear.lists.problem import Problem
from hopefear.metrics.results import Score


class Evaluator(NamedTuple):
    measure: Callable[[NbestLists], NDArray[Any]]  # a row for each candidate
    problem: Callable[[NbestLists, NDArray[Any]], Problem]


class Growth(NamedTuple):
    score: Score  # of the round's first candidates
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
        # Gaps stay in what is known, since a later round may bring rivals that have none.
        complete, rows = without_missing(lists)
        if complete is not lists:
            self.problem = evaluator.problem(complete, measures[rows])
        return Growth(score, int(is_new.sum()), is_new[firsts].mean())
