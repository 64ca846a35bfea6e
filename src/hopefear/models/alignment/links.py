"""The links of a word-aligned corpus."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np

from hopefear.errors import InputError, counted, line_error
from hopefear.runtime.arrays import Flags, Int32Array, Ints, owners_of, starts_of, take_rows

POSITION_BITS = 16
MAX_POSITION = (1 << POSITION_BITS) - 1


@dataclass(frozen=True, eq=False)
class Links:
    """Sentence pair p owns links starts[p]:starts[p + 1], sorted by source and then target."""

    sources: Int32Array  # positions in the sentence, from 0
    targets: Int32Array
    starts: Ints

    @classmethod
    def of(cls, count: int, pairs: Ints, sources: Int32Array, targets: Int32Array) -> Self:
        """Gather the links of `count` sentence pairs, given in any order and perhaps twice."""
        keys = (pairs << POSITION_BITS | sources) << POSITION_BITS | targets
        keys.sort(kind="stable")  # the quickest kind when the pairs are in order already
        keys = keys[np.diff(keys, prepend=-1) > 0]
        return cls(
            (keys >> POSITION_BITS & MAX_POSITION).astype(np.int32),
            (keys & MAX_POSITION).astype(np.int32),
            starts_of(np.bincount(keys >> 2 * POSITION_BITS, minlength=count)),
        )

    @classmethod
    def joined(cls, parts: Sequence["Links"]) -> Self:
        fields = ((part.sources, part.targets, np.diff(part.starts)) for part in parts)
        sources, targets, sizes = map(np.concatenate, zip(*fields))
        return cls(sources, targets, starts_of(sizes))

    @property
    def pairs(self) -> Ints:
        """The sentence pair of each link."""
        return owners_of(self.starts)

    def select(self, rows: Ints) -> "Links":
        items, starts = take_rows(self.starts, rows)
        return Links(self.sources[items], self.targets[items], starts)

    def part(self, rows: slice) -> "Links":
        starts = self.starts[rows.start : rows.stop + 1]
        span = slice(starts[0], starts[-1])
        return Links(self.sources[span], self.targets[span], starts - starts[0])

    def keeping(self, kept: Flags) -> "Links":
        """The same sentence pairs with only the flagged links."""
        (links,) = kept.nonzero()
        return Links(self.sources[links], self.targets[links], links.searchsorted(self.starts))

    def check_fit(self, source_lengths: Ints, target_lengths: Ints, name: str) -> None:
        """Refuse links that cannot belong to sentences of these lengths."""
        if len(self) != len(source_lengths):
            raise InputError(
                f"{name} has {counted(len(self), 'line')}, but the corpus has "
                f"{counted(len(source_lengths), 'sentence pair')}; each pair needs a line"
            )
        pairs = self.pairs
        outside = (self.sources >= source_lengths[pairs]) | (self.targets >= target_lengths[pairs])
        if outside.any():
            link = outside.argmax()
            pair = pairs[link]
            problem = (
                f"link {self.sources[link]}-{self.targets[link]} lies outside a pair of "
                f"{source_lengths[pair]} and {target_lengths[pair]} words; links are "
                "source-target, count from 0 and must come from the same tokens"
            )
            raise line_error(name, pair + 1, problem)

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __getitem__(self, pair: int) -> list[tuple[int, int]]:
        row = range(len(self))[pair]
        span = slice(self.starts[row], self.starts[row + 1])
        return list(zip(self.sources[span].tolist(), self.targets[span].tolist()))

    def __iter__(self) -> Iterator[list[tuple[int, int]]]:
        links = list(zip(self.sources.tolist(), self.targets.tolist()))
        return (links[start:end] for start, end in pairwise(self.starts.tolist()))
