"""`tune` with a decoder in the loop: a model of ours, or any command."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from hopefear.api.inputs import References, load_references, paths_in
from hopefear.api.learning import Request
from hopefear.api.nbest_inputs import load_candidates
from hopefear.api.optimiser import PoolOptimiser
from hopefear.api.options import take
from hopefear.api.problems import usual_metric
from hopefear.api.starting import with_limits
from hopefear.api.translate import Translator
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
from hopefear.nbest.lists import NbestLists, id_order, with_blanks
from hopefear.nbest.problem import Problem
from hopefear.nbest.reading import Reading
from hopefear.nbest.weight_files import write_weights
from hopefear.nbest.weights import Weights, match_names
from hopefear.report.tuning import Tuning
from hopefear.search.source import Sources
from hopefear.search.translations import Translation, Translations, Wanted
from hopefear.text.files import FilePath
from hopefear.text.output import check_writable
from hopefear.text.parallel_corpus import Lines, read_lines
from hopefear.text.segments import Segments, ids_without_lists, pair_with_lists
from hopefear.training.command import Command
from hopefear.training.forest_pool import ForestPool
from hopefear.training.growing_pool import GrowingPool, Judge
from hopefear.training.loop import Loop, Looping
from hopefear.training.own_lists import OwnLists
from hopefear.training.work_folder import WorkFolder, digest, digest_of_path, working_in
from hopefear.tuners.mert import Mert

_EXAMPLE_TOKENS = 14


@dataclass(frozen=True)
class Job:
    """What both kinds of decoder share."""

    request: Request
    init: Weights
    references: References | None
    looping: Looping
    work_dir: Path | None

    def run(
        self,
        decode: Callable[[Weights, int], Candidates],
        sets: list[Segments],
        forests: ForestPool | None = None,
    ) -> Tuning:
        pool = GrowingPool(partial(self.judge, sets))
        optimiser = PoolOptimiser(self.request, self.init, pool, forests)
        loop = Loop(decode, pool, optimiser, self.looping)
        loop.run(with_limits(self.init, self.request.limits))
        return optimiser.summary(loop.history, loop.best)

    def inputs(self, sets: Sequence[Segments]) -> dict[str, str]:
        """A digest of each thing that the result depends on."""
        own, init = self.request, self.init
        objective = [getattr(x, "__qualname__", x) for x in vars(own.objective).values()]
        settings = own.learner, own.limits, own.seed, objective, own.scoring, self.looping
        found = {"an option": digest(settings), init.source: digest(init, init.config)}
        for each in sets:
            found[each.source] = digest(found.get(each.source), each.texts.data, each.ids)
        return found

    def judge(self, sets: list[Segments], lists: NbestLists) -> Judge:
        scoring = self.request.scoring
        objective = self.request.objective
        workers = self.request.workers
        paired = [pair_with_lists(each, lists.ids, lists.source, scoring.keyed) for each in sets]
        if objective.own is not None:
            return Judge(lambda own: objective.values(own, paired), objective.problem)
        name = scoring.metric or usual_metric(lists.pooled, True)
        metric = replace(scoring, metric=name).settle(lists.texts, paired)
        return Judge(
            lambda own: metric.statistics(own.texts, own.starts, workers),
            lambda own, statistics: Problem.of_statistics(own, metric, statistics),
        )


def tune_system(
    request: Request,
    references: References | None,
    reading: Reading,
    outputs: list[FilePath | None],
    inputs: list[FilePath],
    options: dict[str, Any],
) -> Tuning:
    """`outputs` are the weights' file and the report's, which the caller writes."""
    if references is None and request.objective.own is None:
        raise InputError("give references (--ref)")
    if reading.add or reading.features is not None:
        raise InputError("--add and --feature cannot be used here: the decoder would lack them")
    looping = take(Looping, options)
    source = options.pop("source", None)
    work_dir = options.pop("work_dir", None)
    check_writable(outputs, [*inputs, *paths_in(references, source, options.get("glossary"))])
    if "decoder" in options:
        if request.init is None or (work_dir or outputs[0]) is None:
            raise InputError("--decoder needs weights to start from (--init), and -o or --work-dir")
        path = source and Path(source)
        timeout = options.pop("timeout", None)
        command = Command(options.pop("decoder"), path, looping.nbest_size, timeout)
        for name in [*options, *["forests"] * bool(looping.forests)]:
            raise InputError(f"--{name.replace('_', '-')} goes with --model, not --decoder")
        job = Job(
            request, request.init, references, looping, Path(work_dir or f"{outputs[0]}.work")
        )
        return tune_command(job, command, replace(reading, ignore=request.objective.fields))
    if source is None or "timeout" in options:
        raise InputError("--model needs the text to translate (--source), and takes no --timeout")
    folder = options.pop("model")
    check_writable(outputs, own_files(folder))
    lines, sets = read_held_out(source, references)
    with ExitStack() as stack:
        if outputs[0] is None:
            stack.enter_context(claimed_for_model(folder))
        translator = Translator(
            load_model(folder), request.init, **vars(request.workers), **options
        )
        sparse = "sparse" in options
        init = translator.all_weights() if sparse else translator.weights
        job = Job(request, init, references, looping, work_dir)
        work = None
        if work_dir:
            decoding = digest(translator.decoding.search, translator.glossary)
            own = {
                str(folder): digest_of_path(Path(folder, MANIFEST)),
                "a decoding option": decoding,
            }
            own[lines.source] = digest(lines.texts.data)
            work = stack.enter_context(working_in(Path(work_dir), job.inputs(sets) | own))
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


def tune_command(job: Job, command: Command, reading: Reading) -> Tuning:
    references, keyed, init = job.references, job.request.scoring.keyed, job.init
    sets = [] if references is None else load_references(references, None, keyed)
    named = [*command.files(init), *filter(None, [command.source])]
    inputs = job.inputs(sets) | {str(path): digest_of_path(path) for path in named}
    assert job.work_dir is not None
    with working_in(
        job.work_dir, inputs | {"the command": digest(command.template, reading)}
    ) as folder:
        return job.run(partial(_lists_of_command, job, command, reading, sets, folder), sets)


def _lists_of_command(
    job: Job,
    command: Command,
    reading: Reading,
    sets: list[Segments],
    folder: WorkFolder,
    weights: Weights,
    number: int,
) -> Candidates:
    path = command.lists(weights, number, folder)
    keyed = job.request.scoring.keyed
    try:
        found = load_candidates(path, reading, job.request.workers)
        if sets and reading.lenient and (absent := ids_without_lists(sets[0], found.ids, keyed)):
            found = with_blanks(found, absent)
        for each in sets:
            pair_with_lists(each, [found.ids[x] for x in id_order(found.ids)], found.source, keyed)
    except InputError as error:
        log = folder.of_round(number, "log")
        raise InputError(
            f"{error} (the decoder's output in iteration {number}; see {log})"
        ) from None
    # Only a list that is whole may be reused.
    whole = path.replace(folder.of_round(number, "nbest"))
    return replace(found, source=str(whole), features=match_names(weights, found.features)[1])
