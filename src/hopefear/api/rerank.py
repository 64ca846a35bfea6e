"""`rerank` and `export`: each sentence's best candidate under given weights, or all of them."""

from dataclasses import replace

from hopefear.api.nbest_inputs import load_candidates
from hopefear.api.verb import threads_of, verb
from hopefear.lists.listing import Listing
from hopefear.lists.reading import ReaderOptions
from hopefear.lists.reranking import list_candidates, list_winners
from hopefear.lists.settings import is_one_file, recalled_options
from hopefear.lists.weight_files import load_weights
from hopefear.options.lists import ExportArguments, RerankArguments


@verb(RerankArguments)
def rerank(arguments: RerankArguments) -> Listing:
    """Choose each sentence's highest-scoring candidate; of equals, the earliest.

    `nbest` is as for `tune`. `weights` is a path, a mapping from names to weights, or an array in
    feature order. The lists are read as they were when the weights were tuned, unless options say
    otherwise. The result is a list of texts in sentence order, with `ids` and `records`.
    """
    nbest = arguments.nbest
    weights = load_weights(arguments.weights)
    workers = threads_of(arguments)
    reading = recalled_options(arguments, weights)
    reading = replace(reading, reranks=True, output=arguments.output or reading.output)
    needs_every_row = reading.add or reading.per_sentence or reading.lenient
    if is_one_file(nbest) and not needs_every_row and reading.features is None:
        reading = replace(reading, winners_under=weights)
    return list_winners(load_candidates(nbest, reading, workers), weights, reading, workers)


@verb(ExportArguments)
def export(arguments: ExportArguments) -> Listing:
    """List the candidates as they were read, repeats included, for an outside scorer."""
    # Scores are not listed, so their gaps do not matter.
    given = arguments.given_of(ReaderOptions)
    reading = ReaderOptions(**given, missing="worst", zero_if_absent=["*"])
    pooled = load_candidates(arguments.nbest, reading, threads_of(arguments))
    return list_candidates(pooled, arguments.output or "text")
