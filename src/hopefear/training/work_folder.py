"""What a long run leaves on disk, so that it can resume."""

import hashlib
import json
import re
import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from hopefear.errors import InputError, listed, note, warn
from hopefear.text.folders import claimed
from hopefear.text.output import write_text, writing

_FORMAT_VERSION = "1"
_RECORD = "hopefear-run.json"
_OURS = re.compile(r"(round[0-9]+|stage)\.[\w.-]+")
_HASHED_BYTES = 64 << 20


@dataclass(frozen=True)
class WorkFolder:
    """Its files are renamed into place once whole, so one that exists can be trusted."""

    path: Path

    def of_round(self, number: int, kind: str) -> Path:
        return self.path / f"round{number}.{kind}"

    def of_stage(self, name: str) -> Path:
        return self.path / f"stage.{name}"

    def files(self) -> list[Path]:
        return [each for each in self.path.iterdir() if _OURS.fullmatch(each.name)]


def remembered(
    path: Path | None, compute: Callable[[], Sequence[np.ndarray]]
) -> Sequence[np.ndarray]:
    """Return the arrays that an earlier run left, or else compute and leave them."""
    # A power cut may leave a file empty or damaged, although it was renamed into place.
    if path is not None and path.exists():
        damage = suppress(BadZipFile, EOFError, ValueError)
        with damage, path.open("rb") as kept, np.load(kept, allow_pickle=False) as stored:
            return list(stored.values())
    arrays = compute()
    if path is not None:
        with writing(path) as file:
            np.savez(file, *arrays)
    return arrays


@contextmanager
def working_in(path: Path, inputs: Mapping[str, str]) -> Iterator[WorkFolder]:
    """Claim the folder, and keep what an unfinished run with the same `inputs` left there."""
    with claimed(path):
        folder = WorkFolder(path)
        inputs = {**inputs, "the checkpoint format": _FORMAT_VERSION}
        if not _can_resume(folder, inputs):
            for each in folder.files():
                shutil.rmtree(each) if each.is_dir() else each.unlink()
        write_text(path / _RECORD, json.dumps({"inputs": inputs, "finished": False}, indent=1))
        yield folder
        write_text(path / _RECORD, json.dumps({"inputs": inputs, "finished": True}, indent=1))


def _can_resume(folder: WorkFolder, inputs: dict[str, str]) -> bool:
    try:
        record = json.loads((folder.path / _RECORD).read_bytes())
        before, finished = dict(record["inputs"]), record["finished"]
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        if clashes := folder.files():
            raise InputError(
                f"{folder.path} holds {listed(sorted(x.name for x in clashes))}, which this run "
                "would overwrite; name another --work-dir"
            ) from None
        return False
    if finished or not folder.files():
        return False
    if changed := [name for name in before | inputs if before.get(name) != inputs.get(name)]:
        warn(f"{listed(changed)} changed since the run in {folder.path} stopped; starting afresh")
        return False
    note(f"resuming the run in {folder.path}")
    return True


def digest(*parts: object) -> str:
    """Of bytes, or of values whose `repr` says all about them."""
    found = hashlib.sha256()
    for part in parts:
        data = part if isinstance(part, bytes) else repr(part).encode()
        found.update(b"%d " % len(data))
        found.update(data)
    return found.hexdigest()[:24]


def digest_of_path(path: Path) -> str:
    """Go by content, but for a folder or a huge file by sizes and times."""
    if path.is_file() and path.stat().st_size <= _HASHED_BYTES:
        return digest(path.read_bytes())
    files = sorted(each for each in [path, *path.glob("*")] if each.is_file())
    return digest([(each.name, each.stat().st_size, each.stat().st_mtime_ns) for each in files])
