"""Which speaker or document each sentence belongs to, as `--group` gives it."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from hopefear.errors import InputError, listed
from hopefear.files.ids import are_numbers, nearly_all
from hopefear.files.lines import is_path
from hopefear.files.segment_files import read_field, read_segments
from hopefear.files.segments import Segments, first_lines
from hopefear.options.types import FilePath
from hopefear.runtime.arrays import Ints

_GROUP_FIELDS = ("group", "speaker", "speaker_id", "spk", "document", "doc_id")


def id_prefixes(ids: Sequence[str]) -> list[str]:
    return [re.split("[-_]", key)[0] for key in ids]


def names_field(group: object) -> bool:
    """Whether `--group` can only be meant as the name of a field."""
    if not is_path(group) or group in ("prefix", "none", "-"):
        return False
    return not os.access(group, os.F_OK) or Path(group).is_dir()


def group_label(group: object) -> str:
    if not is_path(group):
        return "group"
    return "id prefix" if group == "prefix" else str(group)


def group_values(
    group: FilePath | Iterable[Any],
    count: int,
    ids: Sequence[str] | None,
    holders: Sequence[str] = (),
) -> list[Any]:
    """A value for each of `count` sentences. A field is looked for in the files `holders`."""
    if isinstance(group, Mapping):
        return _by_id({str(key): x for key, x in group.items()}, "`group`", count, ids)
    if not is_path(group):
        if len(values := list(group)) != count:  # type: ignore[arg-type]
            raise InputError(f"`group` has {len(values)} values for {count} sentences")
        return values
    if group == "none":
        return list(range(count))
    if group == "prefix":
        if ids is None:
            raise InputError("--group prefix needs ids, and these sentences pair by line")
        return id_prefixes(ids)
    found = _field(str(group), holders) if names_field(group) else _file(group)
    if found.ids is None:
        return list(map(str.strip, found.counted_as(count, "the text", "sentence")))
    return _by_id(found.by_key(), f"--group {group}", count, ids)


def numbered_groups(values: Iterable[Any]) -> Ints:
    """Number the groups from 0. A sentence without a value is a group by itself."""
    numbers: dict[int | str, int] = {}
    keys = (at if x is None or str(x) in ("", "nan") else str(x) for at, x in enumerate(values))
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys], np.int64)


def _field(name: str, holders: Sequence[str]) -> Segments:
    for path in filter(os.path.isfile, holders):
        if found := read_field(path, name):
            return found
    raise InputError(f"--group {name} is neither a file nor a field of {listed(holders)}")


def _file(path: FilePath) -> Segments:
    """Its lines are `id group`, or a group alone. In `news doc1`, the first words repeat."""
    found = read_segments(path, _GROUP_FIELDS, None)[0]
    if found.ids is not None or found.layout:
        return found.keyed
    sample = first_lines(found.texts)
    has_pairs = 2 * sum(len(line.split()) > 1 for line in sample) > len(sample)
    return found.keyed if has_pairs and nearly_all(len(set(found.keys)), len(found.keys)) else found


def _by_id(
    values: Mapping[str, Any], name: str, count: int, ids: Sequence[str] | None
) -> list[Any]:
    if ids is None:
        if len(values) != count or not are_numbers(values):
            raise InputError(
                f"{name} goes by id, but the sentences have none; give a group for each of their "
                f"{count:,} lines, in order"
            )
        ids = sorted(values, key=int)
    if lacking := [key for key in ids if key not in values]:
        raise InputError(f"{name} has no value for id {listed(lacking)}")
    return [values[key] for key in ids]
