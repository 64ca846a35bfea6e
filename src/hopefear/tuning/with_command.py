"""`tune --decoder`: the loop around any command."""

import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from hopefear.api.inputs import References, load_references
from hopefear.api.nbest_inputs import load_candidates
from hopefear.api.options import take
from hopefear.errors import InputError, flag
from hopefear.files.clashes import check_outputs
from hopefear.files.lines import read_chunks
from hopefear.files.mentions import named_by_command
from hopefear.files.segments import Segments, ids_without_lists, pair_with_lists
from hopefear.lists.candidates import Candidates
from hopefear.lists.lists import id_order, with_blanks
from hopefear.lists.reading import ReaderOptions
from hopefear.lists.weights import Weights, match_names
from hopefear.models.folder import MANIFEST, model_files
from hopefear.tuning.command import Command
from hopefear.tuning.job import Job
from hopefear.tuning.learning import Request
from hopefear.tuning.loop import LoopOptions
from hopefear.tuning.results import Tuning
from hopefear.tuning.resume_keys import digest, digest_of_path
from hopefear.tuning.run_files import Files, named_by
from hopefear.tuning.work_folder import WorkFolder, working_in


def tune_command(
    request: Request,
    references: References | None,
    reading: ReaderOptions,
    files: Files,
    options: dict[str, Any],
) -> Tuning:
    looping, init = take(LoopOptions, options), request.init
    source, work_dir, timeout = (options.pop(x, None) for x in ("source", "work_dir", "timeout"))
    if init is None or (work_dir or files.output) is None:
        raise InputError("--decoder needs weights to start from (--init), and -o or --work-dir")
    command = Command(options.pop("decoder"), source and Path(source), looping.nbest_size, timeout)
    if stray := [*options, *["forests"] * bool(looping.forests)]:
        raise InputError(f"{flag(stray[0])} goes with --model, not --decoder")
    work = WorkFolder(Path(work_dir or f"{files.output}.work"))
    named, redirected = named_by_command(command.template)
    read = [path for path in named if path.is_file()]
    read += [x for path in named if (path / MANIFEST).is_file() for x in model_files(path)]
    files.check(init, read, [work.output])
    check_outputs([*files.inputs, files.init, named_by(init)], redirected)
    job, reading = Job(request, init, looping), replace(reading, ignore=request.objective.fields)
    sets = [] if references is None else load_references(references, None, request.scoring.keyed)
    keys = job.resume_keys(sets)
    keys.files = {x: digest_of_path(Path(x)) for x in _watched([*named_by(init), *named], work)}
    keys.add("the command", command.template, reading)
    # A pipe can be read only once, and the decoder reads its source in every round.
    piped = b"".join(read_chunks(source)) if source and not Path(source).is_file() else None
    keys.add_input("the source", source if piped is None else piped)
    keys.format_1 = lambda: (
        job.format_1_digests(sets)
        | {"the command": digest(command.template, reading)}
        | ({"the source": keys.digests["the source"]} if source else {})
    )
    with working_in(work.path, keys) as folder:
        if piped is not None:
            command = replace(command, source=folder.of_stage("source"))
            folder.of_stage("source").write_bytes(piped)
        return job.run(partial(_lists_of_command, job, command, reading, sets, folder), sets)


def _watched(paths: list[Path], work: WorkFolder) -> list[str]:
    """Files, and folders such as a model's, but none that changes merely because we run."""
    busy = [work.path.resolve(), Path.cwd(), Path(tempfile.gettempdir()).resolve()]
    return [
        str(path)
        for path in paths
        if path.is_file()
        or (path.is_dir() and not any(each.is_relative_to(path.resolve()) for each in busy))
    ]


def _lists_of_command(
    job: Job,
    command: Command,
    reading: ReaderOptions,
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
