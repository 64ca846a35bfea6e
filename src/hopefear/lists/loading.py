"""From candidates as they were read to lists with the features that were asked for."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from hopefear.errors import InputError, listed
from hopefear.lists.candidates import Candidates
from hopefear.lists.categories import Labels, with_indicators
from hopefear.lists.derived import consensus_requests, name_of, with_derived
from hopefear.lists.lists import NbestLists, group_lists
from hopefear.lists.missing import fill_with_lowest, without_missing
from hopefear.lists.names import label_of
from hopefear.lists.reading import ReaderOptions
from hopefear.lists.scaling import normalized
from hopefear.runtime.arrays import Ints
from hopefear.runtime.parallel import Workers


def selected(
    candidates: Candidates, reading: ReaderOptions, joined: Iterable[str] = ()
) -> Candidates:
    """Keep the chosen features. Those that must be ignored become plain fields.

    `joined` names the scores that will come from elsewhere.
    """
    features = candidates.features
    ignored = [name for name in reading.ignore if name in features.names]
    if reading.fields is None and not ignored:
        return candidates
    labels = [{name, label_of(name)} for name in features.names]
    wanted = set(features.names if reading.fields is None else reading.fields)
    made_later = [*joined, *reading.add, *map(name_of, reading.add), *candidates.categorical]
    if unknown := sorted(wanted.difference(*labels, reading.ignore, made_later)):
        known = listed([*features.names, *candidates.fields], 20)
        raise InputError(f"{candidates.source} has no feature {listed(unknown)} among {known}")
    is_wanted = [bool(names & wanted) and not names.intersection(ignored) for names in labels]
    kept = np.array(is_wanted, bool)
    moved = {name: features.column(name, candidates.source).tolist() for name in ignored}
    fields = {**candidates.fields, **moved}
    features = features.keeping(kept)
    optional = [name for name in candidates.optional if name in features.names]
    return replace(candidates, features=features, fields=fields, optional=optional)


def make_lists(pooled: Candidates, reading: ReaderOptions, workers: Workers) -> NbestLists:
    return lists_and_rows(pooled, reading, workers)[0]


def lists_and_rows(
    pooled: Candidates, reading: ReaderOptions, workers: Workers, distinct: bool = True
) -> tuple[NbestLists, Ints]:
    """Also return the row that stands for each candidate, or -1 if it was set aside."""
    if lacking := [name for name in reading.categorical if name not in pooled.categorical]:
        raise InputError(f"{pooled.source} has no categorical field {listed(lacking)}")
    voted_on = (x.field for x in consensus_requests(reading.add) if x.field in pooled.fields)
    labels = {x: Labels.of(pooled.fields[x]) for x in [*pooled.categorical, *voted_on] if x}
    lists, rows = group_lists(pooled, distinct, labels.values())
    if reading.lenient:
        complete, kept = without_missing(lists, keeps_gaps=reading.missing == "min")
        if complete is not lists:
            moved = np.full(len(lists.origins), -1)
            moved[kept] = np.arange(len(kept))
            lists, rows = complete, moved[rows]
    if reading.normalize:
        features = normalized(lists, reading.normalize)
        lists = replace(lists, features=features, unscaled=lists.features)
    if reading.missing == "min":
        for features in filter(None, (lists.features, lists.unscaled)):
            fill_with_lowest(features, lists.starts)
    lists = with_derived(lists, reading, workers)
    for name in pooled.categorical:
        of_rows = labels[name].take(lists.origins)
        features = with_indicators(lists.features, name, of_rows, lists.source, reading)
        lists = replace(lists, features=features)
    if not lists.features.names:
        remedy = "see --feature and --add"
        raise InputError(f"{lists.source} has no numeric field to use as a score; {remedy}")
    return lists, rows
