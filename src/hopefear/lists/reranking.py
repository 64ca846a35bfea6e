"""The candidates that `rerank` and `export` list."""

from typing import Any

import numpy as np

from hopefear.errors import InputError, listed, warn
from hopefear.lists.candidates import Candidates
from hopefear.lists.columns import records_at
from hopefear.lists.listing import Listing
from hopefear.lists.lists import best_rows
from hopefear.lists.loading import make_lists
from hopefear.lists.missing import absent_scores
from hopefear.lists.reading import ReaderOptions
from hopefear.lists.settings import check_required
from hopefear.lists.weights import Weights, check_weights_fit, match_names, unused_weights
from hopefear.runtime.parallel import Workers


def list_winners(
    pooled: Candidates, weights: Weights, reading: ReaderOptions, workers: Workers
) -> Listing:
    # Repeats cannot change a winner, and finding them pays only if features are to be derived.
    lists = make_lists(pooled, reading, workers, distinct=bool(reading.add))
    del pooled  # its features are a second copy
    weights, features = match_names(weights, lists.features)
    check_required(weights, features.names, lists.source)
    if "requires" not in weights.settings:
        check_weights_fit(weights, features, lists.source)
        if not reading.lenient and (absent := absent_scores(weights, features, lists, reading)):
            raise InputError(
                f"{lists.source} has no feature {listed(absent)}, which {weights.source} weighs; "
                f"give it as --feature {absent[0]}=FILE, or pass --missing worst to rank without it"
            )
    if len(features.dense) == len(features.names) and (unused := unused_weights(weights, features)):
        warn(f"the weight of {listed(unused)} is unused: {lists.source} has no such feature")
    rows = best_rows(features.scores(weights.vector(features.names)), lists.starts)

    def details() -> list[dict[str, Any]]:
        ranks = (lists.pooled.ranks[lists.origins[rows]] + 1).tolist()
        return [{"rank": rank} | record for rank, record in zip(ranks, lists.records(rows))]

    has_line_numbers = not lists.pooled.are_records
    return Listing(lists.texts.take(rows), lists.ids, details, has_line_numbers, reading.output)


def list_candidates(pooled: Candidates, layout: str) -> Listing:
    ids = [pooled.ids[sentence] for sentence in pooled.sentences.tolist()]

    def details() -> list[dict[str, Any]]:
        """A scorer may need other fields, such as the prompt."""
        columns = {**pooled.fields, "rank": (pooled.ranks + 1).tolist()}
        return records_at(columns, np.arange(len(ids)))

    return Listing(pooled.texts, ids, details, layout=layout)
