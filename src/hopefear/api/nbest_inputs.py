"""N-best lists and weights as the verbs take them: paths, or objects in memory."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from hopefear.api.inputs import is_path, strings
from hopefear.arrays import Floats, owners_of, starts_of
from hopefear.errors import InputError, counted
from hopefear.nbest.candidates import Candidates
from hopefear.nbest.features import MAX_MAGNITUDE, Features
from hopefear.nbest.lists import NbestLists, pool_lists
from hopefear.nbest.names import UNNAMED, column_names
from hopefear.nbest.readers import parse_candidates, read_candidates
from hopefear.nbest.readers.json_lines import typed_numbers
from hopefear.nbest.readers.records import Records, candidates_of
from hopefear.nbest.weight_files import read_weights, weights_of
from hopefear.nbest.weights import Weights
from hopefear.parallel import Workers
from hopefear.text.files import Block, FilePath

Nbest = FilePath | Iterable[Any] | Mapping[Any, Iterable[str]]
WeightsLike = FilePath | Mapping[str, Any] | Iterable[float]

_IN_MEMORY = "the n-best lists"


def load_lists(nbest: Nbest, features: Any, format: str | None, workers: Workers) -> NbestLists:
    if features is not None:
        return pool_lists([_of_arrays(nbest, features)])
    items: list[Any] = [nbest] if isinstance(nbest, str | os.PathLike) else list(nbest)
    if not items:
        raise InputError("there are no n-best lists")
    if all(isinstance(item, Mapping) for item in items):
        records = Records(_IN_MEMORY)
        records.extend(range(1, len(items) + 1), items)
        return pool_lists([candidates_of(records, typed_numbers)])
    if isinstance(nbest, Mapping) or not all(map(is_path, items)):
        raise InputError("candidates in memory need their scores: pass `features`")
    if isinstance(items[0], str) and "|||" in items[0]:
        lines = strings((f"{line}".rstrip() + "\n" for line in items), _IN_MEMORY)
        blocks = iter([Block(_IN_MEMORY, 1, lines.data)])
        return pool_lists([parse_candidates(_IN_MEMORY, blocks, "moses", workers)])
    return pool_lists([read_candidates(path, format, workers) for path in items])


def load_weights(weights: WeightsLike) -> Weights:
    if isinstance(weights, str | os.PathLike):
        return read_weights(weights)
    return weights if isinstance(weights, Weights) else weights_of(weights)


def _of_arrays(nbest: Any, features: Any) -> Candidates:
    """`nbest` holds a list of texts per sentence, in order or by id."""
    by_id = (
        nbest
        if isinstance(nbest, Mapping)
        else dict(enumerate([nbest] if is_path(nbest) else nbest))
    )
    if not by_id or any(is_path(own) or not len(own) for own in by_id.values()):
        raise InputError("with `features`, pass a list of one or more texts for each sentence")
    starts = starts_of([len(own) for own in by_id.values()])
    texts = strings((text for own in by_id.values() for text in own), "the candidates")
    names, columns = [], []
    named = features if isinstance(features, Mapping) else {UNNAMED: features}
    for label, values in named.items():
        table = _table(str(label), values, np.diff(starts).tolist())
        names += column_names(str(label), table.shape[1])
        columns += list(table.T)
    if not names:
        raise InputError("`features` is empty")
    ids, totals = [str(key) for key in by_id], np.full(len(texts), np.nan)
    built = Features.of_columns(names, columns)
    return Candidates(_IN_MEMORY, ids, owners_of(starts), texts, built, totals)


def _table(label: str, values: Any, sizes: list[int]) -> Floats:
    """Return (candidates, values) from an array per sentence, or one over all candidates."""
    count = sum(sizes)
    try:
        nested = len(values) == len(sizes) and [np.shape(own)[:1] for own in values] == [
            (size,) for size in sizes
        ]
        table = np.asarray(np.concatenate(list(values)) if nested else values, np.float64)
    except (TypeError, ValueError):
        table = np.empty(0)
    if table.ndim not in (1, 2) or len(table) != count:
        raise InputError(
            f"{label} must hold numbers for {counted(count, 'candidate')} in "
            f"{counted(len(sizes), 'list')}: an array per list, or one with a row per candidate"
        )
    table = table.reshape(count, -1)
    for row, column in np.argwhere(~(np.abs(table) <= MAX_MAGNITUDE))[:1]:
        raise InputError(
            f"{label} is {table[row, column]} for candidate {row}; scores must be finite"
        )
    return table
