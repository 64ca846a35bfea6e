"""Runs and qrels as pytrec_eval, BEIR and search clients hold them: documents by query."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from hopefear.errors import InputError, quoted
from hopefear.files.fields import DOCUMENT_FIELDS, QUERY_FIELDS, find_field
from hopefear.lists.features import MAX_MAGNITUDE
from hopefear.lists.rankings.hits import Hits
from hopefear.metrics.custom import as_numbers
from hopefear.runtime.arrays import owners_of, places_in_rows, starts_of
from hopefear.text.store import Texts

_ID_FIELDS = (*DOCUMENT_FIELDS, "id")
_SCORE_FIELDS = ("score", "similarity", "relevance_score", "distance")


def is_by_query(value: Any) -> bool:
    """Whether this maps queries to their documents, rather than names to runs."""
    return isinstance(value, Mapping) and all(map(_are_documents, value.values()))


def _are_documents(found: Any) -> bool:
    if isinstance(found, Mapping):
        return not isinstance(next(iter(found.values()), None), Mapping | list | tuple | set)
    if not isinstance(found, list | tuple | set):
        return False
    first = next(iter(found), None)
    return not (isinstance(first, Mapping) and find_field(first, QUERY_FIELDS[:6]))


def read_mapping(source: str, by_query: Mapping[Any, Any], are_qrels: bool) -> Hits:
    """Documents without values are all relevant in qrels, and are in their order in a run."""
    pairs = [_pairs(source, found) for found in by_query.values()]
    starts = starts_of(list(map(len, pairs)))
    documents = Texts.of(str(document) for each in pairs for document, _ in each)
    given = [value for each in pairs for _, value in each]
    hits = Hits(source, None, owners_of(starts), list(map(str, by_query)), documents, {})
    is_bare = bool(given) and all(value is None for value in given)
    values: Any
    if is_bare:
        values = np.ones(len(given)) if are_qrels else -1.0 - places_in_rows(starts)
    else:
        values = np.array(given) if set(map(type, given)) == {float} else as_numbers(given)
    for row in np.flatnonzero(~(np.abs(values) <= MAX_MAGNITUDE))[:1].tolist():
        raise hits.error(row, f"has {quoted(str(given[row]))}, which is not a finite number")
    if are_qrels:
        return replace(hits, grades=values)
    return replace(hits, scores={"score": values}, kind="ranks" if is_bare else "run")


def _pairs(source: str, found: Iterable[Any]) -> list[tuple[Any, Any]]:
    if isinstance(found, Mapping):
        return list(found.items())
    items = list(found)
    if all(isinstance(x, tuple | list) and len(x) == 2 for x in items):
        return items
    if all(isinstance(x, str | int | np.integer) for x in items):
        return [(item, None) for item in items]
    records = [x if isinstance(x, Mapping) else getattr(x, "__dict__", {}) for x in items]
    key, score = (find_field(records[0], usual) for usual in (_ID_FIELDS, _SCORE_FIELDS))
    if key is None or not all(key in record for record in records):
        raise InputError(
            f"{source} must hold ids, pairs of an id and a score, or records with `id` and "
            f"`score`, not {quoted(str(items[0]))}"
        )
    return [(record[key], record.get(score or "")) for record in records]
