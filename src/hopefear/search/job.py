"""What a decoder's kernels get for one sentence: all that they read, and memory to work in."""

from collections.abc import Callable
from typing import Annotated, Generic, NamedTuple, TypeVar

import numpy as np

from hopefear.models.layout import RawWeights
from hopefear.models.lm.automaton import LanguageModels
from hopefear.models.rule_table import RuleTable
from hopefear.models.sparse_weights import SparseFeatures
from hopefear.models.word_groups import WordGroups
from hopefear.runtime.arrays import Int32Array, Records

# What a forest keeps: the best derivation; all that reach the goal; the best derivation of each
# group's best item; or that of every item. The last two include items that never reach the goal.
BEST, WHOLE, BEST_OF_GROUPS, EVERY_ITEM = range(4)

POSITION = np.dtype(
    [
        ("word", "i4"),
        # The span from here that has a given translation: a copy of the word, or a fixed span.
        ("length", "i4"),
        ("first", "i4"),  # that translation is given[first:last]
        ("last", "i4"),
        ("characters", "i4"),
        # The innermost zone around the point before the word: where it starts, after its opening
        # mark, and where it ends, after its closing one. Both are 0 outside all zones.
        ("zone_start", "i4"),
        ("zone_end", "i4"),
        ("ordered", "?"),  # it keeps its place among the other such words
        ("fixed", "?"),  # it is in a fixed span, so no rule may cover it
        ("kept", "?"),  # no rule may translate it as nothing
        ("pass_through", "?"),  # Hiero may copy the word even if a rule translates it
        ("wall", "?"),  # a reordering wall follows the word
    ],
    align=True,
)
FULL = -1
UNREACHABLE = -2  # what a forced search returns if it finds nothing

Buffers = TypeVar("Buffers")


class Source(NamedTuple):
    positions: Annotated[Records, POSITION]
    given: Int32Array  # the target words of copies and fixed spans
    reference: Int32Array  # for forced decoding
    # All the sentence's positions, even if only a prefix is translated.
    context: Annotated[Records, POSITION]


class SearchLimits(NamedTuple):
    pop_limit: int
    beam: float  # in units of the model score
    table: int  # the rules per source side
    span: int  # the source words under a rule
    jump: int  # the distortion limit
    keep: int  # BEST, WHOLE, BEST_OF_GROUPS or EVERY_ITEM
    forced: bool = False  # only derivations of the reference count
    ends_sentence: bool = True  # the source is a whole sentence, not a prefix
    has_structure: bool = False  # zones or ordered words


class SearchJob(NamedTuple):
    rules: RuleTable
    lms: LanguageModels
    weights: RawWeights
    sparse: SparseFeatures
    word_groups: WordGroups
    limits: SearchLimits
    source: Source


class Workspace(Generic[Buffers]):
    """Serves one thread. `build` makes the arrays for a capacity."""

    def __init__(self, build: Callable[[int], Buffers], capacity: int) -> None:
        self._build, self._capacity = build, capacity
        self.buffers = build(capacity)

    def run(self, attempt: Callable[[Buffers], int]) -> int:
        while (result := attempt(self.buffers)) == FULL:
            self._capacity *= 4
            self.buffers = self._build(self._capacity)
        return result
