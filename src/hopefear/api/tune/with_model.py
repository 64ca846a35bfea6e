"""`tune --model`: the loop around one of our own decoders."""

from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

from hopefear.api.inputs import References, load_references
from hopefear.api.options import take
from hopefear.api.translate import Translator
from hopefear.api.tune.job import Job
from hopefear.api.tune.learning import Request
from hopefear.errors import InputError, note
from hopefear.metrics.metric import Scoring
from hopefear.models.folder import (
    MANIFEST,
    PREVIOUS_WEIGHTS,
    claimed_for_model,
    load_model,
    own_files,
    replace_weights,
)
from hopefear.models.model import Model
from hopefear.nbest.candidates import Candidates
from hopefear.nbest.weight_files import write_weights
from hopefear.nbest.weights import Weights
from hopefear.report.tuning import Tuning
from hopefear.search.source import Sources
from hopefear.search.translations import Translation, Translations, Wanted
from hopefear.text.files import FilePath
from hopefear.text.output import check_writable
from hopefear.text.parallel_corpus import Lines, read_lines
from hopefear.text.segments import Segments
from hopefear.training.forest_pool import ForestPool
from hopefear.training.loop import Looping
from hopefear.training.own_lists import OwnLists
from hopefear.training.work_folder import WorkFolder, digest, digest_of_path, working_in
from hopefear.tuners.mert import Mert

_EXAMPLE_TOKENS = 14


def tune_folder(
    request: Request,
    references: References | None,
    outputs: list[FilePath | None],
    options: dict[str, Any],
) -> Tuning:
    """`outputs` are the weights' file and the report's, which the caller writes."""
    looping = take(Looping, options)
    folder, source, work_dir = (options.pop(x, None) for x in ("model", "source", "work_dir"))
    if source is None or "timeout" in options:
        raise InputError("--model needs the text to translate (--source), and takes no --timeout")
    check_writable(outputs, own_files(folder))
    lines, sets = read_held_out(source, references)
    with ExitStack() as stack:
        if outputs[0] is None:
            stack.enter_context(claimed_for_model(folder))
        translator = Translator(
            load_model(folder), request.init, **vars(request.workers), **options
        )
        sparse = "sparse" in options
        job = Job(request, translator.all_weights() if sparse else translator.weights, looping)
        work = None
        if work_dir:
            inputs = job.inputs(sets) | {
                str(folder): digest_of_path(Path(folder, MANIFEST)),
                "a decoding option": digest(translator.decoding.search, translator.glossary),
                lines.source: digest(lines.texts.data),
            }
            work = stack.enter_context(working_in(Path(work_dir), inputs))
        tuning = tune_model(job, translator, lines, sets, work, sparse)
        if outputs[0] is None:
            replace_weights(tuning.weights, folder)
            note(f"{folder} has the new weights; the old are in {Path(folder, PREVIOUS_WEIGHTS)}")
    return tuning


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
    lists = OwnLists(
        translator.decoding, shards, job.looping.nbest_size, translator.workers, forests, sparse
    )

    def decode(weights: Weights, number: int) -> Candidates:
        if folder:
            write_weights(weights, folder.of_round(number, "weights.txt"))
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
    found = [own[0] for own in Translations.of(decoding, sources, Wanted(traces=True)).objects()]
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
