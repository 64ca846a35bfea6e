"""Ranking the ways to translate a line, whichever kind of model it is for.

A line is made of passages: its sentences, or for a word model its words. Each passage has rivals,
which the networks score. The best combinations of those then go to any outside feature.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, pairwise
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from hopefear.lists.weights import Weights
from hopefear.models.neural.stored import DIRECTIONS
from hopefear.runtime.arrays import Floats, Ints, owners_of, starts_of
from hopefear.search.combinations import best_combinations
from hopefear.search.second_pass.weights import (
    AGREEMENT,
    DECODER,
    LENGTH,
    PROPOSED,
    PROPOSED_AGREEMENT,
    PROPOSED_LENGTH,
    PROPOSED_LOST,
    PROPOSED_NETWORKS,
)

if TYPE_CHECKING:
    from hopefear.models.neural.ensemble import Ensemble

Tokens = tuple[str, ...]
# From each line's source and candidates to a value for each candidate. Threads share it.
Rescorer = Callable[[Sequence[str], Sequence[Sequence[str]]], Floats]

_BEAM = 4
_PER_TIER = 1e6  # more than any difference of scores


class Rival(NamedTuple):
    score: float | None  # the first pass's, if it can give one
    tier: float = 0.0  # a rival of a higher one never goes ahead
    lost: float = 0.0  # what a proposal loses beyond the first pass's best; see `lost_words`


class Passage(NamedTuple):
    source: Sequence[str]
    rivals: dict[Tokens, Rival]  # the first pass's best comes first


class Ranking(NamedTuple):
    """Line n owns rows starts[n]:starts[n + 1], best first."""

    starts: Ints
    outputs: list[list[Tokens]]  # of each passage
    features: Floats
    scores: Floats
    tiers: Floats


@dataclass(frozen=True)
class SecondPass:
    weights: Weights
    ensemble: "Ensemble | None" = None
    outside: Mapping[str, Rescorer] = field(default_factory=dict)

    def proposals(self, sources: Sequence[Sequence[str]]) -> list[list[Tokens]]:
        if self.ensemble is None:
            return [[] for _ in sources]
        lists = self.ensemble.propose(sources, _BEAM)
        return [list(dict.fromkeys(filter(None, map(tuple, each)))) for each in lists]

    def rank(
        self,
        passages: Sequence[Passage],
        lines: Sequence[Sequence[int]],
        count: int,
        agreement: Floats | None = None,
    ) -> Ranking:
        """Each line's best `count`. `lines` name their passages; `agreement` is per rival."""
        starts = starts_of([len(each.rivals) for each in passages])
        outputs = [tokens for each in passages for tokens in each.rivals]
        columns = self._columns(passages, outputs, starts, agreement)
        table = np.array([columns.get(name, np.zeros(len(outputs))) for name in self.weights]).T
        tiers = np.array([rival.tier for each in passages for rival in each.rivals.values()], float)
        merits = self._scores(table) - _PER_TIER * tiers
        order = np.lexsort((-merits, owners_of(starts)))
        lists = [order[first:end].tolist() for first, end in pairwise(starts.tolist())]
        merit = merits.tolist().__getitem__
        ways = [best_combinations([lists[at] for at in line], count, merit) for line in lines]
        chosen = list(chain.from_iterable(ways))
        rows, owners = np.fromiter(chain(*chosen), np.int64), owners_of(_starts(chosen))
        features = np.zeros((len(chosen), len(self.weights)))
        np.add.at(features, owners, table[rows])
        written = [[outputs[row] for row in way] for way in chosen]
        summed_tiers = np.bincount(owners, tiers[rows], len(chosen)).astype(np.float64)
        return Ranking(_starts(ways), written, features, self._scores(features), summed_tiers)

    def with_outside(
        self, ranking: Ranking, sources: Sequence[str], texts: Sequence[str]
    ) -> tuple[Ranking, Ints]:
        """Add the outside features of these texts, and rank again. Also return the new order."""
        lists = [texts[first:end] for first, end in pairwise(ranking.starts.tolist())]
        features, names = ranking.features.copy(), list(self.weights)
        for name, rescorer in self.outside.items():
            features[:, names.index(name)] = rescorer(sources, lists)
        scores = self._scores(features)
        order = np.lexsort((-scores, ranking.tiers, owners_of(ranking.starts)))
        outputs = [ranking.outputs[row] for row in order.tolist()]
        columns = features[order], scores[order], ranking.tiers[order]
        return Ranking(ranking.starts, outputs, *columns), order

    def _columns(
        self,
        passages: Sequence[Passage],
        outputs: list[Tokens],
        starts: Ints,
        agreement: Floats | None,
    ) -> dict[str, Floats]:
        """Each is a rival's lead over the first pass's best."""
        rivals = [rival for each in passages for rival in each.rivals.values()]
        values = {
            DECODER: np.array([each.score for each in rivals], np.float64),
            LENGTH: np.array(list(map(len, outputs)), np.float64),
            AGREEMENT: np.zeros(len(rivals)) if agreement is None else agreement,
        } | dict.fromkeys(DIRECTIONS, np.zeros(len(rivals)))
        if self.ensemble:
            values |= self.ensemble.score([each.source for each in passages], outputs, starts)
        firsts = starts[owners_of(starts)]
        leads = {name: column - column[firsts] for name, column in values.items()}
        is_proposed = np.isnan(leads[DECODER])
        of_proposals = {
            PROPOSED: np.ones(len(rivals)),
            PROPOSED_NETWORKS: sum(leads[name] for name in DIRECTIONS),
            PROPOSED_LENGTH: leads[LENGTH],
            PROPOSED_AGREEMENT: leads[AGREEMENT],
            PROPOSED_LOST: np.array([each.lost for each in rivals]),
        }
        columns = {name: np.where(is_proposed, 0.0, x) for name, x in leads.items()}
        return columns | {name: np.where(is_proposed, x, 0.0) for name, x in of_proposals.items()}

    def _scores(self, features: Floats) -> Floats:
        return np.asarray((features * list(self.weights.values())).sum(axis=1))


def _starts(lists: Sequence[Sequence[object]]) -> Ints:
    return starts_of(list(map(len, lists)))
