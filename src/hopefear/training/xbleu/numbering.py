"""One numbering of the sparse features of all shards, without those that are seen too rarely."""

from dataclasses import dataclass
from itertools import repeat
from typing import Self

import numpy as np

from hopefear.runtime.arrays import Flags, Int32Array, starts_of
from hopefear.runtime.hashing import number_distinct
from hopefear.runtime.residents import Residents
from hopefear.text.store import Texts
from hopefear.training.xbleu.table import Counted, Table


@dataclass(frozen=True)
class NumberedTables:
    tables: Residents[Table]
    numbers: list[
        Int32Array
    ]  # of each table's features; they count up in order of first appearance
    features: int
    sentences: int

    @classmethod
    def of(cls, tables: Residents[Table], min_count: int) -> Self:
        counted, sentences = zip(*tables.map(_counted, repeat(None)))
        cuts = starts_of([len(each.keys) for each in counted])[1:-1]
        keys, counts = map(np.concatenate, zip(*counted))
        numbers, firsts = number_distinct(keys)
        is_common = np.bincount(numbers, counts, len(firsts)) >= min_count
        renumbered = np.cumsum(is_common, dtype=np.int32) - np.int32(1)
        shards = np.split(numbers, cuts)
        kept = tables.derived(Table.keeping, (is_common[each] for each in shards))
        own = [renumbered[each[is_common[each]]] for each in shards]
        return cls(kept, own, int(is_common.sum()), sum(sentences))

    def names(self, is_wanted: Flags) -> Texts:
        """In order of their numbers. Each comes from the first table that has the feature."""
        chosen, named = [], 0
        for numbers in self.numbers:
            chosen.append(np.flatnonzero((numbers >= named) & is_wanted[numbers]))
            named = max(named, int(numbers.max(initial=-1)) + 1)
        return Texts.joined(list(self.tables.map(Table.names, chosen)))


def _counted(table: Table, _: None) -> tuple[Counted, int]:
    return table.counted, len(table.rows.starts) - 1
