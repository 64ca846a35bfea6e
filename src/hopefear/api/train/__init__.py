"""`train`: from a parallel corpus to a tuned model."""

import shutil
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from hopefear import storage
from hopefear.api.inputs import paths_in
from hopefear.api.options import check_all_taken, names_of, take, take_named
from hopefear.api.surroundings import its_cluster, its_encoding, within
from hopefear.api.train.pipeline import Pipeline, test_model
from hopefear.api.tune.learning import Request
from hopefear.api.tune.objectives import Objective
from hopefear.api.tune.starting import Limits
from hopefear.api.tune.with_model import read_held_out
from hopefear.errors import InputError, check_at_least, check_choice, flag
from hopefear.metrics.metric import Scoring
from hopefear.models.alignment.settings import Aligning
from hopefear.models.folder import claimed_for_model, save_model
from hopefear.models.foreign.moses_export import EXPORTED, export_configuration
from hopefear.models.sparse_weights import templates_named
from hopefear.nbest.weight_files import WeightsLike, load_weights
from hopefear.parallel import Workers
from hopefear.report.training import Training
from hopefear.search.settings import Search
from hopefear.text.corpora.sheet import Columns
from hopefear.text.files import FilePath, is_path
from hopefear.text.output import check_writable
from hopefear.text.parallel_corpus import Lines, ParallelText, read_parallel
from hopefear.text.screening import merge_ranges
from hopefear.text.segments import Segments
from hopefear.training.building import Builder
from hopefear.training.loop import Looping
from hopefear.training.material import HeldOut, prepare
from hopefear.training.maxvio.settings import MaxViolation
from hopefear.training.recipe import POOLED, Recipe
from hopefear.training.work_folder import digest, digest_of_path, working_in
from hopefear.tuners.methods import METHODS, SETTINGS, learner_named

_WORK = "unfinished"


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
        test: The same, to score once at the end.
        method: As for `tune`; `maxvio`, to learn sparse weights too; or `none`.
        init: Weights to start from, in place of the usual ones.
        report: Where to write an HTML page about the tuning.
        export: A folder for the system's tables in Moses' formats.
        memory: Such as `8G`. Counts and tables that are large for it go to the model's disk.
        options: The command line's, with underscores; and `aligning`, a mapping of `align`'s.
    """
    check_choice("method", method, [*METHODS, "maxvio", "none"])
    recipe, workers, looping = take(Recipe, options), take(Workers, options), take(Looping, options)
    aligning = Aligning(**options.pop("aligning", {}) | take_named(["symmetrize"], options))
    listed = templates_named(options.pop("sparse", ())) if method != "maxvio" else []
    search = take_named(names_of(Search), options)
    sparse = _sparse_settings(method, recipe, options)
    request = _request(method, init, seed, workers, options)
    Search(**search)
    named = [*recipe.monolingual, *recipe.lm, *(x for own in recipe.word_groups for x in own)]
    files = paths_in(*filter(is_path, [*named, recipe.alignment, recipe.dictionary, init]))
    roles = {"development": dev, "test": test}
    given = {
        x: [own] if isinstance(own, str | PathLike) else own for x, own in roles.items() if own
    }
    corpora = paths_in(*filter(is_path, chain([source, target], *given.values())))
    folder = Path(output)
    tables = None if export is None else Path(export)
    _check_outputs(report, tables, [*files, *corpora])
    # Beside a corpus in two files, `columns` can only be meant for another file.
    is_for_others = target is not None and any(len(own) == 1 for own in given.values())
    pairs = merge_ranges(read_parallel(source, target, None if is_for_others else columns))
    sets = {role: _held_out(role, own, columns, pairs) for role, own in given.items()}
    alone = request._replace(workers=Workers())  # threads never change the result
    settings = recipe, aligning, search, looping, sparse, alone, export
    inputs = _digests(pairs, sets) | {str(x): digest_of_path(Path(x)) for x in files}
    with storage.within(memory, folder), claimed_for_model(folder):
        builder = Builder(prepare(pairs, sets, recipe, workers), aligning, workers)
        with working_in(
            folder / _WORK, inputs | {"an option": digest(settings, method, listed)}
        ) as work:
            pipeline = Pipeline(pairs, builder, work, search, request, looping, tables, listed)
            model, training = pipeline.run(sets.get("development"), method != "none", sparse)
            save_model(model, folder)
        shutil.rmtree(folder / _WORK, ignore_errors=True)
    if tables and model.kind == "phrase":
        export_configuration(tables, model, Search(**model.search).longest_jump)
    if report and training.tuning:
        from hopefear.report.page import write_report

        write_report(training.tuning, report, workers)
    testing = test_model(model, sets["test"], request) if "test" in sets else None
    return replace(training, model=folder, test=testing)


def _sparse_settings(method: str, recipe: Recipe, options: dict[str, Any]) -> MaxViolation | None:
    if method != "maxvio":
        for name in options.keys() & set(names_of(MaxViolation)) - SETTINGS:
            raise InputError(f"{flag(name)} goes with --method maxvio")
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


def _check_outputs(report: FilePath | None, tables: Path | None, inputs: list[FilePath]) -> None:
    exported = (
        [each for each in tables.iterdir() if EXPORTED.fullmatch(each.name)]
        if tables and tables.is_dir()
        else []
    )
    check_writable({report, tables and tables / "moses.ini", *exported}, inputs)


def _held_out(role: str, files: Sequence[Lines], columns: Columns, like: ParallelText) -> HeldOut:
    if len(files) == 1 and is_path(files[0]):
        pairs = read_parallel(files[0], None, columns, like.columns)
        pairs = pairs.take(np.flatnonzero(np.minimum(pairs.source.sizes, pairs.target.sizes)))
        if not len(pairs):
            raise InputError(f"{pairs.name} has no sentence pairs")
        return HeldOut(Segments(pairs.name, pairs.source), [Segments(pairs.name, pairs.target)])
    if len(files) < 2:
        raise InputError(f"the {role} set is a source and then one or more references")
    references = [x if isinstance(x, str | PathLike) else list(x) for x in files[1:]]
    return HeldOut(*read_held_out(files[0], references))


def _digests(pairs: ParallelText, sets: dict[str, HeldOut]) -> dict[str, str]:
    named = [(pairs.source_name, pairs.source), (pairs.target_name, pairs.target)]
    named += [(x.source, x.texts) for own in sets.values() for x in (own.source, *own.references)]
    found: dict[str, str] = {}
    for name, texts in named:
        found[name] = digest(found.get(name), texts.data, texts.ends.tobytes())
    return found
