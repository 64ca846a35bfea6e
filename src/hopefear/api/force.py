"""`force`: which references a model can produce."""

from hopefear.api.verb import verb, workers_of
from hopefear.files.parallel_corpus import read_parallel
from hopefear.lists.weight_files import load_weights
from hopefear.models.folder import load_model
from hopefear.options.search import ForceArguments, SearchOptions
from hopefear.search.reachability import Forced, force_pairs
from hopefear.search.translator import Translator


@verb(ForceArguments)
def force(arguments: ForceArguments) -> Forced:
    """Decode each source into its reference, as far as the model's rules allow.

    A pair that gets nowhere, or that scores far below the rest, is often no translation.
    """
    model = load_model(arguments.model)
    weights = None if arguments.weights is None else load_weights(arguments.weights)
    pairs = read_parallel(arguments.source, arguments.target, arguments.columns)
    with workers_of(arguments) as workers:
        translator = Translator(model, workers, weights, arguments.given_of(SearchOptions))
        return force_pairs(translator.decoding, pairs, workers)
