"""Candidates as flat records with named fields, from JSON, a table or Python."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from numbers import Number
from typing import Any

import numpy as np

from hopefear.errors import InputError, counted, line_error, listed, note, quoted
from hopefear.files.decimals import to_number
from hopefear.files.fields import DOCUMENT_FIELDS, ID_FIELDS, QUERY_FIELDS, TEXT_FIELDS, find_field
from hopefear.lists.candidates import Candidates, number_ids_as_text
from hopefear.lists.categories import categorical_fields, holds_words
from hopefear.lists.columns import ABSENT, PartialColumn, check_fields, entries_of
from hopefear.lists.derived import inputs_of
from hopefear.lists.features import Features, sparse_of_entries
from hopefear.lists.missing import Entries, check_gaps, is_for_a_few_lists, left_out, sparse_fields
from hopefear.lists.names import label_of
from hopefear.lists.numbers import feature_values, is_no_value, kinds_in
from hopefear.lists.readers.answers import request_numbers
from hopefear.lists.readers.runs import Runs
from hopefear.lists.readers.steps import with_lists_as_numbers
from hopefear.lists.reading import ReaderOptions
from hopefear.runtime.arrays import Floats, Ints
from hopefear.text.store import Texts

# The number of the sentence that a record was nested in, and why a request has no answer.
# No file can hold these names.
POSITION, FAILURE = "\0position", "\0failure"
_NO_SCORE = re.compile(
    r"""
    | Unnamed:\ \d+ | __index_level_\d+__  # the index that pandas saves without a name
    | (.*[\s_.-])? (id|idx|index)
    | (.*\.)? (speaker|spk|document|doc|session|group|talk|conversation|recording)
      ([\s_-]? (id|no|num|number))?
    | (.*\.)? (correct|is_correct|label|gold|ground_truth|answer)  # known only while tuning
    | seed | status_code | created | created_at | timestamp | stop_reason | matched_stop
    | response\.status_code | (response\.body|usage|error)\..*  # about a request, not an answer
    """,
    re.IGNORECASE | re.VERBOSE,
)
RANKING_HINT = "to rank them, give --metric ndcg@10 to `tune`, or --output trec to `rerank`"
_PROMPT_FIELDS = ("prompt", "question", "source", "src")


def typed_numbers(columns: Mapping[str, Any]) -> dict[str, Any]:
    """A field is a feature if any record has a number in it. Booleans are labels, not scores."""

    def is_numeric(values: Any) -> bool:
        kinds = kinds_in(values) - {bool, type(None)}
        if any(issubclass(kind, Number) for kind in kinds):
            return True
        if kinds != {str}:
            return False
        texts = (each for each in values if isinstance(each, str) and not is_no_value(each))
        are_numbers = all(to_number(text) is not None for text in texts)
        return are_numbers and any("." in str(each) for each in values)

    return {name: column for name, column in columns.items() if is_numeric(entries_of(column)[1])}


@dataclass
class Records:
    source: str
    lines: Any
    columns: dict[str, Any]  # each an array of numbers, `Texts`, a list or a `PartialColumn`
    # Of some columns, those that are features, with their values.
    numbers: Callable[[Mapping[str, Any]], dict[str, Any]] = typed_numbers
    runs: Runs | None = None


def candidates_of(records: Records, reading: ReaderOptions) -> Candidates:
    source = records.source
    if not len(records.lines):
        raise InputError(f"{source} has no candidates")
    positions, failures = (records.columns.pop(name, None) for name in (POSITION, FAILURE))
    if failures is not None and not reading.lenient:
        rows, reasons = entries_of(failures)
        problem = f"the request failed: {quoted(reasons[0], 200)}; repeat it"
        raise line_error(source, records.lines[rows[0]], f"{problem}, or pass --missing worst")
    columns = with_lists_as_numbers(records.columns, len(records.lines), reading)
    check_fields(source, len(columns))
    records.columns = columns = in_the_case_asked_for(columns, reading)
    for name in filter(None, (reading.text, reading.id)):
        if name not in columns:
            raise InputError(f"{source} has no field {name} among {listed(columns, 20)}")
    text, key = text_and_id(columns, reading)
    if text is None:
        if find_field(columns, DOCUMENT_FIELDS):
            raise InputError(f"{source} has documents in place of texts; {RANKING_HINT}")
        raise _no_field(records, "text", "--text", TEXT_FIELDS)
    sentences, ids, how = _ids(records, reading, key, positions)
    scores = _scores(records, reading, taken={key, text})
    # Records may have the features of a categorical field already.
    spelt_out = {name.partition("=")[0] for name in scores if "=" in name}
    others = [name for name in columns if name and name not in scores and name not in (key, text)]
    plain = {name: columns[name] for name in others if name not in spelt_out}
    categorical = categorical_fields(source, plain, sentences, reading)
    if not reading.is_one_list:
        unused = [name for name in others if name not in categorical]
        named = [*scores, *(f"{name} by value" for name in categorical)]
        note(
            f"{source}: {how}, text from {text}, features {listed(named, 20) or 'none'}"
            + (f"; not features: {listed(unused, 20)}" if unused else "")
        )
    # One copy of the text serves as its field too.
    columns[text], failed = _texts(records, text, reading, failures)
    features, optional = _features(records, scores, sentences, reading)
    used = set(features.names)
    return Candidates(
        source,
        ids,
        sentences,
        columns[text],
        features,
        np.full(len(sentences), np.nan),
        {name: column for name, column in columns.items() if name and name not in used},
        speech="audio_filepath" in columns,
        runs=records.runs,
        kind="batch" if key == "custom_id" else "records",
        failed=failed,
        optional=optional,
        categorical=categorical,
    )


def _texts(
    records: Records, name: str, reading: ReaderOptions, failures: Any
) -> tuple[Texts, list[int]]:
    """Also list the candidates that have none, such as a refusal or a failed request."""
    column = records.columns[name]
    if isinstance(column, Texts):
        return column, []
    if not isinstance(column, PartialColumn) and kinds_in(column) == {str}:
        return Texts.of(column), []
    texts, failed = list(column), np.zeros(len(column), bool)
    failed[list(entries_of(failures or [])[0])] = True
    for row, text in enumerate(texts):
        if failed[row] or text is ABSENT or text is None or (type(text) is float and text != text):
            if not reading.lenient:
                problem = f"{name} is missing; add it, or pass --missing worst"
                raise line_error(records.source, records.lines[row], problem)
            texts[row], failed[row] = "", True
        elif not isinstance(text, str):
            raise line_error(records.source, records.lines[row], f"{name} must be a string")
    return Texts.of(texts), np.flatnonzero(failed).tolist()


def in_the_case_asked_for(columns: dict[str, Any], reading: ReaderOptions) -> dict[str, Any]:
    """`--gain correct` finds the column `Correct`."""
    chosen = [*reading.categorical, *(reading.fields or ()), *inputs_of(reading.add)]
    chosen += [request.rpartition("=")[0] for request in reading.normalize]
    asked = [reading.id, reading.text, *reading.ignore, *chosen]
    lacking = {name.lower(): name for name in asked if name and name not in columns}
    return {lacking.pop(str(name).lower(), name): column for name, column in columns.items()}


def text_and_id(names: Collection[str], reading: ReaderOptions) -> tuple[str | None, str | None]:
    text = reading.text or find_field({*names} - {reading.id}, TEXT_FIELDS)
    return text, reading.id or find_field({*names} - {text}, ID_FIELDS)


def may_be_scores(names: Collection[str], reading: ReaderOptions) -> list[str]:
    """The fields that are features if they hold numbers."""
    taken = {*text_and_id(names, reading), *reading.ignore, *reading.categorical}
    if reading.fields is None:
        free = (name for name in names if name not in taken)
        return [name for name in free if not _NO_SCORE.fullmatch(name) or reading.asks_for(name)]
    return [x for x in names if x not in taken and {x, label_of(x)}.intersection(reading.fields)]


def _no_field(records: Records, role: str, remedy: str, usual: Sequence[str]) -> InputError:
    return InputError(
        f"{records.source} has no field for the {role} among {listed(records.columns, 20)}; "
        f"give {remedy}, or name one {listed(usual)}"
    )


def _ids(
    records: Records, reading: ReaderOptions, key: str | None, positions: list[Any] | None
) -> tuple[Ints, list[str], str]:
    """Return each row's sentence, the sentences' ids, and where those came from."""
    count, size = len(records.lines), reading.per_sentence
    if reading.is_one_list:
        return np.zeros(count, np.int64), ["0"], "one list"
    if size and not positions:
        if count % size:
            raise InputError(
                f"{records.source} has {counted(count, 'row')}, which is not a multiple of "
                f"--per-sentence {size}"
            )
        if key is not None:
            _check_runs(records, key, size)
        ids = list(map(str, range(count // size)))
        return np.arange(count) // size, ids, f"{size} rows per sentence"
    if key is None:
        if not positions or ABSENT in positions:
            if all(find_field(records.columns, x) for x in (QUERY_FIELDS, DOCUMENT_FIELDS)):
                raise InputError(
                    f"{records.source} has queries and documents; {RANKING_HINT}; or give --id"
                )
            raise _no_field(records, "sentence id", "--id or --per-sentence", ID_FIELDS)
        return *number_ids_as_text(positions), "sentences in order"
    sentences, ids = number_ids_as_text(checked_ids(records, key))
    if "" in ids:
        line = records.lines[int((sentences == ids.index("")).argmax())]
        raise line_error(records.source, line, f"{key} is empty")
    rows_read = records.runs.sizes.sum() if records.runs else count
    if reading.id is None and len(ids) == rows_read and not positions:
        _check_prompts(records, key)
    if key == "custom_id" and reading.id is None and (numbers := request_numbers(ids)):
        order = np.argsort(numbers, kind="stable")
        sentences, ids = np.argsort(order)[sentences], [ids[at] for at in order]
    return sentences, ids, f"id from {key}"


def _check_runs(records: Records, key: str, size: int) -> None:
    """Ids may be per candidate. But if they repeat, they must agree with --per-sentence."""
    numbers = number_ids_as_text(list(map(str, records.columns[key])))[0]
    changes = np.flatnonzero(np.diff(numbers)) + 1
    if 2 * len(changes) < len(numbers) and len(early := changes[changes % size > 0]):
        raise line_error(
            records.source,
            records.lines[early[0]],
            f"{key} changes within the {size} rows that --per-sentence takes for one sentence; "
            f"give --id {key} instead",
        )


def _check_prompts(records: Records, key: str) -> None:
    """No two rows share an id. If they share prompts, the ids may be per candidate."""
    name = find_field(records.columns, _PROMPT_FIELDS)
    if name and 2 * len(set(map(str, records.columns[name]))) <= len(records.lines):
        raise InputError(
            f"in {records.source} every row has its own {key}, while {name} repeats; give "
            f"--id {name} if those rows form one list, or else --id {key}"
        )


def _scores(records: Records, reading: ReaderOptions, taken: set[str | None]) -> dict[str, Any]:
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
    scores = (name for name in names if name in found or not holds_words(columns[name]))
    return {name: found.get(name, columns[name]) for name in scores}


def checked_ids(records: Records, name: str) -> Any:
    column, kinds = records.columns[name], (str, int, np.integer)
    column = list(column) if isinstance(column, PartialColumn) else column
    if not all(issubclass(kind, kinds) for kind in kinds_in(column)):
        row = next(row for row, value in enumerate(column) if not isinstance(value, kinds))
        problem = "is missing" if column[row] is ABSENT else "must be a string or an integer"
        raise line_error(records.source, records.lines[row], f"{name} {problem}")
    return column


def _features(
    records: Records, scores: Mapping[str, Any], sentences: Ints, reading: ReaderOptions
) -> tuple[Features, list[str]]:
    """Also name the scores that only a few sentences have."""
    source, count = records.source, len(records.lines)
    dense: dict[str, Floats] = {}
    gapped: dict[str, Entries] = {}
    for name, column in scores.items():
        rows, values = entries_of(column)
        is_unused = reading.is_unused(name)
        lines = records.lines if len(rows) == count else (records.lines[row] for row in rows)
        values = feature_values(values, name, source, lines, reading.lenient or is_unused)
        if is_unused and (len(rows) < count or np.isnan(values).any()):
            continue
        if len(rows) == count:
            dense[name] = values
        else:
            gapped[name] = Entries(np.array(rows), values)
    known = sparse_fields(source, gapped, count, reading)
    lacking = [name for name in gapped if name not in known]
    if reading.lenient:
        check_gaps(source, len(lacking), count)
        for name in lacking:
            entries, dense[name] = gapped.pop(name), np.full(count, np.nan)
            dense[name][entries.rows] = entries.values
        dense, lacking = {name: dense[name] for name in scores if name in dense}, []
    sizes = np.bincount(sentences)
    for name in lacking:
        if reading.was_dense(name) or not is_for_a_few_lists(gapped[name].rows, sentences, sizes):
            raise left_out(source, records.lines[list(scores[name]).index(ABSENT)], name)
    names = [*dense, *gapped]
    sparse = sparse_of_entries(
        np.concatenate([np.empty(0, np.int64), *(x.rows for x in gapped.values())]),
        np.repeat(np.arange(len(dense), len(names)), [len(x.rows) for x in gapped.values()]),
        np.concatenate([np.empty(0), *(x.values for x in gapped.values())]),
        count,
    )
    return Features(names, np.reshape(list(dense.values()), (-1, count)), sparse), lacking
