"""JSON and other objects: flat rows, nested objects and parallel arrays, made flat."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from operator import itemgetter
from typing import Any

import numpy as np

from hopefear.errors import InputError, line_error
from hopefear.nbest.candidates import ABSENT, Candidates
from hopefear.nbest.names import column_names
from hopefear.nbest.numbers import is_usable
from hopefear.nbest.readers.records import POSITION, Records, candidates_of, check_cells
from hopefear.nbest.reading import Reading
from hopefear.text.fields import (
    ID_FIELDS,
    REFERENCE_FIELDS,
    TEXT_FIELDS,
    Batch,
    Record,
    find_field,
    is_one_of,
    not_an_object,
)

_LISTS = (list, tuple, np.ndarray)
SCALARS = frozenset([str, int, float, bool, type(None)])
_SCORE_HOLDERS = ("features", "scores")
_ROWS_AT_A_TIME = 10_000
_DEEPEST = 8


def read_nested(source: str, batches: Iterable[Batch], reading: Reading) -> Candidates:
    records = Records(source)
    for lines, values in batches:
        if (columns := _flat_columns(values)) is not None:
            records.extend(lines, columns)
            continue
        rows = _rows(source, zip(lines, values), reading)
        while batch := list(islice(rows, _ROWS_AT_A_TIME)):
            own_lines, flat = zip(*batch)
            names = dict.fromkeys(chain.from_iterable(flat))
            check_cells(source, len(names), len(flat))
            records.extend(own_lines, {x: [row.get(x, ABSENT) for row in flat] for x in names})
    return candidates_of(records, reading)


def _flat_columns(values: Sequence[Any]) -> dict[str, list[Any]] | None:
    """Usually all are flat and have the same fields, and then no row need be looked at alone."""
    if set(map(type, values)) != {dict} or len(set(map(len, values))) > 1:
        return None
    try:
        columns = {name: list(map(itemgetter(name), values)) for name in values[0]}
    except KeyError:
        return None
    return columns if all(SCALARS.issuperset(map(type, x)) for x in columns.values()) else None


def _rows(
    source: str, values: Iterable[tuple[int, Any]], reading: Reading
) -> Iterator[tuple[int, Record]]:
    position = 0
    for line, value in values:
        if type(value) is dict and SCALARS.issuperset(map(type, value.values())):
            yield line, value
            continue
        for record in _objects(value, reading):
            if not isinstance(record, Mapping):
                raise not_an_object(source, line, record)
            try:
                candidates = _candidates(record, reading)
            except InputError as error:
                raise line_error(source, line, str(error)) from None
            if candidates is None:
                yield line, _flat(record)
                continue
            position += 1
            yield from ((line, row | {POSITION: position - 1}) for row in candidates)


def _objects(value: Any, reading: Reading) -> list[Any]:
    """A whole document is a list of records or of lists, or maps each id to one of those."""
    if isinstance(value, list):
        return [{"candidates": each} if isinstance(each, list) else each for each in value]
    if not isinstance(value, Mapping) or any(type(x) in SCALARS for x in value.values()):
        return [value]
    if {"columns", "data"} <= value.keys():  # this and the next are what pandas writes
        return [dict(zip(value["columns"], row)) for row in value["data"]]
    if text := _text_field(value, reading):
        if all(isinstance(each, Mapping) for each in value.values()):
            return [{name: own.get(row) for name, own in value.items()} for row in value[text]]
        return [value]
    name = reading.id or "id"
    return [
        {name: key, **each} if isinstance(each, Mapping) else {name: key, "candidates": each}
        for key, each in value.items()
    ]


def _candidates(record: Mapping[str, Any], reading: Reading) -> list[Record] | None:
    """Return a row per candidate if the record is a whole sentence, and None if it is one row."""
    flat = _flat(record, split_lists=False)
    lists = {name: list(value) for name, value in flat.items() if isinstance(value, _LISTS)}
    if (holder := _holder(flat, lists, reading)) is None:
        return _numbered_candidates(record, reading)
    rows = [_flat(each) for each in _as_objects(holder, lists.pop(holder), reading)]
    if not rows:
        raise InputError(f"{holder} is empty, and a sentence needs a candidate")
    shared = {name: value for name, value in flat.items() if name != holder}
    for name, values in lists.items():
        if len(values) == len(rows) and not is_one_of(name, REFERENCE_FIELDS):
            rows = [_flat({name: value}) | row for row, value in zip(rows, shared.pop(name))]
    return _with_shared(rows, shared, reading)


def _numbered_candidates(record: Mapping[str, Any], reading: Reading) -> list[Record] | None:
    """Candidates may be objects under numbered keys: `hyp_1`, `hyp_2`, ..."""
    own = {key: x for key, x in record.items() if isinstance(x, Mapping) and key[-1:].isdigit()}
    if not own or not all(_text_field(each, reading) for each in own.values()):
        return None
    shared = _flat({name: value for name, value in record.items() if name not in own})
    return _with_shared([_flat(each) for each in own.values()], shared, reading)


def _holder(record: Record, lists: Mapping[str, list[Any]], reading: Reading) -> str | None:
    """The field that lists the candidates, as texts or as objects."""
    worded = [name for name, own in lists.items() if not any(map(is_usable, own[:1]))]
    objects = {name: own[0] for name, own in lists.items() if own and isinstance(own[0], Mapping)}
    with_text = [name for name, first in objects.items() if _text_field(_flat(first), reading)]
    if reading.text in worded:
        return reading.text
    if _text_field({k: v for k, v in record.items() if isinstance(v, str)}, reading):
        # This may be one candidate, beside a list of its words or of the right answers.
        rivals = with_text if reading.text else worded
        return find_field(
            rivals, [name for name in TEXT_FIELDS if name not in ("answer", "sentence")]
        )
    return next(iter(with_text), None) or find_field(worded, TEXT_FIELDS)


def _as_objects(holder: str, items: list[Any], reading: Reading) -> Iterator[Mapping[str, Any]]:
    for item in items:
        if isinstance(item, Mapping):
            yield item
        elif isinstance(item, _LISTS) and len(item):
            # NeMo's beams are pairs of a text and a score.
            text = holder if holder == reading.text else "text"
            yield {text: item[0], **dict(zip(column_names("score", len(item) - 1), item[1:]))}
        else:
            yield {holder: item}


def _with_shared(rows: list[Record], shared: Record, reading: Reading) -> list[Record]:
    """The sentence's id outranks a candidate's own, and a candidate's text the sentence's."""
    key = reading.id or find_field(shared, ID_FIELDS)
    texts = {name for name in shared if name in rows[0] or is_one_of(name, TEXT_FIELDS)} - {key}
    ids = {
        name for name in rows[0] if is_one_of(name, ID_FIELDS) and not is_one_of(name, TEXT_FIELDS)
    }
    if key not in shared:
        ids = {name for name in ids - {key} if len({str(row.get(name)) for row in rows}) > 1}
    outer = _prefixed(shared, texts, "sentence.")
    return [outer | _prefixed(row, ids, "candidate.") for row in rows]


def _prefixed(record: Record, names: set[str], prefix: str) -> Record:
    return (
        {prefix * (name in names) + name: value for name, value in record.items()}
        if names
        else record
    )


def _text_field(record: Mapping[str, Any], reading: Reading) -> str | None:
    if reading.text:
        return reading.text if reading.text in record else None
    return find_field(record, TEXT_FIELDS)


def _flat(record: Mapping[str, Any], split_lists: bool = True, depth: int = 0) -> Record:
    """Inner fields become `outer.inner`, except those of `features` and `scores`."""
    flat = {}
    for name, value in record.items():
        if type(value) in SCALARS:
            flat[name] = value
        elif isinstance(value, Mapping) and depth < _DEEPEST:
            for inner, own in _flat(value, split_lists, depth + 1).items():
                bare = name in _SCORE_HOLDERS and inner not in record and inner not in flat
                flat[inner if bare else f"{name}.{inner}"] = own
        elif isinstance(value, _LISTS) and split_lists and name in _SCORE_HOLDERS:
            flat.update(zip(column_names(name, len(value)), value))
        else:
            flat[name] = value
    return flat
