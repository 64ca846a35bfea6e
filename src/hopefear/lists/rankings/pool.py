"""A pool in which weights choose the order of each list."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from hopefear.lists.features import Features
from hopefear.lists.outliers import Outliers, find_outliers
from hopefear.lists.pool import Pool
from hopefear.metrics.ranking import SCORER, Measure, value_statistics, values_of
from hopefear.runtime.arrays import Floats, Int32Array, Ints

RRF = ".rrf"  # ends the name of a reciprocal rank
SQUARED = ".squared"  # and this that of a squared min-max score


@dataclass(frozen=True, kw_only=True)
class RankingPool(Pool):
    """A list's choice is the value of its order, in fixed point, so rows need no statistics.

    Rows stand in the order that breaks ties.
    """

    ranks: ClassVar[bool] = True
    nouns: ClassVar[tuple[str, str]] = "query", "document"

    shares: Floats  # per row, its gain over its query's norm; 0 unless it is relevant
    measure: Measure
    fuses: bool = False  # the features are retrievers', and so rise with relevance
    is_normalised: bool = False  # then no value is far from the others

    @classmethod
    def of(cls, features: Features, starts: Ints, shares: Floats, measure: Measure) -> Self:
        nothing = np.empty((len(shares), 0), np.int32)
        return cls(features, starts, nothing, SCORER, shares=shares, measure=measure)

    @cached_property
    def outliers(self) -> Outliers:
        features = Features.none(len(self.features)) if self.is_normalised else self.features
        return find_outliers(features, self.starts)

    @property
    def offsets(self) -> Ints:
        return np.zeros(self.sentences, np.int64)

    @property
    def outcomes(self) -> Floats:
        return self.shares[:, None]

    def chosen(self, scores: Floats) -> Ints:
        return values_of(scores, self.shares, self.starts, self.measure)

    def statistics_of(self, choices: Ints) -> Int32Array:
        return value_statistics(choices)

    def with_rows(self, rows: Ints, starts: Ints) -> Self:
        part = self.of(self.features.take(rows), starts, self.shares[rows], self.measure)
        return replace(part, fuses=self.fuses, is_normalised=self.is_normalised)

    def telling_rows(self) -> Ints:
        """The relevant rows, or a list's first if it has none."""
        is_telling = self.shares > 0
        is_telling[self.starts[:-1]] |= ~np.logical_or.reduceat(is_telling, self.starts[:-1])
        return np.flatnonzero(is_telling)

    def oracle(self, choices: list[Ints]) -> Ints:
        return self.chosen(self.shares)
