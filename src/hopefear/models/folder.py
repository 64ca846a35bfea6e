"""The model folder: a JSON manifest, the weights, and memory-mapped arrays. Nothing is pickled.

The arrays live in a numbered subfolder that the manifest names, so renaming a new manifest into
place replaces the whole model at once. NumPy's files forget that a record type is aligned, so
stored types are declared packed; otherwise each kernel would compile twice.
"""

import json
import re
import shutil
import zlib
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import fields, is_dataclass, replace
from itertools import chain
from pathlib import Path
from types import UnionType
from typing import Any, Union, get_args, get_origin, get_type_hints

import numpy as np

from hopefear import __version__
from hopefear.errors import InputError
from hopefear.models.checksums import checksum, remember, verify
from hopefear.models.layout import Feature
from hopefear.models.model import Model
from hopefear.nbest.weight_files import read_weights, write_weights
from hopefear.nbest.weights import Weights
from hopefear.text.files import FilePath
from hopefear.text.folders import LOCK, claimed
from hopefear.text.output import write_text
from hopefear.text.preparation import Preparation

FORMAT_VERSION = 1
MANIFEST, WEIGHTS, PREVIOUS_WEIGHTS = "manifest.json", "weights.txt", "weights.previous.txt"
_ARRAYS = re.compile(r"arrays\.([0-9]+)")
_IN_ARRAYS = (
    "source_vocabulary",
    "target_vocabulary",
    "tables",
    "guesser",
    "sparse",
    "corpus",
    "annotations",
)
_SIDES = ("source_text", "target_text")


def load_model(path: FilePath) -> Model:
    folder, manifest = Path(path), _read_manifest(Path(path))
    try:
        if manifest.pop("checksum") != _checksum_of(manifest):
            raise ValueError(f"{MANIFEST} has changed since it was written")
        arrays = folder / f"arrays.{int(manifest['generation'])}"
        verify(_by_path(arrays, manifest["arrays"]))
        kinds = get_type_hints(Model)
        parts = {name: _load(kinds[name], name, arrays, manifest["arrays"]) for name in _IN_ARRAYS}
        for side in _SIDES:
            names = [name for name in manifest["arrays"] if name.startswith(f"{side}.")]
            own = {x.split(".")[1]: _load(None, x, arrays, manifest["arrays"]) for x in names}
            parts[side] = Preparation.restored(manifest[side], own)
        # A writer that was killed just after the manifest left the new weights with the arrays.
        weights = read_weights((arrays if (arrays / WEIGHTS).exists() else folder) / WEIGHTS)
        return Model(
            kind=manifest["kind"],
            features=[Feature(**each) for each in manifest["features"]],
            weights=replace(weights, frozen=frozenset(manifest["fixed"])),
            search=manifest["search"],
            scoring=manifest["scoring"],
            extraction=manifest["extraction"],
            languages=manifest.get("languages", ()),
            **parts,
        )
    except InputError:
        raise
    except (OSError, EOFError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"the model {path} is damaged ({error}); copy or build it again") from None


@contextmanager
def claimed_for_model(path: FilePath) -> Iterator[None]:
    """Become the one writer of a model folder, or of a new or empty folder."""
    folder = Path(path)
    is_ours = (folder / LOCK).exists() or (folder / MANIFEST).exists()
    if folder.is_dir() and not is_ours and any(folder.iterdir()):
        raise InputError(f"{path} holds other files and no model; name a new or empty folder")
    if (folder / MANIFEST).exists():
        _read_manifest(folder)
    with claimed(folder):
        yield


def save_model(model: Model, path: FilePath) -> None:
    """Write to a claimed folder. Whatever happens, it holds the old model or the new one."""
    folder = Path(path)
    old = [each for each in folder.iterdir() if _ARRAYS.fullmatch(each.name)]
    generation = 1 + max((int(each.suffix[1:]) for each in old), default=0)
    arrays, texts = folder / f"arrays.{generation}", {}
    named = dict(chain(*(_arrays_of(getattr(model, part), part) for part in _IN_ARRAYS)))
    for side in _SIDES:
        texts[side], own = getattr(model, side).stored()
        named |= {f"{side}.{name}": array for name, array in own.items()}
    try:
        arrays.mkdir()
        for name, array in named.items():
            _save(array, arrays / f"{name}.npy")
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
            "languages": list(model.languages),
            **texts,
            "generation": generation,
            "arrays": {name: checksum(arrays / f"{name}.npy") for name in named},
        }
        remember(_by_path(arrays, manifest["arrays"]))
        manifest["checksum"] = _checksum_of(manifest)
        write_text(folder / MANIFEST, json.dumps(manifest, indent=1, ensure_ascii=False) + "\n")
    except (OSError, InputError) as error:
        shutil.rmtree(arrays, ignore_errors=True)
        raise InputError(
            f"cannot write {path}: {getattr(error, 'strerror', None) or error}"
        ) from None
    _promote_weights(folder, arrays)
    for each in old:
        shutil.rmtree(each, ignore_errors=True)


def _save(array: np.ndarray, path: Path) -> None:
    """Copying a stored array's file keeps its pages out of this process's memory."""
    stored = array.base
    if isinstance(stored, np.memmap) and stored.filename and stored.shape == array.shape:
        shutil.copyfile(stored.filename, path)
    else:
        np.save(path, array, allow_pickle=False)


def own_files(path: FilePath) -> list[Path]:
    """What no other output may overwrite."""
    folder = Path(path)
    return [folder / MANIFEST, folder / f"arrays.{_read_manifest(folder).get('generation')}"]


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
        (folder / WEIGHTS).replace(folder / PREVIOUS_WEIGHTS)
    (arrays / WEIGHTS).replace(folder / WEIGHTS)


def _read_manifest(folder: Path) -> dict[str, Any]:
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
    except (FileNotFoundError, NotADirectoryError):
        cause = f"it has no {MANIFEST}" if folder.exists() else "it does not exist"
        raise InputError(
            f"{folder} is not a model folder: {cause}; make one with `hopefear train` or `import`"
        ) from None
    except (ValueError, RecursionError):
        manifest = None
    if not isinstance(manifest, dict) or manifest.get("format") != "hopefear model":
        raise InputError(f"{folder / MANIFEST} is damaged, or is not the manifest of a model")
    if manifest.get("version") != FORMAT_VERSION:
        raise InputError(
            f"{folder} has format version {manifest.get('version')}, and this release reads "
            f"{FORMAT_VERSION}; upgrade hopefear"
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
    # How NumPy spells an array's type varies with its version, so arrays are what is left.
    if not (is_dataclass(kind) or hasattr(kind, "_fields")):
        return np.asarray(np.load(arrays / f"{name}.npy", mmap_mode="r", allow_pickle=False))
    kinds = get_type_hints(kind)
    return kind(*(_load(kinds[each], f"{name}.{each}", arrays, stored) for each in _members(kind)))


def _by_path(arrays: Path, checksums: dict[str, int]) -> dict[Path, int]:
    return {arrays / f"{name}.npy": value for name, value in checksums.items()}


def _checksum_of(manifest: dict[str, Any]) -> int:
    return zlib.crc32(json.dumps(manifest).encode())
