"""The verbs' arguments: paths, arrays and lists of strings, turned into the package's own types."""

import os
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from typing import Any

from hopefear.errors import InputError
from hopefear.text.fields import RIGHT_ANSWER_FIELDS
from hopefear.text.files import FilePath
from hopefear.text.segment_files import read_segments, sets_of
from hopefear.text.segments import Segments
from hopefear.text.store import Texts

Hypotheses = FilePath | Iterable[str] | Mapping[Any, str]
References = FilePath | Iterable[Any] | Mapping[Any, Any]


def load_sets(
    texts: References, name: str, fields: Sequence[str], keyed: bool | None
) -> list[Segments]:
    """Take a path, a list of strings or a mapping from ids to strings; or a list of those."""
    if isinstance(texts, str | os.PathLike):
        return read_segments(texts, fields, keyed)
    if _is_indexed_by_id(texts):
        texts = dict(texts.items())  # type: ignore[union-attr]
    if isinstance(texts, Mapping):
        own = [[each] if isinstance(each, str) else list(each) for each in texts.values()]
        Texts.checked(chain(*own), name)
        return sets_of(name, own, [str(key) for key in texts])
    if not (sets := list(texts)):
        raise InputError(f"nothing was given as {name}")
    if not any(
        isinstance(x, os.PathLike | Iterable) and not isinstance(x, str) for x in sets
    ) and not _are_files(sets):
        return [Segments(name, Texts.checked(sets, name))]
    inner = (
        [Segments(name, Texts.checked(own, name))]
        if isinstance(own, list | tuple)
        else load_sets(own, name, fields, keyed)
        for own in sets
    )
    return list(chain(*inner))


def _is_indexed_by_id(series: Any) -> bool:
    """Whether this is a pandas series whose index is more than row numbers."""
    index: Any = getattr(series, "index", None)
    return hasattr(index, "dtype") and (index.name is not None or index.dtype.kind not in "iu")


def load_references(
    references: References, sentences: int | None, keyed: bool | None
) -> list[Segments]:
    """Return the sets of references; each set has one text per sentence."""
    sets = load_sets(references, "the references", RIGHT_ANSWER_FIELDS, keyed)
    nested = references if isinstance(references, Sequence) else ()
    lengths = {len(each) for each in nested if isinstance(each, list | tuple)}
    if sentences is not None and lengths - {sentences}:
        raise InputError(
            f"the references have shape ({len(sets)}, {'/'.join(map(str, sorted(lengths)))}) but "
            f"the hypotheses have shape ({sentences},); pass one list per set of references, "
            f"each with a text for every sentence: shape (sets, {sentences})"
        )
    return sets


def _are_files(texts: list[Any]) -> bool:
    """Strings are paths if the first names a file, and none reads like a sentence instead."""
    if not all(isinstance(text, str) for text in texts):
        return False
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
