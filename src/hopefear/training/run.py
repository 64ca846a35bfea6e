"""A whole run of `train`: claim the folder, resume if possible, train, save and test."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cache
from itertools import chain
from pathlib import Path

from hopefear.files.clashes import check_outputs
from hopefear.files.lines import is_path
from hopefear.files.parallel_corpus import ParallelText
from hopefear.models.folder import claimed_for_model, model_output, save_model, unless_kept
from hopefear.models.memory import Memory
from hopefear.options.types import FilePath
from hopefear.search.decoding import expect_decoding
from hopefear.training.building import Builder
from hopefear.training.exporting import check_export, export_output, finish_export
from hopefear.training.holding_out import HeldOut, Split, announce, split_for_tuning
from hopefear.training.material import prepare
from hopefear.training.pipeline import Pipeline, test_model
from hopefear.training.plan import Plan
from hopefear.training.results import Training
from hopefear.training.resuming import format_1_doubt, further_inputs, resume_keys
from hopefear.tuning.work_folder import working_in


def check_files(plan: Plan, corpora: Iterable[object], report: FilePath | None) -> None:
    inputs = filter(is_path, [*corpora, *dict(further_inputs(plan.recipe)).values()])
    folders = [model_output(plan.folder), plan.work.output]
    folders += [export_output(Path(plan.export))] if plan.export else []
    check_outputs([*inputs, unless_kept(plan.init, plan.folder)], [report], folders)
    if plan.export:
        check_export(Path(plan.export), plan.work)


def train_model(plan: Plan, pairs: ParallelText, sets: Mapping[str, HeldOut]) -> Training:
    """`sets` has the development and test sets that were given."""
    work, request = plan.work, plan.request
    development, test = sets.get("development"), sets.get("test")
    if plan.method != "none" or test:
        expect_decoding(plan.recipe.model, request.workers.cores, lists=True)
    with claimed_for_model(plan.folder):
        material = prepare(pairs, plan.recipe, request.workers)

        @cache
        def split(as_format_1: bool) -> Split:
            if plan.method == "none":
                return Split(None, material.usable)
            return split_for_tuning(pairs, material, development, request.seed, as_format_1)

        split(False)  # its errors come before anything is written
        keys = resume_keys(plan, pairs, sets)
        keys.format_1_doubt = lambda: format_1_doubt(plan, pairs, material, test, split(True))
        with working_in(work.path, keys):
            chosen = split(work.is_format_1)
            if work.is_format_1:
                material = prepare(pairs, plan.recipe, request.workers, as_format_1=True)
            if plan.method != "none":
                announce(chosen, pairs, material, development)
            builder = Builder(material, plan.aligner, request.workers)
            model, training = Pipeline(plan, pairs, builder, chosen).run()
            if model.search.get("exact_matches", True) and not material.by_character:
                memory = Memory.of(model.masker, _as_written(pairs), request.workers)
                model = replace(model, memory=memory)
            save_model(model, plan.folder, request.workers)
            if plan.export:
                finish_export(Path(plan.export), work, model)
        work.remove()
    if test is None:
        return training
    repeated = test.repeats(pairs, material.usable)[1]
    return replace(training, test=test_model(model, test, repeated, request))


def _as_written(pairs: ParallelText) -> Iterator[tuple[str, str]]:
    """Of translations that are equally common, the first wins."""
    return chain(pairs.with_layout, zip(pairs.source, pairs.target))
