"""Feature values far from all the rest, such as the -1e9 that a scorer writes when it fails.

One of them would set its feature's spread, and outweigh every other candidate in a gradient.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from hopefear.lists.features import Features
from hopefear.runtime import storage
from hopefear.runtime.arrays import Flags, Floats, Ints, owners_of, starts_of, take_rows

# An outlier's distance is over _FAR times this quantile of the ordinary distances.
_FAR, _QUANTILE = 8.0, 0.9
# A whole list this many limits from the others would drown their sums in rounding.
_FAR_LIST = 1e9
_MANY_LISTS = 20
_SAMPLE = 10_000


class Outliers(NamedTuple):
    """Cells of a feature table, each with an ordinary value to stand in for it."""

    rows: Ints
    columns: Ints
    substitutes: Floats

    def take(self, kept: Flags) -> "Outliers":
        return Outliers(self.rows[kept], self.columns[kept], self.substitutes[kept])

    def replaced_in(self, features: Features) -> Features:
        dense, sparse = features.dense, features.sparse
        is_dense = self.columns < len(dense)
        if is_dense.any():
            dense = storage.taken(dense, np.arange(len(dense)))
            dense[self.columns[is_dense], self.rows[is_dense]] = self.substitutes[is_dense]
        if not is_dense.all():
            rows, columns, substitutes = self.take(~is_dense)
            entries, starts = take_rows(sparse.starts, rows)
            cells = owners_of(starts)
            matches = sparse.columns[entries] == columns[cells]
            sparse = sparse._replace(values=sparse.values.copy())
            sparse.values[entries[matches]] = substitutes[cells[matches]]
        return Features(features.names, dense, sparse)


def find_outliers(features: Features, starts: Ints) -> Outliers:
    found = [_in_rare_columns(features)]
    for column, values in _common_columns(features):
        rows, substitutes = outlying_rows(values, starts)
        found.append(Outliers(rows, np.full(len(rows), column), substitutes))
    return Outliers(*map(np.concatenate, zip(*found)))


def outlying_rows(values: Floats, starts: Ints) -> tuple[Ints, Floats]:
    """Return the rows that lie far from their list's median, and an ordinary value for each."""
    firsts, sizes = values[starts[:-1]], np.diff(starts)
    distances = np.abs(values - firsts.repeat(sizes))
    farthest = np.maximum.reduceat(distances, starts[:-1])
    centre = _medians(firsts, np.array([0, len(firsts)]))[0]
    if np.count_nonzero(farthest) > (len(sizes) >= _MANY_LISTS):
        distances = distances[distances > 0]
        sample = np.sort(distances[:: 1 + len(distances) // _SAMPLE])
        limit = _limits(sample, np.array([0, len(sample)]))[0]
    else:
        limit = 0.0  # if it varies in just one list of many, the variation is the outlier
    list_limit = _FAR_LIST * (limit or max(abs(centre), 1.0))
    (lists,) = ((farthest > limit) | (np.abs(firsts - centre) > list_limit)).nonzero()
    rows, bounds = take_rows(starts, lists)
    medians = _medians(values[rows], bounds).repeat(sizes[lists])
    medians[np.abs(medians - centre) > list_limit] = centre
    is_far = np.abs(values[rows] - medians) > limit
    return rows[is_far], medians[is_far]


def _common_columns(features: Features) -> Iterator[tuple[int, Floats]]:
    """The dense columns, and those that only leave out a few zeros, as cdec's do."""
    yield from enumerate(features.dense)
    for column in np.flatnonzero(_is_common(features)).tolist():
        yield column, features.scores(np.eye(1, len(features.names), column)[0])


def _is_common(features: Features) -> Flags:
    return 2 * np.bincount(features.sparse.columns) > len(features)


def _in_rare_columns(features: Features) -> Outliers:
    """Such a feature is usually 0, so a value is as far out as it is large."""
    starts, columns, values = features.sparse
    magnitudes = np.abs(values)
    entries = np.empty(0, np.int64)
    # Sparse features are mostly small counts, which need no sorting.
    if len(values) and magnitudes.max() > _FAR * magnitudes.min():
        (entries,) = ((magnitudes > 0) & ~_is_common(features)[columns]).nonzero()
    if len(entries):
        entries = entries[np.lexsort((magnitudes[entries], columns[entries]))]
        magnitudes, counts = magnitudes[entries], np.unique_counts(columns[entries]).counts
        limits = _limits(magnitudes, starts_of(counts))
        limits[counts == 1] = _limits(np.sort(magnitudes), np.array([0, len(entries)]))[0]
        entries = entries[magnitudes > limits.repeat(counts)]
    rows = starts.searchsorted(entries, "right") - 1
    return Outliers(rows, columns[entries].astype(np.int64), np.zeros(len(entries)))


def _limits(distances: Floats, starts: Ints) -> Floats:
    """For each sorted run of distances, the one beyond which they are outliers.

    The ordinary ones start as the nearer half, and take in each next one that is not far beyond
    them. So a long tail is ordinary, and sentinels are outliers even where a third are such.
    """
    runs = owners_of(starts)
    places, sizes = np.arange(len(distances)) - starts[runs], np.diff(starts)[runs]
    limits = _FAR * distances[starts[runs] + (_QUANTILE * places).astype(np.int64)]
    is_followed_closely = (places + 1 < sizes) & (np.roll(distances, -1) <= limits)
    limits[is_followed_closely | (2 * (places + 1) < sizes)] = np.inf
    return np.asarray(np.minimum.reduceat(limits, starts[:-1]))


def _medians(values: Floats, starts: Ints) -> Floats:
    """Of two middle values, the one nearer 0, since sentinels are large."""
    ordered = values[np.lexsort((values, owners_of(starts)))]
    lower, upper = (ordered[(starts[:-1] + starts[1:] - back) // 2] for back in (1, 0))
    return np.asarray(np.where(np.abs(lower) <= np.abs(upper), lower, upper))
