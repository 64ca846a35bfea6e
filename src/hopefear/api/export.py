"""`export`: every candidate, in the order in which scores from elsewhere are joined."""

from hopefear.api.nbest_inputs import load_candidates
from hopefear.api.verb import threads_of, verb
from hopefear.lists.listing import Listing
from hopefear.lists.reading import ReaderOptions
from hopefear.lists.reranking import list_candidates
from hopefear.options.lists import ExportArguments


@verb(ExportArguments)
def export(arguments: ExportArguments) -> Listing:
    """List the candidates as they were read, repeats included, for an outside scorer."""
    # Scores are not listed, so their gaps do not matter.
    given = arguments.given_of(ReaderOptions)
    reading = ReaderOptions(**given, missing="worst", zero_if_absent=["*"])
    pooled = load_candidates(arguments.nbest, reading, threads_of(arguments))
    return list_candidates(pooled, arguments.output or "text")
