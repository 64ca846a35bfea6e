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

_OPENING = threading.RLock()


class Reference(NamedTuple):
    """An object that the workers have, as it is after so many updates."""

    name: str
    updates: int = 0

    def of_update(self, number: int) -> str:
        return f"{self.name}.{number}"


class Parcel(WorkerPlugin):  # type: ignore[misc]
    """A pickle for every worker.

    It is a plugin because the scheduler gives those to workers that join or restart later too,
    and never drops a copy, as it may with scattered data.
    """

    def __init__(self, data: bytes) -> None:
        self.data, self.updates = data, 0
        self.value: Any = None
        self.references: dict[int, Reference] = {}  # to other parcels, by their values' ids


class Janitor(SchedulerPlugin):  # type: ignore[misc]
    """Withdraws the parcels of a driver that was killed."""

    name = "hopefear-janitor"
    idempotent = True

    def remove_client(self, scheduler: Any, client: str) -> None:
        for name in [each for each in scheduler.worker_plugins if each.startswith(client)]:
            scheduler.loop.add_callback(scheduler.unregister_worker_plugin, None, name)


def packed(value: Any, reference_to: Callable[[Any], Reference | None]) -> bytes:
    class Packer(cloudpickle.Pickler):  # type: ignore[misc]
        persistent_id = staticmethod(reference_to)

    buffer = io.BytesIO()
    Packer(buffer, protocol=5).dump(value)
    return buffer.getvalue()


def unpacked(data: bytes, referent: Callable[[Reference], Any]) -> Any:
    class Unpacker(pickle.Unpickler):
        persistent_load = staticmethod(referent)

    return Unpacker(io.BytesIO(data)).load()


def run_shards(version: str, task: bytes, shards: bytes) -> tuple[bytes, float]:
    """Return the results, and the seconds that they took."""
    if version != __version__:
        raise InputError(f"a worker has hopefear {__version__}; install {version} on all of them")
    began, shelf = perf_counter(), _Shelf(get_worker().plugins)
    function = unpacked(task, shelf.fetch)
    results = [function(shard) for shard in unpacked(shards, shelf.fetch)]
    return packed(results, shelf.reference_to), perf_counter() - began


class _Shelf:
    """The parcels that one task uses. Its results name them too, rather than send them back."""

    def __init__(self, parcels: dict[str, Parcel]) -> None:
        self._parcels = parcels
        self._references: dict[int, Reference] = {}

    def reference_to(self, value: Any) -> Reference | None:
        return self._references.get(id(value))

    def fetch(self, reference: Reference) -> Any:
        with _OPENING:
            parcel = self._opened(reference.name)
            while parcel.updates < reference.updates:
                update = self._opened(reference.of_update(parcel.updates))
                parcel.value.update(update.value)
                parcel.updates, update.value = parcel.updates + 1, None
        self._references |= parcel.references | {id(parcel.value): reference}
        return parcel.value

    def _opened(self, name: str) -> Parcel:
        parcel = self._parcels[name]
        if parcel.data:
            inner = _Shelf(self._parcels)
            parcel.value = unpacked(parcel.data, inner.fetch)
            parcel.data, parcel.references = b"", inner._references
        return parcel
