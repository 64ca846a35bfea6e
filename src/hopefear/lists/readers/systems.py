"""One output per system, with a text for each sentence, as lists with the field `system`."""

import re
from collections.abc import Collection, Mapping, Sequence
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hopefear.errors import InputError, listed, note
from hopefear.files.ids import Evidence
from hopefear.files.segments import Segments
from hopefear.lists.candidates import Candidates
from hopefear.lists.categories import categorical_fields
from hopefear.lists.features import Features
from hopefear.lists.reading import ReaderOptions
from hopefear.options.types import FilePath
from hopefear.runtime.arrays import Flags
from hopefear.text.store import Texts

FIELD = "system"
_COMPRESSED = re.compile(r"(?<=.)\.(gz|bz2|xz|zst)$")


def system_names(paths: Sequence[FilePath], known: Collection[str]) -> list[str]:
    """Name each file by what sets it apart, so that `dev.A.txt` and `test.A.txt` are both `A`.

    Among other files less or more may set it apart, so a `known` name is looked for too.
    """
    whole = [Path(path).absolute() for path in paths]
    if len(set(whole)) < len(whole):
        twice = next(path for path, each in zip(paths, whole) if whole.count(each) > 1)
        raise InputError(f"{twice} is given twice; give each system's output once")
    parts = [_COMPRESSED.sub("", path.name).split(".") for path in whole]
    if len(set(map(tuple, parts))) < len(parts):
        parts = [[*path.parent.parts, *path.name.split(".")] for path in whole]
    names = list(map(".".join, _without_shared_ends(parts)))
    if set(names).isdisjoint(known) and len(known) == len(names):
        # As with `dev_A` and `test_A`, where more than a dot's worth has changed.
        by_core = dict(zip(_cores(list(known)), known))
        if by_core.keys() == set(cores := _cores(names)) and len(by_core) == len(names):
            return [by_core[core] for core in cores]
    dotted = [f".{'.'.join(each)}." for each in parts]
    for name in sorted(set(known) - set(names), key=lambda name: (-len(name), name)):
        holders = [at for at, x in enumerate(dotted) if f".{name}." in x and names[at] not in known]
        if len(holders) == 1:
            names[holders[0]] = name
    return names


def _without_shared_ends(parts: list[list[str]]) -> list[list[str]]:
    if len(parts) == 1:
        return [parts[0][:-1] or parts[0]]
    spare = min(map(len, parts)) - 1
    tail = min(_shared_opening([each[::-1] for each in parts]), spare)
    head = min(_shared_opening(parts), spare - tail)
    return [each[head : len(each) - tail] for each in parts]


def _shared_opening(parts: list[list[str]]) -> int:
    return len(list(takewhile(lambda column: len(set(column)) == 1, zip(*parts))))


def _cores(names: list[str]) -> list[str]:
    return list(map("".join, _without_shared_ends([re.split("([._-])", x) for x in names])))


def systems_as_lists(outputs: Mapping[str, Segments], reading: ReaderOptions) -> Candidates:
    each_output = list(outputs.values())
    source = listed((each.source for each in each_output), 3)
    if _have_ids(each_output, reading):
        ids, lines, answered = _by_id(each_output, reading.lenient)
    else:
        ids, lines, answered = _by_line(each_output)
    if not ids:
        raise InputError(f"there is no text in {source}")
    sentences, systems = answered.nonzero()
    texts = Texts.of(map(str.strip, Texts.joined(lines).take(systems * len(ids) + sentences)))
    fields = {FIELD: Texts.of(outputs).take(np.ascontiguousarray(systems))}
    note(f"systems: {listed(outputs, 20)}")
    return Candidates(
        source,
        ids,
        np.ascontiguousarray(sentences),
        texts,
        Features.none(len(texts)),
        np.full(len(texts), np.nan),
        fields,
        kind="systems",
        categorical=categorical_fields(source, fields, sentences, reading),
    )


class _LinedUp(NamedTuple):
    ids: list[str]
    lines: list[Texts]  # per system, a text for each id
    answered: Flags  # (ids, systems)


def _have_ids(outputs: list[Segments], reading: ReaderOptions) -> bool:
    if reading.has_ids is not None:
        return reading.has_ids
    keyed = [each for each in outputs if each.evidence == Evidence.CERTAIN]
    plain = [each for each in outputs if each.evidence != Evidence.CERTAIN]
    if keyed and plain:
        raise InputError(
            f"{keyed[0].described}, but those of {plain[0].source} do not; give every file ids, "
            "or none"
        )
    return bool(keyed)


def _by_id(outputs: list[Segments], lenient: bool) -> _LinedUp:
    ids = list(dict.fromkeys(key for each in outputs for key in each.keyed.keys))
    others = "the other systems; add it, or pass --missing worst"
    lines = [each.joined_to(ids, others, lenient) for each in outputs]
    own_ids = [set(each.keyed.keys) for each in outputs]
    return _LinedUp(ids, lines, np.array([[key in own for own in own_ids] for key in ids]))


def _by_line(outputs: list[Segments]) -> _LinedUp:
    longest = max(outputs, key=lambda each: len(each.trimmed(0)))
    count = len(longest.trimmed(0) if longest.is_file else longest.texts)
    lines = [each.counted_as(count, longest.source, "line") for each in outputs]
    return _LinedUp(list(map(str, range(count))), lines, np.ones((count, len(outputs)), bool))
