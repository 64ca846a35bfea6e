"""Binary min-heaps of (key, index) records."""

import numpy as np

from hopefear.runtime.arrays import Records
from hopefear.runtime.kernel import inlined, shared

HEAP = np.dtype([("key", "f8"), ("index", "i8")], align=True)
_FEW = 80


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


@shared
def sort_descending(heap: Records, size: int) -> None:
    """The entries need not be a heap yet."""
    if size <= _FEW:
        _insertion_sort(heap, size)
        return
    heapify(heap, size)
    for end in range(size - 1, 0, -1):
        # The least entry moves to the last place, which leaves the heap.
        last = heap[np.uint64(end)]
        key, index = last.key, last.index
        last.key, last.index = heap[0].key, heap[0].index
        sift_down(heap, end, 0, key, index)


@inlined
def _insertion_sort(entries: Records, size: int) -> None:
    one = np.uint64(1)
    for new in range(1, size):
        key, index, at = entries[new].key, entries[new].index, np.uint64(new)
        while at and entries[at - one].key < key:
            entries[at] = entries[at - one]
            at -= one
        entries[at].key, entries[at].index = key, index
