"""Parallel work as `map` over shards.

Tasks return their results, which come back in shard order. Callers never let a seed, or a shard
boundary that could change a result, depend on the number of threads. With a cluster, tasks that may
run `anywhere` go there, and the rest stay on this process's threads.
"""

import os
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence, Sized
from contextlib import ExitStack, contextmanager, nullcontext
from contextvars import copy_context
from dataclasses import dataclass, field, replace
from functools import partial
from operator import call
from time import monotonic
from typing import TYPE_CHECKING, Any, TypeVar, cast

from hopefear.runtime.storage import room_for

if TYPE_CHECKING:
    from hopefear.runtime.cluster.running import Cluster

Shard = TypeVar("Shard")
Result = TypeVar("Result")
T = TypeVar("T")
Begin = Callable[[Callable[[], Any]], Callable[[], Any]]

_SHARDS_WORTH_PROCESSES, _BYTES_PER_PROCESS = 6, 300 << 20
_SECONDS_BEFORE_BAR = 0.3
_SECONDS_BETWEEN_LINES = 3.0


@dataclass(frozen=True)
class Workers:
    threads: int | None = None  # None: every core that this process may use
    progress: bool = False
    pool: Any = field(default=None, repr=False)  # see `kept`
    cluster: "Cluster | None" = field(default=None, repr=False)

    @property
    def cores(self) -> int:
        return self.threads or _usable_cores()

    def map(
        self,
        task: Callable[[Shard], Result],
        shards: Iterable[Shard],
        label: str,
        anywhere: bool = False,
    ) -> list[Result]:
        return list(self.stream(task, shards, label, anywhere))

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
        alone = self.cores == 1 or total == 1
        results = map(task, shards) if alone else _on_threads(task, shards, self.cores, self.pool)
        return self.track(results, label, total)

    def together(self, *jobs: Callable[[], Any]) -> list[Any]:
        """The results of unlike jobs that run at once. The longest should come first."""
        return replace(self, progress=False).map(call, jobs, "")

    @contextmanager
    def beside(self) -> Iterator[Begin]:
        """Yield a function that begins a job on another thread, and returns a way to await it.

        Jobs run in turn, and all have ended when the block does, unless that fails.
        """
        results = []

        def begin(job: Callable[[], Any]) -> Callable[[], Any]:
            results.append(executor.submit(copy_context().run, job).result)
            return cast(Callable[[], Any], results[-1])

        with _executor(1) as executor:
            yield begin if self.cores > 1 else at_once
            for result in results:
                result()

    def map_in_processes(
        self, task: Callable[[Shard], Result], shards: Sequence[Shard], label: str
    ) -> list[Result]:
        """For tasks that hold the GIL. Each should take a few tenths of a second, and not warn."""
        if self.cores == 1 or len(shards) < _SHARDS_WORTH_PROCESSES:
            return self.map(task, shards, label)
        from hopefear.runtime.processes import interpreters

        with interpreters() as run:
            return self.each_needing(_BYTES_PER_PROCESS).map(partial(run, task), shards, label)

    def each_needing(self, size: int) -> "Workers":
        """No more threads than `--memory` has room for, at so many bytes each."""
        return replace(self, threads=min(self.cores, room_for(size)))

    @contextmanager
    def kept(self) -> Iterator["Workers"]:
        """Workers without progress whose threads, and so workspaces, last from `map` to `map`."""
        with _executor(self.cores) as pool:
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


def at_once(job: Callable[[], Any]) -> Callable[[], Any]:
    """Stands in for what `Workers.beside` yields, where there is no other thread."""
    result = job()
    return lambda: result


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


def tracked(items: Iterable[T], label: str, total: int | None) -> Iterator[T]:
    """Yield `items`, with a bar on a terminal and an occasional line in a log."""
    return (_with_bar if sys.stderr.isatty() else _with_lines)(items, label, total)


def _with_lines(items: Iterable[T], label: str, total: int | None) -> Iterator[T]:
    shown = monotonic()
    for done, item in enumerate(items, 1):
        if monotonic() - shown > _SECONDS_BETWEEN_LINES:
            shown = monotonic()
            print(f"{label}: step {done}{f' of {total}' if total else ''}", file=sys.stderr)
        yield item


def _with_bar(items: Iterable[T], label: str, total: int | None) -> Iterator[T]:
    began, bar = monotonic(), None
    with ExitStack() as stack:
        for done, item in enumerate(items, 1):
            if bar is None and monotonic() - began > _SECONDS_BEFORE_BAR:
                from rich.console import Console
                from rich.markup import escape
                from rich.progress import Progress

                bar = stack.enter_context(Progress(console=Console(stderr=True), transient=True))
                bar.add_task(escape(label), total=total)
            if bar is not None:
                bar.update(bar.task_ids[0], completed=done)
            yield item
