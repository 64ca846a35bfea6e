"""Parallel work as `map` over shards.

Tasks return their results, which come back in shard order. Callers never let shard boundaries or
seeds depend on the number of threads, so that number cannot change a result. With a cluster, tasks
that may run `anywhere` go there, and the rest stay on this process's threads.
"""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sized
from contextlib import contextmanager, nullcontext
from contextvars import copy_context
from dataclasses import dataclass, field, replace
from itertools import islice
from threading import Event, Lock
from typing import TYPE_CHECKING, Any, TypeVar

from hopefear.runtime.progress import tracked
from hopefear.runtime.storage import room_for

if TYPE_CHECKING:
    from hopefear.runtime.cluster.running import Cluster

Shard = TypeVar("Shard")
Result = TypeVar("Result")

_KEPT_BYTES = 16 << 20


@dataclass(frozen=True)
class Workers:
    threads: int | None = None  # None: every core that this process may use
    progress: bool = False
    pool: Any = field(default=None, repr=False)  # see `kept`
    cluster: "Cluster | None" = field(default=None, repr=False)

    def map(
        self,
        task: Callable[[Shard], Result],
        shards: Iterable[Shard],
        label: str,
        anywhere: bool = False,
    ) -> list[Result]:
        return list(self.stream(task, shards, label, anywhere))

    def map_drawing(
        self, task: Callable[[Shard], Result], shards: Iterator[Shard], label: str
    ) -> list[Result]:
        """As `map`, but each thread makes its own shards, which are then in its core's cache."""
        # Once it has freed so much at a stroke, glibc keeps one shard's pages for the next.
        bytes(_KEPT_BYTES)
        numbered, turn, ended = enumerate(shards), Lock(), Event()

        def draw_and_run(_: object) -> dict[int, Result]:
            with turn:
                drawn = dict(islice(numbered, 1))
            if not drawn:
                ended.set()
            return {at: task(shard) for at, shard in drawn.items()}

        results: dict[int, Result] = {}
        for own in self.stream(draw_and_run, iter(ended.is_set, True), label):
            results |= own
        return [results[at] for at in range(len(results))]

    def stream(
        self,
        task: Callable[[Shard], Result],
        shards: Iterable[Shard],
        label: str,
        anywhere: bool = False,
    ) -> Iterable[Result]:
        """As `map`, but each result comes as soon as those before it have."""
        total = len(shards) if isinstance(shards, Sized) else None
        if anywhere and self.cluster:
            return self.track(self.cluster.stream(task, shards, total), label, total)
        threads = self.threads or _usable_cores()
        alone = threads == 1 or total == 1
        results = map(task, shards) if alone else _on_threads(task, shards, threads, self.pool)
        return self.track(results, label, total)

    def each_needing(self, size: int) -> "Workers":
        """No more threads than `--memory` has room for, at so many bytes each."""
        return replace(self, threads=min(self.threads or _usable_cores(), room_for(size)))

    @contextmanager
    def kept(self) -> Iterator["Workers"]:
        """Workers without progress whose threads, and so workspaces, last from `map` to `map`."""
        with _executor(self.threads or _usable_cores()) as pool:
            yield replace(self, progress=False, pool=pool)

    @contextmanager
    def sharing(self, state: Any) -> Iterator[Callable[[Any], None]]:
        """Yield a stand-in for `state.update`, so that only the changes travel to a cluster."""
        broadcaster = self.cluster and self.cluster.broadcaster

        def update(change: Any) -> None:
            state.update(change)
            if broadcaster:
                broadcaster.update(state, change)

        with broadcaster.broadcast(state) if broadcaster else nullcontext():
            yield update

    def track(
        self, items: Iterable[Result], label: str, total: int | None = None
    ) -> Iterable[Result]:
        return tracked(items, label, total) if self.progress else items


def _usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def _executor(threads: int) -> Iterator[Any]:
    from concurrent.futures import ThreadPoolExecutor

    executor = ThreadPoolExecutor(threads)
    try:
        yield executor
    finally:
        executor.shutdown(wait=False, cancel_futures=True)


def _on_threads(
    task: Callable[[Shard], Result], shards: Iterable[Shard], threads: int, pool: Any
) -> Iterator[Result]:
    running: deque[Any] = deque()
    with nullcontext(pool) if pool else _executor(threads) as executor:
        for shard in shards:
            running.append(executor.submit(copy_context().run, task, shard))
            # Shards may be blocks of a huge file, so draw only a few ahead.
            if len(running) > 3 * threads:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
