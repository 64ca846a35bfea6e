"""The array types that kernels take, and ragged arrays.

A ragged array is a flat one plus `starts`: row r owns items starts[r]:starts[r + 1].
Kernels are compiled for their annotations. In those, an array is contiguous, and has one dimension
unless it gives another number. Records give their type, as in `Annotated[Records, HEAP]`.
"""

from itertools import pairwise
from typing import Annotated, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Bytes = Annotated[NDArray[np.uint8], np.dtype(np.uint8)]
Int32Array = Annotated[NDArray[np.int32], np.dtype(np.int32)]
Flags = Annotated[NDArray[np.bool_], np.dtype(np.bool_)]
Floats = Annotated[NDArray[np.float64], np.dtype(np.float64)]
Hashes = Annotated[NDArray[np.uint64], np.dtype(np.uint64)]
Ints = Annotated[NDArray[np.int64], np.dtype(np.int64)]
Singles = Annotated[NDArray[np.float32], np.dtype(np.float32)]
Records = NDArray[Any]  # of a structured type, whose fields kernels read as attributes
Record = Any  # one of their items

FloatMatrix = Annotated[Floats, 2]
SingleMatrix = Annotated[Singles, 2]
IntMatrix = Annotated[Ints, 2]
Int32Matrix = Annotated[Int32Array, 2]


def starts_of(lengths: ArrayLike) -> Ints:
    sizes = np.asarray(lengths, np.int64)
    starts = np.zeros(len(sizes) + 1, np.int64)
    np.cumsum(sizes, out=starts[1:])
    return starts


def owners_of(starts: Ints) -> Ints:
    """Return the row of each item."""
    return np.repeat(np.arange(len(starts) - 1), np.diff(starts))


def places_in_rows(starts: Ints) -> Ints:
    """Return each item's place within its row."""
    return np.arange(starts[-1]) - np.repeat(starts[:-1], np.diff(starts))


def longest_row(starts: Ints) -> int:
    return int(np.diff(starts).max(initial=0))


def take_rows(starts: Ints, rows: Ints) -> tuple[Ints, Ints]:
    """Return the items of `rows`, in that order, and the `starts` that go with them."""
    firsts = starts[:-1][rows]
    lengths = starts[1:][rows] - firsts
    taken = starts_of(lengths)
    items = np.repeat(firsts - taken[:-1], lengths)
    items += np.arange(len(items))
    return items, taken


def split_rows(starts: Ints, items_per_part: int) -> list[slice]:
    """Cut the rows into runs that hold about `items_per_part` items each."""
    cuts = np.searchsorted(starts, np.arange(items_per_part, starts[-1], items_per_part))
    return [slice(*ends) for ends in pairwise(sorted({0, *cuts.tolist(), len(starts) - 1}))]
