"""Counting sort: the items of each group, in their first order."""

import numpy as np

from hopefear.runtime.arrays import Int32Array
from hopefear.runtime.kernel import kernel


def group_items(groups: Int32Array, count: int) -> tuple[Int32Array, Int32Array]:
    """Return `starts` and `items`: group g of `count` has items[starts[g]:starts[g + 1]]."""
    starts, items = np.zeros(count + 2, np.int32), np.empty(len(groups), np.int32)
    _group(groups, starts, items)
    return starts[:-1], items


@kernel
def _group(groups: Int32Array, starts: Int32Array, items: Int32Array) -> None:
    """A group's cursor is one place on from its start, and stops at the next group's start."""
    for group in groups:
        starts[group + 2] += 1
    for at in range(2, len(starts)):
        starts[at] += starts[at - 1]
    for item, group in enumerate(groups):
        items[starts[group + 1]] = item
        starts[group + 1] += 1
