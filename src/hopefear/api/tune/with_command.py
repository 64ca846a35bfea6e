"""`tune --decoder`: the loop around any command."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from hopefear.api.inputs import References, load_references
from hopefear.api.nbest_inputs import load_candidates
from hopefear.api.options import take
from hopefear.api.tune.job import Job
from hopefear.api.tune.learning import Request
from hopefear.errors import InputError, flag
from hopefear.nbest.candidates import Candidates
from hopefear.nbest.lists import id_order, with_blanks
from hopefear.nbest.reading import Reading
from hopefear.nbest.weights import Weights, match_names
from hopefear.report.tuning import Tuning
from hopefear.text.files import FilePath, read_chunks
from hopefear.text.segments import Segments, ids_without_lists, pair_with_lists
from hopefear.training.command import Command
from hopefear.training.loop import Looping
from hopefear.training.work_folder import WorkFolder, digest, digest_of_path, working_in


def tune_command(
    request: Request,
    references: References | None,
    reading: Reading,
    output: FilePath | None,
    options: dict[str, Any],
) -> Tuning:
    looping, init = take(Looping, options), request.init
    source, work_dir, timeout = (options.pop(x, None) for x in ("source", "work_dir", "timeout"))
    if init is None or (work_dir or output) is None:
        raise InputError("--decoder needs weights to start from (--init), and -o or --work-dir")
    command = Command(options.pop("decoder"), source and Path(source), looping.nbest_size, timeout)
    for name in [*options, *["forests"] * bool(looping.forests)]:
        raise InputError(f"{flag(name)} goes with --model, not --decoder")
    job, reading = Job(request, init, looping), replace(reading, ignore=request.objective.fields)
    sets = [] if references is None else load_references(references, None, request.scoring.keyed)
    inputs = job.inputs(sets) | {str(path): digest_of_path(path) for path in command.files(init)}
    inputs["the command"] = digest(command.template, reading)
    # A pipe can be read only once, and the decoder reads its source in every round.
    piped = b"".join(read_chunks(source)) if source and not Path(source).is_file() else None
    if source:
        inputs["the source"] = digest_of_path(Path(source)) if piped is None else digest(piped)
    with working_in(Path(work_dir or f"{output}.work"), inputs) as folder:
        if piped is not None:
            command = replace(command, source=folder.of_stage("source"))
            folder.of_stage("source").write_bytes(piped)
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
