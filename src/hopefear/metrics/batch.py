"""What a metric counts on: tokenised hypotheses beside their sentences' references."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hopefear.metrics.networks import Networks
from hopefear.runtime.arrays import Flags, Floats, Int32Array, Ints, owners_of
from hopefear.text.words import Tokens


@dataclass(frozen=True)
class Batch:
    hypotheses: Tokens
    starts: Ints  # sentence s owns hypotheses starts[s]:starts[s + 1]
    references: Tokens  # set by set: reference r of sentence s is text r * sentences + s
    networks: tuple[Networks, Networks] | None = None  # the same two, with sclite's markup

    @cached_property
    def sentences(self) -> Ints:
        """The sentence of each hypothesis."""
        return owners_of(self.starts)

    @cached_property
    def reference_rows(self) -> Ints:
        """(sets, sentences)"""
        return np.arange(len(self.references.starts) - 1).reshape(-1, len(self.starts) - 1)

    @cached_property
    def reference_lengths(self) -> Ints:
        """(sets, hypotheses)"""
        return self.references.lengths[self.reference_rows][:, self.sentences]

    @cached_property
    def usable(self) -> Flags:
        """(sets, hypotheses). A blank is no reference, unless the sentence has no other."""
        usable: Flags = self.reference_lengths > 0
        usable[0] |= ~usable.any(axis=0)
        return usable

    def of_best_reference(
        self, count: Callable[["Batch", int], Int32Array], merit: Callable[[Int32Array], Floats]
    ) -> Int32Array:
        """Count against each set, and keep each hypothesis's first row of highest merit."""
        if len(self.reference_rows) == 1:
            return count(self, 0)
        counts = np.stack([count(self, each) for each in range(len(self.reference_rows))])
        merits = np.where(self.usable, [merit(rows) for rows in counts], -np.inf)
        return np.asarray(counts[merits.argmax(axis=0), np.arange(len(self.sentences))])


def columns(*parts: Ints | Int32Array | Flags) -> Int32Array:
    """Lay columns and blocks of columns side by side as rows of statistics."""
    return np.concatenate([part.reshape(len(part), -1) for part in parts], axis=1, dtype=np.int32)
