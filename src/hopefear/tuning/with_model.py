"""`tune --model`: the loop around one of our own decoders."""

from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

from hopefear.api.inputs import References, load_references
from hopefear.api.options import take
from hopefear.api.translate import Translator
from hopefear.errors import InputError, note
from hopefear.files.parallel_corpus import Lines, read_lines
from hopefear.files.segments import Segments
from hopefear.learners.mert import Mert
from hopefear.lists.candidates import Candidates
from hopefear.lists.weights import Weights
from hopefear.metrics.metric import Scoring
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
from hopefear.search.second_pass import translate_batch
from hopefear.search.source import Sources
from hopefear.search.translations import Translation, Wanted
from hopefear.tuning.forest_pool import ForestPool
from hopefear.tuning.job import Job
from hopefear.tuning.learning import Request
from hopefear.tuning.loop import LoopOptions
from hopefear.tuning.model_lists import ModelLists
from hopefear.tuning.results import Tuning
from hopefear.tuning.resume_keys import ResumeKeys, digest, digest_of_path
from hopefear.tuning.run_files import Files
from hopefear.tuning.work_folder import WorkFolder, working_in

_EXAMPLE_TOKENS = 14


def tune_folder(
    request: Request,
    references: References | None,
    files: Files,
    options: dict[str, Any],
) -> Tuning:
    """The caller writes the weights' file and the report."""
    looping = take(LoopOptions, options)
    folder, source, work_dir = (options.pop(x, None) for x in ("model", "source", "work_dir"))
    if source is None or "timeout" in options:
        raise InputError("--model needs the text to translate (--source), and takes no --timeout")
    in_place = files.output is None
    folders = [WorkFolder(Path(work_dir)).output] if work_dir else []
    if in_place:
        files = files._replace(init=unless_kept(files.init, folder))
        files.check(request.init, (), [*folders, model_output(folder)])
    else:
        files.check(request.init, model_files(folder), folders)
    lines, sets = read_held_out(source, references)
    with ExitStack() as stack:
        if in_place:
            stack.enter_context(claimed_for_model(folder))
        translator = Translator(
            load_model(folder), request.init, **vars(request.workers), **options
        )
        sparse = "sparse" in options
        job = Job(request, translator.all_weights() if sparse else translator.weights, looping)
        work = None
        if work_dir:
            keys = _resume_keys(job, translator, Path(folder), lines, sets)
            work = stack.enter_context(working_in(Path(work_dir), keys))
        tuning = tune_model(job, translator, lines, sets, work, sparse)
        if in_place:
            replace_weights(tuning.weights, folder)
            note(f"{folder} has the new weights; the old are in {Path(folder, PREVIOUS_WEIGHTS)}")
    return tuning


def _resume_keys(
    job: Job, translator: Translator, folder: Path, lines: Segments, sets: list[Segments]
) -> ResumeKeys:
    keys, decoding = job.resume_keys(sets), translator.decoding
    keys.add_input("the model", folder / MANIFEST)
    keys.add_text("the source", lines)
    keys.add("a decoding option", decoding.search, decoding.model.layout.names)
    keys.add("the glossary", translator.glossary)
    keys.format_1 = lambda: (
        job.format_1_digests(sets)
        | {
            str(folder): digest_of_path(folder / MANIFEST),
            "a decoding option": digest(decoding.search, translator.glossary),
            lines.source: digest(lines.texts.data),
        }
    )
    return keys


def tune_model(
    job: Job,
    translator: Translator,
    lines: Segments,
    sets: list[Segments],
    folder: WorkFolder | None,
    sparse: bool = False,
) -> Tuning:
    shards = translator.shards_of(lines.texts, lines.source)
    forests = ForestPool(shards, translator.workers) if _uses_forests(job, sparse) else None
    lists = ModelLists(
        translator.decoding, shards, job.looping.nbest_size, translator.workers, forests, sparse
    )

    def decode(weights: Weights, number: int) -> Candidates:
        if folder:
            folder.begin_round(number, weights)
        return lists(weights, folder.of_round(number, "npz") if folder else None)

    request = job.request._replace(scoring=scoring_for(translator.model, job.request.scoring))
    tuning = replace(job, request=request).run(decode, sets, forests)
    return replace(tuning, example=_example(translator, tuning.weights, shards[0]))


def _uses_forests(job: Job, sparse: bool) -> bool:
    learner = job.request.learner
    suits = not sparse and job.request.objective.own is None
    suits &= not isinstance(learner, Mert) or learner.sentence_gain is None
    if job.looping.forests and not suits:
        raise InputError("--forests needs a corpus metric of ours, and no --sparse")
    return (
        suits and isinstance(learner, Mert) if job.looping.forests is None else job.looping.forests
    )


def _example(translator: Translator, weights: Weights, sources: Sources) -> Translation:
    """Of the first few translations, a short one in which rules nest."""
    decoding = translator.decoding.with_weights(weights)
    batch = translate_batch(decoding, sources, Wanted(traces=True), translator.second_pass)
    found = [each[0] for each in batch.objects()]
    return max(
        found, key=lambda x: (len(x.tokens) <= _EXAMPLE_TOKENS, x.tree.height, -len(x.tokens))
    )


def scoring_for(model: Model, scoring: Scoring) -> Scoring:
    """Fill in what the user left open from the model: its text may be tokenised, or characters."""
    usual = {name: x for name, x in model.scoring.items() if getattr(scoring, name) is None}
    return replace(scoring, keyed=False, **usual)


def read_held_out(source: Lines, references: References | None) -> tuple[Segments, list[Segments]]:
    """Read sentences to translate, and check that each set of references has a line for each."""
    lines = read_lines(source, "the source")
    sets = [] if references is None else load_references(references, len(lines.texts), False)
    texts = lines.trimmed(len(sets[0].texts)) if sets else lines.texts
    if not len(texts):
        raise InputError(f"{lines.source} is empty")
    paired = [Segments(x.source, x.counted_as(len(texts), lines.source, "line")) for x in sets]
    return Segments(lines.source, texts), paired
