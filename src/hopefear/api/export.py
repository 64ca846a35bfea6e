"""`export`: every candidate, in the order in which scores from elsewhere are joined."""

from dataclasses import replace
from typing import Any

import numpy as np

from hopefear.api.nbest_inputs import Nbest, load_candidates
from hopefear.api.options import check_all_taken, take
from hopefear.api.surroundings import its_encoding, within
from hopefear.lists.columns import records_at
from hopefear.lists.listing import Listing
from hopefear.lists.reading import ReaderOptions
from hopefear.runtime.parallel import Workers


@within(its_encoding)
def export(nbest: Nbest, **options: Any) -> Listing:
    """List the candidates as they were read, repeats included, for an outside scorer.

    Args:
        nbest: The candidates, as for `tune`.
        options: `format`, `id`, `text` and `per_sentence`; `threads` and `progress`.
    """
    reading, workers = take(ReaderOptions, options), take(Workers, options)
    check_all_taken(options)
    # Scores are not listed, so their gaps do not matter.
    reading = replace(reading, missing="worst", zero_if_absent=["*"])
    pooled = load_candidates(nbest, reading, workers)
    ids = [pooled.ids[sentence] for sentence in pooled.sentences.tolist()]

    def details() -> list[dict[str, Any]]:
        """A scorer may need other fields, such as the prompt."""
        columns = {**pooled.fields, "rank": (pooled.ranks + 1).tolist()}
        return records_at(columns, np.arange(len(ids)))

    return Listing(pooled.texts, ids, details)
