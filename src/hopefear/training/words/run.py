"""A whole run of `train` on a word list. It takes seconds, so it leaves no checkpoints."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import chain

import numpy as np

from hopefear.errors import counted, note
from hopefear.files.parallel_corpus import ParallelText
from hopefear.files.screening import usable_pairs
from hopefear.files.term_files import read_terms
from hopefear.models.folder import claimed_for_model, save_model
from hopefear.search.words.translator import WordTranslator
from hopefear.training.holding_out import HeldOut
from hopefear.training.plan import Plan
from hopefear.training.results import Training
from hopefear.training.words.building import WordBuilder
from hopefear.training.words.holding_out import folds_to_tune_on
from hopefear.training.words.testing import test_words
from hopefear.training.words.word_list import WordList, is_word_list
from hopefear.tuning.loop_tuner import LoopTuner
from hopefear.tuning.with_model import request_for
from hopefear.tuning.with_words import tune_words

_LONGEST_PAIR = 1000


def suits_a_word_model(plan: Plan, pairs: ParallelText) -> bool:
    """Options that ask for rules or their features get a model of lines."""
    recipe = plan.recipe
    of_rules = recipe.word_group, plan.export, plan.max_violation, plan.templates, plan.loop.forests
    is_plain = recipe.model == "phrase" and recipe.features is None and recipe.alignment is None
    return recipe.tokenize == "char" and is_plain and not any(of_rules) and is_word_list(pairs)


def train_words(plan: Plan, pairs: ParallelText, sets: Mapping[str, HeldOut]) -> Training:
    """`sets` has the development and test sets that were given."""
    request, tuning = plan.request, None
    with claimed_for_model(plan.folder):
        pairs = _usable(pairs, plan.recipe.max_length or _LONGEST_PAIR)
        words = _with_dictionary(plan, pairs)
        symbols = "symbols between spaces" if words.orthography.target.spaced else "letters"
        note(f"training on {counted(len(pairs), 'pair')} of single words, to write {symbols}")
        builder = WordBuilder(words.orthography, plan.recipe, request.seed, request.workers)

        def trained_on(part: WordList) -> WordTranslator:
            model = replace(builder.build(part), search=plan.search, languages=pairs.columns)
            return WordTranslator(model, request.workers, request.init)

        folds = None
        if plan.method != "none":
            dev = sets.get("development")
            folds = folds_to_tune_on(words, dev, plan.recipe.hold_out, request.seed)
        whole = trained_on(words)
        request = request_for(whole.model, request)
        if folds:
            models = (whole if x is words else trained_on(x) for x in folds.training)
            # The weights have no say in capitals, so errors in those would only hide the rest.
            ignores_case = words.orthography.target.folded and folds.training[0] is not words
            scoring = replace(request.scoring, lowercase=True) if ignores_case else request.scoring
            tuner = LoopTuner(request._replace(scoring=scoring), whole.weights, plan.loop)
            tuning = tune_words(tuner, zip(models, folds.words), folds.references)
        model = replace(whole.model, weights=tuning.weights if tuning else whole.weights)
        save_model(model, plan.folder)
        plan.work.remove()
    training = Training(plan.folder, len(pairs), tuning, None)
    if (test := sets.get("test")) is None:
        return training
    translator = WordTranslator(model, request.workers)
    return replace(training, test=test_words(translator, test, request.scoring, words.is_running))


def _usable(pairs: ParallelText, limit: int) -> ParallelText:
    source, target = (np.array([len(x.strip()) for x in y]) for y in (pairs.source, pairs.target))
    return pairs.take(np.flatnonzero(usable_pairs(source, target, limit, pairs)))


def _with_dictionary(plan: Plan, pairs: ParallelText) -> WordList:
    given = plan.recipe.dictionary
    terms = [] if given is None else read_terms(given, "the dictionary", None, pairs.columns)
    sources = chain(pairs.source, (term.source for term in terms))
    return WordList.of(sources, chain(pairs.target, (term.target for term in terms)))
