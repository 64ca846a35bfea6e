"""A whole run of `train` on a word list. Only its networks take long enough for checkpoints."""

from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import replace
from itertools import chain
from typing import TYPE_CHECKING

import numpy as np

from hopefear.errors import InputError, counted, note
from hopefear.files.parallel_corpus import ParallelText
from hopefear.files.screening import usable_pairs
from hopefear.files.term_files import read_terms
from hopefear.models.folder import claimed_for_model, save_model
from hopefear.models.model import Model
from hopefear.search.second_pass.loading import second_pass_for
from hopefear.search.words.translator import WordTranslator
from hopefear.training.epochs import helps
from hopefear.training.holding_out import HeldOut
from hopefear.training.plan import Plan
from hopefear.training.results import Training
from hopefear.training.resuming import resume_keys
from hopefear.training.words.building import WordBuilder
from hopefear.training.words.holding_out import Folds, folds_to_tune_on
from hopefear.training.words.sparse_stage import WordSparseStage
from hopefear.training.words.testing import test_words
from hopefear.training.words.word_list import WordList, is_word_list
from hopefear.tuning.learning import Request
from hopefear.tuning.loop_tuner import LoopTuner
from hopefear.tuning.with_model import request_for
from hopefear.tuning.with_words import tune_words
from hopefear.tuning.work_folder import working_in

if TYPE_CHECKING:
    from hopefear.training.neural.stage import Addition

_LONGEST_PAIR = 1000


def suits_a_word_model(plan: Plan, pairs: ParallelText) -> bool:
    """Options that ask for rules or their features get a model of lines."""
    recipe = plan.recipe
    of_rules = recipe.word_group, plan.export, plan.templates, plan.loop.forests
    is_plain = recipe.model == "phrase" and recipe.features is None and recipe.alignment is None
    is_plain &= plan.whole_corpus is None or plan.whole_corpus.suits_words
    return recipe.tokenize == "char" and is_plain and not any(of_rules) and is_word_list(pairs)


def train_words(plan: Plan, pairs: ParallelText, sets: Mapping[str, HeldOut]) -> Training:
    """`sets` has the development and test sets that were given."""
    request, tuning, learnt = plan.request, None, None
    with claimed_for_model(plan.folder), ExitStack() as stack:
        if plan.neural_minutes:
            stack.enter_context(working_in(plan.work.path, resume_keys(plan, pairs, sets)))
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
        if plan.whole_corpus and not folds:
            raise InputError(f"--method {plan.method} needs words to stop on; give --dev")
        whole = trained_on(words)
        request = request_for(whole.model, request)
        tuner, models = LoopTuner(request, whole.weights, plan.loop), [whole]
        if folds:
            models = [whole if x is words else trained_on(x) for x in folds.training]
            # The weights have no say in capitals, so errors in those would only hide the rest.
            ignores_case = words.orthography.target.folded and folds.training[0] is not words
            scoring = replace(request.scoring, lowercase=True) if ignores_case else request.scoring
            tuner = replace(tuner, request=request._replace(scoring=scoring))
            tuning = tune_words(tuner, zip(models, folds.words), folds.references)
        model = replace(whole.model, weights=tuning.weights if tuning else whole.weights)
        if plan.whole_corpus and folds and tuning:
            settings, held = plan.whole_corpus.for_words(), folds.first
            stage = WordSparseStage(settings, tuner, folds.training[0], held, builder.build)
            start = replace(models[0].model, weights=model.weights)
            trained, retuned, learnt = stage.run(start)
            if not retuned or helps(retuned.tuned, stage.judge(start)[1]):
                model = replace(model.with_sparse_of(trained), weights=trained.weights)
                tuning = retuned or tuning
        second_pass = None
        if plan.neural_minutes:
            first_pass = replace(models[0].model.with_sparse_of(model), weights=model.weights)
            added = _networks(plan, first_pass, tuner.request, folds, words)
            model, second_pass = added.to(model), added.tuning
        save_model(model, plan.folder, plan.request.workers)
        stack.close()
        plan.work.remove()
    training = Training(plan.folder, len(pairs), tuning, None, learnt, second_pass)
    if (test := sets.get("test")) is None:
        return training
    workers = request.workers
    translator = WordTranslator(model, workers, second_pass=second_pass_for(model, workers))
    return replace(training, test=test_words(translator, test, request.scoring, words.is_running))


def _networks(
    plan: Plan, first_pass: Model, request: Request, folds: Folds | None, words: WordList
) -> "Addition":
    """Networks are too slow to train for every fold, so they have the first."""
    from hopefear.training.neural.stage import NeuralStage, in_symbols

    held = folds.first if folds else None
    lists = folds.training[0] if folds else words, words
    part, whole = (in_symbols(words.orthography, list(each.words)) for each in lists)
    return NeuralStage(plan, splits=False).run(first_pass, request, held, part, whole)


def _usable(pairs: ParallelText, limit: int) -> ParallelText:
    source, target = (np.array([len(x.strip()) for x in y]) for y in (pairs.source, pairs.target))
    return pairs.take(np.flatnonzero(usable_pairs(source, target, limit, pairs)))


def _with_dictionary(plan: Plan, pairs: ParallelText) -> WordList:
    given = plan.recipe.dictionary
    terms = [] if given is None else read_terms(given, "the dictionary", None, pairs.columns)
    sources = chain(pairs.source, (term.source for term in terms))
    return WordList.of(sources, chain(pairs.target, (term.target for term in terms)))
