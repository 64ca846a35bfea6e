"""The one rule for missing scores, whatever the format.

A score is missing if it is blank, null, NaN, infinite or left out. That is an error, or with
`--missing` a NaN, until `without_missing` sets such candidates aside or `fill_with_lowest` fills
the gaps. Only a sparse feature is 0 where it is left out.
"""

import re
from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from hopefear.errors import InputError, line_error, note, warn
from hopefear.lists.features import Features
from hopefear.lists.lists import NbestLists
from hopefear.lists.names import label_of
from hopefear.lists.reading import ReaderOptions
from hopefear.lists.weights import Weights, unused_weights
from hopefear.runtime.arrays import Flags, Floats, Ints, owners_of

SPARSE_MARKS = ("_", "|")  # in a label of `|||` lines: the marks of Moses and of our own models
_SUM_OF_SPARSE = "Sparse0"  # our decoders list either this or its parts
_PREFIX = re.compile(r"[^_|:=.\d]*(?=[_|:=.\d])")
_SPARSE_FAMILY = 20  # so many rare fields with one prefix come from a template
_MOST_GAPS, _MOST_GAPS_PER_ROW = 5_000_000, 100


class Entries(NamedTuple):
    """The rows that have a field, and its values there."""

    rows: Ints
    values: Floats


def left_out(source: str, line: int, name: str) -> InputError:
    return line_error(
        source,
        line,
        f"{name} is missing, though other candidates have it; add it, or pass --missing worst or "
        f"--missing min. If it is a sparse feature, pass --zero-if-absent {label_of(name)}",
    )


def check_gaps(source: str, scores: int, rows: int) -> None:
    """A score with gaps takes a whole column, so a small file could ask for much memory."""
    if scores > _MOST_GAPS_PER_ROW and scores * rows > _MOST_GAPS:
        raise InputError(
            f"{source} has {scores:,} scores that some candidates lack, past the limit of "
            f"{_MOST_GAPS_PER_ROW}; name the sparse features with --zero-if-absent"
        )


def prefix_of(name: str) -> str:
    match = _PREFIX.match(name)
    return match[0] if match else ""


def sparse_fields(
    source: str, fields: Mapping[str, Entries], count: int, reading: ReaderOptions
) -> set[str]:
    """Of the fields that some of `count` records leave out, those that are 0 there.

    Records do not mark sparse features. Unlike scores, they are counts that are mostly 1, or
    many of them share a prefix.
    """
    rare = {name for name, (rows, _) in fields.items() if 2 * len(rows) < count}
    counts, indicators = set(), set()
    for name, (_, values) in fields.items():
        if values.min() >= 1 and not (values % 1).any():
            counts.add(name)
            ones = np.count_nonzero(values == 1) / len(values)
            if (ones > 0.5 and name in rare) or (ones == 1 and prefix_of(name)):
                indicators.add(name)
    sizes = Counter(map(prefix_of, rare))
    families = {prefix for prefix, size in sizes.items() if size >= _SPARSE_FAMILY}
    counted = (families | set(map(prefix_of, indicators))) - {""}
    sparse = indicators | {name for name in rare if prefix_of(name) in families}
    sparse |= {name for name in counts if prefix_of(name) in counted}
    # The weights record which features were sparse, which a few new lists may not show.
    sparse = {name for name in sparse if not reading.was_dense(name)}
    for name in fields.keys() - sparse:
        is_doubtful = name not in rare and name not in counts
        if reading.is_zero_if_absent(name):
            sparse.add(name)
        elif reading.was_sparse(name) and not (is_doubtful and reading.lenient):
            sparse.add(name)
            if is_doubtful:
                warn(
                    f"{source}: {name} counts as 0 where it is absent, as it did when the weights "
                    "were tuned; if it is a score, tune again with --missing worst"
                )
    return sparse


def is_for_a_few_lists(rows: Ints, sentences: Ints, sizes: Ints) -> bool:
    """Whether a field belongs to some sentences only, as a feature of one speaker does.

    In each list, all candidates then have it or none does.
    """
    lists, found = np.unique(sentences[rows], return_counts=True)
    return 2 * len(lists) <= len(sizes) and bool((found == sizes[lists]).all())


def absent_scores(
    weights: Weights, features: Features, lists: NbestLists, reading: ReaderOptions
) -> list[str]:
    """The weighted features that no candidate has, less those that may be sparse."""
    kind = lists.pooled.kind
    if kind == "cdec":
        return []
    if kind == "moses":
        # Moses leaves the features that it may not tune out of its lists.
        of_moses, ours = SPARSE_MARKS
        unmarked = (name for name in weights if of_moses not in name and ours not in name)
        names = [x for x in unmarked if x not in weights.frozen and x != _SUM_OF_SPARSE]
    else:
        families = set(map(prefix_of, features.names[len(features.dense) :]))
        names = [name for name in weights if prefix_of(name) not in families]
    dense = set(features.dense_names)
    spare = Weights({name: weights[name] for name in names if name not in dense})
    unused = unused_weights(spare, features) if spare else []
    return [name for name in unused if not reading.is_zero_if_absent(name)]


def without_missing(lists: NbestLists, keeps_gaps: bool = False) -> tuple[NbestLists, Ints]:
    """Rank candidates that lack a score last, whatever the weights, by setting them aside.

    Each list keeps the candidates that lack the fewest scores. If a score varies among those,
    the ones that lack it are set aside too; if it is constant, they are given that constant.
    With `keeps_gaps`, dense scores do not count and stay NaN. Also return the rows that are kept.
    """
    features, sentences, firsts = lists.features, owners_of(lists.starts), lists.starts[:-1]
    lacking = np.isnan(features.dense[: 0 if keeps_gaps else None])
    gapped_rows = owners_of(features.sparse.starts)[np.isnan(features.sparse.values)]
    sparse_gaps = np.bincount(gapped_rows, minlength=len(features))
    gaps = lacking.sum(axis=0) + sparse_gaps + (len(features.names) + 1) * lists.failed
    if not gaps.any():
        return lists, np.arange(len(gaps))

    def fewest(counts: Ints) -> Flags:
        return np.asarray(counts == np.minimum.reduceat(counts, firsts)[sentences])

    kept = fewest(gaps * (sparse_gaps.max() + 1) + sparse_gaps)
    for column in np.flatnonzero(lacking.any(axis=1)):
        values = np.where(kept, features.dense[column], np.nan)
        varies = np.fmin.reduceat(values, firsts) < np.fmax.reduceat(values, firsts)
        kept &= ~(lacking[column] & varies[sentences])
    (rows,) = kept.nonzero()
    note(
        f"candidates that lack a score: {np.count_nonzero(gaps):,}; "
        f"set aside: {len(gaps) - len(rows):,}"
    )
    lists = lists.with_rows(rows)
    np.nan_to_num(lists.features.sparse.values, copy=False)
    if not keeps_gaps:
        fill_with_lowest(lists.features, lists.starts)
    return lists, rows


def fill_with_lowest(features: Features, starts: Ints) -> None:
    """Give a missing score the lowest value that it has in the same list, or else 0."""
    for values in features.dense:
        if (gaps := np.isnan(values)).any():
            lowest = np.nan_to_num(np.fmin.reduceat(values, starts[:-1]))
            np.copyto(values, lowest.repeat(np.diff(starts)), where=gaps)
