"""Tuning where the weights only rank a model's candidates, and cannot change them."""

from dataclasses import replace

import numpy as np

from hopefear.files.segments import Segments
from hopefear.lists.candidates import Candidates
from hopefear.lists.features import Features
from hopefear.lists.weights import Weights
from hopefear.runtime.arrays import Floats, Ints
from hopefear.text.store import Texts
from hopefear.tuning.loop_tuner import LoopTuner
from hopefear.tuning.results import Tuning


def tune_fixed_lists(
    tuner: LoopTuner,
    owners: Ints,
    texts: Texts,
    columns: dict[str, Floats],
    sets: list[Segments],
    rounds: int = 1,
) -> Tuning:
    """`owners` has each candidate's list. Further `rounds` let padding be found and undone."""
    names, values = list(columns), np.array(list(columns.values()))
    features, ids = Features.of_columns(names, values), list(map(str, range(owners[-1] + 1)))

    def rank(weights: Weights, _: int) -> Candidates:
        totals = (values.T * weights.vector(names)).sum(axis=1)
        order = np.lexsort((-totals, owners))
        ranked = texts.take(order), features.take(order), totals[order]
        return Candidates("the model", ids, owners, *ranked)

    return replace(tuner, options=replace(tuner.options, rounds=rounds)).run(rank, sets)
