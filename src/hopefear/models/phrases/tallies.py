"""Counts summed by key, within a shard and then across all shards."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from hopefear.runtime.arrays import Hashes, Int32Array, Ints
from hopefear.runtime.hashing import number_distinct
from hopefear.runtime.kernel import kernel
from hopefear.runtime.parallel import Workers

_BUCKET_BITS = 4


class Tally(NamedTuple):
    keys: Hashes  # distinct
    totals: Int32Array  # (keys, columns)
    rows: Int32Array  # the key of each item

    @classmethod
    def of(cls, keys: Hashes, counts: Int32Array) -> Self:
        """Sum the rows of `counts` that have equal keys."""
        rows, firsts = number_distinct(keys)
        totals = np.zeros((len(firsts), counts.shape[1]), np.int32)
        _add_rows(np.ascontiguousarray(counts), rows, totals)
        return cls(keys[firsts], totals, rows.astype(np.int32))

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


def share_totals(tallies: Sequence[Tally], workers: Workers) -> None:
    """Make each tally's totals those of all the tallies together."""
    members = [_by_bucket(tally.keys) for tally in tallies]
    shards = (
        [(tally.keys[rows], tally.totals.take(rows, 0)) for tally, rows in zip(tallies, bucket)]
        for bucket in zip(*members)
    )
    for bucket, parts in zip(zip(*members), workers.stream(_summed, shards, "summing counts")):
        for tally, rows, totals in zip(tallies, bucket, parts):
            tally.totals[rows] = totals


def _by_bucket(keys: Hashes) -> list[Int32Array]:
    buckets = (keys >> np.uint64(64 - _BUCKET_BITS)).astype(np.uint8)
    ends = np.bincount(buckets, minlength=1 << _BUCKET_BITS).cumsum()
    return np.split(buckets.argsort(kind="stable").astype(np.int32), ends[:-1])


def _summed(parts: list[tuple[Hashes, Int32Array]]) -> list[Int32Array]:
    whole = Tally.of(*map(np.concatenate, zip(*parts)))
    ends = np.cumsum([len(keys) for keys, _ in parts])
    return np.split(whole.totals.take(whole.rows, 0), ends[:-1])


@kernel
def _add_rows(counts: Int32Array, rows: Ints, totals: Int32Array) -> None:
    for item, row in enumerate(rows):
        for column in range(counts.shape[1]):
            totals[row, column] += counts[item, column]
