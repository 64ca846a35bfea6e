"""The verbs' arguments: paths, arrays and lists of strings, turned into the package's own types."""

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from hopefear.errors import InputError
from hopefear.text.files import FilePath
from hopefear.text.segments import Segments
from hopefear.text.store import Texts

Hypotheses = FilePath | Iterable[str] | Mapping[Any, str]
References = FilePath | Iterable[Any] | Mapping[Any, Any]


def is_path(value: object) -> bool:
    return isinstance(value, str | os.PathLike)


def load_segments(texts: Hypotheses, name: str) -> Segments:
    if isinstance(texts, str | os.PathLike):
        return Segments.read(texts)
    if isinstance(texts, Mapping):
        return Segments(name, strings(texts.values(), name), [str(key) for key in texts])
    return Segments(name, strings(texts, name))


def strings(values: Iterable[Any], name: str) -> Texts:
    texts = list(values)
    for index, text in enumerate(texts):
        if not isinstance(text, str):
            raise InputError(f"{name} must be strings, but item {index} is {type(text).__name__}")
    return Texts.of(texts)


def load_sets(texts: References, name: str) -> list[Segments]:
    """Take one set of texts, as `load_segments` does, or a list of sets."""
    if isinstance(texts, str | os.PathLike):
        return [Segments.read(texts)]
    if isinstance(texts, Mapping):
        own = {key: [each] if isinstance(each, str) else list(each) for key, each in texts.items()}
        return [
            load_segments({key: "".join(each[at : at + 1]) for key, each in own.items()}, name)
            for at in range(max([1, *map(len, own.values())]))
        ]
    sets = list(texts)
    if not sets:
        raise InputError(f"nothing was given as {name}")
    if all(isinstance(each, str) for each in sets) and not _are_files(sets):
        return [load_segments(sets, name)]
    return [load_segments(each, f"set {at + 1} of {name}") for at, each in enumerate(sets)]


def load_references(references: References, sentences: int) -> list[Segments]:
    """Return the sets of references; each set has one text per sentence."""
    sets = load_sets(references, "the references")
    nested = references if isinstance(references, Sequence) else ()
    lengths = {len(each) for each in nested if isinstance(each, list | tuple)}
    if lengths - {sentences}:
        raise InputError(
            f"the references have shape ({len(sets)}, {'/'.join(map(str, sorted(lengths)))}) but "
            f"the hypotheses have shape ({sentences},); pass one list per set of references, "
            f"each with a text for every sentence: shape (sets, {sentences})"
        )
    return sets


def _are_files(texts: list[str]) -> bool:
    """Strings are paths if the first names a file, and none reads like a sentence instead."""
    return os.path.isfile(texts[0]) and all(  # noqa: PTH113  (it takes any string)
        os.path.isfile(text) or os.sep in text or " " not in text  # noqa: PTH113
        for text in texts
    )


def paths_in(*arguments: object) -> list[FilePath]:
    """The arguments that may name files, for checking that an output overwrites none."""
    items = [
        item
        for argument in arguments
        for item in (argument if isinstance(argument, list | tuple) else [argument])
    ]
    return [item for item in items if isinstance(item, str | os.PathLike) and os.path.exists(item)]  # noqa: PTH110
