"""The workers' side: objects that arrive once, and tasks that refer to them."""

import io
import pickle
import threading
from collections.abc import Callable
from time import perf_counter
from typing import Any, NamedTuple

import cloudpickle
from distributed import SchedulerPlugin, WorkerPlugin, get_worker

from hopefear import __version__
from hopefear.errors import InputError

_LOADING = threading.RLock()


class Reference(NamedTuple):
    """An object that the workers have, as it is after so many updates."""

    name: str
    updates: int = 0

    def of_update(self, number: int) -> str:
        return f"{self.name}.{number}"


class Broadcast(WorkerPlugin):  # type: ignore[misc]
    """A pickle for every worker.

    It is a plugin because the scheduler gives those to workers that join or restart later too,
    and never drops a copy, as it may with scattered data.
    """

    def __init__(self, data: bytes) -> None:
        self.data, self.updates = data, 0
        self.value: Any = None
        self.references: dict[int, Reference] = {}  # to other broadcasts, by their values' ids


class Cleanup(SchedulerPlugin):  # type: ignore[misc]
    """Removes the broadcasts of a driver that was killed."""

    name = "hopefear-cleanup"
    idempotent = True

    def remove_client(self, scheduler: Any, client: str) -> None:
        for name in [each for each in scheduler.worker_plugins if each.startswith(client)]:
            scheduler.loop.add_callback(scheduler.unregister_worker_plugin, None, name)


def pickled(value: Any, reference_to: Callable[[Any], Reference | None]) -> bytes:
    class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
        persistent_id = staticmethod(reference_to)

    buffer = io.BytesIO()
    Pickler(buffer, protocol=5).dump(value)
    return buffer.getvalue()


def unpickled(data: bytes, referent: Callable[[Reference], Any]) -> Any:
    class Unpickler(pickle.Unpickler):
        persistent_load = staticmethod(referent)

    return Unpickler(io.BytesIO(data)).load()


def run_shards(version: str, task: bytes, shards: bytes) -> tuple[bytes, float]:
    """Return the results, and the seconds that they took."""
    _check_version(version)
    began, resolver = perf_counter(), _Resolver(get_worker().plugins)
    function = unpickled(task, resolver.fetch)
    results = [function(shard) for shard in unpickled(shards, resolver.fetch)]
    return pickled(results, resolver.reference_to), perf_counter() - began


class Resident:
    """A result that stays with its worker. Dask goes by its size in sending tasks there."""

    def __init__(self, value: Any) -> None:
        buffers: list[pickle.PickleBuffer] = []
        self.value, self._size = value, len(pickle.dumps(value, 5, buffer_callback=buffers.append))
        self._size += sum(memoryview(each).nbytes for each in buffers)

    def __sizeof__(self) -> int:
        return self._size


def run_resident(
    version: str, task: bytes, argument: bytes, resident: Resident | None, stays: bool
) -> Resident | bytes:
    _check_version(version)
    resolver = _Resolver(get_worker().plugins)
    function, given = (unpickled(each, resolver.fetch) for each in (task, argument))
    result = function(given) if resident is None else function(resident.value, given)
    return Resident(result) if stays else pickled(result, resolver.reference_to)


def _check_version(version: str) -> None:
    if version != __version__:
        raise InputError(f"a worker has hopefear {__version__}; install {version} on all of them")


class _Resolver:
    """The broadcasts that one task uses. Its results refer to them, and hold no copy."""

    def __init__(self, broadcasts: dict[str, Broadcast]) -> None:
        self._broadcasts = broadcasts
        self._references: dict[int, Reference] = {}

    def reference_to(self, value: Any) -> Reference | None:
        return self._references.get(id(value))

    def fetch(self, reference: Reference) -> Any:
        with _LOADING:
            broadcast = self._loaded(reference.name)
            while broadcast.updates < reference.updates:
                update = self._loaded(reference.of_update(broadcast.updates))
                broadcast.value.update(update.value)
                broadcast.updates, update.value = broadcast.updates + 1, None
        self._references |= broadcast.references | {id(broadcast.value): reference}
        return broadcast.value

    def _loaded(self, name: str) -> Broadcast:
        broadcast = self._broadcasts[name]
        if broadcast.data:
            inner = _Resolver(self._broadcasts)
            broadcast.value = unpickled(broadcast.data, inner.fetch)
            broadcast.data, broadcast.references = b"", inner._references
        return broadcast
