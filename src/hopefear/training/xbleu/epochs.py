"""Decoding the corpus once or twice, and learning from all the lists so far."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache, partial, reduce
from operator import add
from time import perf_counter

import numpy as np

from hopefear.metrics.metric import Metric
from hopefear.models.model import Model
from hopefear.models.sparse_weights import SparseWeights, compiled_templates
from hopefear.runtime.arrays import split_rows, starts_of
from hopefear.runtime.parallel import Workers
from hopefear.runtime.residents import Residents
from hopefear.search.decoding import Decoding
from hopefear.text.store import Texts
from hopefear.training.epochs import Learnt
from hopefear.training.folds import Fold
from hopefear.training.sparse_settings import ExpectedMetric
from hopefear.training.xbleu.lists import Lister
from hopefear.training.xbleu.numbering import NumberedTables
from hopefear.training.xbleu.rprop import climb
from hopefear.training.xbleu.table import Table
from hopefear.tuning.work_folder import WorkFolder, remembered

_SHARD_BYTES = 32_000
# Lists gain more from a wide beam than from many pops.
_MOST_POPS, _BEAM_FACTOR = 100, 1.5


@dataclass(frozen=True)
class ListEpochs:
    settings: ExpectedMetric
    start: Decoding  # with the tuned dense weights
    folds: Iterable[Fold]
    metric: Metric
    workers: Workers

    def run(self, work: WorkFolder | None) -> Iterator[Learnt]:
        models = [self.start.model]
        tables = cache(lambda epoch: self._tables(models[epoch]))

        def learn(epochs: int) -> list[np.ndarray]:
            began = perf_counter()
            every = reduce(add, map(tables, range(epochs)))
            # Only a later epoch has a use for the features that are too rare now.
            if epochs == self.settings.epochs:
                tables.cache_clear()
            corpus = NumberedTables.of(every, epochs * self.settings.min_count)
            del every
            names, values = learn_from(corpus, self.metric, self.settings, epochs)
            facts = corpus.sentences // epochs, perf_counter() - began
            return [np.array(facts), values, names.array, names.sizes]

        for number in range(1, self.settings.epochs + 1):
            checkpoint = work.of_stage(f"lists{number}.npz") if work else None
            (sentences, seconds), values, data, sizes = remembered(
                checkpoint, partial(learn, number)
            )
            names = Texts.between(data.tobytes(), starts_of(sizes))
            scale = self.start.weight_norm / self.settings.alpha
            models.append(models[0].with_sparse(SparseWeights.of(names, scale * values)))
            yield Learnt(models[-1], int(sentences), self.settings.iterations, 0, float(seconds))

    def _tables(self, model: Model) -> Residents[Table]:
        settings, search = self.settings, self.start.search
        pops, beam = min(search.pop_limit, _MOST_POPS), _BEAM_FACTOR * search.width
        like = replace(self.start, model=model, search=replace(search, pop_limit=pops, beam=beam))
        templates = compiled_templates(*settings.templates_for(model.kind))
        like = like.with_weights(model.weights)
        lister = Lister(like, templates, self.metric, settings.list_size, settings.alpha)
        shards = (
            fold.part(rows)
            for fold in self.folds
            for rows in split_rows(starts_of(fold.pairs.source.sizes + 1), _SHARD_BYTES)
        )
        return Residents.of(self.workers, partial(_table_of, lister), shards, "decoding the corpus")


def learn_from(
    corpus: NumberedTables, metric: Metric, settings: ExpectedMetric, copies: int = 1
) -> tuple[Texts, np.ndarray]:
    """The features that get a weight, and those. Each sentence has `copies` lists."""
    penalties = replace(settings, l1=copies * settings.l1, l2=copies * settings.l2)
    weights = climb(corpus, metric.scorer, penalties)
    return corpus.names(weights != 0).compacted(), weights[weights != 0].astype(np.float64)


def _table_of(lister: Lister, fold: Fold) -> Table:
    return Table.of(lister(fold))
