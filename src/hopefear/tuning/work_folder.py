"""What a long run leaves on disk, so that it can resume."""

import json
import re
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from hopefear.errors import InputError, listed, note, warn
from hopefear.files.clashes import OutputFolder
from hopefear.files.output import DRAFT, LOCK, RUN_RECORD, claimed, write_text, writing
from hopefear.lists.weight_files import write_weights
from hopefear.lists.weights import Weights
from hopefear.models.folder import remove_model
from hopefear.runtime.parallel import Begin, at_once
from hopefear.tuning.resume_keys import ResumeKeys

_FORMAT, _FORMAT_VERSION = "the checkpoint format", "2"
_OURS = re.compile(
    r"round[0-9]+\.(npz|log|nbest|nbest\.partial|(weights|proposed)\.(txt|ini|json))"
    r"|stage\.(source|export|(model|whole)(\.alignments\.npz)?|fold[0-9]+|(epoch|lists)[0-9]+\.npz)"
    r"|stage\.networks(\.whole)?\.npz"
)
_OF_EPOCHS = re.compile(r"stage\.(epoch|lists)[0-9]+\.npz")
_RESERVED = re.compile("|".join([_OURS.pattern, DRAFT, re.escape(RUN_RECORD), re.escape(LOCK)]))


@dataclass(frozen=True)
class WorkFolder:
    """Its files are renamed into place once whole, so one that exists can be trusted."""

    path: Path

    def of_round(self, number: int, kind: str) -> Path:
        return self.path / f"round{number}.{kind}"

    def of_stage(self, name: str) -> Path:
        return self.path / f"stage.{name}"

    @property
    def output(self) -> OutputFolder:
        return OutputFolder(self.path, _RESERVED)

    @property
    def is_format_1(self) -> bool:
        record = _read_record(self.path)
        return record is not None and record["inputs"].get(_FORMAT) == "1"

    def files(self) -> list[Path]:
        return OutputFolder(self.path, _OURS).entries()

    def begin_round(self, number: int, weights: Weights, suffix: str = "txt") -> Path:
        """Write the round's weights, and discard whatever came of other ones."""
        path = self.of_round(number, f"weights.{suffix}")
        if path.exists():
            proposed = self.of_round(number, f"proposed.{suffix}")
            write_weights(weights, proposed)
            is_same = proposed.read_bytes() == path.read_bytes()
            proposed.unlink()
            if is_same:
                return path
            note(f"iteration {number} had other weights before, and is decoded again")
            for each in OutputFolder(self.path, _OF_EPOCHS).entries():
                each.unlink()
        for kind in ("nbest", "npz"):
            self.of_round(number, kind).unlink(missing_ok=True)
        write_weights(weights, path)
        return path

    def clear(self) -> None:
        for each in self.files():
            if each.is_symlink() or not each.is_dir():
                each.unlink()
            elif each == self.of_stage("export"):
                shutil.rmtree(each)
            else:
                remove_model(each)

    def remove(self) -> None:
        """Any files of the user's stay, and then so does the folder."""
        with suppress(OSError):
            self.clear()
            for each in self.output.entries():
                if each.is_file():
                    each.unlink()
            self.path.rmdir()


def recalled(path: Path) -> list[np.ndarray] | None:
    # A power cut may leave a file empty or damaged, although it was renamed into place.
    damage = suppress(FileNotFoundError, BadZipFile, EOFError, ValueError)
    with damage, path.open("rb") as kept, np.load(kept, allow_pickle=False) as stored:
        return list(stored.values())
    return None


def remembered(
    path: Path | None, compute: Callable[[], Sequence[np.ndarray]], begin: Begin = at_once
) -> Sequence[np.ndarray]:
    """Return the arrays that an earlier run left, or else compute them, and `begin` saving them."""
    if path is not None and (kept := recalled(path)) is not None:
        return kept
    arrays = compute()
    if path is not None:
        begin(partial(_leave, arrays, path))
    return arrays


def _leave(arrays: Sequence[np.ndarray], path: Path) -> None:
    with writing(path) as file:
        np.savez(file, *arrays)


@contextmanager
def working_in(path: Path, keys: ResumeKeys) -> Iterator[WorkFolder]:
    """Claim the folder, and keep what an unfinished run with the same inputs left there."""
    with claimed(path):
        folder, record = WorkFolder(path), _read_record(path)
        if record is None and (clashes := folder.files()):
            raise InputError(
                f"{path} holds {listed(x.name for x in clashes)}, which this run would "
                "overwrite; move that away, or name another --work-dir or -o"
            )
        if record is None or not _can_resume(folder, record, keys):
            folder.clear()
            inputs = keys.digests | {_FORMAT: _FORMAT_VERSION}
            record = {"inputs": inputs, "files": keys.files, "finished": False}
            write_text(path / RUN_RECORD, json.dumps(record, indent=1))
        yield folder
        write_text(path / RUN_RECORD, json.dumps(record | {"finished": True}, indent=1))


def _read_record(folder: Path) -> dict[str, Any] | None:
    try:
        record = json.loads((folder / RUN_RECORD).read_bytes())
        inputs, files = dict(record["inputs"]), dict(record.get("files", {}))
        return {"inputs": inputs, "files": files, "finished": record["finished"]}
    except (FileNotFoundError, NotADirectoryError, ValueError, KeyError, TypeError):
        return None


def _can_resume(folder: WorkFolder, record: dict[str, Any], keys: ResumeKeys) -> bool:
    if record["finished"] or not folder.files():
        return False
    before = dict(record["inputs"])
    version = before.pop(_FORMAT, None)
    if version == _FORMAT_VERSION:
        cause = keys.change_since(before, record["files"])
    elif version == "1":
        cause = keys.change_since_format_1(before)
    else:
        cause = f"{_FORMAT} changed"
    if cause:
        warn(f"{cause} since the run in {folder.path} stopped; starting afresh")
        return False
    if version == "1" and (doubt := keys.format_1_doubt()):
        warn(f"the run in {folder.path} is of an earlier release, and {doubt}; starting afresh")
        return False
    note(f"resuming the run in {folder.path}")
    return True
