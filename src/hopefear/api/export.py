"""`export`: every candidate, in the order in which scores from elsewhere are joined."""

from dataclasses import replace
from typing import Any

from hopefear.api.nbest_inputs import Nbest, load_candidates
from hopefear.api.options import check_all_taken, take
from hopefear.api.surroundings import its_encoding, within
from hopefear.nbest.candidates import ABSENT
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

    def details() -> list[dict[str, Any]]:
        """A scorer may need other fields, such as the prompt."""
        columns = {**pooled.fields, "rank": (pooled.ranks + 1).tolist()}
        rows = zip(*columns.values())
        return [{name: x for name, x in zip(columns, row) if x is not ABSENT} for row in rows]

    return Listing(pooled.texts, ids, details)
