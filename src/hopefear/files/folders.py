"""Folders that one run writes at a time."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from hopefear.errors import InputError

LOCK = ".hopefear.lock"  # some releases of filelock delete it on release
RUN_RECORD = "hopefear-run.json"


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
