"""Scores normalised within each list, for those whose scale changes from one list to the next."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from hopefear.errors import InputError, choose, listed
from hopefear.lists.features import Features
from hopefear.lists.lists import NbestLists
from hopefear.lists.names import label_of
from hopefear.runtime import storage
from hopefear.runtime.arrays import Floats, Ints, owners_of

# From the values, how often each counts, and the lists' starts. A missing value counts 0 times.
Scaling = Callable[[Floats, Ints, Ints], Floats]


def _min_max(values: Floats, counts: Ints, starts: Ints) -> Floats:
    low, high = (
        x.reduceat(values, starts[:-1]).repeat(np.diff(starts)) for x in (np.fmin, np.fmax)
    )
    return np.asarray((values - low) / np.where(high > low, high - low, 1))


def _z_score(values: Floats, counts: Ints, starts: Ints) -> Floats:
    def mean(of: Floats) -> Floats:
        sums = np.add.reduceat(np.where(counts > 0, of * counts, 0), starts[:-1])
        return np.asarray((sums / sizes).repeat(np.diff(starts)))

    sizes = np.maximum(np.add.reduceat(counts, starts[:-1]), 1)
    # From 0 to 1, equal values have no deviation at all, where rounding might leave them some.
    values = _min_max(values, counts, starts)
    offsets = values - mean(values)
    deviations = np.sqrt(mean(offsets * offsets))
    return np.asarray(offsets / np.where(deviations > 0, deviations, 1))


def _rank(values: Floats, counts: Ints, starts: Ints) -> Floats:
    """The share of the list's other values that are lower, where an equal one counts half."""
    sentences = owners_of(starts)
    order = np.lexsort((values, sentences))
    ordered, before = values[order], np.append(0, counts[order].cumsum())
    opens_run = np.append(True, (ordered[1:] != ordered[:-1]) | (np.diff(sentences) > 0))
    bounds = before[np.append(np.flatnonzero(opens_run), len(values))]
    middles = ((bounds[:-1] + bounds[1:] - 1) / 2)[opens_run.cumsum() - 1]
    others = np.maximum(np.diff(before[starts]) - 1, 1)
    ranks = np.empty_like(values)
    ranks[order] = (middles - before[starts][sentences]) / others[sentences]
    return np.where(counts > 0, ranks, np.nan)


_SCALINGS: dict[str, Scaling] = {
    "z-score": _z_score,
    "min-max": _min_max,
    "rank": _rank,
    "none": lambda values, *_: values,
}


def scalings_of(requests: Sequence[str]) -> dict[str, Scaling]:
    """Take `METHOD` or `SCORE=METHOD`. The name "" stands for every other score."""
    parts = (request.rpartition("=") for request in requests)
    return {name: choose("normalisation", method, _SCALINGS) for name, _, method in parts}


def normalized(lists: NbestLists, requests: Sequence[str]) -> Features:
    """Repeated candidates count, and missing scores stay missing."""
    features, scalings = lists.features, scalings_of(requests)
    names = features.dense_names
    if unknown := scalings.keys() - {"", *names, *map(label_of, names)}:
        raise InputError(
            f"cannot --normalize {listed(sorted(unknown))}: the scores that {lists.source} has for "
            f"every list are {listed(names, 20) or 'none'}"
        )
    dense = storage.taken(features.dense, np.arange(len(names)))
    for name, values in zip(names, dense):
        if scaling := scalings.get(name) or scalings.get(label_of(name)) or scalings.get(""):
            values[:] = scaling(values, lists.repeats * ~np.isnan(values), lists.starts)
    return replace(features, dense=dense)
