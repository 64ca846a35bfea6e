"""`load` and `force`: a model, ready to use."""

import weakref
from contextlib import ExitStack
from pathlib import Path

from hopefear.api.verb import verb, workers_of
from hopefear.errors import InputError
from hopefear.files.lines import is_path
from hopefear.files.parallel_corpus import read_parallel
from hopefear.files.term_files import read_terms
from hopefear.lists.weight_files import load_weights
from hopefear.lists.weights import Weights
from hopefear.models.folder import load_model, model_files
from hopefear.models.model import Model
from hopefear.options.declaring import Arguments
from hopefear.options.search import ForceArguments, GlossaryOptions, LoadArguments, SearchOptions
from hopefear.runtime.parallel import Workers
from hopefear.search.forced import Forced, force_pairs
from hopefear.search.glossary import Glossary
from hopefear.search.second_pass.loading import second_pass_for
from hopefear.search.second_pass.ranking import SecondPass
from hopefear.search.translator import Translator
from hopefear.search.words.forced import force_words
from hopefear.search.words.translator import WordTranslator, translator_for


@verb(LoadArguments)
def load(arguments: LoadArguments) -> Translator:
    """Open a model folder. `glossary` is a path, or a mapping from terms to their translations."""
    model = load_model(arguments.model)
    weights = None if arguments.weights is None else load_weights(arguments.weights)
    with ExitStack() as stack:
        workers = stack.enter_context(workers_of(arguments))
        second_pass = None
        if arguments.neural:
            second_pass = second_pass_for(model, workers, weights, arguments.features)
        translator = translator_of(arguments, model, weights, workers, second_pass)
        weakref.finalize(translator, stack.pop_all().close)
    given = filter(is_path, (arguments.weights, arguments.glossary))
    translator.files = [Path(each).absolute() for each in (*model_files(arguments.model), *given)]
    return translator


def translator_of(
    arguments: Arguments,
    model: Model,
    weights: Weights | None,
    workers: Workers,
    second_pass: SecondPass | None = None,
) -> Translator:
    options, glossary = arguments.part(GlossaryOptions), None
    model = model.protecting(options.protect)
    if options.glossary is not None:
        terms = read_terms(options.glossary, "the glossary", options.columns, model.languages)
        glossary = Glossary.of(terms, model)
    elif options.columns is not None:
        raise InputError("--columns chooses within a --glossary, and there is none")
    search, sparse = arguments.given_of(SearchOptions), arguments.given.get("sparse") or ()
    if model.transducer and sparse:
        raise InputError("a model of single words has no --sparse features")
    return translator_for(model, workers, weights, search, glossary, sparse, second_pass)


@verb(ForceArguments)
def force(arguments: ForceArguments) -> Forced:
    """Decode each source into its reference, as far as the model's rules allow.

    A pair that gets nowhere, or that scores far below the rest, is often no translation.
    """
    model = load_model(arguments.model)
    weights = None if arguments.weights is None else load_weights(arguments.weights)
    pairs = read_parallel(arguments.source, arguments.target, arguments.columns)
    with workers_of(arguments) as workers:
        if model.transducer:
            return force_words(WordTranslator(model, workers, weights).converter.decoder, pairs)
        translator = Translator(model, workers, weights, arguments.given_of(SearchOptions))
        return force_pairs(translator.decoding, pairs, workers)
