"""Memory for kernels, which cannot allocate. When one returns FULL, it is rerun with more."""

from collections.abc import Callable
from typing import Generic, TypeVar

FULL = -1
UNREACHABLE = -2  # what a forced search returns if it finds nothing

Buffers = TypeVar("Buffers")


class Workspace(Generic[Buffers]):
    """Serves one thread. `build` makes the arrays for a capacity."""

    def __init__(self, build: Callable[[int], Buffers], capacity: int) -> None:
        self._build, self._capacity = build, capacity
        self.buffers = build(capacity)

    def run(self, attempt: Callable[[Buffers], int]) -> int:
        while (result := attempt(self.buffers)) == FULL:
            self._capacity *= 4
            self.buffers = self._build(self._capacity)
        return result
