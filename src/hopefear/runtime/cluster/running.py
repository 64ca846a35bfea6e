"""Connecting to a cluster, and `map` over its workers."""

import logging
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from itertools import islice
from time import monotonic
from typing import Any, NamedTuple

from distributed import Client, KilledWorker, LocalCluster

from hopefear import __version__
from hopefear.errors import InputError, counted, listed, note, warn
from hopefear.runtime.cluster.broadcasts import Broadcaster
from hopefear.runtime.cluster.worker import run_resident, run_shards

POLL_SECONDS = 1.0
_SECONDS_TO_RESUME = 10.0
_REMEDY = "start workers with --memory-limit 0, or give them more memory"
_SECONDS_TO_CONNECT = 5
# Shards are sent in batches of about this much work, beside which Dask's own cost is small.
_SECONDS_PER_BATCH = 0.25
_LARGEST_INLINE = 1 << 16


class PauseWatch:
    def __init__(self, client: Any) -> None:
        self._client = client
        self._reported: set[str] = set()
        self._last_poll = -POLL_SECONDS
        self._all_paused_since: float | None = None

    def stranded_tasks(self) -> set[str]:
        """Return the keys of tasks that wait on a paused worker while another could run them."""
        now = monotonic()
        if now - self._last_poll < POLL_SECONDS:
            return set()
        self._last_poll = now
        workers = self._client.scheduler_info(n_workers=-1).get("workers", {})
        paused = sorted(name for name, worker in workers.items() if worker["status"] == "paused")
        if unreported := [name for name in paused if name not in self._reported]:
            self._reported.update(unreported)
            warn(f"Dask paused the worker at {listed(unreported)} near its memory limit; {_REMEDY}")
        if not paused or len(paused) < len(workers):
            self._all_paused_since = None
            tasks = self._client.processing(paused) if paused else {}
            return {key for keys in tasks.values() for key in keys}
        self._all_paused_since = self._all_paused_since or now
        if now - self._all_paused_since >= _SECONDS_TO_RESUME:
            self._all_paused_since = None
            raise InputError(f"Dask has paused every worker near its memory limit; {_REMEDY}")
        return set()


class _Batch(NamedTuple):
    future: Any
    submit: Callable[[], Any]  # makes another such future
    shards: list[Any]  # kept, since the results may refer to their arrays

    @classmethod
    def of(cls, submit: Callable[[], Any], shards: list[Any]) -> "_Batch":
        return cls(submit(), submit, shards)


class _Handle(NamedTuple):
    future: Any
    shards: list[Any]


class Cluster:
    def __init__(self, client: Any) -> None:
        self._client, self.broadcaster = client, Broadcaster(client)
        self._pauses = PauseWatch(client)

    def stream(
        self, task: Callable[[Any], Any], shards: Iterable[Any], total: int | None
    ) -> Iterator[Any]:
        with _explaining_losses(), ExitStack() as stack:
            data = self.broadcaster.dumps(task)
            if len(data) > _LARGEST_INLINE:
                stack.enter_context(self.broadcaster.broadcast(task, data))
                data = self.broadcaster.dumps(task)
            yield from self._results(data, iter(shards), total)

    def on_residents(
        self, task: Callable[..., Any], jobs: Iterable[tuple[Any, Any]], stays: bool
    ) -> Iterator[Any]:
        """Each job is a handle, or None, and an argument. With `stays`, yield new handles.

        If a worker dies, Dask computes its residents again, so a handle keeps what that needs.
        """
        if len(data := self.broadcaster.dumps(task)) > _LARGEST_INLINE:
            self.broadcaster.hold(task, data)
            data = self.broadcaster.dumps(task)
        running: deque[_Batch] = deque()
        with _explaining_losses():
            for handle, argument in jobs:
                given = data, self.broadcaster.dumps(argument), handle and handle.future, stays
                submit = partial(self._client.submit, run_resident, __version__, *given, pure=False)
                running.append(_Batch.of(submit, [task, argument, handle and handle.shards]))
            while running:
                self._await_first(running)
                future, _, needs = running.popleft()
                if stays and future.status == "finished":
                    yield _Handle(future, needs)
                else:
                    yield self.broadcaster.loads(future.result())

    def _results(self, task: bytes, shards: Iterator[Any], total: int | None) -> Iterator[Any]:
        running: deque[_Batch] = deque()
        threads, size, left = self._threads(), 1, total
        while True:
            while len(running) <= 3 * threads and (batch := list(islice(shards, size))):
                running.append(_Batch.of(partial(self._submit, task, batch), batch))
                left = left and left - len(batch)
            if not running:
                return
            self._await_first(running)
            future, _, batch = running.popleft()
            results, seconds = future.result()
            yield from self.broadcaster.loads(results)
            size = min(2 * size, int(len(batch) * _SECONDS_PER_BATCH / seconds))
            # Batches shrink toward the end, so that the workers finish together.
            size = max(size if left is None else min(size, left // (4 * threads)), 1)

    def _submit(self, task: bytes, shards: list[Any]) -> Any:
        arguments = __version__, task, self.broadcaster.dumps(shards)
        return self._client.submit(run_shards, *arguments, pure=False)

    def _await_first(self, running: deque[_Batch]) -> None:
        """Dask gives a paused worker no new tasks, so those that it has are submitted again."""
        while True:
            stranded = self._pauses.stranded_tasks()
            for at, (future, submit, shards) in enumerate(list(running) if stranded else ()):
                if future.key in stranded:
                    running[at] = _Batch.of(submit, shards)
                    future.cancel()
            if running[0].future.done():
                return
            with suppress(TimeoutError):
                running[0].future.exception(POLL_SECONDS)

    def _threads(self) -> int:
        if not (threads := sum(self._client.nthreads().values())):
            note(f"waiting for a worker to join {self._client.scheduler.address}")
        return max(threads, 1)


@contextmanager
def _explaining_losses() -> Iterator[None]:
    try:
        yield
    except KilledWorker:
        raise InputError("workers keep dying on one task; they may need more memory") from None
    except CancelledError:
        raise InputError("the scheduler was lost; start it, and run this again") from None


@contextmanager
def connected(scheduler: Any, workers: int | None, threads: int | None) -> Iterator[Cluster]:
    """`scheduler` is an address or a client. Without it, start `workers` on this machine."""
    with ExitStack() as stack:
        if workers is not None:
            scheduler = stack.enter_context(_local(workers, threads or 1)).scheduler_address
            note(f"started {counted(workers, 'worker')}")
        if not isinstance(scheduler, Client):
            scheduler = stack.enter_context(_client_of(scheduler))
        cluster = Cluster(scheduler)
        stack.callback(cluster.broadcaster.close)
        yield cluster


def _local(workers: int, threads: int) -> Any:
    """Even without a dashboard, Dask serves HTTP, by default on every interface."""
    return LocalCluster(
        n_workers=workers,
        threads_per_worker=threads,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
        # Dask would pause a worker for memory that it cannot spill.
        memory_limit=0,
        silence_logs=logging.CRITICAL,
    )


def _client_of(address: str) -> Any:
    try:
        return Client(address, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"cannot reach a Dask scheduler at {address} ({error}); check the address that "
            "`dask scheduler` printed"
        ) from None
