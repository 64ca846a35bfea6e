"""Numbers per candidate, as users hold them in memory."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from hopefear.arrays import Floats
from hopefear.errors import InputError, counted
from hopefear.nbest.features import MAX_MAGNITUDE, Features
from hopefear.nbest.names import UNNAMED, column_names


def features_of(values: Any, sizes: Sequence[int]) -> Features:
    """Take what `table_of` takes, or a mapping from names to that."""
    names, columns = [], []
    for label, own in (values if isinstance(values, Mapping) else {UNNAMED: values}).items():
        table = table_of(str(label), own, sizes)
        names += column_names(str(label), table.shape[1])
        columns.append(table.T)
    if not names:
        raise InputError("`features` is empty")
    return Features.of_columns(names, np.concatenate(columns))


def table_of(label: str, values: Any, sizes: Sequence[int]) -> Floats:
    """Return (candidates, values) from an array per list, or from one over all candidates."""
    count = sum(sizes)
    try:
        nested = len(values) == len(sizes) and all(
            np.shape(own)[:1] == (size,) for own, size in zip(values, sizes)
        )
        table = np.asarray(np.concatenate(list(values)) if nested else values, np.float64)
    except (TypeError, ValueError):
        table = np.empty(0)
    if table.ndim not in (1, 2) or len(table) != count:
        raise InputError(
            f"{label} must hold numbers for {counted(count, 'candidate')} in "
            f"{counted(len(sizes), 'list')}: an array per list, or one with a row per candidate"
        )
    table = table.reshape(count, -1)
    for row, column in np.argwhere(~(np.abs(table) <= MAX_MAGNITUDE))[:1]:
        raise InputError(f"{label} is {table[row, column]} for candidate {row}; it must be finite")
    return table
