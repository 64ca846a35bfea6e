"""Rankings as tables, frames and JSON, with a field for the query and one for the document."""

import re
from array import array
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any

import numpy as np

from hopefear.errors import InputError, line_error, listed, note, quoted
from hopefear.files.decimals import parse_numbers
from hopefear.files.dialects import DELIMITERS, Header, possible_headers
from hopefear.files.fields import (
    DOCUMENT_FIELDS,
    QUERY_FIELDS,
    TEXT_FIELDS,
    find_field,
    is_one_of,
    not_an_object,
)
from hopefear.files.lines import Block
from hopefear.files.tables import TextTable, row_blocks, split_cells
from hopefear.lists.candidates import number_ids_as_text
from hopefear.lists.categories import Labels
from hopefear.lists.columns import ABSENT, PartialColumn, check_fields, columns_of
from hopefear.lists.features import MAX_MAGNITUDE
from hopefear.lists.groups import may_group
from hopefear.lists.numbers import (
    feature_value,
    is_no_value,
    kinds_in,
    may_be_numeric,
    numeric_columns,
)
from hopefear.lists.rankings.hits import Hits
from hopefear.lists.readers.nested import flat_columns, flattened
from hopefear.lists.readers.records import (
    Records,
    checked_ids,
    in_the_case_asked_for,
    may_be_scores,
)
from hopefear.lists.readers.table import data_rows
from hopefear.lists.reading import ReaderOptions
from hopefear.metrics.custom import as_numbers
from hopefear.runtime.arrays import Floats
from hopefear.runtime.parallel import Workers
from hopefear.text.store import Texts

# In order of preference.
GRADE_FIELDS = (
    "relevance", "rel", "grade", "label", "relevant", "is_relevant", "judgement", "judgment",
    "qrel", "correct", "is_correct", "clicked", "click", "target",
)  # fmt: skip
_PLACE_FIELDS = ("rank", "position", "place")
_NO_SCORES = (*GRADE_FIELDS, "q0", "iteration", "iter")  # those of TREC, in a table
_MOST_RETRIEVERS = 200
_RETRIEVER = re.compile(r"(retriever|ranker|run|system|model|engine)([\s_-]?(id|name))?", re.I)


def roles_in(
    names: Collection[str], reading: ReaderOptions, are_judgements: bool
) -> tuple[str | None, str | None]:
    """The fields of the query and of the document, which a text may stand in for.

    Judgements need not have the fields that were named for the runs.
    """
    query, document = (
        x if x in names or not are_judgements else None for x in (reading.id, reading.text)
    )
    free = {*names} - {query, document}
    document = document or find_field(free, DOCUMENT_FIELDS)
    query = query or find_field(free - {document}, QUERY_FIELDS)
    if reading.is_one_list and not document:
        query = None
    return query, document or find_field(free - {query}, ("id", *TEXT_FIELDS))


def takes_roles(reading: ReaderOptions) -> bool:
    """`score` and `compare` have no options that name fields."""
    return reading.tunes or reading.reranks


def ranking_header(block: Block, reading: ReaderOptions, are_judgements: bool) -> Header | None:
    for header in possible_headers(block, DELIMITERS + "|"):
        if all(
            x and find_field(header.names, [x])
            for x in roles_in(header.names, reading, are_judgements)
        ):
            return header
    return None


def table_records(blocks: Iterator[Block], header: Header, workers: Workers) -> Iterable[Records]:
    first, names = next(blocks), header.names
    if repeated := [name for name in names if name and names.count(name) > 1]:
        problem = f"two columns are named {repeated[0]}; rename one"
        raise line_error(first.source, header.line, problem)

    def records(rows: Any) -> Records:
        table = data_rows(split_cells(*rows), names)
        columns = {name: cells for name, cells in zip(names, table.columns) if name}
        return Records(table.source, table.lines, columns, lambda x: _numbers_in(table, x))

    parts = row_blocks(chain([first.from_line(header.line)], blocks), header.dialect)
    return workers.stream(records, parts, f"reading {first.source}")


def _numbers_in(table: TextTable, columns: Mapping[str, Texts]) -> dict[str, Any]:
    """Blanks are ordinary here, so they alone do not send a table down the slow path."""
    found = {}
    for name, cells in columns.items():
        if may_be_numeric(cells):
            (filled,) = cells.sizes.nonzero()
            found[name] = np.full(len(cells), np.nan)
            found[name][filled] = values = parse_numbers(cells.take(filled))
            if np.isnan(values).any():
                return numeric_columns(table, columns)
    return found


def object_records(source: str, lines: Sequence[int], values: Sequence[Any]) -> Records:
    """Each is a document, or a query with a list of its documents, or a list of either."""
    if columns := flat_columns(values):
        return Records(source, lines, columns)
    rows: list[Mapping[str, Any]] = []
    their_lines: list[int] = []
    for line, value in zip(lines, values):
        for record in value if isinstance(value, list) else [value]:
            if not isinstance(record, Mapping):
                raise not_an_object(source, line, record)
            rows += _rows_of(flattened(record))
        their_lines += [line] * (len(rows) - len(their_lines))
    return Records(source, their_lines, columns_of(enumerate(rows), len(rows)))


def _rows_of(record: dict[str, Any]) -> list[dict[str, Any]]:
    lists = {name: x for name, x in record.items() if isinstance(x, list)}
    if find_field(record.keys() - lists.keys(), DOCUMENT_FIELDS):
        return [record]
    shared = {name: value for name, value in record.items() if name not in lists}
    for items in lists.values():
        if items and all(isinstance(item, Mapping) for item in items):
            hits = (flattened(item).items() for item in items)
            return [shared | {"hit." * (k == "id") + k: v for k, v in hit} for hit in hits]
    if documents := find_field(lists, DOCUMENT_FIELDS):
        parallel = {name: x for name, x in lists.items() if len(x) == len(lists[documents])}
        return [shared | dict(zip(parallel, row)) for row in zip(*parallel.values())]
    return [] if lists and not any(lists.values()) else [record]


@dataclass
class RecordReader:
    """Turns the parts of one source into hits, and keeps to what its first part showed."""

    reading: ReaderOptions
    gain: str | None  # the field of the grades, if it is not the usual one
    are_judgements: bool
    keeps: Callable[[str], bool]  # which of the other fields
    _scores: dict[str, None] = field(default_factory=dict)
    _is_noted: bool = False

    def hits(self, records: Records) -> Iterator[Hits]:
        if not (count := len(records.lines)):
            return
        source, reading = records.source, self.reading
        check_fields(source, len(records.columns))
        asked = replace(reading, ignore=[*reading.ignore, *filter(None, [self.gain])])
        records.columns = columns = in_the_case_asked_for(records.columns, asked)
        query, document = roles_in(columns, reading, self.are_judgements)
        flags = ("--id", "--text") if takes_roles(reading) else ("", "")
        document = _required(records, document, "document", flags[1], DOCUMENT_FIELDS)
        queries, ids = np.zeros(count, np.int64), ["0"]
        if not reading.is_one_list:
            query = _required(records, query, "query", flags[0], QUERY_FIELDS)
            queries, ids = number_ids_as_text(checked_ids(records, query))
            _check_filled(records, query, Texts.of(ids).take(queries))
        documents = _as_texts(checked_ids(records, document))
        _check_filled(records, document, documents)
        usual = (*GRADE_FIELDS, "score", "rating") if self.are_judgements else GRADE_FIELDS
        grade = self.gain or find_field(columns.keys() - {query, document}, usual)
        if self.are_judgements:
            _required(records, grade, "grade", "--gain", GRADE_FIELDS)
        taken = replace(asked, id=query or document, text=document)
        scores = {} if self.are_judgements else self._scores_in(records, taken)
        grades = _grades(records, grade) if grade and grade in columns else None
        others = [name for name in columns if name not in (*scores, query, document)]
        if not self._is_noted and not reading.is_one_list:
            self._is_noted = True
            parts = [f"query from {query}", f"document from {document}"]
            parts += [f"relevance from {grade}"] * (grades is not None)
            note(f"{source}: {', '.join(parts)}" + f", scores {listed(scores, 20)}" * bool(scores))
        fields = {name: columns[name] for name in others if self.keeps(name)}
        roles = query or Hits.roles[0], document
        hits = Hits(source, records.lines, queries, ids, documents, scores, grades, "records")
        yield _by_retriever(replace(hits, fields=fields, roles=roles), records, others)

    def _scores_in(self, records: Records, reading: ReaderOptions) -> dict[str, Floats]:
        columns = records.columns
        if reading.fields and columns.keys().isdisjoint(reading.fields):
            reading = replace(reading, fields=None)  # they name runs, of which this is one
        names = [
            name
            for name in may_be_scores(columns, reading)
            if reading.asks_for(name) or not (is_one_of(name, _NO_SCORES) or may_group(name))
        ]
        found = records.numbers({name: columns[name] for name in names})
        scores = [x for x in names if x in found or x in self._scores or reading.asks_for(x)]
        # A place only repeats what a score says.
        scores = [x for x in scores if reading.asks_for(x) or not is_one_of(x, _PLACE_FIELDS)] or (
            [] if self._scores.keys() - set(scores) else scores
        )
        self._scores |= dict.fromkeys(scores)
        return {name: _values(records, name, found.get(name, columns[name])) for name in scores}


def _required(
    records: Records, name: str | None, role: str, flag: str, usual: Sequence[str]
) -> str:
    if name is None or name not in records.columns:
        wanted = f"for the {role}" if name is None else name
        raise InputError(
            f"{records.source} has no field {wanted} among {listed(records.columns, 20)}; "
            f"name one {' or '.join(usual[:2])}" + f", or give {flag}" * bool(flag)
        )
    return name


def _check_filled(records: Records, name: str, ids: Texts) -> None:
    if not ids.sizes.all():
        raise line_error(records.source, records.lines[int(ids.sizes.argmin())], f"{name} is empty")


def _as_texts(column: Any) -> Texts:
    """Spaces around an id do not count."""
    if isinstance(column, Texts) and b" " not in column.data:
        return column
    return Texts.of(map(str.strip, map(str, column)))


def _values(records: Records, name: str, column: Any) -> Floats:
    """A score that is blank, null, infinite or left out is NaN."""
    if isinstance(column, PartialColumn):
        column = [None if value is ABSENT else value for value in column]
    if isinstance(column, array | np.ndarray) or kinds_in(column) <= {float, type(None)}:
        values = np.array(column, np.float64)
        if not (np.abs(values[np.isfinite(values)]) > MAX_MAGNITUDE).any():
            return np.where(np.isfinite(values), values, np.nan)
    spelt = (str(float(x) if isinstance(x, bool) else x) for x in column)
    source = records.source
    return np.array(
        [feature_value(x, name, source, at, True) for x, at in zip(spelt, records.lines)]
    )


def _grades(records: Records, name: str) -> Floats:
    """A blank is a document that nobody judged."""
    column = records.columns[name]
    column = records.numbers({name: column}).get(name, column)
    if isinstance(column, array | np.ndarray):
        return _values(records, name, column)
    values = list(column)
    grades = as_numbers(values)
    for row in np.flatnonzero(~(np.abs(grades) <= MAX_MAGNITUDE)).tolist():
        value = values[row]
        if value is not ABSENT and not is_no_value(str(value)) and str(value) != "nan":
            problem = f"{name} is {quoted(str(value))}, but a grade must be a number, true or false"
            raise line_error(records.source, records.lines[row], problem)
    return grades


def _by_retriever(hits: Hits, records: Records, others: list[str]) -> Hits:
    """Rows with one score, and a field such as `retriever`, give a score for each of its values."""
    name = next(filter(_RETRIEVER.fullmatch, others), None)
    if name is None or len(hits.scores) != 1:
        return hits
    (values,), (numbers, names) = hits.scores.values(), Labels.of(records.columns[name])
    if numbers.min() < 0:
        raise line_error(hits.source, records.lines[int(numbers.argmin())], f"{name} is empty")
    if len(names) > _MOST_RETRIEVERS:
        raise InputError(
            f"{hits.source} has over {_MOST_RETRIEVERS} values of {name}, which is past the limit "
            "of retrievers; rename that field if it names something else"
        )
    scores = {each: np.where(numbers == at, values, np.nan) for at, each in enumerate(names)}
    fields = {x: column for x, column in hits.fields.items() if x != name}
    return replace(hits, scores=scores, fields=fields, kind="named runs")
