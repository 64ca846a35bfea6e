"""Stable sorting within each row of a ragged array, for kernels, which cannot allocate."""

from typing import NamedTuple

import numpy as np

from hopefear.runtime.arrays import Floats, Ints, longest_row
from hopefear.runtime.kernel import as_int, inlined, kernel, shared

_RUN = 12  # so many are sorted by insertion


class Sorter(NamedTuple):
    """Items with their keys, and as much room again."""

    keys: Floats
    items: Ints
    spare_keys: Floats
    spare_items: Ints

    @classmethod
    def empty(cls, size: int) -> "Sorter":
        keys, items = np.empty((2, size + 1)), np.empty((2, size + 1), np.int64)
        return cls(keys[0], items[0], keys[1], items[1])


def top_rows(scores: Floats, starts: Ints, depth: int) -> tuple[Ints, Ints]:
    """Return each list's best rows in order, and where each list's begin.

    Of equals the earlier comes first. A row whose score is NaN is left out.
    """
    longest = longest_row(starts)
    depth = min(depth, longest)
    rows = np.empty(np.diff(starts).clip(max=depth).sum(), np.int64)
    bounds = np.zeros_like(starts)
    _top_rows(scores, starts, depth, Sorter.empty(longest), rows, bounds)
    return rows[: bounds[-1]], bounds


@kernel
def _top_rows(
    scores: Floats, starts: Ints, depth: int, sorter: Sorter, rows: Ints, bounds: Ints
) -> None:
    for at in range(len(starts) - 1):
        count = sort_highest(scores[starts[at] : starts[at + 1]], depth, sorter)
        for place in range(count):
            rows[bounds[at] + place] = starts[at] + sorter.items[place]
        bounds[at + 1] = bounds[at] + count


@shared
def sort_highest(scores: Floats, depth: int, sorter: Sorter) -> int:
    """Leave the places of the highest scores in `sorter.items`, and return how many they are."""
    count = np.uint64(0)
    for place in range(len(scores)):
        sorter.keys[count], sorter.items[count] = -scores[place], place
        count += np.uint64(scores[place] == scores[place])
    return sort_lowest(sorter, as_int(count), depth)


@inlined
def sort_lowest(sorter: Sorter, count: int, depth: int) -> int:
    """Of the first `count` items, bring the `depth` lowest to the front. Return how many."""
    if count <= _RUN:
        _insertion_sort(sorter.keys[:count], sorter.items)
    else:
        _sort_many(sorter, count, depth)
    return min(count, depth)


@shared
def _sort_many(sorter: Sorter, count: int, depth: int) -> None:
    keys, items = sorter.keys, sorter.items
    kept = min(count, 2 * depth)
    _sort(sorter, kept)
    if count > kept:
        later_keys, later_items = keys[kept:count], items[kept:count]
        kept, bar = depth, keys[depth - 1]
        for at in range(len(later_keys)):
            if later_keys[at] < bar:
                keys[kept], items[kept] = later_keys[at], later_items[at]
                kept += 1
                # Sorting now and then lowers the bar, which few of the rest will pass.
                if kept == 2 * depth:
                    _sort(sorter, kept)
                    kept, bar = depth, keys[depth - 1]
        _sort(sorter, kept)


@shared
def _sort(sorter: Sorter, count: int) -> None:
    """Sort the first items by rising key."""
    keys, items, spare_keys, spare_items = sorter
    for first in range(0, count, _RUN):
        end = min(first + _RUN, count)
        _insertion_sort(keys[first:end], items[first:end])
    width, is_in_spare = _RUN, False
    while width < count:
        for first in range(0, count, 2 * width):
            end = min(first + 2 * width, count)
            _merge(keys[first:end], items[first:], width, spare_keys[first:], spare_items[first:])
        keys, items, spare_keys, spare_items = spare_keys, spare_items, keys, items
        width, is_in_spare = 2 * width, not is_in_spare
    for at in range(count if is_in_spare else 0):
        spare_keys[at], spare_items[at] = keys[at], items[at]


@inlined
def _insertion_sort(keys: Floats, items: Ints) -> None:
    one = np.uint64(1)
    for new in range(1, len(keys)):
        key, item, at = keys[new], items[new], np.uint64(new)
        while at and keys[at - one] > key:
            keys[at], items[at] = keys[at - one], items[at - one]
            at -= one
        keys[at], items[at] = key, item


@inlined
def _merge(keys: Floats, items: Ints, half: int, new_keys: Floats, new_items: Ints) -> None:
    middle, end = np.uint64(min(half, len(keys))), np.uint64(len(keys))
    left, right = np.uint64(0), middle
    while left < middle and right < end:
        # No branch depends on the keys.
        takes_right = keys[right] < keys[left]
        source, at = right if takes_right else left, left + right - middle
        new_keys[at], new_items[at] = keys[source], items[source]
        right += np.uint64(takes_right)
        left += np.uint64(not takes_right)
    rest = left if left < middle else right
    for place in range(left + right - middle, end):
        new_keys[place], new_items[place] = keys[rest], items[rest]
        rest += np.uint64(1)
