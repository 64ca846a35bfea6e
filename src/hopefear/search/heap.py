"""Binary min-heaps of (key, index) records."""

import numpy as np

from hopefear.runtime.arrays import Records
from hopefear.runtime.kernel import inlined

HEAP = np.dtype([("key", "f8"), ("index", "i8")], align=True)


@inlined
def sift_down(heap: Records, size: int, at: int, key: float, index: int) -> None:
    """Put an entry in the hole at `at`, and move it down to its place."""
    while 2 * at + 1 < size:
        child = 2 * at + 1
        if child + 1 < size:
            child += heap[np.uint64(child + 1)].key < heap[np.uint64(child)].key
        lower, hole = heap[np.uint64(child)], heap[np.uint64(at)]
        if lower.key >= key:
            break
        hole.key, hole.index, at = lower.key, lower.index, child
    heap[np.uint64(at)].key, heap[np.uint64(at)].index = key, index


@inlined
def heapify(heap: Records, size: int) -> None:
    for at in range(size // 2 - 1, -1, -1):
        sift_down(heap, size, at, heap[at].key, heap[at].index)


@inlined
def sort_descending(heap: Records, size: int) -> None:
    """Heapsort. The entries need not be a heap yet."""
    heapify(heap, size)
    for end in range(size - 1, 0, -1):
        # The least entry moves to the last place, which leaves the heap.
        last = heap[np.uint64(end)]
        key, index = last.key, last.index
        last.key, last.index = heap[0].key, heap[0].index
        sift_down(heap, end, 0, key, index)
