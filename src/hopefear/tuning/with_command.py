"""`tune --decoder`: the loop around any command."""

import tempfile
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from hopefear.errors import InputError
from hopefear.files.clashes import check_outputs
from hopefear.files.lines import read_chunks
from hopefear.files.mentions import named_by_command
from hopefear.files.segments import Segments, ids_without_lists, pair_with_lists
from hopefear.lists.candidates import Candidates, pool_files
from hopefear.lists.lists import id_order, with_blanks
from hopefear.lists.loading import selected
from hopefear.lists.readers import read_candidates
from hopefear.lists.reading import ReaderOptions
from hopefear.lists.weights import Weights, match_names
from hopefear.models.folder import MANIFEST, model_files
from hopefear.tuning.command import Command
from hopefear.tuning.format_1 import as_format_1
from hopefear.tuning.loop_tuner import LoopTuner
from hopefear.tuning.results import Tuning
from hopefear.tuning.resume_keys import ResumeKeys, digest, digest_of_path
from hopefear.tuning.run_files import RunFiles, named_by
from hopefear.tuning.work_folder import WorkFolder, working_in


@dataclass(frozen=True)
class CommandTuner:
    tuner: LoopTuner
    command: Command
    reading: ReaderOptions
    work: WorkFolder

    def check(self, files: RunFiles) -> None:
        named, redirected = named_by_command(self.command.template)
        read = [path for path in named if path.is_file()]
        read += [x for path in named if (path / MANIFEST).is_file() for x in model_files(path)]
        files.check(self.tuner.init, read, [self.work.output])
        check_outputs([*files.inputs, files.init, named_by(self.tuner.init)], redirected)

    def run(self, sets: list[Segments]) -> Tuning:
        command, source = self.command, self.command.source
        # A pipe can be read only once, and the decoder reads its source in every round.
        piped = b"".join(read_chunks(source)) if source and not source.is_file() else None
        with working_in(
            self.work.path, self._resume_keys(sets, source if piped is None else piped)
        ):
            if piped is not None:
                command = replace(command, source=self.work.of_stage("source"))
                self.work.of_stage("source").write_bytes(piped)
            return self.tuner.run(partial(self._decode, command, sets), sets)

    def _resume_keys(self, sets: list[Segments], source: Path | bytes | None) -> ResumeKeys:
        keys, template = self.tuner.resume_keys(sets), self.command.template
        named = [*named_by(self.tuner.init), *named_by_command(template)[0]]
        keys.files = {x: digest_of_path(Path(x)) for x in _watched(named, self.work)}
        keys.add("the command", template, self.reading)
        keys.add_input("the source", source)
        keys.format_1 = lambda: (
            self.tuner.format_1_digests(sets)
            | {"the command": digest(template, as_format_1(self.reading))}
            | ({} if source is None else {"the source": keys.digests["the source"]})
        )
        return keys

    def _decode(
        self, command: Command, sets: list[Segments], weights: Weights, number: int
    ) -> Candidates:
        path, request = command.lists(weights, number, self.work), self.tuner.request
        reading, keyed = self.reading, request.scoring.keyed
        try:
            found = pool_files([selected(read_candidates(path, reading, request.workers), reading)])
            may_lack_lists = sets and reading.lenient
            if may_lack_lists and (absent := ids_without_lists(sets[0], found.ids, keyed)):
                found = with_blanks(found, absent)
            ids = [found.ids[at] for at in id_order(found.ids)]
            for each in sets:
                pair_with_lists(each, ids, found.source, keyed)
        except InputError as error:
            log = self.work.of_round(number, "log")
            where = f"the decoder's output in iteration {number}; see {log}"
            raise InputError(f"{error} ({where})") from None
        # Only a list that is whole may be reused.
        whole = path.replace(self.work.of_round(number, "nbest"))
        return replace(found, source=str(whole), features=match_names(weights, found.features)[1])


def _watched(paths: list[Path], work: WorkFolder) -> list[str]:
    """Files, and folders such as a model's, but none that changes because of this run."""
    busy = [work.path.resolve(), Path.cwd(), Path(tempfile.gettempdir()).resolve()]
    return [
        str(path)
        for path in paths
        if path.is_file()
        or (path.is_dir() and not any(each.is_relative_to(path.resolve()) for each in busy))
    ]
