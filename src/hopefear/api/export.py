"""`export`: every candidate, in the order in which scores from elsewhere are joined."""

from dataclasses import replace
from typing import Any

from hopefear.api.nbest_inputs import Nbest, load_candidates
from hopefear.api.options import check_all_taken, take
from hopefear.api.surroundings import its_encoding, within
from hopefear.nbest.reading import Reading
from hopefear.parallel import Workers
from hopefear.report.listing import Listing


@within(its_encoding)
def export(nbest: Nbest, **options: Any) -> Listing:
    """List the candidates as they were read, repeats included, for an outside scorer.

    Args:
        nbest: The candidates, as for `tune`.
        options: `format`, `id`, `text` and `per_sentence`; `threads` and `progress`.
    """
    reading, workers = take(Reading, options), take(Workers, options)
    check_all_taken(options)
    pooled = load_candidates(nbest, replace(reading, missing="worst"), workers)
    ids = [pooled.ids[sentence] for sentence in pooled.sentences.tolist()]
    return Listing(
        pooled.texts, ids, lambda: [{"rank": rank + 1} for rank in pooled.ranks.tolist()]
    )
