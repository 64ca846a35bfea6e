"""`tune --model`: the loop around one of our own decoders."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from hopefear.errors import InputError, note
from hopefear.files.segments import Segments
from hopefear.lists.candidates import Candidates
from hopefear.lists.weights import Weights
from hopefear.models.folder import (
    MANIFEST,
    PREVIOUS_WEIGHTS,
    claimed_for_model,
    load_model,
    model_files,
    model_output,
    replace_weights,
    unless_kept,
)
from hopefear.models.model import Model
from hopefear.options.tuning import LoopOptions
from hopefear.runtime.parallel import Begin
from hopefear.search.second_pass.ranking import SecondPass
from hopefear.search.second_pass.weights import of_both_passes, of_second_pass
from hopefear.search.source import Sources
from hopefear.search.translations import Translation, Wanted, first_pass
from hopefear.search.translator import Translator
from hopefear.search.words.translator import WordTranslator, translator_for
from hopefear.tuning.forest_pool import ForestPool
from hopefear.tuning.format_1 import as_format_1
from hopefear.tuning.learning import Request
from hopefear.tuning.loop_tuner import LoopTuner
from hopefear.tuning.model_lists import ModelLists
from hopefear.tuning.results import Tuning
from hopefear.tuning.resume_keys import ResumeKeys, digest, digest_of_path
from hopefear.tuning.run_files import RunFiles
from hopefear.tuning.with_second_pass import limits_on, tune_second_pass
from hopefear.tuning.with_words import tune_words
from hopefear.tuning.work_folder import WorkFolder, working_in

_EXAMPLES_TRIED, _EXAMPLE_TOKENS = 30, 14


@dataclass(frozen=True)
class ModelFolder:
    """A saved model to tune."""

    path: Path
    in_place: bool  # it gets the new weights
    work_dir: Path | None

    def check(self, files: RunFiles, init: Weights | None) -> None:
        folders = [WorkFolder(self.work_dir).output] if self.work_dir else []
        if self.in_place:
            files = files._replace(init=unless_kept(files.init, self.path))
            files.check(init, (), [*folders, model_output(self.path)])
        else:
            files.check(init, model_files(self.path), folders)

    @contextmanager
    def opened(self) -> Iterator[Model]:
        with claimed_for_model(self.path) if self.in_place else nullcontext():
            yield load_model(self.path)

    def tune(
        self,
        translator: Translator,
        second_pass: SecondPass | None,
        request: Request,
        options: LoopOptions,
        lines: Segments,
        sets: list[Segments],
        sparse: bool,
    ) -> Tuning:
        """The result is that of the last pass that is tuned, with the weights of both."""
        init = translator.all_weights() if sparse else translator.weights
        limits = limits_on(request.limits, second_pass.weights if second_pass else (), False)
        tuner = LoopTuner(request._replace(limits=limits), init, options)
        with ExitStack() as stack:
            work = None
            if self.work_dir:
                keys = _resume_keys(tuner, translator, self.path, lines, sets)
                work = stack.enter_context(working_in(self.work_dir, keys))
            tuning = tune_model(tuner, translator, lines, sets, work, sparse)
            first, second = tuning.weights, of_second_pass(translator.model.weights)
            if second_pass:
                settings = first, vars(translator.decoding.search), translator.glossary
                tuned = translator_for(
                    translator.model, request.workers, *settings, (), second_pass
                )
                tuning = tune_second_pass(request_for(tuned.model, request), tuned, lines, sets)
                second = tuning.weights
            tuning = replace(tuning, weights=of_both_passes(first, second))
            if self.in_place:
                replace_weights(tuning.weights, self.path)
                kept = self.path / PREVIOUS_WEIGHTS
                note(f"{self.path} has the new weights; the old are in {kept}")
        return tuning


def _resume_keys(
    tuner: LoopTuner, translator: Translator, folder: Path, lines: Segments, sets: list[Segments]
) -> ResumeKeys:
    keys, decoding = tuner.resume_keys(sets), translator.decoding
    keys.add_input("the model", folder / MANIFEST)
    keys.add_text("the source", lines)
    keys.add("a decoding option", decoding.search, decoding.model.layout.names)
    keys.add("the glossary", translator.glossary)
    keys.add("--protect", list(decoding.model.protection.patterns))
    keys.format_1 = lambda: (
        tuner.format_1_digests(sets)
        | {
            str(folder): digest_of_path(folder / MANIFEST),
            "a decoding option": digest(as_format_1(decoding.search), translator.glossary),
            lines.source: digest(lines.texts.data),
        }
    )
    return keys


def tune_model(
    tuner: LoopTuner,
    translator: Translator,
    lines: Segments,
    sets: list[Segments],
    folder: WorkFolder | None,
    sparse: bool = False,
) -> Tuning:
    if isinstance(translator, WordTranslator):
        tuner = replace(tuner, request=request_for(translator.model, tuner.request))
        return tune_words(tuner, [(translator, lines)], sets)
    shards = translator.shards_of(lines.texts, lines.source)
    forests = ForestPool(shards, translator.workers) if _uses_forests(tuner, sparse) else None
    size = tuner.options.nbest_size
    lists = ModelLists(translator.decoding, shards, size, translator.workers, forests, sparse)

    def decode(begin: Begin, weights: Weights, number: int) -> Candidates:
        if folder:
            folder.begin_round(number, weights)
        return lists(weights, folder.of_round(number, "npz") if folder else None, begin)

    request = request_for(translator.model, tuner.request)
    with translator.workers.beside() as begin:
        tuning = replace(tuner, request=request).run(partial(decode, begin), sets, forests)
    opening = shards[0].part(slice(_EXAMPLES_TRIED))
    return replace(tuning, example=_example(translator, tuning.weights, opening))


def _uses_forests(tuner: LoopTuner, sparse: bool) -> bool:
    abilities, wanted = tuner.request.learner.abilities, tuner.options.forests
    suits = abilities.takes_forests and not sparse and tuner.request.objective.custom is None
    if wanted and not suits:
        raise InputError("--forests needs a corpus metric of ours, and no --sparse")
    return suits and abilities.searches_forests if wanted is None else wanted


def _example(translator: Translator, weights: Weights, sources: Sources) -> Translation:
    """Of the first few translations, a short one in which rules nest."""
    decoding = translator.decoding.with_weights(weights)
    batch = first_pass(decoding, sources, Wanted(traces=True))
    found = [each[0] for each in batch.objects()]
    return max(
        found, key=lambda x: (len(x.tokens) <= _EXAMPLE_TOKENS, x.tree.height, -len(x.tokens))
    )


def request_for(model: Model, request: Request) -> Request:
    """Fill in what the user left open from the model: its text may be tokenised, or characters."""
    usual = {name: x for name, x in model.scoring.items() if getattr(request.scoring, name) is None}
    return request._replace(scoring=replace(request.scoring, keyed=False, **usual))
