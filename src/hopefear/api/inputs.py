"""The verbs' arguments: paths, arrays and lists of strings, turned into the package's own types."""

import os
from collections.abc import Iterable, Mapping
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


def load_references(references: References, sentences: int) -> list[Segments]:
    """Return the sets of references; each set has one text per sentence."""
    if isinstance(references, str | os.PathLike):
        return [Segments.read(references)]
    if isinstance(references, Mapping):
        several = {
            key: [own] if isinstance(own, str) else list(own) for key, own in references.items()
        }
        return [
            load_segments(
                {key: "".join(own[at : at + 1]) for key, own in several.items()}, "the references"
            )
            for at in range(max([1, *map(len, several.values())]))
        ]
    sets = list(references)
    if not sets:
        raise InputError("there are no references")
    if all(isinstance(each, str) for each in sets) and not _are_files(sets):
        return [load_segments(sets, "the references")]
    sets = [each if is_path(each) or isinstance(each, Mapping) else list(each) for each in sets]
    lengths = {len(each) for each in sets if isinstance(each, list)}
    if lengths - {sentences}:
        raise InputError(
            f"the references have shape ({len(sets)}, {'/'.join(map(str, sorted(lengths)))}) but "
            f"the hypotheses have shape ({sentences},); pass one list per set of references, "
            f"each with a text for every sentence: shape (sets, {sentences})"
        )
    return [load_segments(each, f"reference set {at + 1}") for at, each in enumerate(sets)]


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
