"""Staying within `--memory`: what is large for that limit lives in unnamed files, mapped.

Such arrays behave as any others, so no algorithm has a second version for disk. The system pages
them, and on Linux we hand their pages back whenever the process nears the limit, since batch
schedulers count resident pages against a job. So only what is read more or less in order belongs
here, never a hash table. A limit holds for one call, and for the tasks that it gives to threads.
"""

import ctypes
import math
import mmap
import operator
import os
import re
import sys
import tempfile
import threading
import time
import weakref
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, fields, is_dataclass, replace
from functools import cache
from pathlib import Path
from typing import IO, Any, TypeVar, cast

import numpy as np
from numpy.typing import DTypeLike, NDArray

from hopefear.errors import InputError

Value = TypeVar("Value")

_SIZE = re.compile(r"\s*([0-9]+\.?[0-9]*)\s*([KMGT])(i?B)?\s*", re.IGNORECASE)
_DEFAULT_LIMIT, _ROOM_FOR_LARGEST = 3 << 30, 2.7
# Shares of the limit: for one array in memory, for a sequence of shards, and for a file of them.
_ARRAY, _SHARDS, _FILE = 1 / 48, 1 / 16, 1 / 16
_NEARLY_FULL, _WORTH_RELEASING = 0.7, 0.2
_LEAST_RELEASED = 1 << 28
_POLL_SECONDS = 0.004
_ALIGNMENT = 64


@dataclass(frozen=True)
class _Budget:
    given: int | None = None
    folder: Path | None = None  # None: the system's temporary one

    @property
    def limit(self) -> int:
        return self.given or _DEFAULT_LIMIT

    def limit_for(self, largest_array: int) -> float:
        """The default grows with the largest array, so that its pages are not read repeatedly."""
        return self.given or max(_DEFAULT_LIMIT, _ROOM_FOR_LARGEST * largest_array)


_DEFAULT_BUDGET = _Budget()
_budget = ContextVar("budget", default=_DEFAULT_BUDGET)
_maps: weakref.WeakKeyDictionary[mmap.mmap, _Budget] = weakref.WeakKeyDictionary()
_lock = threading.Lock()


@contextmanager
def within(memory: str | None, folder: Path | None = None) -> Iterator[None]:
    """`memory` is a size such as `4G`."""
    outer = _budget.get()
    given = outer.given if memory is None else _in_bytes(memory)
    token = _budget.set(_Budget(given, folder or outer.folder))
    try:
        yield
    finally:
        _budget.reset(token)


def _in_bytes(memory: str) -> int:
    if not (found := _SIZE.fullmatch(str(memory))) or float(found[1]) == 0:
        raise InputError(f"--memory takes a size with its unit, such as 4G or 500M, not {memory}")
    return math.ceil(float(found[1]) * (1024 << 10 * "KMGT".index(found[2].upper())))


def room_for(size: int) -> int:
    """How many tasks that need so many bytes may run at once."""
    return max(_budget.get().limit // max(size, 1), 1)


def _is_large(size: int) -> bool:
    return size > max(_ARRAY * _budget.get().limit, mmap.PAGESIZE)


def zeros(shape: int | tuple[int, ...], dtype: DTypeLike = np.float64) -> NDArray[Any]:
    size = int(math.prod(shape) if isinstance(shape, tuple) else shape) * np.dtype(dtype).itemsize
    if not _is_large(size):
        return np.zeros(shape, dtype)
    with _new_file(size) as file:
        return np.ndarray(shape, dtype, _mapped(file, mmap.ACCESS_WRITE))


def joined(parts: Sequence[NDArray[Any]]) -> NDArray[Any]:
    shape = (sum(map(len, parts)), *parts[0].shape[1:])
    whole: NDArray[Any] = np.concatenate(parts, out=zeros(shape, parts[0].dtype))
    return whole


def taken(array: NDArray[Any], rows: NDArray[Any], axis: int = 0) -> NDArray[Any]:
    shape = (*array.shape[:axis], len(rows), *array.shape[axis + 1 :])
    if not _is_large(math.prod(shape) * array.itemsize):
        return array.take(rows, axis)
    # In the mode that checks rows, NumPy makes the result in memory and then copies it.
    return array.take(rows, axis, zeros(shape, array.dtype), "wrap")


def joined_bytes(parts: Sequence[Any]) -> bytes | mmap.mmap:
    if not _is_large(size := sum(map(len, parts))):
        return b"".join(parts)
    with _new_file(size) as file, _reporting_disk_errors():
        file.writelines(parts)
        return _mapped(file, mmap.ACCESS_READ)


def spilling(shards: Iterable[Value]) -> Iterator[Value]:
    """Yield the shards, the later ones with their arrays on disk, and their bytes as views."""
    with closing(_SpillFile(int(_SHARDS * _budget.get().limit))) as file:
        for number, shard in enumerate(shards):
            yield file.put(shard) if number else shard


def spilled(value: Value) -> Value:
    """The same value, with its arrays on disk if together they are large."""
    with closing(_SpillFile(int(_ARRAY * _budget.get().limit))) as file:
        return cast(Value, file.put(value))


class _SpillFile:
    """Many arrays share a file, since every map holds a descriptor."""

    def __init__(self, kept_in_memory: int) -> None:
        self._allowance = kept_in_memory
        self._file: IO[bytes] | None = None
        self._pages = memoryview(b"")

    def put(self, value: Any) -> Any:
        if isinstance(value, tuple):
            return getattr(type(value), "_make", tuple)(map(self.put, value))
        if is_dataclass(value) and not isinstance(value, type):
            parts = {each.name: self.put(getattr(value, each.name)) for each in fields(value)}
            return replace(value, **parts)
        if not isinstance(value, np.ndarray | bytes):
            return value
        size = len(value) if isinstance(value, bytes) else value.nbytes
        if size <= max(self._allowance, mmap.PAGESIZE):
            self._allowance -= size
            return value
        if isinstance(value, bytes):
            return self._written(value, size)
        return np.ndarray(value.shape, value.dtype, self._written(value.ravel(), size))

    def close(self) -> None:
        if self._file:
            self._file.close()

    def _written(self, data: Any, size: int) -> memoryview:
        if self._file is None or size > len(self._pages):
            self.close()
            self._file = _new_file(max(size, int(_FILE * _budget.get().limit), 1 << 24))
            self._pages = memoryview(_mapped(self._file, mmap.ACCESS_WRITE))
        padding = -size % _ALIGNMENT
        # Writing is several times as fast as filling mapped pages.
        with _reporting_disk_errors():
            self._file.write(data)
            self._file.seek(padding, os.SEEK_CUR)
            self._file.flush()
        written, self._pages = self._pages[:size], self._pages[size + padding :]
        return written


def _new_file(size: int) -> IO[bytes]:
    """Its space is allocated now, since writing to a map on a full disk would kill the process."""
    with _reporting_disk_errors():
        file = tempfile.TemporaryFile(dir=_budget.get().folder)  # noqa: SIM115
        try:
            file.truncate(size)
            if sys.platform == "linux":
                os.posix_fallocate(file.fileno(), 0, size)
        except OSError:
            file.close()
            raise
    return file


def _mapped(file: IO[bytes], access: int) -> mmap.mmap:
    file.flush()
    pages = mmap.mmap(file.fileno(), 0, access=access)
    with _lock:
        _maps[pages] = _budget.get()
    if sys.platform == "linux":
        _start_watching()
    return pages


@contextmanager
def _reporting_disk_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(
            f"cannot write temporary files in {_budget.get().folder or tempfile.gettempdir()}: "
            f"{error.strerror}; make room there, or raise --memory"
        ) from None


@cache
def _start_watching() -> None:
    threading.Thread(target=_watch, daemon=True).start()


def hand_back_freed_memory() -> None:
    """glibc keeps that of small arrays, which is of no use to larger ones."""
    if sys.platform == "linux":
        getattr(ctypes.CDLL(None), "malloc_trim", int)(0)


def _watch() -> None:
    others = trimmed = 0  # the mapped bytes of other files, such as libraries
    while True:
        time.sleep(_POLL_SECONDS if _maps else 0.2)
        resident, mapped = _resident()
        others, trimmed = min(others, mapped), min(trimmed, resident - mapped)
        if not _maps_to_release(resident):
            continue
        # Release pages in large batches, even if other memory alone fills the limit.
        worthwhile = max(_WORTH_RELEASING * resident, _LEAST_RELEASED)
        if mapped - others > worthwhile:
            _release(resident)
            others = _resident()[1]
        elif resident - mapped - trimmed > _LEAST_RELEASED:
            hand_back_freed_memory()
            trimmed = operator.sub(*_resident())


def _maps_to_release(resident: float) -> list[mmap.mmap]:
    """The maps whose memory limit a process of this size has nearly reached."""
    with _lock:
        live = list(_maps.items())
    largest = max((len(pages) for pages, _ in live), default=0)
    return [pages for pages, budget in live if resident >= _NEARLY_FULL * budget.limit_for(largest)]


def _release(resident: float = math.inf) -> None:
    for pages in _maps_to_release(resident):
        pages.madvise(mmap.MADV_DONTNEED)


def _resident() -> tuple[int, int]:
    """All of the process's resident bytes, and those that belong to files."""
    _, resident, mapped, *_ = map(int, Path("/proc/self/statm").read_text().split())
    return resident * mmap.PAGESIZE, mapped * mmap.PAGESIZE
