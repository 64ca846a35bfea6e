"""Writing results so that no failure leaves half a file or destroys an input."""

import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from xopen import xopen

from hopefear.errors import InputError
from hopefear.text.files import FilePath


def check_writable(outputs: Iterable[FilePath | None], inputs: Sequence[FilePath]) -> None:
    """Refuse, before any work, an output that is an input or cannot be written."""
    paths = [path for path in outputs if path is not None]
    for path in paths:
        _check_one(path, inputs)
    if len({Path(path).resolve() for path in paths}) < len(paths):
        raise InputError(f"two results would be written to {paths[0]}; give each its own name")


def _check_one(path: FilePath, inputs: Sequence[FilePath]) -> None:
    with _explained(path):
        target = Path(path).resolve()
        if target.is_dir() or str(path).endswith(("/", os.sep)):
            raise InputError(f"cannot write {path}: it is a folder; name a file in it")
        if _is_stream(path):
            return
        for source in map(Path, inputs):
            if not (target.exists() and source.exists()):
                continue
            if target.samefile(source) or source.resolve() in target.parents:
                raise InputError(f"writing {path} would overwrite an input; choose another name")
        if target.exists() and not os.access(target, os.W_OK):
            raise InputError(f"cannot write {path}: it is read-only")
        folder = next(parent for parent in target.parents if parent.exists())
        tempfile.TemporaryFile(dir=folder).close()


def write_text(path: FilePath, text: str) -> None:
    with writing(path) as file:
        file.write(text.encode())


@contextmanager
def writing(path: FilePath) -> Iterator[BinaryIO]:
    """Write the whole file or nothing, compressed if its suffix asks for that."""
    with _explained(path):
        if _is_stream(path):
            with Path(path).open("wb") as stream:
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


def _is_stream(path: FilePath) -> bool:
    """Pipes and devices such as /dev/null must be written to, never replaced."""
    return Path(path).exists() and not Path(path).is_file()


@contextmanager
def _explained(path: FilePath) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None
