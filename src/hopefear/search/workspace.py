"""Memory for kernels, which cannot allocate: they say that it is full, and it grows."""

from collections.abc import Callable
from typing import Generic, TypeVar

FULL = -1
UNREACHABLE = -2  # what a forced search returns if it finds nothing

Space = TypeVar("Space")


class Workspace(Generic[Space]):
    """Serves one thread. `build` makes the arrays for a capacity."""

    def __init__(self, build: Callable[[int], Space], capacity: int) -> None:
        self._build, self._capacity = build, capacity
        self.space = build(capacity)

    def run(self, attempt: Callable[[Space], int]) -> int:
        while (result := attempt(self.space)) == FULL:
            self._capacity *= 4
            self.space = self._build(self._capacity)
        return result
