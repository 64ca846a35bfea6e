"""The stages of `train`, each of which an earlier run may have left done."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from hopefear.errors import InputError, note
from hopefear.files.parallel_corpus import ParallelText
from hopefear.metrics.metric import Metric
from hopefear.metrics.scores import Score
from hopefear.models.folder import MANIFEST, load_model, save_model
from hopefear.models.model import Model
from hopefear.models.sparse_templates import has_classes
from hopefear.options.tuning import LoopOptions
from hopefear.runtime.arrays import Flags, Ints
from hopefear.search.second_pass.loading import second_pass_for
from hopefear.search.source import Sources
from hopefear.search.translations import Wanted
from hopefear.search.translator import Translator, all_passes
from hopefear.text.store import Texts
from hopefear.training.building import Builder
from hopefear.training.epochs import helps
from hopefear.training.folds import Jackknife, with_word_classes
from hopefear.training.holding_out import HeldOut, Split
from hopefear.training.plan import Plan
from hopefear.training.results import Testing, Training
from hopefear.training.sparse_stage import SparseStage
from hopefear.tuning.learning import Request
from hopefear.tuning.loop_tuner import LoopTuner
from hopefear.tuning.with_model import request_for, tune_model

if TYPE_CHECKING:
    from hopefear.training.neural.stage import Addition

# Decoding so many words again and again is most of a run, and the late rounds gain little.
_MANY_WORDS, _ROUNDS_IF_MANY = 25_000, 6


@dataclass(frozen=True)
class Pipeline:
    plan: Plan
    pairs: ParallelText
    builder: Builder
    split: Split

    def run(self) -> tuple[Model, Training]:
        """The model that is returned has learnt from every usable pair."""
        usable, (held, rows), plan = self.builder.material.usable, self.split, self.plan
        request, sparse = plan.request, plan.whole_corpus
        if sparse and held is None:
            problem = f"--method {plan.method} needs sentences to stop on"
            raise InputError(f"{problem}; give --dev or --hold-out")
        model = self._model("model", rows, rows)
        if any(map(has_classes, sparse.templates_for(model.kind) if sparse else plan.templates)):
            corpora = self.builder.material.pairs(np.flatnonzero(rows))
            model = with_word_classes(model, corpora, plan.recipe.classes, request.workers)
        translator = Translator(model, request.workers, request.init, sparse=plan.templates)
        model = replace(translator.model, weights=translator.weights)
        tuning = None
        learnt = None
        if held:
            init = translator.all_weights() if plan.templates else translator.weights
            tuner = LoopTuner(request, init, self._loop_for(held))
            tuning = tune_model(tuner, translator, *held, plan.work, bool(plan.templates))
            model = replace(model, weights=tuning.weights)
            if sparse:
                stage = SparseStage(sparse, tuner, held, plan.work)
                pairs = self.pairs.take(np.flatnonzero(rows))
                words = int(self.builder.material.source.sentences.lengths[rows].sum())
                folds = Jackknife(sparse, model, pairs, words, self._fold)
                trained, retuned, learnt = stage.run(model, folds)
                if not retuned or helps(retuned.tuned, tuning.tuned):
                    model, tuning = trained, retuned or tuning
        added = self._networks(model) if plan.neural_minutes else None
        if self._builds_twice:
            note("training again, on all pairs")
            whole = self._model("whole", usable, usable)
            model = replace(whole.with_sparse_of(model), weights=model.weights, search=model.search)
        model = added.to(model) if added else model
        second_pass = added.tuning if added else None
        training = Training(plan.folder, int(usable.sum()), tuning, None, learnt, second_pass)
        return model, training

    def _networks(self, model: Model) -> "Addition":
        from hopefear.training.neural.stage import NeuralStage

        material, request = self.builder.material, request_for(model, self.plan.request)
        part, whole = (
            material.pairs(np.flatnonzero(x)) for x in (self.split.rows, material.usable)
        )
        stage = NeuralStage(self.plan, splits=not material.by_character)
        return stage.run(model, request, self.split.held, part, whole)

    @property
    def _builds_twice(self) -> bool:
        return not np.array_equal(self.split.rows, self.builder.material.usable)

    def _loop_for(self, held: HeldOut) -> LoopOptions:
        material, loop = self.builder.material, self.plan.loop
        words = len(held.source.texts) * material.source.sentences.lengths[material.usable].mean()
        if self.plan.has_rounds or material.by_character or words <= _MANY_WORDS:
            return loop
        return replace(loop, rounds=_ROUNDS_IF_MANY)

    def _fold(self, name: str, for_rules: Flags, for_lms: Flags) -> Model:
        """The flags are for the pairs that are not held out."""
        parts = np.zeros((2, len(self.pairs)), bool)
        parts[:, self.split.rows] = for_rules, for_lms
        return self._model(name, parts[0], parts[1])

    def _model(self, name: str, for_rules: Flags, for_lms: Flags) -> Model:
        """It is used from disk, which frees its memory."""
        work = self.plan.work
        folder = work.of_stage(name)
        if not (folder / MANIFEST).exists():
            saved = "whole" if self._builds_twice else "model"
            alignments = work.of_stage(f"{saved}.alignments.npz")
            export = work.of_stage("export") if self.plan.export and name == saved else None
            is_fold = name not in ("model", "whole")
            model = self.builder.build(for_rules, for_lms, alignments, export, quiet=is_fold)
            folder.mkdir(exist_ok=True)
            model = replace(model, search={**model.search, **self.plan.search})
            save_model(model, folder, self.builder.workers)
        return load_model(folder)


def test_model(model: Model, held: HeldOut, repeated: Flags, request: Request) -> Testing:
    """`repeated` marks the sentences that the model has learnt from."""
    translator = Translator(
        model, request.workers, second_pass=second_pass_for(model, request.workers)
    )
    decoding, second_pass = translator.decoding, translator.second_pass

    def translated(sources: Sources, _: int) -> tuple[Texts, Ints]:
        found = all_passes(decoding, second_pass, sources, Wanted())
        return found.texts, np.array([sources.is_unknown.sum(), len(sources.originals)])

    parts, counts = zip(*translator.map(translated, held.source.texts, held.source.source))
    texts = Texts.joined(parts)
    unknown, tokens = np.sum(counts, axis=0).tolist()
    references = [each.texts for each in held.references]
    metric = Metric.of(request_for(model, request).scoring, texts, references)
    unseen: Score | None = None
    if repeated.any() and not repeated.all():
        (rows,) = (~repeated).nonzero()
        rest = replace(metric, references=[each.take(rows) for each in metric.references])
        unseen = rest.score(texts.take(rows), request.workers)
    score, unknown_rate = metric.score(texts, request.workers), 100 * unknown / max(tokens, 1)
    return Testing(score, unknown_rate, list(texts), int(repeated.sum()), unseen)
