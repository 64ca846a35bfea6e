"""Numbers per candidate, as users hold them in memory."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from hopefear.errors import InputError, counted
from hopefear.lists.features import MAX_MAGNITUDE
from hopefear.lists.names import UNNAMED, column_names
from hopefear.runtime.arrays import Floats


def is_frame(value: Any) -> bool:
    return hasattr(value, "columns") and hasattr(value, "shape")


def by_name(values: Any) -> Mapping[Any, Any]:
    """A mapping and a data frame have names for their columns, and an array has none."""
    if isinstance(values, Mapping):
        return values
    if hasattr(values, "columns"):
        return {str(name): np.asarray(values[name]) for name in values.columns}
    return {UNNAMED: values}


def named_columns(values: Any, sizes: Sequence[int]) -> dict[str, Floats]:
    """Take what `table_of` takes, or a mapping from names to that."""
    columns: dict[str, Floats] = {}
    for label, arrays in by_name(values).items():
        table = table_of(str(label), arrays, sizes)
        columns.update(zip(column_names(str(label), table.shape[1]), table.T))
    return columns


def is_per_list(values: Any, sizes: Sequence[int]) -> bool:
    try:
        fits = (np.shape(each)[:1] == (size,) for each, size in zip(values, sizes))
        return len(values) == len(sizes) and all(fits)
    except (TypeError, ValueError):
        return False


def table_of(label: str, values: Any, sizes: Sequence[int], lenient: bool = False) -> Floats:
    """Return (candidates, values) from an array per list, or from one over all candidates."""
    count = sum(sizes)
    try:
        parts = values if is_per_list(values, sizes) else [values]
        table = np.concatenate([_unmasked(part) for part in parts])
    except (TypeError, ValueError):
        table = np.empty(0)
    if table.ndim not in (1, 2) or len(table) != count:
        raise InputError(
            f"{label} must hold numbers for {counted(count, 'candidate')} in "
            f"{counted(len(sizes), 'list')}: an array per list, or one with a row per candidate"
        )
    table = table.reshape(count, -1)
    if lenient:
        return np.where(np.abs(table) <= MAX_MAGNITUDE, table, np.nan)
    if len(unusable := np.argwhere(~(np.abs(table) <= MAX_MAGNITUDE))):
        row, column = unusable[0]
        raise InputError(
            f"{label} is {table[row, column]} for candidate {row}; "
            "it must be finite, unless missing is 'worst'"
        )
    return table


def _unmasked(values: Any) -> Floats:
    numbers, mask = np.asarray(values, np.float64), getattr(values, "mask", None)
    return np.where(mask, np.nan, numbers) if isinstance(mask, np.ndarray) else numbers
