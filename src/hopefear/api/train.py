"""`train`: from a parallel corpus to a tuned model."""

import shutil
from collections.abc import Sequence
from dataclasses import fields, replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from hopefear.api.inputs import is_path, paths_in
from hopefear.api.learning import Request
from hopefear.api.nbest_inputs import WeightsLike, load_weights
from hopefear.api.objectives import Objective
from hopefear.api.options import check_all_taken, take
from hopefear.api.starting import Limits
from hopefear.api.translate import Translator
from hopefear.api.tune_system import Job, read_held_out, scoring_for, tune_model
from hopefear.arrays import Flags, Ints
from hopefear.errors import InputError, check_at_least, note
from hopefear.metrics.metric import Scoring
from hopefear.models.alignment.settings import Aligning
from hopefear.models.folder import MANIFEST, claimed_for_model, load_model, save_model
from hopefear.models.model import Model
from hopefear.models.moses_export import export_configuration
from hopefear.parallel import Workers
from hopefear.report.training import Testing, Training
from hopefear.search.settings import Search
from hopefear.search.source import Sources
from hopefear.search.translations import Translations
from hopefear.text.files import FilePath
from hopefear.text.output import check_writable
from hopefear.text.parallel_corpus import Lines, ParallelText, merge_ranges, read_parallel
from hopefear.text.store import Texts
from hopefear.training.building import Builder
from hopefear.training.loop import Looping
from hopefear.training.material import HeldOut, hold_out, prepare
from hopefear.training.recipe import Recipe
from hopefear.training.work_folder import WorkFolder, digest, digest_of_path, working_in
from hopefear.tuners.methods import SETTINGS, learner_named

_WORK = "unfinished"
# Held-out pairs are learnt from in the end, if they are at least this share of the corpus.
_WORTH_LEARNING = 0.02


def train(
    source: Lines,
    target: Lines | None = None,
    *,
    output: FilePath,
    dev: Sequence[Lines] | None = None,
    test: Sequence[Lines] | None = None,
    method: str = "auto",
    init: WeightsLike | None = None,
    seed: int = 0,
    report: FilePath | None = None,
    export: FilePath | None = None,
    **options: Any,
) -> Training:
    """Train a translation model, tune it, and write it to a folder.

    Args:
        source: A path, or a list of sentences.
        target: Likewise. Without it, each line of `source` is `source ||| target`.
        output: The model folder. A model that is there stays whole until the new one is.
        dev: A source and one or more references to tune on. By default, pairs are held out.
        test: The same, to score once at the end.
        method: As for `tune`, or `none`.
        init: Weights to start from, in place of the usual ones.
        report: Where to write an HTML page about the tuning.
        export: A folder for the system's tables in Moses' formats.
        options: The command line's, with underscores.
    """
    recipe, workers, looping = take(Recipe, options), take(Workers, options), take(Looping, options)
    aligning = take(Aligning, options.pop("aligning", {}) | _taken(options, ["symmetrize"]))
    search = _taken(options, [each.name for each in fields(Search)])
    learner = learner_named("auto" if method == "none" else method, _taken(options, SETTINGS))
    given, scoring = None if init is None else load_weights(init), take(Scoring, options)
    request = Request(
        method, learner, given, seed, scoring, Objective(), take(Limits, options), workers
    )
    check_all_taken(options)
    check_at_least("--seed", seed, 0)
    Search(**search)
    named = [*recipe.monolingual, *recipe.lm, *(x for own in recipe.word_groups for x in own)]
    files = paths_in(*filter(is_path, [*named, recipe.alignment, recipe.dictionary, init]))
    corpora = paths_in(*filter(is_path, [source, target, *(dev or ()), *(test or ())]))
    check_writable([report, export and Path(export, "moses.ini")], [*files, *corpora])
    pairs = merge_ranges(read_parallel(source, target))
    sets = {
        role: _held_out(role, x)
        for role, x in (("development", dev), ("test", test))
        if x is not None
    }
    settings = recipe, aligning, search, looping, request._replace(workers=Workers()), export
    inputs = _digests(pairs, sets) | {str(x): digest_of_path(Path(x)) for x in files}
    folder = Path(output)
    with claimed_for_model(folder):
        material = prepare(pairs, sets, recipe, workers)
        with working_in(folder / _WORK, inputs | {"an option": digest(settings)}) as work:
            stages = _Stages(Builder(material, aligning, workers), work, search)
            held, rows = sets.get("development"), material.usable
            if method != "none" and held is None:
                held, rows = hold_out(pairs, material, seed)
            again = rows.sum() <= (1 - _WORTH_LEARNING) * material.usable.sum()
            tables = Path(export) if export else None
            model, tuning = stages.model("model", rows, None if again else tables), None
            translator = Translator(model, given, **vars(workers))
            if held and method != "none":
                job = Job(request, translator.weights, None, looping, None)
                tuning = tune_model(job, translator, *held, work)
            if again:
                note("training again, with the held-out pairs")
                model, rows = stages.model("whole", material.usable, tables), material.usable
            model = replace(model, weights=tuning.weights if tuning else translator.weights)
            save_model(model, folder)
        shutil.rmtree(folder / _WORK, ignore_errors=True)
    if tables and model.kind == "phrase":
        export_configuration(tables, model, translator.decoding.search.longest_jump)
    if report and tuning:
        from hopefear.report.page import write_report

        write_report(tuning, report, workers)
    testing = _test(model, sets["test"], scoring, workers) if "test" in sets else None
    return Training(folder, int(rows.sum()), tuning, testing)


class _Stages:
    def __init__(self, builder: Builder, work: WorkFolder, search: dict[str, Any]) -> None:
        self._builder, self._work, self._search = builder, work, search

    def model(self, name: str, rows: Flags, export: Path | None) -> Model:
        """Build a model unless an earlier run did. It is used from disk, which frees its memory."""
        folder = self._work.of_stage(name)
        if not (folder / MANIFEST).exists():
            alignments = self._work.of_stage(f"{name}.alignments.npz")
            model = self._builder.build(np.flatnonzero(rows), alignments, export)
            folder.mkdir(exist_ok=True)
            save_model(replace(model, search={**model.search, **self._search}), folder)
        return load_model(folder)


def _taken(options: dict[str, Any], names: Any) -> dict[str, Any]:
    return {name: options.pop(name) for name in list(options) if name in names}


def _held_out(role: str, files: Sequence[Lines]) -> HeldOut:
    if is_path(files) or len(files) < 2:
        raise InputError(f"the {role} set is a source and then one or more references")
    lines, sets = read_held_out(
        files[0], [x if isinstance(x, str | PathLike) else list(x) for x in files[1:]]
    )
    return HeldOut(lines, sets)


def _digests(pairs: ParallelText, sets: dict[str, HeldOut]) -> dict[str, str]:
    named = [(pairs.source_name, pairs.source), (pairs.target_name, pairs.target)]
    named += [(x.source, x.texts) for own in sets.values() for x in (own.source, *own.references)]
    found: dict[str, str] = {}
    for name, texts in named:
        found[name] = digest(found.get(name), texts.data, texts.ends.tobytes())
    return found


def _test(model: Model, held: HeldOut, scoring: Scoring, workers: Workers) -> Testing:
    translator = Translator(model, **vars(workers))

    def translated(sources: Sources, _: int) -> tuple[Texts, Ints]:
        found = Translations.of(translator.decoding, sources, 1, distinct=True, traced=False)
        return found.texts, np.array([sources.unknown, len(sources.originals)])

    parts, counts = zip(*translator.map(translated, held.source.texts, held.source.source))
    texts, (unknown, tokens) = Texts.joined(parts), np.sum(counts, axis=0).tolist()
    metric = scoring_for(model, scoring).settle(texts, [each.texts for each in held.references])
    return Testing(metric.score(texts, workers), 100 * unknown / max(tokens, 1), list(texts))
