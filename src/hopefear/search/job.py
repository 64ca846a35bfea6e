"""Everything that a decoder's kernels read, for one sentence."""

from typing import NamedTuple

import numpy as np

from hopefear.models.layout import RawWeights
from hopefear.models.lm.automaton import LanguageModels
from hopefear.models.rule_table import RuleTable
from hopefear.models.sparse_weights import SparseTable
from hopefear.runtime.arrays import Int32Array, Records
from hopefear.text.vocabulary import Spellings

# What a forest keeps: the best derivation; all that reach the goal; or, though they may be dead
# ends, the best derivation of each group's best item, or of every item.
BEST, WHOLE, BEST_OF_GROUPS, EVERY_ITEM = range(4)

POSITION = np.dtype(
    [
        ("word", "i4"),
        # The span from here that has a given translation: a copy of the word, or a user's term.
        ("length", "i4"),
        ("first", "i4"),  # that translation's words
        ("last", "i4"),
        ("characters", "i4"),
        ("fixed", "?"),  # no rule may cover the word
        ("passes", "?"),  # Hiero may copy the word even if a rule translates it
        ("wall", "?"),  # nothing after this word is translated before it
    ],
    align=True,
)


class Source(NamedTuple):
    positions: Records
    given: Int32Array  # target words
    reference: Int32Array  # for forced decoding


class Limits(NamedTuple):
    pops: int
    beam: float  # in units of the model score
    table: int
    span: int  # the source words under a rule
    jump: int
    keep: int
    forced: bool = False  # only derivations of the reference count
    ends: bool = True  # the source is a whole sentence, not the opening of one


class Job(NamedTuple):
    rules: RuleTable
    lms: LanguageModels
    weights: RawWeights
    sparse: SparseTable
    source_words: Spellings
    target_words: Spellings
    limits: Limits
    source: Source
