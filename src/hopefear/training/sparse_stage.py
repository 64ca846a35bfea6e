"""Sparse weights from the whole corpus, on top of a tuned model."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial

from hopefear.errors import note
from hopefear.learners.length import fit_length
from hopefear.metrics.metric import Metric
from hopefear.metrics.scores import Score
from hopefear.models.model import Model
from hopefear.models.sparse_weights import with_weights
from hopefear.search.forced import Reachability
from hopefear.search.source import Sources
from hopefear.search.translator import Translator
from hopefear.training.epochs import Learnt, best_epoch
from hopefear.training.folds import Fold
from hopefear.training.holding_out import HeldOut
from hopefear.training.maxvio.epochs import Epochs
from hopefear.training.maxvio.examples import examples_of, reached
from hopefear.training.maxvio.perceptron import AveragedPerceptron
from hopefear.training.results import SparseTraining
from hopefear.training.sparse_settings import ExpectedMetric, MaxViolation, SparseSettings
from hopefear.training.xbleu.epochs import ListEpochs
from hopefear.tuning.learning import make_task
from hopefear.tuning.loop import GrowingPool
from hopefear.tuning.loop_tuner import LoopTuner
from hopefear.tuning.model_lists import ModelLists
from hopefear.tuning.results import Tuning
from hopefear.tuning.starting import initial_weights
from hopefear.tuning.with_model import request_for, tune_model
from hopefear.tuning.work_folder import WorkFolder

_LENGTH_LIST = 50
_MOST_POPS = 50  # in an epoch of max-violation, which is built for narrow beams


@dataclass(frozen=True)
class SparseStage:
    settings: SparseSettings
    tuner: LoopTuner
    held: HeldOut
    work: WorkFolder | None

    def run(
        self, model: Model, folds: Iterable[Fold]
    ) -> tuple[Model, Tuning | None, SparseTraining]:
        """`model` has its tuned dense weights."""
        settings, workers, source = self.settings, self.tuner.request.workers, self.held.source
        if isinstance(settings, MaxViolation):
            epochs, reach = self._by_violations(settings, model, folds)
        else:
            epochs, reach = self._by_lists(settings, model, folds), None
        shards = Translator(model, workers).shards_of(source.texts, source.source)
        trained, history = best_epoch(epochs, partial(self._judge, shards), settings.patience)
        tuning = None
        if settings.retune:
            translator = Translator(trained, workers)
            tuner = replace(self.tuner, init=translator.weights)
            tuning = tune_model(tuner, translator, *self.held, None)
            trained = replace(trained, weights=tuning.weights)
        return trained, tuning, SparseTraining(reach, history)

    def _by_lists(
        self, settings: ExpectedMetric, model: Model, folds: Iterable[Fold]
    ) -> Iterable[Learnt]:
        request = request_for(model, self.tuner.request)
        references = [each.texts for each in self.held.references]
        # Each shard brings its own references.
        metric = replace(Metric.of(request.scoring, references[0], references), references=[])
        start = Translator(model, request.workers).decoding
        return ListEpochs(settings, start, folds, metric, request.workers).run(self.work)

    def _by_violations(
        self, settings: MaxViolation, model: Model, folds: Iterable[Fold]
    ) -> tuple[Iterable[Learnt], Reachability | None]:
        request = self.tuner.request
        empty = with_weights(None, {}, settings.templates_for(model.kind))
        start = model.with_sparse(empty)
        decoding = Translator(start, request.workers).decoding
        # Short lists are not searched for again.
        pops, beam = min(decoding.search.pop_limit, _MOST_POPS), decoding.search.width
        like = replace(decoding, search=replace(decoding.search, pop_limit=pops, beam=beam))
        folds = [replace(fold, model=fold.model.with_sparse(empty)) for fold in folds]
        examples = examples_of(folds, like, settings, request.workers)
        reach = Reachability(*reached(examples).T) if settings.is_forced else None
        if reach:
            note(str(reach))
        perceptron = AveragedPerceptron(start, settings)
        epochs = Epochs(settings, perceptron, examples, like, request.seed, request.workers)
        return epochs.run(self.work), reach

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
