"""N-best lists and weights as the verbs take them: paths, or objects in memory."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from hopefear.api.inputs import is_path, strings
from hopefear.arrays import owners_of, starts_of
from hopefear.errors import InputError
from hopefear.nbest.arrays import features_of
from hopefear.nbest.candidates import Candidates
from hopefear.nbest.lists import NbestLists, pool_lists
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
    ids, totals = [str(key) for key in by_id], np.full(len(texts), np.nan)
    built = features_of(features, np.diff(starts).tolist())
    return Candidates(_IN_MEMORY, ids, owners_of(starts), texts, built, totals)
