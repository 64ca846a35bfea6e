"""Finding damage in a model's files. Kernels check no bounds, so a changed byte could crash them.

A large model must still open at once, so the user's cache remembers the files that were found
intact, by their inodes, sizes and times.
"""

import hashlib
import zlib
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from hopefear.runtime.kernel_cache import cache_folder

_CHUNK_BYTES = 1 << 20
_WORTH_REMEMBERING = 1 << 22


def checksum(path: Path) -> int:
    total = 0
    with path.open("rb") as file:
        while chunk := file.read(_CHUNK_BYTES):
            total = zlib.crc32(chunk, total)
    return total


def verify(checksums: Mapping[Path, int]) -> None:
    if (marker := _marker_file(checksums)) and marker.exists():
        return
    for path, expected in checksums.items():
        if checksum(path) != expected:
            raise ValueError(f"{path.name} has changed since it was written")
    remember(checksums)


def remember(checksums: Mapping[Path, int]) -> None:
    if marker := _marker_file(checksums):
        with suppress(OSError):
            marker.parent.mkdir(parents=True, exist_ok=True)
            marker.touch()


def _marker_file(checksums: Mapping[Path, int]) -> Path | None:
    files = [(path.stat(), expected) for path, expected in checksums.items()]
    if sum(status.st_size for status, _ in files) < _WORTH_REMEMBERING:
        return None
    facts = [(x.st_ino, x.st_size, x.st_mtime_ns, x.st_ctime_ns, total) for x, total in files]
    return cache_folder() / "sound" / hashlib.sha256(repr(facts).encode()).hexdigest()[:24]
