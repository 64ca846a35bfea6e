"""A model's named features, and the raw quantities that decoders compute for them.

Kernels know only raw columns, in a fixed order. A feature is one of those times a scale, so
Moses' and cdec's conventions are data, and a model need not have a feature for every column.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import log
from typing import NamedTuple

import numpy as np

from hopefear.models.rules import ORIENTATIONS
from hopefear.models.sparse_templates import FAMILIES
from hopefear.runtime.arrays import Floats, Ints

# Rule-local columns begin with these counts; then come unseen words per LM, then the scores,
# and last, for Hiero, a copied word's class of length.
RULES, WORDS, UNKNOWN_WORDS, GLUE, COUNTS = range(5)
# Stateful columns begin with a sum for each family of sparse features, and these; then comes each
# LM's score.
SPARSE = 0
LOST, JUMP, BEFORE = range(len(FAMILIES), len(FAMILIES) + 3)
AFTER, FIRST_LM = BEFORE + ORIENTATIONS, BEFORE + 2 * ORIENTATIONS
COPY_LENGTHS = 6

LN_10 = log(10)


class Feature(NamedTuple):
    name: str
    kind: str  # see `Layout.columns`
    place: int = 0  # among those of its kind
    scale: float = 1.0
    spread: float = 0.0  # its typical range among a phrase's translations; scales the beam
    offset: float = 0.0  # added once to a sentence


class RawWeights(NamedTuple):
    local: Floats
    stateful: Floats


@dataclass(frozen=True)
class Layout:
    features: Sequence[Feature]
    scores: int
    language_models: int

    @property
    def names(self) -> list[str]:
        return [feature.name for feature in self.features]

    @cached_property
    def local(self) -> int:
        lengths = COPY_LENGTHS * any(each.kind == "copy length" for each in self.features)
        return COUNTS + self.language_models + self.scores + lengths

    @property
    def stateful(self) -> int:
        return FIRST_LM + self.language_models

    @cached_property
    def columns(self) -> Ints:
        """Each feature's place among the rule-local columns followed by the stateful ones."""
        firsts = {
            "rules": RULES,
            "words": WORDS,
            "unknown": UNKNOWN_WORDS,
            "glue": GLUE,
            "unseen": COUNTS,
            "score": COUNTS + self.language_models,
            "copy length": COUNTS + self.language_models + self.scores,
            "sparse": self.local + SPARSE,
            "lost": self.local + LOST,
            "jump": self.local + JUMP,
            "reordering": self.local + BEFORE,
            "language model": self.local + FIRST_LM,
        }
        return np.array([firsts[each.kind] + each.place for each in self.features], np.int64)

    @cached_property
    def scales(self) -> Floats:
        return np.array([feature.scale for feature in self.features], np.float64)

    def vector(self, weights: Mapping[str, float]) -> Floats:
        return np.array([weights.get(name, 0.0) for name in self.names], np.float64)

    def raw_weights(self, weights: Floats) -> RawWeights:
        raw = np.bincount(self.columns, weights * self.scales, self.local + self.stateful)
        local, stateful = raw[: self.local], raw[self.local :]
        return RawWeights(local.astype(np.float64), stateful.astype(np.float64))

    def values(self, raw: Floats) -> Floats:
        """Turn rows of raw columns into rows of features."""
        offsets = [each.offset for each in self.features]
        return raw.take(self.columns, axis=1) * self.scales + offsets

    def size(self, weights: Floats) -> float:
        """About how far `weights` spread the scores of competing translations of a phrase."""
        return float(np.linalg.norm(weights * [feature.spread for feature in self.features]))
