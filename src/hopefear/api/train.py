"""`train`: from a parallel corpus to a tuned model."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from hopefear.api.options import check_all_taken, names_of, take, take_named
from hopefear.api.surroundings import its_cluster, its_encoding, within
from hopefear.errors import (
    InputError,
    check_at_least,
    check_choice,
    counted,
    flag,
    listed,
    note,
    warn,
)
from hopefear.files.clashes import check_outputs
from hopefear.files.corpora.sheet import Columns
from hopefear.files.lines import FilePath, is_path
from hopefear.files.parallel_corpus import Lines, ParallelText, read_parallel
from hopefear.files.screening import merge_ranges
from hopefear.files.segments import Segments
from hopefear.learners.methods import METHODS, SETTINGS, learner_named
from hopefear.lists.weight_files import WeightsLike, load_weights
from hopefear.metrics.metric import Scoring
from hopefear.models.folder import (
    UNFINISHED,
    claimed_for_model,
    model_output,
    save_model,
    unless_kept,
)
from hopefear.models.sparse_weights import templates_named
from hopefear.options.alignment import AlignerOptions
from hopefear.options.search import SearchOptions
from hopefear.runtime import storage
from hopefear.runtime.parallel import Workers
from hopefear.training.building import Builder
from hopefear.training.exporting import check_export, export_output, finish_export
from hopefear.training.holding_out import HeldOut, Split, announce, split_for_tuning
from hopefear.training.material import prepare
from hopefear.training.maxvio.settings import MaxViolation
from hopefear.training.pipeline import Pipeline, test_model
from hopefear.training.recipe import POOLED, Recipe
from hopefear.training.results import Training
from hopefear.training.resuming import (
    format_1_digests,
    format_1_doubt,
    further_inputs,
    resume_keys,
)
from hopefear.tuning.learning import Request
from hopefear.tuning.loop import LoopOptions
from hopefear.tuning.objectives import Objective
from hopefear.tuning.resume_keys import digest
from hopefear.tuning.starting import Limits
from hopefear.tuning.with_model import read_held_out
from hopefear.tuning.work_folder import WorkFolder, working_in


@within(its_cluster)
@within(its_encoding)
def train(
    source: Lines,
    target: Lines | None = None,
    *,
    output: FilePath,
    columns: Columns = None,
    dev: FilePath | Sequence[Lines] | None = None,
    test: FilePath | Sequence[Lines] | None = None,
    method: str = "auto",
    init: WeightsLike | None = None,
    seed: int = 0,
    report: FilePath | None = None,
    export: FilePath | None = None,
    memory: str | None = None,
    **options: Any,
) -> Training:
    """Train a translation model, tune it, and write it to a folder.

    Args:
        source: A path, or a list of sentences.
        target: Likewise. Without it, `source` holds both sides: TSV, CSV, JSON, TMX, XLIFF, PO,
            or lines of `source ||| target`.
        columns: Their names, numbers or languages in such a file, source first.
        output: The model folder. A model that is there stays whole until the new one is.
        dev: A source and one or more references to tune on, or a file of both sides. By default,
            pairs are held out.
        test: The same, to score once at the end. It never changes the model.
        method: As for `tune`; `maxvio`, to learn sparse weights too; or `none`.
        init: Weights to start from, in place of the usual ones.
        report: Where to write an HTML page about the tuning.
        export: A folder for the system's tables in Moses' formats.
        memory: Such as `8G`. Counts and tables that are large for it go to the model's disk.
        options: The command line's, with underscores; and `aligning`, a mapping of `align`'s.
    """
    check_choice("method", method, [*METHODS, "maxvio", "none"])
    recipe, workers, looping = (
        take(Recipe, options),
        take(Workers, options),
        take(LoopOptions, options),
    )
    aligning = AlignerOptions(**options.pop("aligning", {}) | take_named(["symmetrize"], options))
    templates = templates_named(options.pop("sparse", ())) if method != "maxvio" else []
    search = take_named(names_of(SearchOptions), options)
    sparse = _sparse_settings(method, recipe, options)
    request = _request(method, init, seed, workers, options)
    SearchOptions(**search)
    if dev and recipe.hold_out:
        warn("--hold-out is not used, since --dev gives the sentences to tune on")
    roles = {"development": dev, "test": test}
    given = {role: [x] if isinstance(x, str | PathLike) else x for role, x in roles.items() if x}
    folder, work = Path(output), WorkFolder(Path(output, UNFINISHED))
    tables = None if export is None else Path(export)
    inputs = chain([source, target], *given.values(), dict(further_inputs(recipe)).values())
    check_outputs(
        [*filter(is_path, inputs), unless_kept(init, folder)],
        [report],
        [model_output(folder), work.output, *([export_output(tables)] if tables else [])],
    )
    if tables:
        check_export(tables, work)
    # Beside a corpus in two files, `columns` can only be meant for another file.
    is_for_others = target is not None and any(len(files) == 1 for files in given.values())
    pairs = merge_ranges(read_parallel(source, target, None if is_for_others else columns))
    sets = {role: _held_out(role, files, columns, pairs) for role, files in given.items()}
    alone = request._replace(workers=Workers())  # threads never change the result
    settings = aligning, search, looping, sparse, alone
    keys = resume_keys(pairs, sets, recipe, (settings, method, templates, bool(tables)))
    keys.format_1 = lambda: format_1_digests(
        pairs, sets, recipe, init, digest((recipe, *settings, export), method, templates)
    )
    with storage.within(memory, folder), claimed_for_model(folder):
        material = prepare(pairs, recipe, workers)

        @cache
        def split(as_format_1: bool) -> Split:
            if method == "none":
                return Split(None, material.usable)
            return split_for_tuning(pairs, material, sets.get("development"), seed, as_format_1)

        split(False)  # its errors come before anything is written
        keys.format_1_doubt = lambda: format_1_doubt(
            work, pairs, material, sets.get("test"), split(True)
        )
        with working_in(work.path, keys):
            chosen = split(work.is_format_1)
            if method != "none":
                announce(chosen, pairs, material, sets.get("development"))
            builder = Builder(material, aligning, workers)
            model, training = Pipeline(
                pairs, builder, work, search, request, looping, bool(tables), templates, chosen
            ).run(sparse)
            save_model(model, folder)
            if tables:
                finish_export(tables, work, model)
        work.remove()
    if report:
        _report(training, report, workers)
    if held := sets.get("test"):
        repeated = held.repeats(pairs, material.usable)[1]
        training = replace(training, test=test_model(model, held, repeated, request))
    return replace(training, model=folder)


def _report(training: Training, path: FilePath, workers: Workers) -> None:
    if training.tuning is None:
        warn(f"{path} is not written: a report is about the tuning, and nothing was tuned")
        return
    from hopefear.report.page import write_report

    write_report(training.tuning, path, workers)


def _sparse_settings(method: str, recipe: Recipe, options: dict[str, Any]) -> MaxViolation | None:
    if method != "maxvio":
        if stray := sorted(options.keys() & set(names_of(MaxViolation)) - SETTINGS):
            raise InputError(f"{flag(stray[0])} goes with --method maxvio")
        return None
    settings = take(MaxViolation, options)
    if settings.guard == "leave-one-out" and (
        recipe.model != "hiero" or recipe.settled(False).has(POOLED)
    ):
        raise InputError(
            f"--guard leave-one-out needs --model hiero, and --features without {POOLED}"
        )
    return settings


def _request(
    method: str, init: WeightsLike | None, seed: int, workers: Workers, options: dict[str, Any]
) -> Request:
    check_at_least("--seed", seed, 0)
    dense = method if method in METHODS else "auto"
    learner = learner_named(dense, take_named(SETTINGS, options))
    scoring, limits = take(Scoring, options), take(Limits, options)
    check_all_taken(options)
    given = None if init is None else load_weights(init)
    return Request(dense, learner, given, seed, scoring, Objective(), limits, workers)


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
