"""Checksums, which find damage in a model's files and tell an earlier run's files from the user's.

Kernels check no bounds, so a changed byte could crash them.
"""

import hashlib
import zlib
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from hopefear.errors import InputError, listed
from hopefear.files.output import explained
from hopefear.runtime.compiling.cache import cache_folder

_CHUNK_BYTES = 1 << 20
_WORTH_REMEMBERING = 1 << 22
RECEIPTS = ".hopefear.written"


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


def check_ours(folder: Path, names: Iterable[str]) -> None:
    """Refuse to replace any of these that we did not write, or that has been edited since."""
    path = folder / RECEIPTS
    receipts = path.read_text("utf-8", "replace").splitlines() if path.exists() else []
    present = [name for name in names if (folder / name).exists()]
    if theirs := [name for name in present if _receipt(folder, name) not in receipts]:
        raise InputError(
            f"this run would overwrite {listed(folder / name for name in theirs)}, which hopefear "
            "has no record of writing; move that away, or name another folder"
        )


def record_ours(folder: Path, names: Iterable[str], copies_in: Path | None = None) -> None:
    """With `copies_in`, the files are there, and have yet to be put in the folder."""
    receipts = [f"{_receipt(copies_in or folder, name)}\n" for name in names]
    with explained(folder), (folder / RECEIPTS).open("a", encoding="utf-8") as file:
        file.writelines(receipts)


def _receipt(folder: Path, name: str) -> str:
    return f"{checksum(folder / name):08x} {name}"
