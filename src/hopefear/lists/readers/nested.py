"""JSON and other objects: flat rows, nested objects and parallel arrays, made flat."""

from array import array
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, count, islice
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from hopefear.errors import InputError, counted, line_error
from hopefear.files.decimals import to_number
from hopefear.files.fields import (
    ID_FIELDS,
    REFERENCE_FIELDS,
    TEXT_FIELDS,
    Batch,
    Record,
    find_field,
    is_one_of,
    not_an_object,
)
from hopefear.lists.candidates import Candidates
from hopefear.lists.columns import check_fields, columns_of, stack_fields
from hopefear.lists.names import column_names
from hopefear.lists.numbers import is_usable
from hopefear.lists.readers.answers import failure_of, is_conversation, reply_in
from hopefear.lists.readers.records import FAILURE, POSITION, Records, candidates_of
from hopefear.lists.readers.runs import Runs
from hopefear.lists.readers.steps import LISTS, SCORE_HOLDERS
from hopefear.lists.reading import ReaderOptions

SCALARS = frozenset([str, int, float, bool, type(None)])
# These may as well hold the right answers or the source.
_SURE_TEXT_FIELDS = [name for name in TEXT_FIELDS if name not in ("answer", "sentence")]
_BATCH_CHOICES = ("response.body.choices",)
_ROWS_AT_A_TIME = 10_000
_DEEPEST = 8
_MOST_SHARED = 500  # fields of a sentence, each of which is copied to all its candidates


class FlatRows(NamedTuple):
    """Candidates as columns. If some that cannot win were dropped, `runs` says where."""

    lines: Any
    columns: dict[str, Any]
    runs: Runs


def read_nested(
    source: str, batches: Iterable[Batch | FlatRows], reading: ReaderOptions
) -> Candidates:
    lines, names, runs = array("q"), set[str](), list[Runs]()

    def parts() -> Iterator[tuple[dict[str, Any], int]]:
        for part in _as_columns(source, iter(batches), reading):
            lines.frombytes(np.asarray(part.lines, np.int64).tobytes())
            runs.extend([part.runs] if reading.winners_under else [])
            names.update(part.columns)
            check_fields(source, len(names))
            yield part.columns, len(part.lines)

    columns = stack_fields(parts())
    kept = Runs.joined(runs) if runs else None
    return candidates_of(Records(source, lines, columns, runs=kept), reading)


def _as_columns(
    source: str, batches: Iterator[Batch | FlatRows], reading: ReaderOptions
) -> Iterator[FlatRows]:
    head, positions = list(islice(batches, 2)), count()
    has_lines = sum(len(batch[0]) for batch in head) > 1
    for batch in chain(head, batches):
        if isinstance(batch, FlatRows):
            yield batch
        elif columns := flat_columns(batch[1]):
            yield FlatRows(batch[0], columns, Runs.of_all(len(batch[0])))
        else:
            rows = _rows(source, zip(*batch), positions, has_lines, reading)
            while some := list(islice(rows, _ROWS_AT_A_TIME)):
                lines, flat = zip(*some)
                columns = _whole_columns(flat) or columns_of(enumerate(flat), len(flat))
                yield FlatRows(lines, columns, Runs.of_all(len(lines)))


def _whole_columns(rows: Sequence[Record]) -> dict[str, list[Any]] | None:
    if len(set(map(len, rows))) > 1:
        return None
    try:
        return {name: list(map(itemgetter(name), rows)) for name in rows[0]}
    except KeyError:
        return None


def flat_columns(values: Sequence[Any]) -> dict[str, list[Any]] | None:
    """Usually all are flat and have the same fields, and then no row need be looked at alone."""
    if set(map(type, values)) != {dict} or not _is_flat(values[0]):
        return None
    columns = _whole_columns(values)
    is_flat = columns and all(SCALARS.issuperset(map(type, x)) for x in columns.values())
    return columns if is_flat else None


def _is_flat(value: Any) -> bool:
    """The line of a failed request may look flat, and is no candidate."""
    is_plain = type(value) is dict and SCALARS.issuperset(map(type, value.values()))
    return is_plain and "custom_id" not in value


def _rows(
    source: str,
    values: Iterable[tuple[int, Any]],
    positions: Iterator[int],
    has_lines: bool,
    reading: ReaderOptions,
) -> Iterator[tuple[int, Record]]:
    """If the file `has_lines`, a line's list of candidates is a sentence unless ids say more."""
    for line, value in values:
        if _is_flat(value):
            yield line, value
            continue
        is_sentence = has_lines and isinstance(value, list) and not reading.per_sentence
        of_line: Record = {}
        for record in _objects(value, reading):
            if not isinstance(record, Mapping):
                raise not_an_object(source, line, record)
            try:
                candidates = _candidates(record, reading)
            except InputError as error:
                raise line_error(source, line, str(error)) from None
            if candidates is None:
                of_line = of_line or ({POSITION: next(positions)} if is_sentence else {})
                yield line, flattened(record) | of_line
                continue
            position = next(positions)
            yield from ((line, row | {POSITION: position}) for row in candidates)


def _objects(value: Any, reading: ReaderOptions) -> list[Any]:
    """A whole document is a list of records or of lists, or maps each id to one of those."""
    if isinstance(value, list):
        return [{"candidates": each} if isinstance(each, list) else each for each in value]
    if not isinstance(value, Mapping) or any(type(x) in SCALARS for x in value.values()):
        return [value]
    if {"columns", "data"} <= value.keys():  # this and the next are what pandas writes
        return [dict(zip(value["columns"], row)) for row in value["data"]]
    if text := _text_field(value, reading):
        if all(isinstance(each, Mapping) for each in value.values()):
            rows_named = value[text]
            return [{name: column.get(row) for name, column in value.items()} for row in rows_named]
        return [value]
    name = reading.id or "id"
    return [
        {name: key, **each} if isinstance(each, Mapping) else {name: key, "candidates": each}
        for key, each in value.items()
    ]


def _candidates(record: Mapping[str, Any], reading: ReaderOptions) -> list[Record] | None:
    """Return a row per candidate if the record is a whole sentence, and None if it is one row."""
    flat = flattened(record)
    if failure := failure_of(record):
        flat.pop("response", None)
        return _with_shared([{FAILURE: failure}], flat, reading)
    lists = {
        name: list(value)
        for name, value in flat.items()
        if isinstance(value, LISTS) and not is_conversation(value)
    }
    if (list_field := _list_field(flat, lists, reading)) is None:
        return _numbered_candidates(record, reading)
    rows = [flattened(each) for each in _as_objects(list_field, lists.pop(list_field), reading)]
    shared = {name: value for name, value in flat.items() if name != list_field}
    if not rows:
        if not reading.lenient:
            raise InputError(f"{list_field} is empty; add a candidate, or pass --missing worst")
        shared = {name: value for name, value in shared.items() if lists.get(name) != []}
        return _with_shared([{FAILURE: list_field}], shared, reading)
    for name, values in lists.items():
        if len(values) == len(rows) and not is_one_of(name, REFERENCE_FIELDS):
            rows = [flattened({name: value}) | row for row, value in zip(rows, shared.pop(name))]
        elif name in ("score", "scores") and values:
            raise InputError(
                f"{name} has {counted(len(values), 'value')} for "
                f"{counted(len(rows), 'candidate')}; give one for each, or null where it is missing"
            )
    return _with_shared(rows, shared, reading)


def _numbered_candidates(record: Mapping[str, Any], reading: ReaderOptions) -> list[Record] | None:
    """Candidates may be objects under numbered keys: `hyp_1`, `hyp_2`, ..."""
    found = {key: x for key, x in record.items() if isinstance(x, Mapping) and key[-1:].isdigit()}
    if not found or not all(_text_field(each, reading) for each in found.values()):
        return None
    shared = flattened({name: value for name, value in record.items() if name not in found})
    return _with_shared([flattened(each) for each in found.values()], shared, reading)


def _list_field(
    record: Record, lists: Mapping[str, list[Any]], reading: ReaderOptions
) -> str | None:
    """The field that lists the candidates, as texts or as objects."""
    non_numeric = [name for name, items in lists.items() if not any(map(is_usable, items[:1]))]
    objects = {name: x[0] for name, x in lists.items() if x and isinstance(x[0], Mapping)}
    with_text = [name for name, first in objects.items() if _text_field(flattened(first), reading)]
    if reading.text in non_numeric:
        return reading.text
    if _text_field({k: v for k, v in record.items() if isinstance(v, str)}, reading):
        # This may be one candidate, beside a list of its words or of the right answers.
        possible = with_text if reading.text else non_numeric
        return find_field(possible, _SURE_TEXT_FIELDS) or find_field(with_text, _BATCH_CHOICES)
    if with_text:
        return with_text[0]
    list_field = find_field(non_numeric, TEXT_FIELDS)
    other = find_field(non_numeric, _SURE_TEXT_FIELDS)
    if other and list_field != other and not reading.weights:
        raise InputError(f"the candidates may be {list_field} or {other}; say which with --text")
    return list_field


def _as_objects(
    list_field: str, items: list[Any], reading: ReaderOptions
) -> Iterator[Mapping[str, Any]]:
    text = list_field if list_field == reading.text else "text"
    are_tokens = _are_tokens(items)
    for item in items:
        if isinstance(item, Mapping):
            yield item
        elif are_tokens:
            yield {text: " ".join(item)}
        elif isinstance(item, LISTS) and (reply := reply_in(item)) is not None:
            yield {text: reply}
        elif isinstance(item, LISTS) and len(item):
            # NeMo's beams are pairs of a text and a score.
            yield {text: item[0], **dict(zip(column_names("score", len(item) - 1), item[1:]))}
        else:
            yield {list_field: item}


def _are_tokens(items: list[Any]) -> bool:
    """CTranslate2's hypotheses are lists of tokens, unlike a text with its quoted scores."""
    if not all(isinstance(x, LISTS) and all(isinstance(y, str) for y in x) for x in items):
        return False
    return not all(len(x) == 2 and "." in x[1] and to_number(x[1]) is not None for x in items)


def _with_shared(rows: list[Record], shared: Record, reading: ReaderOptions) -> list[Record]:
    """Where both have one, the id is the sentence's and the text is the candidate's."""
    if len(shared) > _MOST_SHARED:
        raise InputError(f"the sentence is past the limit of {_MOST_SHARED} fields; remove some")
    key = reading.id or find_field(shared, ID_FIELDS)
    texts = {name for name in shared if name in rows[0] or is_one_of(name, TEXT_FIELDS)} - {key}
    ids = {x for x in rows[0] if is_one_of(x, ID_FIELDS) and not is_one_of(x, TEXT_FIELDS)}
    if key not in shared:
        ids = {name for name in ids - {key} if len({str(row.get(name)) for row in rows}) > 1}
    outer = _prefixed(shared, texts, "sentence.")
    return [outer | _prefixed(row, ids, "candidate.") for row in rows]


def _prefixed(record: Record, names: set[str], prefix: str) -> Record:
    if not names:
        return record
    return {prefix * (name in names) + name: value for name, value in record.items()}


def _text_field(record: Mapping[str, Any], reading: ReaderOptions) -> str | None:
    if reading.text:
        return reading.text if reading.text in record else None
    return find_field(record, TEXT_FIELDS)


def flattened(record: Mapping[str, Any], depth: int = 0) -> Record:
    """Inner fields become `outer.inner`, except those of `features` and `scores`."""
    flat = {}
    for name, value in record.items():
        if type(value) in SCALARS:
            flat[name] = value
        elif isinstance(value, Mapping) and depth < _DEEPEST:
            for inner, item in flattened(value, depth + 1).items():
                bare = name in SCORE_HOLDERS and inner not in record and inner not in flat
                flat[inner if bare else f"{name}.{inner}"] = item
        elif isinstance(value, LISTS) and is_conversation(value) and is_one_of(name, TEXT_FIELDS):
            flat[name] = reply_in(value)
        else:
            flat[name] = value
    return flat
