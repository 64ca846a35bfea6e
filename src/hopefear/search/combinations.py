"""The best ways to take one item from each of several lists."""

from collections.abc import Callable, Sequence
from heapq import nsmallest
from typing import TypeVar

Item = TypeVar("Item")


def best_combinations(
    lists: Sequence[Sequence[Item]], count: int, score: Callable[[Item], float]
) -> list[list[Item]]:
    """At most `count`, best first. Each list has its best item first."""
    if len(lists) == 1:
        return [[item] for item in lists[0][:count]]
    # What each way loses against the first items, and where it takes another.
    ways: list[tuple[float, tuple[tuple[int, int], ...]]] = [(0.0, ())]
    for at, items in enumerate(lists):
        if len(items) > 1:
            changed = [
                (loss + max(score(items[0]) - score(items[rank]), 0), (*others, (at, rank)))
                for place, (loss, others) in enumerate(ways, 1)
                for rank in range(1, min(len(items), count // place))
            ]
            ways = nsmallest(count, ways + changed)
    ranks = [dict(others) for _, others in ways]
    return [[items[x.get(at, 0)] for at, items in enumerate(lists)] for x in ranks]
