"""From candidates as they were read to lists with the features that were asked for."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from hopefear.errors import InputError, listed
from hopefear.lists.candidates import Candidates
from hopefear.lists.categories import Labels, with_indicators
from hopefear.lists.derived import with_derived
from hopefear.lists.lists import NbestLists, group_lists
from hopefear.lists.missing import without_missing
from hopefear.lists.names import label_of
from hopefear.lists.reading import ReaderOptions
from hopefear.runtime.parallel import Workers


def selected(candidates: Candidates, reading: ReaderOptions) -> Candidates:
    """Keep the chosen features. Those that must be ignored become plain fields."""
    features = candidates.features
    ignored = [name for name in reading.ignore if name in features.names]
    if reading.fields is None and not ignored:
        return candidates
    labels = [{name, label_of(name)} for name in features.names]
    wanted = set(features.names if reading.fields is None else reading.fields)
    joined = reading.features if isinstance(reading.features, Mapping) else ()
    made_later = [*joined, *reading.add, *candidates.categorical]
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


def make_lists(
    pooled: Candidates, reading: ReaderOptions, workers: Workers, distinct: bool = True
) -> NbestLists:
    if lacking := [name for name in reading.categorical if name not in pooled.categorical]:
        raise InputError(f"{pooled.source} has no categorical field {listed(lacking)}")
    labels = {name: Labels.of(pooled.fields[name]) for name in pooled.categorical}
    lists, _ = group_lists(pooled, distinct, labels.values())
    lists = without_missing(lists)[0] if reading.lenient else lists
    lists = with_derived(lists, reading.add, reading.scoring, workers)
    for name, (numbers, values) in labels.items():
        of_rows = Labels(numbers[lists.origins], values)
        features = with_indicators(lists.features, name, of_rows, lists.source, reading)
        lists = replace(lists, features=features)
    if not lists.features.names:
        remedy = "see --feature and --add"
        raise InputError(f"{lists.source} has no numeric field to use as a score; {remedy}")
    return lists
