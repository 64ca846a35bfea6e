"""`train --method maxvio`: sparse weights from the whole corpus, on top of a tuned model."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from hopefear.errors import InputError, note
from hopefear.files.parallel_corpus import ParallelText
from hopefear.learners.length import fit_length
from hopefear.metrics.scores import Score
from hopefear.models.model import Model
from hopefear.models.sparse_weights import with_weights
from hopefear.runtime.arrays import Flags
from hopefear.search.forced import Reachability
from hopefear.search.source import Sources
from hopefear.search.translator import Translator
from hopefear.training.holding_out import HeldOut
from hopefear.training.maxvio.epochs import Epochs
from hopefear.training.maxvio.examples import Fold, examples_of, reached
from hopefear.training.maxvio.updates import MaxViolation
from hopefear.training.results import SparseTraining
from hopefear.tuning.learning import make_task
from hopefear.tuning.loop import GrowingPool
from hopefear.tuning.loop_tuner import LoopTuner
from hopefear.tuning.model_lists import ModelLists
from hopefear.tuning.results import Tuning
from hopefear.tuning.starting import initial_weights
from hopefear.tuning.with_model import request_for, tune_model
from hopefear.tuning.work_folder import WorkFolder

_LENGTH_LIST = 50


@dataclass(frozen=True)
class SparseStage:
    settings: MaxViolation
    tuner: LoopTuner
    held: HeldOut
    work: WorkFolder | None

    def folds(
        self, model: Model, pairs: ParallelText, build: Callable[[str, Flags, Flags], Model]
    ) -> list[Fold]:
        """`build` takes a name, the pairs for the rules, and those for the language model."""
        guard, count = self.settings.guard, self.settings.folds
        if guard == "none":
            return [Fold(model, pairs)]
        if guard == "leave-one-out":
            return [Fold(model, pairs, np.arange(len(pairs)))]
        # Repeats of a sentence share a fold.
        numbers = (pairs.source.hashes() >> np.uint64(32)) % np.uint64(count)
        if len(np.unique(numbers)) < 2:
            raise InputError("the corpus has too few distinct sentences for --folds; see --guard")
        folds, workers = [], self.tuner.request.workers
        for number in workers.track(np.unique(numbers).tolist(), "jackknifing", count):
            others = numbers != number
            for_rules = others | (guard == "jackknife-lm")
            for_lm = others | (guard == "jackknife-rules")
            built = build(f"fold{number}", for_rules, for_lm)
            folds.append(Fold(built, pairs.take(np.flatnonzero(~others))))
        return folds

    def run(self, model: Model, folds: list[Fold]) -> tuple[Model, Tuning | None, SparseTraining]:
        """`model` has its tuned dense weights."""
        settings, request = self.settings, self.tuner.request
        empty = with_weights(None, {}, settings.templates)
        start = model.with_sparse(empty)
        translator = Translator(start, request.workers)
        # Short lists are not searched for again.
        search = translator.decoding.search
        like = replace(translator.decoding, search=replace(search, beam=search.width))
        folds = [replace(fold, model=fold.model.with_sparse(empty)) for fold in folds]
        examples = examples_of(folds, like, settings.is_forced, request.workers)
        reach = Reachability(*reached(examples).T) if settings.is_forced else None
        if reach:
            note(str(reach))
        source = self.held.source
        shards = translator.shards_of(source.texts, source.source)
        judge = partial(self._judge, shards)
        epochs = Epochs(settings, examples, like, judge, request.seed, request.workers)
        trained, history = epochs.run(start, self.work)
        tuning = None
        if settings.retune:
            translator = Translator(trained, request.workers)
            tuner = replace(self.tuner, init=translator.weights)
            tuning = tune_model(tuner, translator, *self.held, None)
            trained = replace(trained, weights=tuning.weights)
        return trained, tuning, SparseTraining(reach, history)

    def _judge(self, shards: list[Sources], model: Model) -> tuple[Model, Score]:
        """Refit the length on short lists, and score what those weights choose there."""
        request = request_for(model, self.tuner.request)
        tuner = replace(self.tuner, request=request)
        decoding = Translator(model, request.workers).decoding
        pool = GrowingPool(partial(tuner.evaluator, self.held.references))
        pool.add(ModelLists(decoding, shards, _LENGTH_LIST, request.workers)(model.weights))
        problem = pool.problem
        initial = initial_weights(problem, model.weights, request.limits)
        task = make_task(problem, initial, request, checked=False)
        fitted = fit_length(task, task.start.weights)
        weights = model.weights.updated(dict(zip(problem.pool.features.names, fitted.tolist())))
        return replace(model, weights=weights), problem.score(problem.pool.choose(fitted))
