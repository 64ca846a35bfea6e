"""`rerank` and `export`: each sentence's best candidates under given weights, or all of them."""

from dataclasses import replace

from hopefear.api.nbest_inputs import load_candidates
from hopefear.api.pretrained import with_pretrained
from hopefear.api.verb import threads_of, verb
from hopefear.errors import InputError, warn
from hopefear.lists.derived import name_of
from hopefear.lists.listing import Listing
from hopefear.lists.rankings.recognising import are_rankings, holds_rankings
from hopefear.lists.reading import ReaderOptions
from hopefear.lists.reranking import consensus_alone, list_best, list_candidates, list_features
from hopefear.lists.settings import is_one_file, recalled_options
from hopefear.lists.weight_files import load_weights
from hopefear.options.declaring import Arguments
from hopefear.options.lists import ExportArguments, FeatureOptions, FormatOptions, RerankArguments
from hopefear.options.types import WeightsLike


@verb(RerankArguments)
def rerank(arguments: RerankArguments) -> Listing:
    """Choose each sentence's highest-scoring candidate; of equals, the earliest.

    `nbest` is as for `tune`. `weights` is a path, a mapping from names to weights, or an array in
    feature order. The lists are read as they were when the weights were tuned, unless options say
    otherwise. The result is a list of texts in sentence order, with `ids`, `totals` and `records`.
    Of runs it lists each query's documents in order: all of them, unless `top` is given.
    """
    nbest, top, workers = arguments.nbest, arguments.top, threads_of(arguments)
    weights = None if arguments.weights is None else load_weights(arguments.weights)
    if are_rankings(arguments, nbest, weights=weights):
        from hopefear.api.rankings import Fuser

        return Fuser.of(arguments, weights).rerank(nbest, top, arguments.output)
    reading = with_pretrained(reading_under(weights, arguments), arguments.source, workers)
    changes_scores = reading.add or reading.normalize or reading.features is not None
    needs_every_row = changes_scores or top or reading.per_sentence or reading.lenient
    if is_one_file(nbest) and not needs_every_row:
        reading = replace(reading, winners_under=reading.weights)
    return list_best(
        load_candidates(nbest, reading, workers), reading, top, workers, arguments.output
    )


def reading_under(weights: WeightsLike | None, arguments: Arguments) -> ReaderOptions:
    """How to read lists for weights that are final. Without any, a consensus decides."""
    added = list(arguments.part(FeatureOptions).add)
    loaded = consensus_alone(added) if weights is None else load_weights(weights)
    if "requires" in loaded.settings:
        for name in (name for name in map(name_of, added) if name not in loaded):
            warn(f"{loaded.source} has no weight for {name}, so --add {name} changes no choice")
    return replace(recalled_options(arguments, loaded), reranks=True)


@verb(ExportArguments)
def export(arguments: ExportArguments) -> Listing:
    """List the candidates as they were read, repeats included, for an outside scorer.

    With `weights` or any option for features, the records have the features too.
    """
    nbest, workers = arguments.nbest, threads_of(arguments)
    if holds_rankings(nbest) and not arguments.given_of(FormatOptions):
        raise InputError("`export` is for n-best lists; `rerank` lists every document of some runs")
    if arguments.weights is not None:
        reading = reading_under(arguments.weights, arguments)
    elif arguments.given_of(FeatureOptions) or arguments.source is not None:
        reading = recalled_options(arguments, None)
    else:
        # Scores are not listed, so their gaps do not matter.
        reading = replace(arguments.part(ReaderOptions), missing="worst", zero_if_absent=["*"])
        return list_candidates(load_candidates(nbest, reading, workers), arguments.output or "text")
    reading = with_pretrained(reading, arguments.source, workers)
    pooled = load_candidates(nbest, reading, workers)
    return list_features(pooled, reading, arguments.output or "jsonl", workers)
