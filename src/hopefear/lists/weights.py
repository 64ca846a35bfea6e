"""Named weights, and how they line up with the features of n-best lists."""

from collections.abc import ItemsView, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any

import numpy as np

from hopefear.errors import InputError, counted, listed
from hopefear.lists.features import Features
from hopefear.lists.names import UNNAMED, by_label, label_of
from hopefear.runtime.arrays import Floats

# Moses keeps this weight but leaves the feature out of its lists.
HIDDEN_BY_MOSES = "UnknownWordPenalty0"


@dataclass(frozen=True, eq=False)
class Weights(Mapping[str, float]):
    """A mapping from column names, such as `lm` and `tm[0]`, to weights."""

    by_name: Mapping[str, float]
    source: str = field(default="the weights", repr=False)
    frozen: frozenset[str] = field(default=frozenset(), repr=False)  # the file forbids tuning them
    config: str = field(default="", repr=False)  # the moses.ini that they came from
    settings: Mapping[str, Any] = field(default_factory=dict, repr=False)  # how to read the lists

    def __getitem__(self, name: str) -> float:
        return self.by_name[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.by_name)

    def __len__(self) -> int:
        return len(self.by_name)

    def items(self) -> ItemsView[str, float]:
        return self.by_name.items()

    def updated(self, changes: Mapping[str, float] | Iterable[tuple[str, float]]) -> "Weights":
        by_name = dict(self.by_name)
        by_name.update(changes)
        return replace(self, by_name=by_name)

    def vector(self, names: Sequence[str]) -> Floats:
        # Looking up a million names misses the processor's cache a million times.
        if list(self.by_name) == names:
            return np.fromiter(self.by_name.values(), np.float64)
        return np.array([self.by_name.get(name, 0.0) for name in names], np.float64)


def match_names(weights: Weights, features: Features) -> tuple[Weights, Features]:
    """Make the names agree. A side that has none borrows the other's, in order."""
    unnamed = [name for name in features.dense_names if label_of(name) == UNNAMED]
    nameless = [name for name in weights if label_of(name) == UNNAMED]
    if unnamed and not nameless:
        taken = {*features.names, HIDDEN_BY_MOSES}
        offered = [name for name in weights if name not in taken]
        if len(features.names) > len(features.dense):
            offered = offered[: len(unnamed)]  # the rest are sparse features that do not occur
        return weights, _renamed(features, _paired(unnamed, offered, weights))
    if nameless and not unnamed:
        names = {old: new for new, old in _paired(features.dense_names, nameless, weights).items()}
        by_name = {names.get(name, name): value for name, value in weights.items()}
        return replace(weights, by_name=by_name), features
    return weights, _in_the_case_of(weights, features)


def _in_the_case_of(weights: Weights, features: Features) -> Features:
    """A header's `LM` finds the weight `lm`, unless that belongs to another feature."""
    lacking = [name for name in features.dense_names if name not in weights]
    if not lacking:
        return features
    known = set(features.names)
    spare = {name.lower(): name for name in weights if name not in known}
    return _renamed(features, {name: spare.pop(name.lower(), name) for name in lacking})


def _renamed(features: Features, names: Mapping[str, str]) -> Features:
    renamed = [names.get(name, name) for name in features.names]
    return replace(features, names=renamed)


def _paired(features: Sequence[str], offered: Sequence[str], weights: Weights) -> dict[str, str]:
    if len(features) != len(offered):
        raise InputError(
            f"the lists have {counted(len(features), 'feature')} and {weights.source} has "
            f"{counted(len(offered), 'weight')}; without names they pair by position, so give "
            "one weight per feature"
        )
    return dict(zip(features, offered))


def check_weights_fit(weights: Weights, features: Features, lists: str) -> None:
    """Every dense feature needs its weight. Sparse ones default to 0; extra weights may stay."""
    several = {label_of(name) for name in chain(weights, features.names) if name.endswith("]")}
    given, wanted = (
        by_label(name for name in names if label_of(name) in several) if several else {}
        for names in (weights, features.names)
    )
    for label, names in wanted.items():
        if label in given and len(given[label]) != len(names):
            raise InputError(
                f"feature {label} has {counted(len(names), 'value')} in {lists} but "
                f"{counted(len(given[label]), 'weight')} in {weights.source}"
            )
    missing = list(by_label(name for name in features.dense_names if name not in weights))
    if missing:
        unused = unused_weights(weights, features)
        raise InputError(
            f"{weights.source} has no weight for feature {listed(missing)} of {lists}"
            + (f", but has {listed(unused)}, which is no feature there" if unused else "")
            + "; correct the name, or add the weight (0 ignores a feature)"
        )


def with_omitted_zeros(weights: Weights, features: Features) -> Weights:
    """A decoder such as cdec takes an omitted weight for 0. An unused one hints at a typo."""
    omitted = [x for x in features.dense_names if x not in weights and not x.endswith("]")]
    if not omitted or unused_weights(weights, features):
        return weights
    return weights.updated(dict.fromkeys(omitted, 0.0))


def unused_weights(weights: Weights, features: Features) -> list[str]:
    known = {*features.names, HIDDEN_BY_MOSES}
    return list(by_label(name for name, value in weights.items() if value and name not in known))
