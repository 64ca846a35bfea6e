"""Candidates as a reader found them: in file order, repeats included."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hopefear.arrays import Floats, Ints
from hopefear.nbest.features import Features, stack_features
from hopefear.text.segments import are_numbers
from hopefear.text.store import Texts


@dataclass(frozen=True)
class Candidates:
    source: str
    ids: Sequence[str]  # distinct, in order of first appearance
    sentences: Ints  # per candidate, an index into `ids`
    texts: Texts
    features: Features
    totals: Floats  # the score that the decoder ranked by, or NaN

    @classmethod
    def of_rows(
        cls, source: str, ids: Sequence[str], texts: Sequence[str], features: Features
    ) -> "Candidates":
        sentences, distinct = number_ids(ids)
        totals = np.full(len(ids), np.nan)
        return cls(source, distinct, sentences, Texts.of(texts), features, totals)


def number_ids(ids: Sequence[str]) -> tuple[Ints, list[str]]:
    """Number the ids in order of first appearance, and list the distinct ones."""
    numbers: dict[str, int] = {}
    return np.array([numbers.setdefault(key, len(numbers)) for key in ids], np.int64), list(numbers)


def sentence_order(ids: Sequence[str]) -> Ints:
    """Numbers sort by value, and other ids stay in order of first appearance."""
    if are_numbers(ids):
        return np.argsort(np.array(ids, np.int64), kind="stable")
    return np.arange(len(ids))


def stack_candidates(source: str, parts: Sequence[Candidates]) -> Candidates:
    if len(parts) == 1:
        return parts[0]
    numbers, ids = number_ids([key for part in parts for key in part.ids])
    renumbered = np.split(numbers, np.cumsum([len(part.ids) for part in parts]))
    return Candidates(
        source,
        ids,
        np.concatenate([new[part.sentences] for part, new in zip(parts, renumbered)]),
        Texts.joined([part.texts for part in parts]),
        stack_features([part.features for part in parts]),
        np.concatenate([part.totals for part in parts]),
    )
