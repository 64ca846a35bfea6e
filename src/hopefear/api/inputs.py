"""The verbs' arguments: paths, arrays and lists of strings, turned into the package's own types."""

import os
import re
from collections import Counter
from collections.abc import Iterable, KeysView, Mapping, Sequence, Set
from dataclasses import replace
from itertools import chain, combinations
from string import digits
from typing import Any

from hopefear.errors import InputError, listed, note
from hopefear.files.fields import RIGHT_ANSWER_FIELDS, TEXT_FIELDS
from hopefear.files.segment_files import read_segments, sets_of
from hopefear.files.segments import Segments
from hopefear.metrics.metric import metric_named
from hopefear.metrics.ranking import RankingMetric
from hopefear.options.declaring import Arguments
from hopefear.options.scoring import ScoringOptions
from hopefear.options.types import Hypotheses, Lines, References
from hopefear.text.store import Texts

_PATH = re.compile(r".*[/\\].*|\S*\.\w+")


def load_sets(
    texts: References, name: str, fields: Sequence[str], keyed: bool | None
) -> list[Segments]:
    """Take a path, a list of strings or a mapping from ids to strings; or a list of those."""
    if isinstance(texts, str | os.PathLike):
        return read_segments(texts, fields, keyed)
    if isinstance(texts, Set) and not isinstance(texts, KeysView):
        raise InputError(f"a set has no order; pass {name} as a list")
    if hasattr(texts, "columns") and hasattr(texts, "index"):
        raise InputError(f"pass a column as {name}, or a list of columns, not a whole data frame")
    if isinstance(texts, Mapping) or _is_indexed_by_id(texts):
        return _of_items(list(texts.items()), name)  # type: ignore[union-attr]
    if not (sets := list(texts)):
        raise InputError(f"nothing was given as {name}")
    if _are_files(sets):
        note(f"{name}: read from the files {listed(sets)}")
    elif not any(isinstance(x, os.PathLike | Iterable) and not isinstance(x, str) for x in sets):
        return [Segments(name, Texts.checked(sets, name))]
    inner = (
        [Segments(name, Texts.checked(each, name))]
        if isinstance(each, list | tuple)
        else load_sets(each, name, fields, keyed)
        for each in sets
    )
    return list(chain(*inner))


def load_output(hypotheses: Hypotheses, keyed: bool | None, name: str) -> Segments:
    """Take one text per sentence, where strings in a list are never paths."""
    if isinstance(hypotheses, list | tuple) and hypotheses and _are_files(hypotheses):
        if len(hypotheses) == 1:
            raise InputError(
                f"the one hypothesis, {hypotheses[0]!r}, names a file; to read that, pass it "
                "without the list, and to score the name, pass a mapping from an id to it"
            )
        return Segments(name, Texts.checked(hypotheses, name))
    outputs = load_sets(hypotheses, name, TEXT_FIELDS, keyed)
    if len(outputs) > 1:
        raise InputError("`score` takes one hypothesis per sentence; `compare` takes several")
    return outputs[0]


def _of_items(items: list[tuple[Any, Any]], name: str) -> list[Segments]:
    ids = [str(key) for key, _ in items]
    if repeated := [key for key, count in Counter(ids).items() if count > 1]:
        remedy = "keep one, or pass a plain list"
        raise InputError(f"id {listed(repeated)} occurs twice in {name}; {remedy}")
    texts = [
        list(x) if isinstance(x, Iterable) and not isinstance(x, str) else [x] for _, x in items
    ]
    Texts.checked(chain(*texts), name)
    return sets_of(name, texts, ids)


def check_row_orders(*arguments: Any, ids: Sequence[str] | None = None) -> None:
    """Series with the same row numbers in different orders could pair by number or by place."""
    series = (x for each in arguments for x in (each if isinstance(each, list | tuple) else [each]))
    orders = [
        list(map(str, each.index))
        for each in series
        if hasattr(getattr(each, "index", None), "dtype") and not _is_indexed_by_id(each)
    ]
    for one, other in combinations([*orders, list(ids or ())], 2):
        if one != other and sorted(one) == sorted(other):
            raise InputError(
                "a series has the same row numbers as what it is paired with, in another order; "
                "use .sort_index() to pair them by number, or .tolist() to pair them as they stand"
            )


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


def _are_files(texts: Sequence[Any]) -> bool:
    """Strings are paths if the first names a file, and the others do or are mistyped paths."""
    if not all(isinstance(text, str) for text in texts):
        return False
    stem = texts[0].rstrip(digits)
    return os.path.isfile(texts[0]) and all(  # noqa: PTH113  (it takes any string)
        os.path.isfile(text) or _PATH.fullmatch(text) or text.rstrip(digits) == stem  # noqa: PTH113
        for text in texts
    )


def scoring_of(arguments: Arguments) -> ScoringOptions:
    """A function is left out, for the caller to treat apart."""
    scoring = arguments.part(ScoringOptions)
    if isinstance(scoring.metric, str):
        if not RankingMetric.parse(scoring.metric):
            metric_named(scoring.metric)
        return scoring
    return replace(scoring, metric=None)


def read_held_out(source: Lines, references: References | None) -> tuple[Segments, list[Segments]]:
    """Read sentences to translate, and check that each set of references has a line for each."""
    from hopefear.files.parallel_corpus import read_lines

    lines = read_lines(source, "the source")
    sets = [] if references is None else load_references(references, len(lines.texts), False)
    texts = lines.trimmed(len(sets[0].texts)) if sets else lines.texts
    if not len(texts):
        raise InputError(f"{lines.source} is empty")
    paired = [Segments(x.source, x.counted_as(len(texts), lines.source, "line")) for x in sets]
    return Segments(lines.source, texts), paired
