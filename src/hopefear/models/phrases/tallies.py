"""Counts summed by key, within a shard and then across all shards."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from hopefear.runtime.arrays import Hashes, Int32Array, Int32Matrix, Ints
from hopefear.runtime.hashing import GrowingIndex, number_distinct
from hopefear.runtime.kernel import kernel
from hopefear.runtime.parallel import Workers


class Tally(NamedTuple):
    keys: Hashes  # distinct
    totals: Int32Array  # (keys, columns)
    rows: Int32Array  # the key of each item

    @classmethod
    def of(cls, keys: Hashes, counts: Int32Array) -> Self:
        """Sum the rows of `counts` that have equal keys."""
        rows, firsts = number_distinct(keys)
        totals = np.zeros((len(firsts), counts.shape[1]), np.int32)
        tally = cls(keys[firsts], totals, rows.astype(np.int32))
        _add_rows(np.ascontiguousarray(counts), tally.rows, totals)
        return tally

    def of_items(self, items: Ints) -> "Tally":
        """Keep only these items. The totals still include the others."""
        return self._replace(rows=self.rows[items])

    def completed(self) -> "Tally":
        """Free the keys, and the totals that no item uses, once no other shard can add to them."""
        used = np.bincount(self.rows, minlength=len(self.keys)) > 0
        rows = (used.cumsum(dtype=np.int32) - 1)[self.rows]
        return Tally(self.keys[:0].copy(), self.totals.compress(used, axis=0), rows)

    def column(self, column: int | slice) -> Int32Array:
        """Return the total of each item's key."""
        return self.totals[:, column][self.rows]


def shared(tallies: Sequence[Tally], workers: Workers) -> list[Tally]:
    """Give each tally the totals of all of them together, for the keys that its items use."""
    index = GrowingIndex()
    rows = [index.add(tally.keys[tally.rows])[0].astype(np.int32) for tally in tallies]
    totals = np.zeros((len(index), tallies[0].totals.shape[1]), np.int32)
    found = workers.stream(lambda tally: index.rows_of(tally.keys), tallies, "summing counts")
    for tally, places in zip(tallies, found):
        _add_rows(tally.totals, places, totals)
    return [Tally(np.empty(0, np.uint64), totals, each) for each in rows]


@kernel
def _add_rows(counts: Int32Matrix, rows: Int32Array, totals: Int32Matrix) -> None:
    """A negative row is none."""
    for item, row in enumerate(rows):
        for column in range(counts.shape[1] if row >= 0 else 0):
            totals[row, column] += counts[item, column]
