"""The driver's side: which objects the workers hold, so that a pickle need only name them."""

import mmap
import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from time import sleep
from typing import Any
from uuid import uuid4

import numpy as np

from hopefear.runtime.cluster.worker import Broadcast, Cleanup, Reference, pickled, unpickled

_LEAST_BYTES = 1024
_TRIES = 5


class Broadcaster:
    """Memory-mapped arrays are sent when first met, and stay while the driver has them."""

    def __init__(self, client: Any) -> None:
        client.register_plugin(Cleanup())
        self._client, self._lock = client, threading.RLock()
        self._references: dict[int, Reference] = {}  # by the id of the object
        self._objects: weakref.WeakValueDictionary[str, Any] = weakref.WeakValueDictionary()

    def dumps(self, value: Any) -> bytes:
        with self._lock:
            for key, reference in list(self._references.items()):
                if reference.name not in self._objects:
                    self._remove(key)
            return pickled(value, self._reference_to)

    def loads(self, data: bytes) -> Any:
        return unpickled(data, lambda reference: self._objects[reference.name])

    @contextmanager
    def broadcast(self, value: Any, data: bytes | None = None) -> Iterator[None]:
        """Let the workers keep an object for a while. `data` is what `dumps` made of it."""
        self._add(value, data or self.dumps(value))
        try:
            yield
        finally:
            self._remove(id(value))

    def hold(self, value: Any, data: bytes) -> None:
        """As `broadcast`, for as long as the driver has the object."""
        self._add(value, data)

    def update(self, value: Any, change: Any) -> None:
        """Have each copy of a held object call its `update` with this."""
        reference = self._references[id(value)]
        self._send(reference.of_update(reference.updates), self.dumps(change))
        self._references[id(value)] = reference._replace(updates=reference.updates + 1)

    def close(self) -> None:
        for key in list(self._references):
            self._remove(key)

    def _reference_to(self, value: Any) -> Reference | None:
        reference = self._references.get(id(value))
        if reference and self._objects.get(reference.name) is value:
            return reference
        if isinstance(value, np.ndarray) and value.nbytes >= _LEAST_BYTES and _is_mapped(value):
            return self._add(value, pickled(value, lambda _: None))
        return None

    def _add(self, value: Any, data: bytes) -> Reference:
        # The client's id tells `Cleanup` whose it is.
        reference = Reference(f"{self._client.id}.{uuid4().hex}")
        self._remove(id(value))
        self._send(reference.name, data)
        self._references[id(value)], self._objects[reference.name] = reference, value
        return reference

    def _send(self, name: str, data: bytes) -> None:
        # A worker may die while it is being sent to.
        for _ in range(_TRIES - 1):
            with suppress(OSError):
                self._client.register_plugin(Broadcast(data), name=name)
                return
            sleep(0.2)
        self._client.register_plugin(Broadcast(data), name=name)

    def _remove(self, key: int) -> None:
        if (reference := self._references.pop(key, None)) and self._client.status == "running":
            for name in (reference.name, *map(reference.of_update, range(reference.updates))):
                with suppress(OSError, ValueError):
                    self._client.unregister_worker_plugin(name)


def _is_mapped(array: np.ndarray) -> bool:
    """Whether it is a view of a file that is open only for reading, and so never changes."""
    base: Any = array
    while isinstance(base.base, np.ndarray):
        base = base.base
    return isinstance(base.base, mmap.mmap) and not base.flags.writeable
