"""For reranking, a table's reader keeps only the best of each run of rows that share an id.

So memory follows the sentences, not the candidates.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from hopefear.lists.candidates import number_ids_as_text
from hopefear.lists.features import MAX_MAGNITUDE, Features
from hopefear.lists.lists import best_rows
from hopefear.lists.reading import ReaderOptions
from hopefear.runtime.arrays import Ints, starts_of
from hopefear.text.store import Texts


class Runs(NamedTuple):
    """For each row that is kept: the length of its run, and its index in that run."""

    sizes: Ints
    places: Ints

    @classmethod
    def of_all(cls, rows: int) -> "Runs":
        return cls(np.ones(rows, np.int64), np.zeros(rows, np.int64))

    @classmethod
    def joined(cls, parts: Sequence["Runs"]) -> "Runs":
        return cls(*map(np.concatenate, zip(*parts)))

    @property
    def rows(self) -> Ints:
        """Where the rows that are kept stood among all."""
        return starts_of(self.sizes)[:-1] + self.places


def possible_winners(
    ids: Any, scores: Mapping[str, Any], reading: ReaderOptions
) -> tuple[Ints, Runs]:
    """Return the rows to keep. `scores` are the features' columns, in their order.

    All stay unless the weights name those very columns, and every value is sound.
    """
    weights = reading.winners_under or {}
    columns = np.array(list(scores.values()), np.float64)
    is_named = weights and {name for name, value in weights.items() if value} <= scores.keys()
    if not (is_named and columns.size and np.abs(columns).max() <= MAX_MAGNITUDE):
        return np.arange(len(ids)), Runs.of_all(len(ids))
    # Two spellings of one id only cut a run in two.
    keys = ids.hashes() if isinstance(ids, Texts) else number_ids_as_text(ids)[0]
    starts = np.flatnonzero(np.r_[True, keys[1:] != keys[:-1], True])
    vector = np.array([weights.get(name, 0.0) for name in scores])
    rows = best_rows(Features.of_columns(list(scores), columns).scores(vector), starts)
    return rows, Runs(np.diff(starts), rows - starts[:-1])
