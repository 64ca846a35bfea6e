"""Candidates as records with named fields, from JSON lines, a table or Python."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from hopefear.arrays import Floats
from hopefear.errors import InputError, line_error, listed, note, warn
from hopefear.nbest.candidates import Candidates
from hopefear.nbest.features import MAX_MAGNITUDE, Features, sparse_of_entries
from hopefear.nbest.readers.numbers import bad_value, is_usable

# In order of preference, and compared without case or punctuation.
ID_FIELDS = (
    "sentence_id", "sent_id", "segment_id", "seg_id", "utterance_id", "utt_id", "source_id",
    "src_id", "prompt_id", "question_id", "qid", "id", "sid", "uid", "utt", "utterance", "key",
    "sentence", "segment",
)  # fmt: skip
TEXT_FIELDS = (
    "hypothesis", "hyp", "candidate", "prediction", "pred_text", "text", "translation",
    "transcript", "output", "response", "completion", "answer", "sentence",
)  # fmt: skip

ABSENT = object()


@dataclass
class Records:
    source: str
    lines: list[int] = field(default_factory=list)
    columns: dict[str, list[Any]] = field(default_factory=dict)  # ABSENT where a record lacks it

    def extend(self, lines: Iterable[int], records: Sequence[Mapping[str, Any]]) -> None:
        known = len(self.lines)
        self.lines.extend(lines)
        for name in dict.fromkeys(name for record in records for name in record):
            self.columns.setdefault(name, [ABSENT] * known)
        for name, column in self.columns.items():
            column.extend([record.get(name, ABSENT) for record in records])


def find_field(names: Iterable[str], wanted: Sequence[str]) -> str | None:
    simplified = {_simplified(name): name for name in names}
    return next((simplified[key] for key in map(_simplified, wanted) if key in simplified), None)


def _simplified(name: str) -> str:
    return re.sub(r"[\s_.-]", "", name).lower()


def candidates_of(
    records: Records, numbers: Callable[[Records, str], list[Any] | None]
) -> Candidates:
    """`numbers` turns a column into numbers, or None if it is no feature."""
    source, columns = records.source, records.columns
    if not records.lines:
        raise InputError(f"{source} has no candidates")
    text = _required_field(records, "text", TEXT_FIELDS, columns)
    key = _required_field(records, "sentence id", ID_FIELDS, columns.keys() - {text})
    # Another id, or the index that pandas saves without a name, is no score.
    others = [name for name in columns if name not in (key, text) and _may_be_feature(name)]
    scores = {name: values for name in others if (values := numbers(records, name)) is not None}
    if not scores:
        raise InputError(f"{source} has no numeric field beside {key} and {text} to use as a score")
    unused = [name for name in columns if name and name not in (key, text, *scores)]
    note(
        f"{source}: id from {key}, text from {text}, features {listed(scores, 20)}"
        + (f"; unused: {listed(unused, 20)}" if unused else "")
    )
    ids = [str(each).strip() for each in _checked(records, key, (str, int), "a string or integer")]
    if "" in ids:
        raise line_error(source, records.lines[ids.index("")], f"{key} is empty")
    texts = _checked(records, text, (str,), "a string")
    return Candidates.of_rows(source, ids, texts, _features(records, scores))


def _may_be_feature(name: str) -> bool:
    return not re.fullmatch(r"|Unnamed: \d+|id|.*[\s_.-]id", name, re.IGNORECASE)


def _required_field(
    records: Records, role: str, wanted: Sequence[str], names: Iterable[str]
) -> str:
    if (name := find_field(names, wanted)) is None:
        raise InputError(
            f"{records.source} has no field for the {role} among {listed(records.columns, 20)}; "
            f"name it one of {', '.join(wanted)}"
        )
    return name


def _checked(records: Records, name: str, kinds: tuple[type, ...], wanted: str) -> list[Any]:
    column = records.columns[name]
    if not all(issubclass(kind, kinds) for kind in set(map(type, column))):
        row = next(row for row, value in enumerate(column) if not isinstance(value, kinds))
        problem = "is missing" if column[row] is ABSENT else f"must be {wanted}"
        raise line_error(records.source, records.lines[row], f"{name} {problem}")
    return column


def _features(records: Records, scores: Mapping[str, list[Any]]) -> Features:
    count = len(records.lines)
    dense, sparse = {}, {}
    for name, column in scores.items():
        if ABSENT not in column:
            dense[name] = _finite(records, name, column, range(count))
            continue
        rows = [row for row, value in enumerate(column) if value is not ABSENT]
        sparse[name] = rows, _finite(records, name, [column[row] for row in rows], rows)
        if 2 * len(rows) > count:
            line = records.lines[column.index(ABSENT)]
            warn(
                f"{records.source}, line {line}: {name} is missing, and counts as 0 wherever it is"
            )
    sizes = [len(rows) for rows, _ in sparse.values()]
    entries = sparse_of_entries(
        np.array([row for rows, _ in sparse.values() for row in rows], np.int64),
        np.repeat(np.arange(len(dense), len(scores)), sizes),
        np.concatenate([np.empty(0), *(values for _, values in sparse.values())]),
        count,
    )
    return Features([*dense, *sparse], np.reshape(list(dense.values()), (-1, count)), entries)


def _finite(records: Records, name: str, values: list[Any], rows: Sequence[int]) -> Floats:
    if all(issubclass(kind, int | float | np.number) for kind in set(map(type, values))):
        try:
            numbers = np.array(values, np.float64)
        except OverflowError:
            numbers = np.array([np.inf])
        if (np.abs(numbers) <= MAX_MAGNITUDE).all():
            return numbers
    at = next(at for at, value in enumerate(values) if not is_usable(value))
    shown = "null" if values[at] is None else str(values[at])
    raise bad_value(shown, name, records.source, records.lines[rows[at]])
