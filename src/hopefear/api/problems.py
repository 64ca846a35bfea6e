"""From `tune`'s inputs to a problem: the lists and their objective."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from hopefear.api.inputs import check_row_orders, load_references
from hopefear.api.nbest_inputs import check_references, load_candidates
from hopefear.errors import InputError, listed, note
from hopefear.files.fields import RIGHT_ANSWER_FIELDS, find_field
from hopefear.files.ids import are_numbers
from hopefear.files.lines import is_path
from hopefear.files.segment_files import sets_of, texts_in
from hopefear.files.segments import (
    KEYS_TAKEN,
    Segments,
    ids_without_lists,
    joins_by_id,
    pair_with_lists,
)
from hopefear.lists.candidates import Candidates
from hopefear.lists.derived import LOG_TOKENS
from hopefear.lists.lists import with_blanks
from hopefear.lists.loading import make_lists
from hopefear.lists.problem import Problem
from hopefear.lists.reading import ReaderOptions
from hopefear.lists.settings import with_conventions, with_lm_text
from hopefear.metrics.metric import Metric
from hopefear.options.types import Nbest, References
from hopefear.tuning.learning import Request
from hopefear.tuning.objectives import usual_metric


def load_problem(
    nbest: Nbest, references: References | None, reading: ReaderOptions, request: Request
) -> tuple[Problem, ReaderOptions]:
    """Also return the reading as `rerank` must repeat it."""
    scoring, objective, workers = request.scoring, request.objective, request.workers
    if (references is None) == (objective.custom is None) and not callable(objective.custom):
        raise InputError("give either references (--ref) or a field to optimise (--gain, --loss)")
    reading = with_lm_text(reading, scoring)
    if reading.format == "systems" and scoring.keyed is not None:
        reading = replace(reading, has_ids=scoring.keyed)
    holders = _reference_fields(nbest, references)
    ignored = list(dict.fromkeys([*reading.ignore, *objective.fields]))
    pooled = load_candidates(nbest, replace(reading, ignore=[*ignored, *holders]), workers)
    ignored += [name for name in holders if name in pooled.fields and name not in ignored]
    reading, sets = replace(reading, ignore=ignored), _references_within(pooled, holders)
    if references is not None and not sets:
        sets = load_references(references, len(pooled.ids), scoring.keyed)
        check_references(pooled, sets[0], scoring.keyed)
    by_id = [joins_by_id(each, pooled.ids, scoring.keyed, pooled.texts) for each in sets]
    if sets and reading.lenient and (absent := ids_without_lists(sets[0], pooled.ids, by_id[0])):
        note(f"sentences without candidates, which are scored as empty: id {listed(absent)}")
        pooled = with_blanks(pooled, absent)
    scoring = replace(scoring, metric=scoring.metric or usual_metric(pooled, bool(sets)))
    if pooled.kind == "systems" and reading.fields is None and LOG_TOKENS not in reading.add:
        # Systems tend to be too short or too long together, which no consensus can show.
        reading = replace(reading, add=[*reading.add, LOG_TOKENS])
    reading = replace(with_conventions(reading, scoring, pooled.texts), tunes=True)
    lists = make_lists(pooled, reading, workers)
    del pooled  # its features are a second copy
    paired = [pair_with_lists(x, lists.ids, lists.source, keyed) for x, keyed in zip(sets, by_id)]
    if not isinstance(nbest, list | tuple) or is_path(nbest[0]) or isinstance(nbest[0], Mapping):
        check_row_orders(references, ids=lists.ids)
    keys_are_ids = lists.pooled.kind != "systems"
    if sets and are_numbers(lists.ids):
        if by_id[0]:
            # Such ids would pass for line numbers, but these references need them in the output.
            opens_with_ids = sets[0].ids is None and not sets[0].layout
            reading = replace(reading, output="kaldi" if opens_with_ids else None)
            if scoring.keyed is None and opens_with_ids:
                note(f"{sets[0].source}: {KEYS_TAKEN}")
        elif isinstance(nbest, Mapping) and keys_are_ids and list(map(str, nbest)) != lists.ids:
            raise InputError("the lists' ids are not in order; pass the references by id too")
    if objective.custom is not None:
        return objective.problem(lists, objective.values(lists, paired)), reading
    metric = Metric.of(scoring, lists.texts, paired)
    statistics = metric.statistics(lists.texts, lists.starts, workers)
    return Problem.of_statistics(lists, metric, statistics), reading


def _reference_fields(nbest: Nbest, references: References | None) -> Sequence[str]:
    """Records may hold their references, if a field is named as those, or the records' own file."""
    lists, name = (x[0] if isinstance(x, list) and len(x) == 1 else x for x in (nbest, references))
    if not is_path(name):
        return ()
    if is_path(lists) and Path(lists) == Path(name):
        return RIGHT_ANSWER_FIELDS
    return () if os.access(name, os.F_OK) else [str(name)]


def _references_within(pooled: Candidates, holders: Sequence[str]) -> list[Segments]:
    others = [name for name, column in pooled.fields.items() if column is not pooled.texts]
    if (field := find_field(others, holders)) is None:
        return []
    firsts = np.unique(pooled.sentences, return_index=True)[1].tolist()
    texts = [texts_in(pooled.fields[field][row]) for row in firsts]
    if None in texts:
        key = pooled.ids[texts.index(None)]
        raise InputError(f"{pooled.source}: {field} of id {key} must be a string or a list of them")
    note(f"{pooled.source}: references from {field}")
    return sets_of(pooled.source, [each or [] for each in texts], list(pooled.ids))
