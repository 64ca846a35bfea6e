"""Categorical fields, such as `system`. Each value is a feature, `system=A`, that is 1 or 0."""

import re
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np

from hopefear.errors import InputError, listed, warn
from hopefear.files.decimals import is_number
from hopefear.lists.candidates import number_ids
from hopefear.lists.columns import ABSENT, entries_of
from hopefear.lists.features import Features, sparse_of_entries
from hopefear.lists.numbers import is_no_value
from hopefear.lists.reading import ReaderOptions
from hopefear.runtime import storage
from hopefear.runtime.arrays import Ints, owners_of
from hopefear.text.store import Texts

# Only these are categorical unasked: any other text might give the answer away.
_ORIGIN = re.compile(r"(system|model|engine|generator|retriever)([\s_-]?(id|name))?", re.IGNORECASE)
_FEW_VALUES = 64  # more are stored as sparse features


class Labels(NamedTuple):
    """A field's values as text."""

    numbers: Ints  # per row, an index into `names`, or -1 for a blank
    names: list[str]

    @classmethod
    def of(cls, column: Any) -> Self:
        if isinstance(column, Texts):
            numbers, values = column.distinct()
        else:
            numbers, values = number_ids(list(map(_spelt, column)))
        merged, names = number_ids(["", *map(str.strip, values)])
        return cls(merged[1:][numbers] - 1, names[1:])

    def take(self, rows: Ints) -> "Labels":
        return Labels(self.numbers[rows], self.names)


def _spelt(value: Any) -> str:
    if isinstance(value, float):
        # A data frame makes floats of integers that have gaps.
        return "" if value != value else str(int(value) if value.is_integer() else value)
    return "" if value is None or value is ABSENT else str(value)


def holds_words(column: Any) -> bool:
    """Whether a field has text, and no number. One with both is a score with mistakes."""
    values = entries_of(column)[1]
    if not isinstance(values, Texts) and not any(isinstance(x, str) for x in values):
        return False
    names = Labels.of(values).names
    return not any(map(is_number, names)) and not all(map(is_no_value, names))


def categorical_fields(
    source: str, columns: Mapping[str, Any], sentences: Ints, reading: ReaderOptions
) -> list[str]:
    """Of the `columns` that are no scores, those that get a weight per value."""
    if lacking := [name for name in reading.categorical if name not in columns]:
        raise InputError(f"{source} has no field {listed(lacking)} among {listed(columns, 20)}")

    def is_categorical(name: str) -> bool:
        if reading.fields is not None:
            return name in reading.fields
        if reading.reranks or not _ORIGIN.fullmatch(name):
            return name in reading.weighted_fields
        labels = Labels.of(columns[name])
        one_per_list = np.empty(sentences.max() + 1, np.int64)
        one_per_list[sentences] = labels.numbers
        varies = bool((one_per_list[sentences] != labels.numbers).any())
        return name in reading.weighted_fields or (varies and len(labels.names) <= _FEW_VALUES)

    found = (name for name in columns if name not in reading.ignore and is_categorical(name))
    return list(dict.fromkeys([*reading.categorical, *found]))


def is_indicator(feature: str, fields: Collection[str]) -> bool:
    return any(feature.startswith(f"{field}=") for field in fields)


def with_indicators(
    features: Features, field: str, labels: Labels, source: str, reading: ReaderOptions
) -> Features:
    """Add a column for each value that has a weight, and for the others if they can get one."""
    known = reading.weighted_values(field)
    if new := [name for name in labels.names if name not in known]:
        if reading.reranks:
            warn(f"{source}: {field} {listed(new)} was never seen in tuning, so it weighs 0")
        else:
            known = {name: at for at, name in enumerate([*known, *new])}
    names = [f"{field}={value}" for value in known]
    if taken := set(features.names).intersection(names):
        raise InputError(f"{source} has a feature {listed(taken)} already; rename {field}")
    values = np.array([*(known.get(name, -1) for name in labels.names), -1])[labels.numbers]
    if len(names) <= _FEW_VALUES:
        indicators = storage.zeros((len(names), len(values)))
        np.equal(values, np.arange(len(names))[:, None], out=indicators)
        return features.with_columns(names, indicators)
    (rows,), sparse = (values >= 0).nonzero(), features.sparse
    sparse = sparse_of_entries(
        np.append(owners_of(sparse.starts), rows),
        np.append(sparse.columns, len(features.names) + values[rows]),
        np.append(sparse.values, np.ones(len(rows))),
        len(features),
    )
    return replace(features, names=[*features.names, *names], sparse=sparse)
