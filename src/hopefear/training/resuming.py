"""Whether what a stopped `train` left belongs to this run."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from hopefear.files.lines import is_path
from hopefear.files.parallel_corpus import ParallelText
from hopefear.files.segments import Segments
from hopefear.runtime.parallel import Workers
from hopefear.training.holding_out import HeldOut, Split
from hopefear.training.material import PreparedCorpus
from hopefear.training.plan import Plan
from hopefear.training.recipe import Recipe
from hopefear.tuning.format_1 import as_format_1
from hopefear.tuning.resume_keys import ResumeKeys, digest, digest_of_path
from hopefear.tuning.work_folder import recalled


def further_inputs(recipe: Recipe) -> Iterator[tuple[str, object]]:
    """By role. Each is a path, or what stands for the file in memory, or None."""
    yield from ((f"monolingual text {at}", x) for at, x in enumerate(recipe.monolingual, 1))
    yield from ((f"language model {at}", x) for at, x in enumerate(recipe.lm, 1))
    for at, sides in enumerate(recipe.word_groups, 1):
        yield from zip((f"the {x} words of group {at}" for x in ("source", "target")), sides)
    yield from {"the alignment": recipe.alignment, "the dictionary": recipe.dictionary}.items()


def resume_keys(plan: Plan, pairs: ParallelText, sets: Mapping[str, HeldOut]) -> ResumeKeys:
    keys, recipe = ResumeKeys(), plan.recipe
    keys.add_text("the source", Segments(pairs.source_name, pairs.source))
    keys.add_text("the target", Segments(pairs.target_name, pairs.target))
    if pairs.tagged:
        keys.add("the inline codes", [digest(side.data) for side in pairs.tagged])
    keys.add("the languages", list(pairs.columns))
    for role, held in sets.items():
        keys.add_text(f"the {role} source", held.source)
        keys.add_references(f"{role} reference", held.references)
    for role, value in further_inputs(recipe):
        keys.add_input(role, value)
    keys.add("the encoding", plan.request.encoding)
    # A word group's feature is named after its file.
    groups = [is_path(source) and Path(source).name for source, _ in recipe.word_groups]
    bare = replace(recipe, monolingual=(), lm=(), word_group=(), alignment=None, dictionary=None)
    request = plan.request._replace(workers=Workers())  # threads never change the result
    settings = plan.aligner, plan.search, plan.loop, plan.whole_corpus, request
    keys.add("an option", bare, groups, settings, plan.method, plan.templates, bool(plan.export))
    if plan.neural_minutes:
        keys.add("--neural", plan.neural_minutes)
    printed = as_format_1((recipe, *settings, plan.export)), plan.method, plan.templates
    keys.format_1 = lambda: format_1_digests(pairs, sets, recipe, plan.init, digest(*printed))
    return keys


def format_1_digests(
    pairs: ParallelText, sets: Mapping[str, HeldOut], recipe: Recipe, init: object, options: str
) -> dict[str, str]:
    named = [(pairs.source_name, pairs.source), (pairs.target_name, pairs.target)]
    held_out = (side for held in sets.values() for side in (held.source, *held.references))
    named += [(side.source, side.texts) for side in held_out]
    found: dict[str, str] = {}
    for name, texts in named:
        found[name] = digest(found.get(name), texts.data, texts.ends.tobytes())
    files = filter(is_path, [*dict(further_inputs(recipe)).values(), init])
    return found | {str(x): digest_of_path(Path(x)) for x in files} | {"an option": options}


def format_1_doubt(
    plan: Plan, pairs: ParallelText, material: PreparedCorpus, test: HeldOut | None, split: Split
) -> str | None:
    """`split` is the one that format 1 would have made of this run's inputs."""
    if test and test.repeats(pairs, material.usable)[1].any():
        return "left out the training pairs that --test repeats"
    if plan.request.encoding and any(is_path(x) for _, x in further_inputs(material.recipe)):
        return "kept no record of --encoding"
    if material.source_text.splitter.letters or material.target_text.splitter.letters:
        return "cut words at signs that are letters"
    # Its record does not tell --dev from --test, but the number of pairs that it aligned does.
    alignments = recalled(plan.work.of_stage("model.alignments.npz"))
    if alignments is None or len(alignments[2]) - 1 != split.rows.sum():
        return "held out other pairs, as when --dev and --test change roles"
    return None
