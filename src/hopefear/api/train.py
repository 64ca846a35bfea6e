"""`train`: from a parallel corpus to a tuned model."""

from collections.abc import Sequence
from itertools import chain
from os import PathLike
from pathlib import Path

import numpy as np

from hopefear.api.inputs import read_held_out
from hopefear.api.requests import request_of
from hopefear.api.verb import verb, workers_of
from hopefear.errors import InputError, check_choice, counted, listed, note, warn
from hopefear.files.lines import is_path
from hopefear.files.parallel_corpus import ParallelText, read_parallel
from hopefear.files.screening import merge_ranges
from hopefear.files.segments import Segments
from hopefear.learners.methods import METHODS, learner_settings
from hopefear.models.neural.stored import check_installed
from hopefear.models.sparse_templates import templates_named
from hopefear.options.alignment import AlignerOptions
from hopefear.options.declaring import declared
from hopefear.options.search import SearchOptions
from hopefear.options.training import TrainArguments
from hopefear.options.tuning import LoopOptions
from hopefear.options.types import Columns, Lines
from hopefear.runtime import storage
from hopefear.runtime.parallel import Workers
from hopefear.training.holding_out import HeldOut
from hopefear.training.plan import Plan
from hopefear.training.recipe import POOLED, Recipe
from hopefear.training.results import Training
from hopefear.training.run import check_files, train_model
from hopefear.training.sparse_settings import SETTINGS, ExpectedMetric, MaxViolation, settings_of
from hopefear.training.words.run import suits_a_word_model, train_words


@verb(TrainArguments, further=learner_settings)
def train(arguments: TrainArguments) -> Training:
    """Train a translation model, tune it, and write it to a folder.

    `source` and `target` are each a path or a list of sentences. Without `target`, `source` holds
    both sides: TSV, CSV, JSON, TMX, XLIFF, PO, or lines of `source ||| target`. `dev` and `test`
    are a source and one or more references, or a file of both sides. A model that is in `output`
    stays whole until the new one is.
    """
    if arguments.dev and arguments.hold_out:
        warn("--hold-out is not used, since --dev gives the sentences to tune on")
    roles = {"development": arguments.dev, "test": arguments.test}
    files = {
        role: [x] if isinstance(x, str | PathLike) else list(x) for role, x in roles.items() if x
    }
    source, target, columns = arguments.source, arguments.target, arguments.columns
    with workers_of(arguments) as workers:
        plan = _plan(arguments, workers)
        check_files(plan, chain([source, target], *files.values()), arguments.report)
        # Beside a corpus in two files, `columns` can only be meant for another file.
        is_for_others = target is not None and any(len(each) == 1 for each in files.values())
        pairs = read_parallel(source, target, None if is_for_others else columns, with_codes=True)
        pairs = merge_ranges(pairs)
        sets = {role: _held_out(role, each, columns, pairs) for role, each in files.items()}
        with storage.within(arguments.memory, plan.folder):
            run = train_words if suits_a_word_model(plan, pairs) else train_model
            training = run(plan, pairs, sets)
    if arguments.report and training.tuning:
        from hopefear.report.page import write_report

        write_report(training.tuning, arguments.report, workers)
    elif path := arguments.report:
        warn(f"{path} is not written: a report is about the tuning, and nothing was tuned")
    return training


def _plan(arguments: TrainArguments, workers: Workers) -> Plan:
    method, recipe, sparse = arguments.method, arguments.part(Recipe), None
    check_choice("method", method, [*METHODS, *SETTINGS, "none"])
    if callable(arguments.metric):
        raise InputError("`train` takes the name of a --metric; `tune` takes a function too")
    # The model's tokeniser shares its keyword with the metric's, and sparse training some with
    # the learners.
    rest = arguments.without("tokenize")
    if method in SETTINGS:
        sparse, rest = settings_of(method, arguments), rest.without(*declared(SETTINGS[method]))
        can_leave_out = recipe.model == "hiero" and not recipe.settled(False).has(POOLED)
        if sparse.guard == "leave-one-out" and not can_leave_out:
            raise InputError(
                f"--guard leave-one-out needs --model hiero, and --features without {POOLED}"
            )
    others = rest.without("sparse", *learner_settings())
    shared = declared(MaxViolation).keys() & declared(ExpectedMetric).keys()
    others.refuse(sorted(shared), "goes with --method maxvio or xbleu")
    for name, settings in SETTINGS.items():
        others.refuse([settings], f"goes with --method {name}")
    aligner_options = arguments.without("lowercase").given_of(AlignerOptions)
    aligner = {**(arguments.aligning or {}), **aligner_options}
    return Plan(
        folder=Path(arguments.output),
        export=arguments.export,
        init=arguments.init,
        method=method,
        recipe=recipe,
        aligner=AlignerOptions(**aligner),
        search=arguments.given_of(SearchOptions),
        loop=arguments.part(LoopOptions),
        has_rounds="rounds" in arguments.given,
        request=request_of(rest, method if method in METHODS else "auto", workers),
        templates=templates_named(rest.given.get("sparse") or ()),
        whole_corpus=sparse,
        neural_minutes=_neural_minutes(arguments),
    )


def _neural_minutes(arguments: TrainArguments) -> float | None:
    """A budget alone asks for networks too."""
    if not arguments.given.get("neural", "neural_minutes" in arguments.given):
        return None
    check_installed("--neural needs PyTorch")
    return arguments.neural_minutes


def _held_out(role: str, files: Sequence[Lines], columns: Columns, like: ParallelText) -> HeldOut:
    if len(files) == 1 and is_path(files[0]):
        pairs = read_parallel(files[0], None, columns, like.columns)
        is_whole = np.minimum(pairs.source.sizes, pairs.target.sizes) > 0
        if len(halves := pairs.lines[~is_whole & (pairs.source.sizes + pairs.target.sizes > 0)]):
            skipped = f"{counted(len(halves), f'{role} pair')} with an empty side"
            note(f"{pairs.name}: skipped {skipped} (line {listed(halves)})")
        pairs = pairs.take(np.flatnonzero(is_whole))
        if not len(pairs):
            raise InputError(f"{pairs.name} has no sentence pairs")
        return HeldOut(Segments(pairs.name, pairs.source), [Segments(pairs.name, pairs.target)])
    if len(files) < 2:
        raise InputError(f"the {role} set is a source and then one or more references")
    references = [x if isinstance(x, str | PathLike) else list(x) for x in files[1:]]
    return HeldOut(*read_held_out(files[0], references))
