"""Sparse weights for a model of single words, from the jackknifed candidates of its word list."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import chain, compress
from time import perf_counter

import numpy as np

from hopefear.metrics.metric import Metric
from hopefear.metrics.scores import Score
from hopefear.models.model import Model
from hopefear.models.sparse_templates import FAMILIES
from hopefear.models.sparse_weights import SparseWeights, with_weights
from hopefear.models.words.context import CLASS_COUNTS
from hopefear.runtime.residents import Residents
from hopefear.search.words.translator import WordTranslator
from hopefear.text.store import Texts
from hopefear.training.epochs import Learnt, best_epoch
from hopefear.training.folds import fold_numbers, with_word_classes
from hopefear.training.holding_out import HeldOut
from hopefear.training.maxvio.on_lists import ListPerceptron, Updating
from hopefear.training.results import SparseTraining
from hopefear.training.sparse_settings import ExpectedMetric, MaxViolation, SparseSettings
from hopefear.training.words.building import corpus_of
from hopefear.training.words.lists import WordLister, entries_of
from hopefear.training.words.word_list import WordList
from hopefear.training.xbleu.epochs import learn_from
from hopefear.training.xbleu.numbering import NumberedTables
from hopefear.training.xbleu.table import Table
from hopefear.tuning.loop_tuner import LoopTuner
from hopefear.tuning.results import Tuning
from hopefear.tuning.with_words import tune_words


@dataclass(frozen=True)
class WordSparseStage:
    settings: SparseSettings
    tuner: LoopTuner
    words: WordList
    held: HeldOut  # words that are not among those
    build: Callable[[WordList], Model]

    def run(self, model: Model) -> tuple[Model, Tuning | None, SparseTraining]:
        """`model` is of the words, and has its tuned dense weights."""
        settings, workers = self.settings, self.tuner.request.workers
        sides = self.words.orthography.source, self.words.orthography.target
        corpora = [
            corpus_of(list(map(script.symbols, texts)))
            for script, texts in zip(sides, zip(*self.words.words))
        ]
        start = with_word_classes(model, corpora, max(CLASS_COUNTS), workers)
        start = start.with_sparse(with_weights(None, {}, settings.templates_for("words")))
        if isinstance(settings, MaxViolation):
            epochs = self._by_violations(settings, start)
        else:
            epochs = self._by_lists(settings, start)
        trained, history = best_epoch(epochs, self.judge, settings.patience)
        tuning = None
        if settings.retune:
            translator = WordTranslator(trained, workers)
            tuner = replace(self.tuner, init=translator.weights)
            tuning = tune_words(tuner, [(translator, self.held.source)], self.held.references)
            trained = replace(trained, weights=tuning.weights)
        return trained, tuning, SparseTraining(None, history)

    def _by_lists(self, settings: ExpectedMetric, start: Model) -> Iterator[Learnt]:
        began, metric = perf_counter(), self._metric()
        corpus = self._corpus(start, WordLister(metric, settings.alpha))
        names, values = learn_from(corpus, metric, settings)
        model = start.with_sparse(SparseWeights.of(names, values / settings.alpha))
        yield Learnt(model, corpus.sentences, settings.iterations, 0, perf_counter() - began)

    def _by_violations(self, settings: MaxViolation, start: Model) -> Iterator[Learnt]:
        corpus, layout = self._corpus(start, WordLister(self._metric("ser"), 1)), start.layout
        names, dense = corpus.names(np.ones(corpus.features, np.bool_)), len(layout.names)
        is_free = ~np.isin(layout.names, [*start.weights.frozen, *FAMILIES])
        steps = np.append(settings.dense_step * is_free, np.full(corpus.features, settings.step))
        perceptron = ListPerceptron(steps, Updating(float(settings.margin), settings.adaptive))
        random = np.random.default_rng(self.tuner.request.seed)
        for _ in range(settings.epochs):
            began, updates = perf_counter(), 0
            for at in random.permutation(len(corpus.numbers)).tolist():
                rows = corpus.tables.handles[at].rows
                order = random.permutation(len(rows.starts) - 1)
                updates += perceptron.learn(rows, corpus.numbers[at], order)
            changes, values = np.split(perceptron.averaged(), [dense])
            moved = layout.vector(start.weights) + changes
            weights = start.weights.updated(dict(zip(layout.names, moved.tolist())))
            (kept,) = values.nonzero()
            sparse = SparseWeights.of(names.take(kept), values[kept])
            model = replace(start, sparse=sparse, weights=weights)
            yield Learnt(model, corpus.sentences, updates, 0, perf_counter() - began)

    def _corpus(self, start: Model, lister: WordLister) -> NumberedTables:
        """A fold takes a second, so the tables stay on this machine."""
        settings, workers = self.settings, replace(self.tuner.request.workers, cluster=None)
        entries = entries_of(self.words)
        folds = settings.folds if settings.guard == "jackknife" else 1
        numbers = fold_numbers(Texts.of(entries).hashes(), folds, settings.sample, len(entries))

        def of_fold(number: int) -> list[Table]:
            own = dict(compress(entries.items(), (numbers == number).tolist()))
            model = self.build(self.words.without(set(own))) if folds > 1 else start
            model = replace(model.with_sparse_of(start), weights=start.weights)
            return list(lister.tables(model, own))

        found = workers.map(of_fold, np.unique(numbers[numbers >= 0]).tolist(), "jackknifing")
        return NumberedTables.of(Residents(workers, list(chain(*found))), settings.min_count)

    def _metric(self, name: str | None = None) -> Metric:
        scoring, references = self.tuner.request.scoring, [x.texts for x in self.held.references]
        return Metric.of(replace(scoring, metric=name or scoring.metric), references[0], references)

    def judge(self, model: Model) -> tuple[Model, Score]:
        workers, source = self.tuner.request.workers, self.held.source
        found = WordTranslator(model, workers).conversions(source.texts, source.source, 1, False)
        return model, self._metric().score(Texts.of(each[0].text for each in found), workers)
