"""The stages of `train`, each of which an earlier run may have left done."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from hopefear.api.train.sparse import SparseJob
from hopefear.api.translate import Translator
from hopefear.api.tune.job import Job
from hopefear.api.tune.learning import Request
from hopefear.api.tune.with_model import scoring_for, tune_model
from hopefear.arrays import Flags, Ints
from hopefear.errors import InputError, note, warn
from hopefear.models.folder import MANIFEST, load_model, save_model
from hopefear.models.model import Model
from hopefear.report.training import Testing, Training
from hopefear.search.source import Sources
from hopefear.search.translations import Translations, Wanted
from hopefear.text.parallel_corpus import ParallelText
from hopefear.text.store import Texts
from hopefear.training.building import Builder
from hopefear.training.loop import Looping
from hopefear.training.material import HeldOut, hold_out
from hopefear.training.maxvio.settings import MaxViolation
from hopefear.training.work_folder import WorkFolder

# Held-out pairs are learnt from in the end, if they are at least this share of the corpus.
_WORTH_LEARNING = 0.02
# Long sentences fill every stack, so decoding them again and again is most of a run.
_LONG_SENTENCE, _POPS_IF_LONG = 20, 100


@dataclass(frozen=True)
class Pipeline:
    pairs: ParallelText
    builder: Builder
    work: WorkFolder
    search: dict[str, Any]  # decoding options, which become the model's own
    request: Request
    looping: Looping
    export: Path | None
    templates: list[str]  # of sparse features that the n-best learner tunes

    def run(
        self, held: HeldOut | None, tunes: bool, sparse: MaxViolation | None
    ) -> tuple[Model, Training]:
        material, request = self.builder.material, self.request
        rows = material.usable
        if tunes and held is None:
            held, rows = hold_out(self.pairs, material, request.seed)
        if sparse and held is None:
            raise InputError("--method maxvio needs sentences to stop on; give --dev or --hold-out")
        again = rows.sum() <= (1 - _WORTH_LEARNING) * material.usable.sum()
        model = self._model("model", rows, None if again else self.export)
        search, model = model.search, replace(model, search=self._search_in_tuning(model))
        translator = Translator(model, request.init, sparse=self.templates, **vars(request.workers))
        model = replace(translator.model, weights=translator.weights)
        tuning = None
        learnt = None
        if tunes and held:
            init = translator.all_weights() if self.templates else translator.weights
            job = Job(request, init, self.looping)
            tuning = tune_model(job, translator, *held, self.work, bool(self.templates))
            model = replace(model, weights=tuning.weights)
            if sparse:
                stage = SparseJob(sparse, job, held, self.work)
                pairs = self.pairs.take(np.flatnonzero(rows))
                folds = stage.folds(model, pairs, partial(self._fold, rows))
                trained, retuned, learnt = stage.run(model, folds)
                if retuned and retuned.tuned.gain < tuning.tuned.gain:
                    warn("the sparse weights do not help on the development set, and are left out")
                else:
                    model, tuning = trained, retuned or tuning
        if again:
            note("training again, with the held-out pairs")
            whole = self._model("whole", material.usable, self.export)
            rows = material.usable
            model = replace(whole.with_sparse(model.sparse), weights=model.weights)
        training = Training(self.work.path, int(rows.sum()), tuning, None, learnt)
        return replace(model, search=search), training

    def _search_in_tuning(self, model: Model) -> Mapping[str, Any]:
        material = self.builder.material
        is_long = material.source.sentences.lengths[material.usable].mean() > _LONG_SENTENCE
        if is_long and not material.by_character:
            return {"pop_limit": _POPS_IF_LONG, **model.search}
        return model.search

    def _fold(self, rows: Flags, name: str, for_rules: Flags, for_words: Flags) -> Model:
        return self._model(name, rows, None, (for_rules, for_words))

    def _model(
        self, name: str, rows: Flags, export: Path | None, parts: tuple[Flags, Flags] | None = None
    ) -> Model:
        """It is used from disk, which frees its memory. Folds share the model's alignments."""
        folder = self.work.of_stage(name)
        if not (folder / MANIFEST).exists():
            alignments = self.work.of_stage(f"{'model' if parts else name}.alignments.npz")
            model = self.builder.build(np.flatnonzero(rows), alignments, export, parts)
            folder.mkdir(exist_ok=True)
            save_model(replace(model, search={**model.search, **self.search}), folder)
        return load_model(folder)


def test_model(model: Model, held: HeldOut, request: Request) -> Testing:
    translator = Translator(model, **vars(request.workers))
    decoding = translator.decoding

    def translated(sources: Sources, _: int) -> tuple[Texts, Ints]:
        found = Translations.of(decoding, sources, Wanted())
        return found.texts, np.array([sources.unknown, len(sources.originals)])

    parts, counts = zip(*translator.map(translated, held.source.texts, held.source.source))
    texts = Texts.joined(parts)
    unknown, tokens = np.sum(counts, axis=0).tolist()
    metric = scoring_for(model, request.scoring).settle(texts, [x.texts for x in held.references])
    return Testing(
        metric.score(texts, request.workers), 100 * unknown / max(tokens, 1), list(texts)
    )
