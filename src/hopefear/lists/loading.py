"""From candidates as they were read to lists with the features that were asked for."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from hopefear.errors import InputError, listed
from hopefear.lists.candidates import Candidates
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
    joined_later = reading.features if isinstance(reading.features, Mapping) else ()
    if unknown := sorted(wanted.difference(*labels, reading.ignore, reading.add, joined_later)):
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
    lists, _ = group_lists(pooled, distinct)
    lists = without_missing(lists)[0] if reading.lenient else lists
    lists = with_derived(lists, reading.add, reading.scoring, workers)
    if not lists.features.names:
        remedy = "see --feature and --add"
        raise InputError(f"{lists.source} has no numeric field to use as a score; {remedy}")
    return lists
