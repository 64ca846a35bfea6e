"""Candidates as a reader found them: in file order, repeats included."""

from array import array
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import permutations
from typing import Any

import numpy as np

from hopefear.errors import InputError, counted, listed
from hopefear.lists.columns import stack_fields
from hopefear.lists.features import Features, stack_features
from hopefear.lists.names import by_label
from hopefear.runtime import storage
from hopefear.runtime.arrays import Floats, Ints, places_in_rows, starts_of
from hopefear.runtime.hashing import number_distinct
from hopefear.text.store import Texts


@dataclass(frozen=True)
class Candidates:
    source: str
    ids: Sequence[str]  # distinct, in order of first appearance
    sentences: Ints  # per candidate, an index into `ids`
    texts: Texts
    features: Features
    totals: Floats  # the score that the decoder ranked by, or NaN
    fields: Mapping[str, Any] = field(default_factory=dict)  # of records: a value per candidate
    file_sizes: Sequence[int] = ()  # if they came from several files
    speech: bool = False  # the format is a speech recogniser's
    runs: tuple[Ints, Ints] | None = None  # if losers were dropped: see `Runs`
    kind: str = ""  # moses, cdec, fairseq, espnet, kaldi, records, batch, systems or texts
    failed: Sequence[int] = ()  # the rows that are blanks in place of an answer
    optional: Sequence[str] = ()  # scores that only a few sentences have, stored as sparse
    categorical: Sequence[str] = ()  # the fields that get a weight per value

    @classmethod
    def of_rows(
        cls, source: str, ids: Sequence[str], texts: Sequence[str], features: Features, **rest: Any
    ) -> "Candidates":
        sentences, distinct = number_ids(ids)
        totals = np.full(len(ids), np.nan)
        return cls(source, distinct, sentences, Texts.of(texts), features, totals, **rest)

    @property
    def are_records(self) -> bool:
        return self.kind in ("records", "batch")

    @property
    def ranks(self) -> Ints:
        """Each candidate's place among its sentence's, from 0."""
        if self.runs is None:
            return places_by_sentence(self.sentences)
        sizes, places = self.runs
        rows: Ints = starts_of(sizes)[:-1] + places
        return places_by_sentence(self.sentences.repeat(sizes))[rows]

    @property
    def ranks_in_file(self) -> Ints:
        parts = np.split(self.sentences, np.cumsum(self.file_sizes[:-1], dtype=int))
        return np.concatenate(list(map(places_by_sentence, parts)))


def places_by_sentence(sentences: Ints) -> Ints:
    order = np.argsort(sentences, kind="stable")
    places = np.empty_like(sentences)
    places[order] = places_in_rows(starts_of(np.bincount(sentences)))
    return places


def number_ids(ids: Sequence[Any]) -> tuple[Ints, list[Any]]:
    """Number the ids in order of first appearance, and list the distinct ones."""
    numbers: dict[Any, int] = {}
    return np.array([numbers.setdefault(key, len(numbers)) for key in ids], np.int64), list(numbers)


def number_ids_as_text(ids: Any) -> tuple[Ints, list[str]]:
    """The same for a column of any kind, in which spaces around an id do not count."""
    if isinstance(ids, Texts):
        numbers, distinct = ids.distinct()
    elif isinstance(ids, array):
        numbers, firsts = number_distinct(np.array(ids, np.int64).view(np.uint64))
        distinct = [ids[row] for row in firsts.tolist()]
    else:
        numbers, distinct = number_ids(ids)
    merged, spelt = number_ids([str(key).strip() for key in distinct])
    return merged[numbers], spelt


def stack_candidates(source: str, parts: Sequence[Candidates]) -> Candidates:
    if len(parts) == 1:
        return parts[0]
    numbers, ids = number_ids([key for part in parts for key in part.ids])
    renumbered = np.split(numbers, np.cumsum([len(part.ids) for part in parts]))
    firsts = starts_of([len(part.texts) for part in parts]).tolist()
    return Candidates(
        source,
        ids,
        storage.joined([new[part.sentences] for part, new in zip(parts, renumbered)]),
        Texts.joined([part.texts for part in parts], on_disk=True),
        stack_features([part.features for part in parts]),
        storage.joined([part.totals for part in parts]),
        stack_fields((part.fields, len(part.texts)) for part in parts),
        speech=parts[0].speech,
        kind=parts[0].kind,
        failed=[first + row for part, first in zip(parts, firsts) for row in part.failed],
        categorical=list(dict.fromkeys(name for part in parts for name in part.categorical)),
    )


def pool_files(files: Sequence[Candidates]) -> Candidates:
    """Put rounds over the same sentences one after another."""
    for one, other in permutations(files, 2):
        _check_agreement(one, other)
    # Each round was ranked by other weights, so only the first one's totals are comparable.
    later = [replace(file, totals=np.full_like(file.totals, np.nan)) for file in files[1:]]
    pooled = stack_candidates(listed((file.source for file in files), 3), [files[0], *later])
    return replace(pooled, file_sizes=[len(file.texts) for file in files])


def _check_agreement(one: Candidates, other: Candidates) -> None:
    remedy = "files that are pooled must be rounds over the same sentences and features"
    known = set(other.ids)
    if missing := [key for key in one.ids if key not in known]:
        raise InputError(f"{other.source} lacks id {listed(missing)} of {one.source}; {remedy}")
    if one.optional:
        raise InputError(
            f"{one.source} has {listed(one.optional)} for only some sentences, so it cannot be "
            f"pooled with {other.source}; pass --missing worst, or --zero-if-absent if it is sparse"
        )
    known = set(other.features.names)
    for label, names in by_label(one.features.dense_names).items():
        if not known.issuperset(names):
            theirs = len(by_label(other.features.names).get(label, ()))
            raise InputError(
                f"{one.source} has {counted(len(names), 'value')} of feature {label} but "
                f"{other.source} has {theirs or 'none'}; {remedy}"
            )
