"""Writing results so that no failure leaves half a file, and no two runs share a folder."""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from xopen import xopen

from hopefear.errors import InputError
from hopefear.options.types import FilePath

DRAFT = r"\.[0-9a-f]{12}\.\w+"  # what a run that is killed while writing leaves
_DESCRIPTOR = re.compile(r"/dev/std(out|err)|/(?:dev|proc/self)/fd/([0-9]+)")
LOCK = ".hopefear.lock"  # some releases of filelock delete it on release
RUN_RECORD = "hopefear-run.json"


def write_text(path: FilePath, text: str) -> None:
    with writing(path) as file:
        file.write(text.encode())


@contextmanager
def writing(path: FilePath) -> Iterator[BinaryIO]:
    """Write the whole file or nothing, compressed if its suffix asks for that."""
    with explained(path):
        if is_stream(path):
            # Opening /dev/stdout anew would empty a file that the shell appends to.
            descriptor = _descriptor(path)
            with open(path if descriptor is None else os.dup(descriptor), "wb") as stream:  # noqa: PTH123
                yield stream
            return
        target = Path(path).resolve()
        target.parent.mkdir(parents=True, exist_ok=True)
        draft = target.with_name(f".{os.urandom(6).hex()}{target.suffix}")
        try:
            with xopen(draft, "wb", threads=0) as file:
                yield file
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)


def is_stream(path: FilePath) -> bool:
    """Pipes, descriptors and devices such as /dev/null must be written to, never replaced."""
    return _descriptor(path) is not None or (Path(path).exists() and not Path(path).is_file())


def _descriptor(path: FilePath) -> int | None:
    if not (found := _DESCRIPTOR.fullmatch(str(path))):
        return None
    return int(found[2]) if found[2] else {"out": 1, "err": 2}[found[1]]


@contextmanager
def explained(path: FilePath) -> Iterator[None]:
    """Turn an `OSError` into a message that names the path."""
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None


@contextmanager
def claimed(folder: Path) -> Iterator[None]:
    """Create the folder if need be, and keep other runs out. A killed run's lock is freed."""
    from filelock import FileLock, Timeout

    is_new = not folder.exists()
    lock = FileLock(folder / LOCK, blocking=False)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except Timeout:
        raise InputError(f"another run is writing to {folder}; wait for it to end") from None
    except OSError as error:
        raise InputError(f"cannot write to the folder {folder}: {error.strerror}") from None
    try:
        yield
    finally:
        lock.release()
        if is_new and folder.exists() and {each.name for each in folder.iterdir()} <= {LOCK}:
            (folder / LOCK).unlink(missing_ok=True)
            folder.rmdir()
