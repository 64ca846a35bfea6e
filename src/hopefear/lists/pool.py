"""The pool: all that a learner sees of n-best lists."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from hopefear.errors import InputError, listed
from hopefear.lists.arrays import named_columns, table_of
from hopefear.lists.features import Features
from hopefear.lists.lists import best_rows
from hopefear.lists.outliers import Outliers, find_outliers
from hopefear.lists.weight_files import load_weights
from hopefear.lists.weights import unused_weights
from hopefear.metrics.scores import Scorer, gain_of, mean_statistics
from hopefear.runtime import storage
from hopefear.runtime.arrays import Floats, Int32Array, Int32Matrix, Ints, starts_of, take_rows
from hopefear.runtime.kernel import kernel


@dataclass(frozen=True)
class Pool:
    """Weights make a choice for each list, which is one integer: here, the winner's row."""

    ranks: ClassVar[bool] = False  # whether the order of a list counts, beyond its winner
    nouns: ClassVar[tuple[str, str]] = "sentence", "candidate"

    features: Features
    starts: Ints  # sentence s owns rows starts[s]:starts[s + 1], never empty
    statistics: Int32Array  # (candidates, statistics)
    scorer: Scorer
    settings: Mapping[str, Any] = field(default_factory=dict)  # how its lists were read

    @classmethod
    def from_arrays(cls, features: Any, gains: Any) -> "Pool":
        """Build a pool whose metric is the mean gain of the chosen candidates.

        Args:
            features: A (candidates, features) array per sentence, or one array with a row per
                candidate; or a mapping from names to such arrays.
            gains: An array per sentence, with a number per candidate. Higher is better.
        """
        sizes = [np.size(values) if np.ndim(values) == 1 else 0 for values in gains]
        if not sizes or 0 in sizes:
            raise InputError("`gains` must hold a list of one or more numbers for each sentence")
        statistics, scorer = mean_statistics(table_of("gains", gains, sizes)[:, 0], 0, 1.0)
        if not (columns := named_columns(features, sizes)):
            raise InputError("`features` is empty")
        table = Features.of_columns(list(columns), list(columns.values()))
        return cls(table, starts_of(sizes), statistics, scorer)

    @cached_property
    def outliers(self) -> Outliers:
        return find_outliers(self.features, self.starts)

    @property
    def ordinary(self) -> "Pool":
        """The pool with ordinary values in place of its outliers."""
        return self._replaced if len(self.outliers.rows) else self

    @cached_property
    def _replaced(self) -> "Pool":
        return replace(self, features=self.outliers.replaced_in(self.features))

    @cached_property
    def spreads(self) -> Floats:
        """The unit in which every learner measures each feature. Outliers do not count."""
        return self.ordinary.features.spreads(self.starts)

    @cached_property
    def float_statistics(self) -> Floats:
        """For matrix products, which are quickest if each column is contiguous."""
        columns = storage.zeros(self.statistics.shape[::-1])
        columns.T[:] = self.statistics
        return columns.T

    def vector(self, weights: Any) -> Floats:
        """Take weights by name, where a missing one is 0, or in the order of the features."""
        names = self.features.names
        if isinstance(weights, Mapping):
            named = load_weights(weights)
            vector = named.vector(names)
            # Spare weights are normal beside a full set, or for sparse features that do not occur.
            is_full = all(name in named for name in self.features.dense_names)
            is_covered = is_full and any(name in named for name in names)
            if not is_covered and (unused := unused_weights(named, self.features)):
                raise InputError(f"no feature {listed(unused)} among {listed(names, 20)}")
        else:
            vector = np.array(weights, np.float64)
        if vector.shape != (len(names),):
            raise InputError(f"expected {len(names)} weights, got shape {vector.shape}")
        if len(faulty := np.flatnonzero(~np.isfinite(vector))):
            name, weight = names[faulty[0]], vector[faulty[0]]
            raise InputError(f"the weight of {name} is {weight}, not a finite number")
        return vector

    def column(self, feature: Any) -> int:
        names = self.features.names
        if isinstance(feature, str) and feature not in names:
            raise InputError(f"no feature {feature} among {listed(names, 20)}")
        return names.index(feature) if isinstance(feature, str) else int(feature)

    def direction(self, along: Any) -> Floats:
        """Take a feature's name or number for its axis, or else weights."""
        if isinstance(along, str | int | np.integer):
            return np.asarray(np.eye(1, len(self.features.names), self.column(along))[0])
        return self.vector(along)

    def score(self, weights: Any) -> float:
        """The corpus score of the candidates that `weights` choose."""
        return self.scorer.sign * self.gain(self.vector(weights))

    @property
    def sentences(self) -> int:
        return len(self.starts) - 1

    @property
    def working_size(self) -> int:
        """About the bytes that a learner needs for a copy, and for its own arrays."""
        arrays = self.features.dense, *self.features.sparse, self.statistics
        return 2 * sum(each.nbytes for each in arrays)

    @property
    def offsets(self) -> Ints:
        """The part of each list's choice that is due to the list's place in this pool."""
        return self.starts[:-1]

    @property
    def outcomes(self) -> Any:
        """A row for each candidate. The metric cannot tell apart those whose rows are equal."""
        return self.statistics

    def take(self, sentences: Ints) -> "Pool":
        return self.with_rows(*take_rows(self.starts, sentences))

    def with_rows(self, rows: Ints, starts: Ints) -> "Pool":
        statistics = storage.taken(self.statistics, rows)
        return Pool(self.features.take(rows), starts, statistics, self.scorer)

    def with_values(self, column: int, values: Floats) -> "Pool":
        dense = storage.taken(self.features.dense, np.arange(len(self.features.dense)))
        dense[column] = values
        return replace(self, features=replace(self.features, dense=dense))

    def spread_of(self, values: Floats) -> float:
        """The spread within a list of one value per candidate, as for a feature."""
        return float(Features.of_columns([""], [values]).spreads(self.starts)[0])

    def choose(self, weights: Floats) -> Ints:
        """Return what `weights` choose for each sentence."""
        return self.chosen(self.features.scores(weights))

    def chosen(self, scores: Floats) -> Ints:
        return best_rows(scores, self.starts)

    def statistics_of(self, choices: Ints) -> Int32Array:
        return self.statistics.take(choices, axis=0)

    def totals(self, choices: Ints) -> Floats:
        return np.asarray(self.statistics_of(choices).sum(axis=0, dtype=np.float64))

    def gain(self, weights: Floats) -> float:
        """The corpus score under `weights`, negated if lower is better."""
        return self.scorer.gain(self.totals(self.choose(weights)))

    def oracle(self, choices: list[Ints]) -> Ints:
        """Improve the best of `choices`, a sentence at a time, until no single change helps.

        That is the best choice when errors simply add up, and a close lower bound otherwise.
        """
        rows = max(choices, key=lambda rows: self.scorer.gain(self.totals(rows))).copy()
        totals = self.totals(rows)
        while _improve(self.scorer, self.statistics, self.starts, rows, totals, totals.copy()):
            pass
        return rows


@kernel
def _improve(
    scorer: Scorer, statistics: Int32Matrix, starts: Ints, rows: Ints, totals: Floats, trial: Floats
) -> bool:
    best, improved = gain_of(scorer, totals), False
    for sentence in range(len(rows)):
        for row in range(starts[sentence], starts[sentence + 1]):
            for at in range(len(totals)):
                trial[at] = totals[at] + statistics[row, at] - statistics[rows[sentence], at]
            gain = gain_of(scorer, trial)
            if gain > best:
                best, improved, rows[sentence] = gain, True, row
                for at in range(len(totals)):
                    totals[at] = trial[at]
    return improved
