"""The model folder: a JSON manifest, the weights, and memory-mapped arrays. Nothing is pickled.

The arrays live in a numbered subfolder that the manifest names, so renaming a new manifest into
place replaces the whole model at once. NumPy's files forget that a record type is aligned, so
stored types are packed: a kernel takes only the layout that it declares.
"""

import json
import re
import shutil
import zlib
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, fields, is_dataclass, replace
from functools import partial
from itertools import chain
from os.path import realpath
from pathlib import Path
from types import UnionType
from typing import Any, Union, get_args, get_origin, get_type_hints

import numpy as np

from hopefear import __version__
from hopefear.errors import InputError
from hopefear.files.clashes import OutputFolder
from hopefear.files.lines import is_path
from hopefear.files.output import DRAFT, LOCK, RUN_RECORD, claimed
from hopefear.lists.weight_files import read_weights, write_weights
from hopefear.lists.weights import Weights
from hopefear.models.checksums import checksum, remember, verify
from hopefear.models.layout import Feature
from hopefear.models.model import Model
from hopefear.options.types import FilePath
from hopefear.runtime.parallel import Workers
from hopefear.text.preparation import Preparation
from hopefear.text.protection.masking import Protection

FORMAT_VERSION = 2  # format 1 lacks some parts, which then have their defaults
MANIFEST, WEIGHTS, PREVIOUS_WEIGHTS = "manifest.json", "weights.txt", "weights.previous.txt"
UNFINISHED = "unfinished"  # the work folder of `train`
_ARRAYS = re.compile(r"arrays\.([0-9]+)")
_IN_ARRAYS = (
    "source_vocabulary",
    "target_vocabulary",
    "tables",
    "memory",
    "guesser",
    "sparse",
    "word_classes",
    "word_groups",
    "corpus",
    "annotations",
    "transducer",
    "networks",
)
_SIDES = ("source_text", "target_text")
_FILES = "|".join(map(re.escape, [MANIFEST, WEIGHTS, PREVIOUS_WEIGHTS]))
_OF_MODEL = re.compile(f"{_FILES}|{_ARRAYS.pattern}|{re.escape(LOCK)}")
_OF_ARRAYS = re.compile(rf"{_FILES}|{DRAFT}|({'|'.join(_IN_ARRAYS + _SIDES)})\..*npy")


def load_model(path: FilePath) -> Model:
    """Readers take no lock, so a model that was replaced while it was being opened is read anew."""
    folder = Path(path)
    while True:
        manifest = _read_manifest(folder)
        try:
            model = _model_of(dict(manifest), folder)
        except InputError:
            if _read_manifest(folder) == manifest:
                raise
        else:
            if _read_manifest(folder) == manifest:
                return model


def _model_of(manifest: dict[str, Any], folder: Path) -> Model:
    try:
        if manifest.pop("checksum") != _checksum_of(manifest):
            raise ValueError(f"{MANIFEST} has changed since it was written")
        arrays = folder / f"arrays.{int(manifest['generation'])}"
        verify(_by_path(arrays, manifest["arrays"]))
        kinds = get_type_hints(Model)
        parts = {name: _load(kinds[name], name, arrays, manifest["arrays"]) for name in _IN_ARRAYS}
        for side in _SIDES:
            names = [name for name in manifest["arrays"] if name.startswith(f"{side}.")]
            stored = {x.split(".")[1]: _load(None, x, arrays, manifest["arrays"]) for x in names}
            parts[side] = Preparation.restored(manifest[side], stored)
        weights = _weights_of(folder, arrays)
        return Model(
            kind=manifest["kind"],
            features=[Feature(**each) for each in manifest["features"]],
            weights=replace(weights, frozen=frozenset(manifest["fixed"])),
            search=manifest["search"],
            scoring=manifest["scoring"],
            extraction=manifest["extraction"],
            orthography=manifest.get("orthography", {}),
            languages=manifest.get("languages", ()),
            protection=Protection(**manifest.get("protection", {})),
            **parts,
        )
    except InputError:
        raise
    except (OSError, EOFError, ValueError, KeyError, TypeError) as error:
        problem = f"the model {folder} is damaged ({error})"
        raise InputError(f"{problem}; copy or build it again") from None


def _weights_of(folder: Path, arrays: Path) -> Weights:
    """New weights are written beside the arrays, and stay there if the writer is killed."""
    with suppress(InputError):
        return read_weights(arrays / WEIGHTS)
    return read_weights(folder / WEIGHTS)


@contextmanager
def claimed_for_model(path: FilePath) -> Iterator[None]:
    """Become the one writer of a model folder, or of a new or empty folder."""
    folder = Path(path)
    if (folder / MANIFEST).exists():
        _read_manifest(folder)
    elif folder.is_dir() and _holds_other_files(folder):
        raise InputError(f"{path} holds other files and no model; name a new or empty folder")
    with claimed(folder):
        yield


def _holds_other_files(folder: Path) -> bool:
    """For a folder with no manifest. Once a run has begun, only clashing names count."""
    others = {each.name for each in set(folder.iterdir()).difference(_array_folders(folder))}
    if LOCK in others or (folder / UNFINISHED / RUN_RECORD).exists():
        return bool(others & {WEIGHTS, PREVIOUS_WEIGHTS})
    return bool(others)


def _array_folders(folder: Path) -> list[Path]:
    """Those of this model and of interrupted runs, but not a user's with such a name."""
    return [
        each
        for each in OutputFolder(folder, _ARRAYS).entries()
        if each.is_dir() and (not any(each.iterdir()) or OutputFolder(each, _OF_ARRAYS).entries())
    ]


def _remove_files(folder: Path, names: re.Pattern[str]) -> None:
    """Remove these files, then the folder if it is empty. Of a link, remove only the link."""
    with suppress(OSError):
        if folder.is_symlink():
            folder.unlink()
        for each in OutputFolder(folder, names).entries():
            each.unlink()
        folder.rmdir()


def remove_model(folder: Path) -> None:
    (folder / MANIFEST).unlink(missing_ok=True)
    for each in _array_folders(folder):
        _remove_files(each, _OF_ARRAYS)
    _remove_files(folder, _OF_ARRAYS)


def save_model(model: Model, path: FilePath, workers: Workers) -> None:
    """Write to a claimed folder. Whatever happens, it holds the old model or the new one."""
    folder = Path(path)
    old, taken = _array_folders(folder), OutputFolder(folder, _ARRAYS).entries()
    generation = 1 + max((int(each.suffix[1:]) for each in taken), default=0)
    arrays, texts = folder / f"arrays.{generation}", {}
    named = dict(chain(*(_arrays_of(getattr(model, part), part) for part in _IN_ARRAYS)))
    for side in _SIDES:
        texts[side], stored = getattr(model, side).stored()
        named |= {f"{side}.{name}": array for name, array in stored.items()}
    try:
        arrays.mkdir()
        saving = (partial(_save, array, arrays / f"{name}.npy") for name, array in named.items())
        checksums = dict(zip(named, workers.together(*saving)))
        write_weights(model.weights, arrays / WEIGHTS)
        manifest: dict[str, Any] = {
            "format": "hopefear model",
            "version": FORMAT_VERSION,
            "written by": __version__,
            "kind": model.kind,
            "features": [each._asdict() for each in model.features],
            "fixed": sorted(model.weights.frozen),
            "search": dict(model.search),
            "scoring": dict(model.scoring),
            "extraction": dict(model.extraction),
            "orthography": dict(model.orthography),
            "languages": list(model.languages),
            "protection": asdict(model.protection),
            **texts,
            "generation": generation,
            "arrays": checksums,
        }
        remember(_by_path(arrays, manifest["arrays"]))
        manifest["checksum"] = _checksum_of(manifest)
        text = json.dumps(manifest, indent=1, ensure_ascii=False) + "\n"
        (arrays / MANIFEST).write_bytes(text.encode())
        (arrays / MANIFEST).replace(folder / MANIFEST)
    except (OSError, InputError) as error:
        shutil.rmtree(arrays, ignore_errors=True)
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"cannot write {path}: {cause}") from None
    _promote_weights(folder, arrays)
    for each in old:
        _remove_files(each, _OF_ARRAYS)


def _save(array: np.ndarray, path: Path) -> int:
    """Return the file's checksum."""
    stored = array.base
    if isinstance(stored, np.memmap) and stored.filename and stored.shape == array.shape:
        shutil.copyfile(stored.filename, path)  # which keeps its pages out of our memory
    else:
        np.save(path, array, allow_pickle=False)
    return checksum(path)


def model_output(path: FilePath) -> OutputFolder:
    return OutputFolder(Path(path), _OF_MODEL)


def model_files(path: FilePath) -> list[Path]:
    """What no other output may overwrite."""
    return model_output(path).entries()


def unless_kept(weights: object, model: FilePath) -> object:
    """None for the model's weights file, which may be an input although the run replaces it."""
    is_kept = is_path(weights) and realpath(weights) == realpath(Path(model, WEIGHTS))
    return None if is_kept else weights


def replace_weights(weights: Weights, path: FilePath) -> None:
    """Give a claimed model new weights, and keep the present ones beside them."""
    folder = Path(path)
    arrays = folder / f"arrays.{_read_manifest(folder)['generation']}"
    if (arrays / WEIGHTS).exists():
        _promote_weights(folder, arrays)
    write_weights(weights, arrays / WEIGHTS)
    _promote_weights(folder, arrays)


def _promote_weights(folder: Path, arrays: Path) -> None:
    if (folder / WEIGHTS).exists():
        # A copy, so that a reader never finds the folder without weights.
        shutil.copyfile(folder / WEIGHTS, arrays / PREVIOUS_WEIGHTS)
        (arrays / PREVIOUS_WEIGHTS).replace(folder / PREVIOUS_WEIGHTS)
    (arrays / WEIGHTS).replace(folder / WEIGHTS)


def _read_manifest(folder: Path) -> dict[str, Any]:
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
    except (FileNotFoundError, NotADirectoryError):
        cause = f"it has no {MANIFEST}" if folder.exists() else "it does not exist"
        remedy = "make one with `hopefear train` or `import`"
        raise InputError(f"{folder} is not a model folder: {cause}; {remedy}") from None
    except (ValueError, RecursionError):
        manifest = None
    if not isinstance(manifest, dict) or manifest.get("format") != "hopefear model":
        raise InputError(f"{folder / MANIFEST} is damaged, or is not the manifest of a model")
    if manifest.get("version") not in range(1, FORMAT_VERSION + 1):
        raise InputError(
            f"{folder} has format version {manifest.get('version')}, and this release reads "
            f"up to {FORMAT_VERSION}; upgrade hopefear"
        )
    return manifest


def _members(kind: Any) -> list[str]:
    return [each.name for each in fields(kind)] if is_dataclass(kind) else list(kind._fields)


def _arrays_of(value: Any, name: str) -> Iterator[tuple[str, np.ndarray]]:
    if isinstance(value, np.ndarray):
        yield name, np.ascontiguousarray(value)
        return
    for member in () if value is None else _members(type(value)):
        yield from _arrays_of(getattr(value, member), f"{name}.{member}")


def _load(kind: Any, name: str, arrays: Path, stored: Collection[str]) -> Any:
    if get_origin(kind) in (Union, UnionType):
        is_stored = any(each.startswith(f"{name}.") for each in stored)
        return _load(get_args(kind)[0], name, arrays, stored) if is_stored else None
    # How NumPy spells an array's type varies with its version, so anything else is an array.
    if not (is_dataclass(kind) or hasattr(kind, "_fields")):
        return np.asarray(np.load(arrays / f"{name}.npy", mmap_mode="r", allow_pickle=False))
    kinds = get_type_hints(kind)
    return kind(*(_load(kinds[each], f"{name}.{each}", arrays, stored) for each in _members(kind)))


def _by_path(arrays: Path, checksums: dict[str, int]) -> dict[Path, int]:
    return {arrays / f"{name}.npy": value for name, value in checksums.items()}


def _checksum_of(manifest: dict[str, Any]) -> int:
    return zlib.crc32(json.dumps(manifest).encode())
