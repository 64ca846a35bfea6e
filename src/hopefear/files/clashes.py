"""The one check, before any work, of a run's outputs against its inputs and each other."""

import os
import re
import stat
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from inspect import getsourcefile, unwrap
from itertools import chain, permutations
from pathlib import Path
from typing import NamedTuple

from hopefear.errors import InputError
from hopefear.files.lines import is_path
from hopefear.files.output import explained, is_stream
from hopefear.options.types import FilePath

_Identity = tuple[int, int]  # a file's device and inode, which all its names share
_STDIN, _STDOUT = 0, 1
_PRETRAINED = re.compile(r"^hf:([^,]*).*", re.DOTALL)  # the model may be a folder
# Set while a command runs, to the Python files that its line named.
_scripts: ContextVar[Sequence[FilePath]] = ContextVar("scripts")


class OutputFolder(NamedTuple):
    """A folder in which a run writes, replaces or removes the entries with certain names."""

    path: Path
    names: re.Pattern[str]

    def entries(self) -> list[Path]:
        found = self.path.iterdir() if self.path.is_dir() else ()
        return sorted(each for each in found if self.names.fullmatch(each.name))

    def takes(self, path: FilePath) -> bool:
        """Whether `path` is, or lies in, such an entry."""
        folder, place = _real(self.path), _real(path)
        return folder in place.parents and bool(
            self.names.fullmatch(place.relative_to(folder).parts[0])
        )


@contextmanager
def as_command(scripts: Sequence[FilePath]) -> Iterator[None]:
    """Count standard output among the outputs, and `scripts` among the inputs."""
    token = _scripts.set(scripts)
    try:
        yield
    finally:
        _scripts.reset(token)


def check_outputs(
    inputs: Iterable[object],
    files: Iterable[FilePath | None] = (),
    folders: Sequence[OutputFolder] = (),
) -> None:
    """Refuse an output that cannot be written, or that would harm an input or another output.

    An input is a path or `-`, a function, or a collection of those. Anything else is passed over.
    """
    outputs = [path for path in files if path is not None]
    for path in outputs:
        _check_file(path)
    for folder in folders:
        _check_folder(folder.path, folder.path)
    _check_apart([path for path in outputs if not is_stream(path)], folders)
    entries = chain(*(_files_in(each) for folder in folders for each in folder.entries()))
    written = {found: path for path in chain(outputs, entries) if (found := _identity(path))}
    printed = _identity(_STDOUT) if _scripts.get(None) is not None else None
    if printed in written and not is_stream(written[printed]):
        raise InputError(f"standard output goes to {written[printed]}, which this run also writes")
    if written or printed:
        for source in _paths([*inputs, _scripts.get(())]):
            _check_input(source, written, printed)


def _check_input(
    source: FilePath, written: Mapping[_Identity, FilePath], printed: _Identity | None
) -> None:
    for path in _files_in(source):
        if not (found := _identity(_STDIN if str(path) == "-" else path)):
            continue
        name = "standard input" if str(path) == "-" else path
        if found in written:
            raise InputError(
                f"writing {written[found]} would overwrite an input ({name}); choose another name"
            )
        # An empty file in a folder of inputs is one that the shell has just made.
        if found == printed and (path == source or Path(path).stat().st_size):
            remedy = "redirect it to another file"
            raise InputError(f"standard output would overwrite an input ({name}); {remedy}")


def _check_apart(files: Sequence[FilePath], folders: Sequence[OutputFolder]) -> None:
    places = [*files, *(each.path for each in folders)]
    clashes = [
        (path, place)
        for (at, path), (_, place) in permutations(enumerate(places), 2)
        if at < len(files)
        and (_real(place).is_relative_to(_real(path)) or _is_same_file(path, place))
    ]
    clashes += [(place, each.path) for each in folders for place in places if each.takes(place)]
    if clashes:
        path, other = clashes[0]
        remedy = "give each its own name"
        raise InputError(f"two results would be written to {path}, which {other} needs; {remedy}")


def _check_file(path: FilePath) -> None:
    with explained(path):
        target = _real(path)
        if target.is_dir() or str(path).endswith(("/", os.sep)):
            raise InputError(f"cannot write {path}: it is a folder; name a file in it")
        if is_stream(path):
            return
        if target.exists() and not os.access(target, os.W_OK):
            raise InputError(f"cannot write {path}: it is read-only")
    _check_folder(target.parent, path)


def _check_folder(folder: Path, name: FilePath) -> None:
    with explained(name):
        if (target := _real(name)).is_symlink():
            target.stat()  # a loop of links
        nearest = next(each for each in (_real(folder), *_real(folder).parents) if each.exists())
        tempfile.TemporaryFile(dir=nearest).close()


def _paths(inputs: Iterable[object]) -> Iterator[FilePath]:
    for each in inputs:
        if is_path(each):
            yield _PRETRAINED.sub(r"\1", each) if isinstance(each, str) else each
        elif isinstance(each, list | tuple | Mapping):
            items = list(each.values()) if isinstance(each, Mapping) else each
            # Lists in memory may be long, and their first item tells them from lists of files.
            if items and (not isinstance(items[0], str | float) or _is_input(str(items[0]))):
                yield from _paths(x for x in items if not isinstance(x, Mapping))
        elif callable(each):
            with suppress(TypeError):
                yield from filter(None, [getsourcefile(unwrap(getattr(each, "func", each)))])


def _is_input(name: str) -> bool:
    return bool(_PRETRAINED.match(name)) or _exists(name)


def _exists(name: str) -> bool:
    return name == "-" or os.path.exists(name)  # noqa: PTH110  (it takes any string)


def _files_in(path: FilePath) -> Iterator[FilePath]:
    yield path
    if os.path.isdir(path):  # noqa: PTH112  (it takes any string)
        yield from Path(path).rglob("*")


def _identity(file: FilePath | int) -> _Identity | None:
    """Only plain files have one: nothing is lost by writing to a pipe or a terminal."""
    try:
        facts = os.stat(file)  # noqa: PTH116  (it takes descriptors too)
    except (OSError, ValueError):
        return None
    return (facts.st_dev, facts.st_ino) if stat.S_ISREG(facts.st_mode) else None


def _is_same_file(one: FilePath, other: FilePath) -> bool:
    return _identity(one) is not None and _identity(one) == _identity(other)


def _real(path: FilePath) -> Path:
    return Path(os.path.realpath(path))
