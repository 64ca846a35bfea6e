"""Scores from elsewhere: a file with one for each candidate, in order or keyed by id and rank."""

from collections.abc import Iterator

import numpy as np

from hopefear.arrays import Floats
from hopefear.errors import InputError, counted, line_error, listed, quoted
from hopefear.nbest.candidates import Candidates
from hopefear.nbest.numbers import feature_value, to_number
from hopefear.text.fields import ID_FIELDS, find_field, is_json, json_records
from hopefear.text.files import Block, FilePath, filled_lines, peeked

Entry = tuple[int, list[str]]  # a line, and its value after any id and rank


def read_scores(
    name: str, path: FilePath, blocks: Iterator[Block], candidates: Candidates, lenient: bool
) -> Floats:
    entries = list(_entries(name, path, blocks))
    if (
        entries
        and all(to_number(word) is None for word in entries[0][1])
        and len(entries) != len(candidates.texts)
    ):
        del entries[0]  # a header
    values = [feature_value(words[-1], name, path, line, lenient) for line, words in entries]
    if any(len(words) > 1 for _, words in entries):
        return _by_id_and_rank(path, entries, values, candidates, lenient)
    if len(values) != len(candidates.texts):
        raise InputError(
            f"{path} has {counted(len(values), 'score')} but {candidates.source} has "
            f"{counted(len(candidates.texts), 'candidate')}; give one for each line of "
            "`hopefear export`, repeats included"
        )
    return np.array(values)


def _entries(name: str, path: FilePath, blocks: Iterator[Block]) -> Iterator[Entry]:
    first, blocks = peeked(blocks)
    if not is_json(first):
        for number, line in filled_lines(blocks):
            # One comma is a decimal comma, and is refused as a number.
            yield number, line.strip().rsplit("," if line.count(",") > 1 else None, 2)
        return
    for number, record in json_records(blocks):
        for each in record if isinstance(record, list) else [record]:
            own = each if isinstance(each, dict) else {}
            key, value = find_field(own, ID_FIELDS), find_field(own, [name, "score"])
            if value is None:
                raise line_error(path, number, f"expected a field {name} or score")
            keys = [own[key], own["rank"]] if key and "rank" in own else []
            yield number, [str(word) for word in (*keys, own[value])]


def _by_id_and_rank(
    path: FilePath, entries: list[Entry], values: list[float], candidates: Candidates, lenient: bool
) -> Floats:
    scores: dict[tuple[str, int], float] = {}
    for (line, words), value in zip(entries, values):
        key, rank = words[:2] if len(words) == 3 else words[0].rpartition("-")[::2]
        if not (key and rank.strip().isdecimal() and len(words) > 1):
            problem = (
                f"expected `id rank score` or `id-rank score` but found {quoted(' '.join(words))}"
            )
            raise line_error(path, line, problem)
        if (key, int(rank)) in scores:
            raise line_error(path, line, f"id {key}, rank {rank} has a score already; keep one")
        scores[key, int(rank)] = value
    first = int(all(rank for _, rank in scores))  # ranks count from 0 if any is 0
    ids = [candidates.ids[sentence] for sentence in candidates.sentences.tolist()]
    keys = list(zip(ids, (candidates.ranks + first).tolist()))
    lacking = [f"{key} rank {rank}" for key, rank in keys if (key, rank) not in scores]
    if len(lacking) > (len(keys) - 1 if lenient else 0):
        raise InputError(
            f"{path} has no score for id {listed(lacking)} of {candidates.source}; "
            "add it, or pass --missing worst"
        )
    return np.array([scores.get(key, np.nan) for key in keys])
