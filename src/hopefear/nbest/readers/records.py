"""Candidates as flat records with named fields, from JSON, a table or Python."""

import re
from array import array
from collections.abc import Callable, Iterable, Mapping, MutableSequence, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from hopefear.arrays import Floats
from hopefear.errors import InputError, counted, line_error, listed, note, warn
from hopefear.nbest.candidates import ABSENT, Candidates
from hopefear.nbest.features import MAX_MAGNITUDE, Features, sparse_of_entries
from hopefear.nbest.names import label_of
from hopefear.nbest.numbers import feature_value, to_number
from hopefear.nbest.reading import Reading
from hopefear.text.fields import ID_FIELDS, TEXT_FIELDS, find_field

# The number of the sentence that a record was nested in. No file can hold this name.
POSITION = "\0position"
_NUMBERS = (int, float, np.number)
_ARRAY_CODES = {frozenset([float]): "d", frozenset([int]): "q"}
_MOST_CELLS = 1_000_000_000


@dataclass
class Records:
    source: str
    lines: MutableSequence[int] = field(default_factory=lambda: array("q"))
    columns: dict[str, Any] = field(default_factory=dict)  # ABSENT where a record lacks it

    def extend(self, lines: Iterable[int], records: Sequence[Mapping[str, Any]]) -> None:
        known = len(self.lines)
        self.lines.extend(lines)
        for name in dict.fromkeys(name for record in records for name in record):
            if name not in self.columns:
                self.columns[name] = [ABSENT] * known
        if len(self.columns) * len(self.lines) > _MOST_CELLS:
            raise InputError(
                f"{self.source} has {len(self.columns):,} fields over {len(self.lines):,} rows, "
                f"past the limit of {_MOST_CELLS:,} cells; write sparse features in Moses' format"
            )
        for name, column in self.columns.items():
            self.columns[name] = _extended(column, [each.get(name, ABSENT) for each in records])


def _extended(column: Any, values: list[Any]) -> Any:
    """A column of only floats or only integers is an array, at a fifth of a list's memory."""
    code = _ARRAY_CODES.get(frozenset(map(type, values)))
    if code and (not column or code == getattr(column, "typecode", None)):
        with suppress(OverflowError):
            column = column or array(code)
            column.extend(array(code, values))
            return column
    column = column if isinstance(column, list) else list(column)
    column.extend(values)
    return column


def typed_numbers(records: Records, name: str) -> list[Any] | None:
    """A field is a feature if any record has a number in it. Booleans are labels, not scores."""
    column: list[Any] = records.columns[name]
    kinds = set(map(type, column)) - {bool}
    if any(issubclass(kind, _NUMBERS) for kind in kinds):
        return column
    quoted = kinds == {str} and all(
        "." in x and to_number(x) is not None for x in column if isinstance(x, str)
    )
    return column if quoted else None


def candidates_of(
    records: Records,
    reading: Reading,
    numbers: Callable[[Records, str], list[Any] | None] = typed_numbers,
) -> Candidates:
    """`numbers` returns a column's values, or None if it is no feature."""
    source, columns = records.source, records.columns
    if not records.lines:
        raise InputError(f"{source} has no candidates")
    positions = columns.pop(POSITION, None)
    text = _field(records, reading.text, TEXT_FIELDS, columns.keys() - {reading.id})
    if text is None:
        raise _no_field(records, "text", "--text", TEXT_FIELDS)
    key = _field(records, reading.id, ID_FIELDS, columns.keys() - {text})
    ids, how = _ids(records, reading, key, positions)
    scores = _scores(records, reading, numbers, taken={key, text})
    unused = [name for name in columns if name and name not in (key, text, *scores)]
    note(
        f"{source}: {how}, text from {text}, features {listed(scores, 20) or 'none'}"
        + (f"; not features: {listed(unused, 20)}" if unused else "")
    )
    texts = _checked(records, text, (str,), "a string")
    fields = {name: column for name, column in columns.items() if name and name not in scores}
    candidates = Candidates.of_rows(source, ids, texts, _features(records, scores, reading))
    # One compact copy of the text serves as its field too.
    return replace(
        candidates, fields=fields | {text: candidates.texts}, speech="audio_filepath" in columns
    )


def _field(
    records: Records, chosen: str | None, usual: Sequence[str], names: Iterable[str]
) -> str | None:
    if chosen is not None and chosen not in records.columns:
        raise InputError(
            f"{records.source} has no field {chosen} among {listed(records.columns, 20)}"
        )
    return chosen or find_field(names, usual)


def _no_field(records: Records, role: str, remedy: str, usual: Sequence[str]) -> InputError:
    return InputError(
        f"{records.source} has no field for the {role} among {listed(records.columns, 20)}; "
        f"give {remedy}, or name one {listed(usual)}"
    )


def _ids(
    records: Records, reading: Reading, key: str | None, positions: list[Any] | None
) -> tuple[list[str], str]:
    """Return each row's sentence id, and where it came from."""
    count, size = len(records.lines), reading.per_sentence
    if size and not positions:
        if count % size:
            raise InputError(
                f"{records.source} has {counted(count, 'row')}, which is not a multiple of "
                f"--per-sentence {size}"
            )
        return _spelt([row // size for row in range(count)]), f"{size} rows per sentence"
    if key is None:
        if not positions or ABSENT in positions:
            raise _no_field(records, "sentence id", "--id or --per-sentence", ID_FIELDS)
        return _spelt(positions), "sentences in order"
    values = _checked(records, key, (str, int, np.integer), "a string or an integer")
    ids = _spelt(values)
    if "" in ids:
        raise line_error(records.source, records.lines[ids.index("")], f"{key} is empty")
    return ids, f"id from {key}"


def _spelt(ids: list[Any]) -> list[str]:
    """The ids as strings, with one string for all the rows of a sentence."""
    return list(map({key: str(key).strip() for key in set(ids)}.__getitem__, ids))


def _scores(
    records: Records,
    reading: Reading,
    numbers: Callable[[Records, str], list[Any] | None],
    taken: set[str | None],
) -> dict[str, list[Any]]:
    names = [name for name in records.columns if name not in (*taken, *reading.ignore)]
    if reading.fields is not None:
        chosen = [name for name in names if {name, label_of(name)} & set(reading.fields)]
        return {name: numbers(records, name) or records.columns[name] for name in chosen}
    # Another id, or the index that pandas saves without a name, is no score.
    ids = re.compile(r"|Unnamed: \d+|__index_level_\d+__|index|id|.*[\s_.-]id", re.IGNORECASE)
    found = {name: numbers(records, name) for name in names if not ids.fullmatch(name)}
    return {name: values for name, values in found.items() if values is not None}


def _checked(records: Records, name: str, kinds: tuple[type, ...], wanted: str) -> list[Any]:
    column: list[Any] = records.columns[name]
    if not all(issubclass(kind, kinds) for kind in set(map(type, column))):
        row = next(row for row, value in enumerate(column) if not isinstance(value, kinds))
        problem = "is missing" if column[row] is ABSENT else f"must be {wanted}"
        raise line_error(records.source, records.lines[row], f"{name} {problem}")
    return column


def _features(records: Records, scores: Mapping[str, list[Any]], reading: Reading) -> Features:
    count = len(records.lines)
    dense, sparse = {}, {}
    for name, column in scores.items():
        lacking = column.count(ABSENT)
        # A field that most rows have is a score with gaps, rather than a sparse feature.
        if not lacking or (reading.lenient and 2 * lacking <= count):
            dense[name] = _values(records, name, column, range(count), reading)
            continue
        rows = [row for row, value in enumerate(column) if value is not ABSENT]
        sparse[name] = rows, _values(records, name, [column[row] for row in rows], rows, reading)
        if 2 * lacking <= count:
            warn(
                f"{records.source}, line {records.lines[column.index(ABSENT)]}: {name} is absent, "
                "and counts as 0 wherever it is; --missing worst ranks such candidates last"
            )
    entries = sparse_of_entries(
        np.array([row for rows, _ in sparse.values() for row in rows], np.int64),
        np.repeat(np.arange(len(dense), len(scores)), [len(rows) for rows, _ in sparse.values()]),
        np.concatenate([np.empty(0), *(values for _, values in sparse.values())]),
        count,
    )
    return Features([*dense, *sparse], np.reshape(list(dense.values()), (-1, count)), entries)


def _values(
    records: Records, name: str, values: list[Any], rows: Sequence[int], reading: Reading
) -> Floats:
    if all(issubclass(kind, _NUMBERS) for kind in set(map(type, values))):
        with suppress(OverflowError):
            numbers = np.array(values, np.float64)
            if (np.abs(numbers) <= MAX_MAGNITUDE).all():
                return numbers
    spelt = ("null" if value is None or value is ABSENT else str(value) for value in values)
    return np.array(
        [
            feature_value(text, name, records.source, records.lines[row], reading.lenient)
            for text, row in zip(spelt, rows)
        ]
    )
