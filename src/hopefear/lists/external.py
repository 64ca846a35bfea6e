"""Scores from elsewhere: a file with one for each candidate, in order or keyed by id and rank."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from hopefear.errors import InputError, counted, line_error, listed, quoted
from hopefear.files.decimals import is_number
from hopefear.files.dialects import TITLE_LINES, dialect_of
from hopefear.files.fields import ID_FIELDS, TEXT_FIELDS, find_field, is_json, json_records
from hopefear.files.lines import Block, filled_lines
from hopefear.files.tables import TextTable, read_table
from hopefear.lists.candidates import Candidates, number_ids_as_text, places_by_sentence
from hopefear.lists.numbers import feature_values, numeric_columns
from hopefear.lists.order import check_order
from hopefear.lists.readers.scored_lines import opens_with_scores
from hopefear.runtime.arrays import Floats, Ints, starts_of

_LAYOUTS = "expected a score, `id score`, `id rank score` or `id-rank score`"
_RANKS = ("rank", "hyp_id", "hypothesis_id", "candidate_id", "sample_id", "sample_idx")


class _ScoreRows(NamedTuple):
    lines: Any
    values: Any
    ids: Any = None
    ranks: Any = None
    texts: Any = None


def read_scores(
    name: str, source: str, blocks: Iterator[Block], candidates: Candidates, lenient: bool
) -> Floats:
    block = Block.joined(source, blocks)
    is_list = re.match(rb"\s*\[", block.data)
    if is_list or is_json(block):
        entries = _of_json(name, block)
    elif opens_with_scores(block.sample().lines()):
        filled = dict(filled_lines([block]))
        entries = _ScoreRows(list(filled), [line.partition("|||")[0] for line in filled.values()])
    else:
        entries = _of_table(name, block, len(candidates.texts))
    values = feature_values(entries.values, name, source, entries.lines, lenient)
    if entries.ids is not None:
        return _by_id_and_rank(source, entries._replace(values=values), candidates, lenient)
    if len(values) != len(candidates.texts):
        raise InputError(
            f"{source} has {counted(len(values), 'score')} but {candidates.source} has "
            f"{counted(len(candidates.texts), 'candidate')}; give one for each line of "
            "`hopefear export`, repeats included"
        )
    if entries.texts is None or not _have_texts_of(source, entries, candidates):
        check_order(source, values, candidates, warns=True)
    return values


def _have_texts_of(source: str, entries: _ScoreRows, candidates: Candidates) -> bool:
    """Whether the texts beside the scores are the candidates', which settles the order."""
    theirs, ours = ([str(x).strip() for x in texts] for texts in (entries.texts, candidates.texts))
    if theirs != ours and sorted(theirs) == sorted(ours):
        row = next(row for row, text in enumerate(theirs) if text != ours[row])
        raise line_error(
            source,
            entries.lines[row],
            f"the scores are in another order: this is for {quoted(theirs[row])}, not "
            f"{quoted(ours[row])}; follow the order of `hopefear export`, or add an id column",
        )
    return theirs == ours


def _of_json(name: str, block: Block) -> _ScoreRows:
    lines, records = [], []
    for line, value in json_records(iter([block])):
        for each in value if isinstance(value, list) else [value]:
            lines.append(line)
            records.append(each if isinstance(each, dict) else {name: each})
    names = set().union(*records)
    usual_names = [name, "score"], ID_FIELDS, _RANKS, TEXT_FIELDS
    score, key, rank, text = (find_field(names, usual) for usual in usual_names)
    if records and score is None:
        raise line_error(block.source, lines[0], f"expected a field {name} or score")

    def labels(field: str | None) -> list[str] | None:
        if field is None:
            return None
        if lacking := [line for line, x in zip(lines, records) if x.get(field) is None]:
            raise line_error(block.source, lacking[0], f"{field} is missing")
        return [str(record[field]) for record in records]

    values, texts = ([record.get(field) for record in records] for field in (score, text))
    return _ScoreRows(lines, values, labels(key), labels(key and rank), text and texts)


def _of_table(name: str, block: Block, expected: int) -> _ScoreRows:
    table = read_table(block, dialect_of(block, of_numbers=True))
    filled = np.delete(np.arange(len(table)), table.blank_rows())
    if not len(filled):
        return _ScoreRows([], [])
    first = next((at for at, row in enumerate(filled[:TITLE_LINES]) if _is_data(table[row])), 0)
    names = [cell.strip() for cell in table[filled[first - 1]]] if first else []
    body = table.take(filled[first:])
    body.check_width(1, "the first rows have")
    width = max(at for at, column in enumerate(body.columns, 1) if column.sizes.any())
    if width == 1:
        # A first row that is no number may be a bad score, and a blank row a missing one.
        has_blanks = len(filled) < expected and expected in (len(table), filled[-1] + 1)
        is_whole = len(filled) == expected
        table = table.take(slice(expected) if has_blanks else filled[0 if is_whole else first :])
        return _ScoreRows(table.lines, _scores(table, name, 0))
    key, rank, score = (find_field(names, x) for x in (ID_FIELDS, _RANKS, [name, "score"]))
    if not score and names[width - 1 : width] == [rank]:
        raise table.error(filled[first - 1], f"expected a column {name} or score")
    values = _scores(body, name, names.index(score) if score else width - 1)
    named = dict(zip(names, body.columns))
    if key:
        return _ScoreRows(body.lines, values, named[key], named[rank] if rank else None)
    if len(names) >= width and (score or not names[0]):
        text = find_field(names, TEXT_FIELDS)  # or other columns, or the row numbers of pandas
        return _ScoreRows(body.lines, values, texts=text and named[text])
    if width > 3:
        raise body.error(int((body.columns[width - 1].sizes > 0).argmax()), _LAYOUTS)
    return _ScoreRows(body.lines, values, body.columns[0], body.columns[1] if width == 3 else None)


def _is_data(cells: list[str]) -> bool:
    """A title or a header has no number, but for the name `0` that pandas gives a column."""
    return cells != ["", "0"] and any(map(is_number, cells))


def _scores(table: TextTable, name: str, column: int) -> Any:
    cells = table.columns[column]
    return numeric_columns(table, {name: cells}).get(name, cells)


def _by_id_and_rank(
    source: str, entries: _ScoreRows, candidates: Candidates, lenient: bool
) -> Floats:
    """Without ranks, an id's scores are in the order of its candidates."""
    numbers, ids = number_ids_as_text(entries.ids)
    sentences, ranks = {key: at for at, key in enumerate(candidates.ids)}, entries.ranks
    if ranks is None and sentences.keys().isdisjoint(ids) and all("-" in key for key in ids):
        ids, ranks = map(list, zip(*(key.rpartition("-")[::2] for key in ids)))
        ranks = [ranks[number] for number in numbers.tolist()]
    is_ranked = ranks is not None
    ranks = _ranks(source, entries.lines, ranks) if is_ranked else places_by_sentence(numbers) + 1
    first = int(ranks.all())  # ranks count from 0 if any is 0
    owners = np.array([sentences.get(key, -1) for key in ids], np.int64)[numbers]
    sizes, starts = np.bincount(candidates.sentences), starts_of(np.bincount(candidates.sentences))
    found = np.bincount(owners[owners >= 0], minlength=len(sizes))
    if not is_ranked and len(short := np.flatnonzero((found > 0) & (found < sizes))):
        raise InputError(
            f"{source} has {counted(found[short[0]], 'score')} for the {sizes[short[0]]} "
            f"candidates of id {candidates.ids[short[0]]}, so it is unclear which lack one; add "
            "the rest, or write `id rank score` lines and pass --missing worst"
        )
    (used,) = ((owners >= 0) & (ranks - first < sizes[owners])).nonzero()
    places = starts[owners[used]] + ranks[used] - first
    rows = np.full(starts[-1], -1)
    rows[places[::-1]] = used[::-1]
    if len(repeated := used[rows[places] != used]):
        row = repeated[0]
        problem = f"id {ids[numbers[row]]}, rank {ranks[row]} has a score already; keep one"
        raise line_error(source, entries.lines[row], problem)
    list_ranks = candidates.ranks
    rows = rows[starts[candidates.sentences] + list_ranks]
    if len(lacking := np.flatnonzero(rows < 0)) > (len(rows) - 1 if lenient else 0):
        keys = (candidates.ids[candidates.sentences[row]] for row in lacking)
        named = (f"{key} rank {rank}" for key, rank in zip(keys, list_ranks[lacking] + first))
        raise InputError(
            f"{source} has no score for id {listed(named)} of {candidates.source}; "
            "add it, or pass --missing worst"
        )
    return np.asarray(np.append(entries.values, np.nan)[rows])


def _ranks(source: str, lines: Any, cells: Any) -> Ints:
    numbers, distinct = number_ids_as_text(cells)
    for at, text in enumerate(distinct):
        if not re.fullmatch(r"[0-9]{1,9}(\.0*)?", text):
            line = lines[int((numbers == at).argmax())]
            raise line_error(source, line, f"{_LAYOUTS}, but the rank is {quoted(text)}")
    return np.asarray(np.array(list(map(float, distinct)), np.int64)[numbers])
