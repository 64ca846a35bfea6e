"""The feature values of many candidates, and their model scores."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from hopefear.errors import InputError, listed
from hopefear.runtime import storage
from hopefear.runtime.arrays import (
    Flags,
    FloatMatrix,
    Floats,
    Hashes,
    Int32Array,
    Ints,
    owners_of,
    starts_of,
    take_rows,
)
from hopefear.runtime.hashing import combine
from hopefear.runtime.kernel import inlined, kernel

# Far above any real score, and low enough that sums of squares stay finite.
MAX_MAGNITUDE = 1e100
_ROWS_IN_CACHE = 2048


class Sparse(NamedTuple):
    """Row r owns entries starts[r]:starts[r + 1]. Columns count on from the dense ones."""

    starts: Ints
    columns: Int32Array
    values: Floats

    @classmethod
    def empty(cls, rows: int) -> "Sparse":
        return cls(np.zeros(rows + 1, np.int64), np.empty(0, np.int32), np.empty(0))


@dataclass(frozen=True)
class Features:
    names: Sequence[str]  # dense columns first
    dense: Floats  # (dense columns, candidates), so that a column is contiguous
    sparse: Sparse

    @classmethod
    def of_columns(cls, names: Sequence[str], columns: ArrayLike) -> Self:
        dense = np.require(columns, np.float64, ["C", "W"])
        return cls(list(names), dense, Sparse.empty(dense.shape[1]))

    @classmethod
    def none(cls, rows: int) -> Self:
        return cls.of_columns([], np.empty((0, rows)))

    @property
    def dense_names(self) -> Sequence[str]:
        return self.names[: len(self.dense)]

    def __len__(self) -> int:
        return len(self.sparse.starts) - 1

    def take(self, rows: Ints) -> "Features":
        sparse = Sparse.empty(len(rows))
        if len(self.sparse.values):
            entries, starts = take_rows(self.sparse.starts, rows)
            sparse = Sparse(starts, self.sparse.columns[entries], self.sparse.values[entries])
        return Features(self.names, storage.taken(self.dense, rows, 1), sparse)

    def column(self, name: str, source: str) -> Floats:
        if name not in self.names:
            in_use = listed(self.names, 20)
            raise InputError(f"{source} has no feature {name} among those in use: {in_use}")
        return self.scores(np.eye(1, len(self.names), self.names.index(name))[0])

    def with_column(self, name: str, values: Floats) -> "Features":
        if name in self.names:
            raise InputError(f"the lists have a feature {name} already; choose another name")
        return self.with_columns([name], values[None])

    def with_columns(self, new: Sequence[str], values: Floats) -> "Features":
        names = [*self.dense_names, *new, *self.names[len(self.dense) :]]
        sparse = self.sparse._replace(columns=self.sparse.columns + len(new))
        return Features(names, storage.joined([self.dense, values]), sparse)

    def keeping(self, kept: Flags) -> "Features":
        """Drop the columns that are not flagged."""
        sparse, entries = self.sparse, kept[self.sparse.columns]
        columns = (kept.cumsum() - 1)[sparse.columns[entries]]
        entry_rows = owners_of(sparse.starts)[entries]
        rest = sparse_of_entries(entry_rows, columns, sparse.values[entries], len(self))
        return Features(list(compress(self.names, kept)), self.dense[kept[: len(self.dense)]], rest)

    def scores(self, weights: Floats, out: Floats | None = None) -> Floats:
        """Return each candidate's model score, summed in column order so that ties stay ties."""
        scores = np.empty(len(self)) if out is None else out
        scores.fill(0)
        weights = np.ascontiguousarray(weights, np.float64)
        if weights.shape != (len(self.names),):
            raise InputError(f"expected {len(self.names)} weights, got shape {weights.shape}")
        _add_scores(self.dense, self.sparse, weights, scores)
        return scores

    def weighted_sums(self, shares: Floats) -> Floats:
        """Sum each feature over the candidates, counting each by its share."""
        sums = np.zeros(len(self.names))
        sums[: len(self.dense)] = self.dense @ shares
        if len(self.sparse.values):
            _add_sparse_sums(self.sparse, shares, sums)
        return sums

    def spreads(self, starts: Ints) -> Floats:
        """Each feature's standard deviation within a list, averaged over lists where it varies.

        This is the unit in which learners measure a feature. It is 0 for one that never varies.
        """
        sums = np.zeros((2, len(self.names)))
        _sum_spreads(self.dense, self.sparse, starts, np.zeros((len(self.names), 4)), sums)
        return np.asarray(sums[0] / np.maximum(sums[1], 1))

    def mix_into(self, keys: Hashes) -> None:
        """Add each row's values to its hash."""
        _mix_into(self.dense, self.sparse, keys)


def stack_features(parts: Sequence[Features]) -> Features:
    """Put the parts' rows one after another. A column stays dense if it is so in every part."""
    if len(parts) == 1:
        return parts[0]
    everywhere = set(parts[0].dense_names).intersection(*(part.dense_names for part in parts))
    dense_names = [name for name in parts[0].names if name in everywhere]
    names = list(dict.fromkeys(dense_names + [name for part in parts for name in part.names]))
    columns = {name: column for column, name in enumerate(names)}
    moves = (np.array([columns[name] for name in part.names], np.int64) for part in parts)
    return stack_columns(parts, moves, names, len(dense_names))


def stack_columns(
    parts: Sequence[Features], moves: Iterable[Ints], names: Sequence[str], dense_count: int
) -> Features:
    """Each of `moves` gives the new column for each column of a part."""
    bounds = starts_of([len(part) for part in parts])
    dense, pieces = storage.zeros((dense_count, bounds[-1])), []
    for part, moved, first, end in zip(parts, moves, bounds, bounds[1:]):
        entries = [(owners_of(part.sparse.starts), moved[part.sparse.columns], part.sparse.values)]
        for column, values in zip(moved, part.dense):
            if column < dense_count:
                dense[column, first:end] = values
            else:
                entries.append((np.arange(len(part)), np.full(len(part), column), values))
        if len(names) > dense_count:
            rows, columns, values = map(np.concatenate, zip(*entries))
            pieces.append(sparse_of_entries(rows, columns, values, len(part)))
    if len(names) == dense_count:
        return Features.of_columns(names, dense)
    starts = starts_of(np.concatenate([np.diff(piece.starts) for piece in pieces]))
    columns, values = (storage.joined(arrays) for arrays in list(zip(*pieces))[1:])
    return Features(names, dense, Sparse(starts, columns, values))


def sparse_of_entries(
    rows: Ints, columns: Ints | Int32Array, values: Floats, row_count: int
) -> Sparse:
    # A fixed order within each row makes equal rows add up to equal scores.
    order = np.argsort(rows << 32 | columns, kind="stable")
    order = order[values[order] != 0]
    starts = starts_of(np.bincount(rows[order], minlength=row_count))
    return Sparse(starts, columns[order].astype(np.int32), values[order])


@kernel
def _add_scores(dense: FloatMatrix, sparse: Sparse, weights: Floats, scores: Floats) -> None:
    for first in range(0, len(scores), _ROWS_IN_CACHE):
        add_row_scores(dense, sparse, weights, first, scores[first : first + _ROWS_IN_CACHE])


@inlined
def add_row_scores(
    dense: Floats, sparse: Sparse, weights: Floats, first: int, sums: Floats
) -> None:
    """Add the model scores of the rows from `first` on."""
    for column in range(len(dense)):
        weight, values = weights[column], dense[column][first:]
        if weight != 0:
            for row in range(len(sums)):
                sums[row] += weight * values[row]
    if len(sparse.values):
        for row in range(len(sums)):
            for entry in range(sparse.starts[first + row], sparse.starts[first + row + 1]):
                sums[row] += weights[sparse.columns[entry]] * sparse.values[entry]


@kernel
def _add_sparse_sums(sparse: Sparse, shares: Floats, sums: Floats) -> None:
    for row in range(len(shares)):
        for entry in range(sparse.starts[row], sparse.starts[row + 1]):
            sums[sparse.columns[entry]] += shares[row] * sparse.values[entry]


@kernel
def _sum_spreads(
    dense: FloatMatrix, sparse: Sparse, starts: Ints, moments: FloatMatrix, sums: FloatMatrix
) -> None:
    """A row of `moments` is a pivot, and the count, sum and sum of squares of offsets from it."""
    for sentence in range(len(starts) - 1):
        first, end = starts[sentence], starts[sentence + 1]
        for column in range(len(dense)):
            values, total, squares = dense[column][first:end], 0.0, 0.0
            for row in range(len(values)):
                total += values[row] - values[0]
                squares += (values[row] - values[0]) * (values[row] - values[0])
            _add_spread(sums, column, total, squares, end - first)
        for entry in range(sparse.starts[first], sparse.starts[end]):
            moment, value = moments[sparse.columns[entry]], sparse.values[entry]
            if moment[1] == 0:
                moment[0] = value
            moment[1] += 1
            moment[2] += value - moment[0]
            moment[3] += (value - moment[0]) * (value - moment[0])
        for entry in range(sparse.starts[first], sparse.starts[end]):
            column = sparse.columns[entry]
            moment = moments[column]
            if moment[1]:
                zeros = end - first - moment[1]
                total, squares = moment[2] - zeros * moment[0], moment[3] + zeros * moment[0] ** 2
                _add_spread(sums, column, total, squares, end - first)
                moment[1] = moment[2] = moment[3] = 0


@inlined
def _add_spread(sums: Floats, column: int, total: float, squares: float, count: int) -> None:
    variance = (squares - total * total / count) / count
    if variance > 0:
        sums[0, column] += math.sqrt(variance)
        sums[1, column] += 1


@kernel
def _mix_into(dense: FloatMatrix, sparse: Sparse, keys: Hashes) -> None:
    for column in range(len(dense)):
        values = dense[column]
        for row in range(len(keys)):
            # Adding zero turns -0.0 into 0.0.
            keys[row] = combine(keys[row], np.float64(values[row] + 0.0).view(np.uint64))
    for row in range(len(keys)):
        for entry in range(sparse.starts[row], sparse.starts[row + 1]):
            keys[row] = combine(keys[row], np.uint64(sparse.columns[entry]))
            keys[row] = combine(keys[row], np.float64(sparse.values[entry]).view(np.uint64))
