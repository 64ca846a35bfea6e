"""Binary min-heaps of records that say which item has what key."""

import numpy as np

from hopefear.runtime.arrays import Records
from hopefear.runtime.kernel import inlined

HEAP = np.dtype([("key", "f8"), ("which", "i8")], align=True)


@inlined
def sift_down(heap: Records, size: int, at: int, key: float, item: int) -> None:
    """Put an entry in the hole at `at`, or as far below it as its key demands."""
    while 2 * at + 1 < size:
        child = 2 * at + 1
        if child + 1 < size:
            child += heap[np.uint64(child + 1)].key < heap[np.uint64(child)].key
        lower, hole = heap[np.uint64(child)], heap[np.uint64(at)]
        if lower.key >= key:
            break
        hole.key, hole.which, at = lower.key, lower.which, child
    heap[np.uint64(at)].key, heap[np.uint64(at)].which = key, item


@inlined
def pop(heap: Records, size: int) -> None:
    """Move the least entry to the last place, which leaves the heap."""
    last = heap[np.uint64(size - 1)]
    key, item = last.key, last.which
    last.key, last.which = heap[0].key, heap[0].which
    if size > 1:
        sift_down(heap, size - 1, 0, key, item)


@inlined
def heapify(heap: Records, size: int) -> None:
    for at in range(size // 2 - 1, -1, -1):
        sift_down(heap, size, at, heap[at].key, heap[at].which)


@inlined
def sort_descending(heap: Records, size: int) -> None:
    """Sort entries that are in any order."""
    heapify(heap, size)
    for left in range(size, 1, -1):
        pop(heap, left)
