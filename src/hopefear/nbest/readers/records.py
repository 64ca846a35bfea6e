"""Candidates as flat records with named fields, from JSON, a table or Python."""

import re
from array import array
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from hopefear.arrays import Ints
from hopefear.errors import InputError, counted, line_error, listed, note, warn
from hopefear.nbest.candidates import ABSENT, Candidates, number_ids_as_text
from hopefear.nbest.features import Features, sparse_of_entries
from hopefear.nbest.names import label_of
from hopefear.nbest.numbers import NUMBERS, feature_values, kinds_in
from hopefear.nbest.readers.runs import Runs
from hopefear.nbest.reading import Reading
from hopefear.text.decimals import to_number
from hopefear.text.fields import ID_FIELDS, TEXT_FIELDS, find_field
from hopefear.text.store import Texts

# The number of the sentence that a record was nested in. No file can hold this name.
POSITION = "\0position"
_ARRAY_CODES = {frozenset([float]): "d", frozenset([int]): "q"}
_MOST_CELLS = 1_000_000_000
# Other ids, a sample's number, and the index that pandas saves without a name.
_NO_SCORE = re.compile(r"|Unnamed: \d+|__index_level_\d+__|seed|(.*[\s_.-])?(id|idx|index)", re.I)


def typed_numbers(columns: Mapping[str, Any]) -> dict[str, Any]:
    """A field is a feature if any record has a number in it. Booleans are labels, not scores."""

    def is_numeric(column: Any) -> bool:
        kinds = kinds_in(column) - {bool}
        if any(issubclass(kind, NUMBERS) for kind in kinds):
            return True
        texts = (each for each in column if isinstance(each, str))
        return kinds == {str} and all("." in x and to_number(x) is not None for x in texts)

    return {name: column for name, column in columns.items() if is_numeric(column)}


@dataclass
class Records:
    source: str
    lines: Any = field(default_factory=lambda: array("q"))
    # Each is an array of numbers, `Texts`, or a list with ABSENT where a record lacks the field.
    columns: dict[str, Any] = field(default_factory=dict)
    # Of some columns, those that are features, with their values.
    numbers: Callable[[Mapping[str, Any]], dict[str, Any]] = typed_numbers
    runs: Runs | None = None

    def extend(self, lines: Iterable[int], columns: Mapping[str, list[Any]]) -> None:
        known = len(self.lines)
        self.lines.extend(lines)
        self.columns |= {name: [ABSENT] * known for name in columns if name not in self.columns}
        check_cells(self.source, len(self.columns), len(self.lines))
        absent = [ABSENT] * (len(self.lines) - known)
        for name, column in self.columns.items():
            self.columns[name] = _extended(column, columns.get(name, absent))


def check_cells(source: str, fields: int, rows: int) -> None:
    if fields * rows > _MOST_CELLS:
        raise InputError(
            f"{source} has {fields:,} fields over {rows:,} rows, past the limit of "
            f"{_MOST_CELLS:,} cells; write sparse features in Moses' format"
        )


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


def candidates_of(records: Records, reading: Reading) -> Candidates:
    source = records.source
    if not len(records.lines):
        raise InputError(f"{source} has no candidates")
    positions = records.columns.pop(POSITION, None)
    records.columns = columns = in_the_case_asked_for(records.columns, reading)
    for name in filter(None, (reading.text, reading.id)):
        if name not in columns:
            raise InputError(f"{source} has no field {name} among {listed(columns, 20)}")
    text, key = text_and_id(columns, reading)
    if text is None:
        raise _no_field(records, "text", "--text", TEXT_FIELDS)
    sentences, ids, how = _ids(records, reading, key, positions)
    scores = _scores(records, reading, taken={key, text})
    unused = [name for name in columns if name and name not in (key, text, *scores)]
    note(
        f"{source}: {how}, text from {text}, features {listed(scores, 20) or 'none'}"
        + (f"; not features: {listed(unused, 20)}" if unused else "")
    )
    texts = _checked(records, text, (str,), "a string")
    # One copy of the text serves as its field too.
    columns[text] = texts if isinstance(texts, Texts) else Texts.of(texts)
    fields = {name: column for name, column in columns.items() if name and name not in scores}
    features, totals = _features(records, scores, reading), np.full(len(sentences), np.nan)
    found = Candidates(source, ids, sentences, fields[text], features, totals, fields)
    return replace(found, speech="audio_filepath" in columns, runs=records.runs)


def in_the_case_asked_for(columns: dict[str, Any], reading: Reading) -> dict[str, Any]:
    """`--gain correct` finds the column `Correct`."""
    asked = [reading.id, reading.text, *reading.ignore, *(reading.fields or ())]
    lacking = {name.lower(): name for name in asked if name and name not in columns}
    return {lacking.pop(str(name).lower(), name): column for name, column in columns.items()}


def text_and_id(names: Collection[str], reading: Reading) -> tuple[str | None, str | None]:
    text = reading.text or find_field({*names} - {reading.id}, TEXT_FIELDS)
    return text, reading.id or find_field({*names} - {text}, ID_FIELDS)


def may_be_scores(names: Collection[str], reading: Reading) -> list[str]:
    """The fields that are features if they hold numbers."""
    taken = {*text_and_id(names, reading), *reading.ignore}
    if reading.fields is None:
        return [name for name in names if name not in taken and not _NO_SCORE.fullmatch(name)]
    return [x for x in names if x not in taken and {x, label_of(x)}.intersection(reading.fields)]


def _no_field(records: Records, role: str, remedy: str, usual: Sequence[str]) -> InputError:
    return InputError(
        f"{records.source} has no field for the {role} among {listed(records.columns, 20)}; "
        f"give {remedy}, or name one {listed(usual)}"
    )


def _ids(
    records: Records, reading: Reading, key: str | None, positions: list[Any] | None
) -> tuple[Ints, list[str], str]:
    """Return each row's sentence, the sentences' ids, and where those came from."""
    count, size = len(records.lines), reading.per_sentence
    if size and not positions:
        if count % size:
            raise InputError(
                f"{records.source} has {counted(count, 'row')}, which is not a multiple of "
                f"--per-sentence {size}"
            )
        ids = list(map(str, range(count // size)))
        return np.arange(count) // size, ids, f"{size} rows per sentence"
    if key is None:
        if not positions or ABSENT in positions:
            raise _no_field(records, "sentence id", "--id or --per-sentence", ID_FIELDS)
        return *number_ids_as_text(positions), "sentences in order"
    values = _checked(records, key, (str, int, np.integer), "a string or an integer")
    sentences, ids = number_ids_as_text(values)
    if "" in ids:
        line = records.lines[int((sentences == ids.index("")).argmax())]
        raise line_error(records.source, line, f"{key} is empty")
    return sentences, ids, f"id from {key}"


def _scores(records: Records, reading: Reading, taken: set[str | None]) -> dict[str, Any]:
    """The features' columns. A gain with decimal commas is respelt as well."""
    columns = records.columns
    names = may_be_scores(columns, reading)
    others = [name for name in reading.ignore if name in columns and name not in taken]
    found = records.numbers({name: columns[name] for name in [*names, *others]})
    for name in others:
        if isinstance(found.get(name), list) and kinds_in(found[name]) == {float}:
            columns[name] = found[name]
    if reading.fields is None:
        return {name: found[name] for name in names if name in found}
    return {name: found[name] if name in found else list(columns[name]) for name in names}


def _checked(records: Records, name: str, kinds: tuple[type, ...], wanted: str) -> Any:
    column = records.columns[name]
    if not all(issubclass(kind, kinds) for kind in kinds_in(column)):
        row = next(row for row, value in enumerate(column) if not isinstance(value, kinds))
        problem = "is missing" if column[row] is ABSENT else f"must be {wanted}"
        raise line_error(records.source, records.lines[row], f"{name} {problem}")
    return column


def _features(records: Records, scores: Mapping[str, list[Any]], reading: Reading) -> Features:
    source, count = records.source, len(records.lines)
    dense, sparse = {}, {}
    for name, column in scores.items():
        lacking = column.count(ABSENT) if isinstance(column, list) else 0
        # A field that most rows have is a score with gaps, rather than a sparse feature.
        if not lacking or (reading.lenient and 2 * lacking <= count):
            dense[name] = feature_values(column, name, source, records.lines, reading.lenient)
            continue
        rows = [row for row, value in enumerate(column) if value is not ABSENT]
        own, lines = ([each[row] for row in rows] for each in (column, records.lines))
        sparse[name] = rows, feature_values(own, name, source, lines, reading.lenient)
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
