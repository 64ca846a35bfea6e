"""Somebody else's decoder, run through the shell once a round."""

import os
import re
import shlex
import signal
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from hopefear.errors import InputError
from hopefear.nbest.ini import feature_functions, section_bodies
from hopefear.nbest.weight_files import write_weights
from hopefear.nbest.weights import Weights
from hopefear.training.work_folder import WorkFolder

_SHELL_SYNTAX = re.compile(r"""\\.|["']|(?<!\$)\{(weights|nbest|source|size)\}""", re.DOTALL)
_LOG_BYTES, _LOG_LINES = 4000, 5


@dataclass(frozen=True)
class Command:
    template: str
    source: Path | None
    size: int  # of the lists to ask for
    timeout: float | None

    def __post_init__(self) -> None:
        if "{weights}" not in self.template:
            raise InputError("--decoder must hold {weights}, where the weights' file goes")
        if "{source}" in self.template and self.source is None:
            raise InputError("--decoder holds {source}, so give --source")
        if os.name != "posix":
            raise InputError("--decoder needs a Unix shell; on Windows, run it under WSL")

    def lists(self, weights: Weights, number: int, folder: WorkFolder) -> Path:
        """Return the round's n-best file, and decode unless an earlier run made it."""
        nbest, log = (folder.of_round(number, kind) for kind in ("nbest", "log"))
        if nbest.exists():
            return nbest
        suffix = "ini" if weights.config else "json" if weights.source.endswith(".json") else "txt"
        paths = {"weights": folder.of_round(number, f"weights.{suffix}"), "source": self.source}
        draft = paths["nbest"] = folder.of_round(number, "nbest.partial")
        write_weights(weights, folder.of_round(number, f"weights.{suffix}"))
        draft.unlink(missing_ok=True)
        values = {name: str(path.resolve()) for name, path in paths.items() if path}
        line = _filled(self.template, values | {"size": str(self.size)})
        failure = self._run(line, draft, log)
        if not failure and not (draft.exists() and draft.stat().st_size):
            failure = "wrote no n-best list"
        if failure:
            raise InputError(f"the decoder {failure} in iteration {number}{_account(line, log)}")
        return draft

    def _run(self, line: str, draft: Path, log: Path) -> str | None:
        """Without `{nbest}` the list is its output; without `{source}`, that is its input."""
        with ExitStack() as stack:
            streams: dict[str, IO[bytes] | int] = {"stdin": subprocess.DEVNULL}
            streams["stdout"] = streams["stderr"] = stack.enter_context(log.open("wb"))
            if "{nbest}" not in self.template:
                streams["stdout"] = stack.enter_context(draft.open("wb"))
            if self.source and "{source}" not in self.template:
                streams["stdin"] = stack.enter_context(self.source.open("rb"))
            try:
                status = stack.enter_context(_mortal(line, streams)).wait(self.timeout)
            except subprocess.TimeoutExpired:
                return f"was stopped after {self.timeout:g} seconds"
        if status < 0:
            return f"was killed by signal {-status}"
        return f"exited with status {status}" if status else None

    def files(self, weights: Weights) -> list[Path]:
        """Whatever the command and a moses.ini name, since a change there changes the lists."""
        functions = feature_functions(section_bodies(weights.config.split("\n"))["feature"])
        names = [each.options["path"] for each in functions if "path" in each.options]
        with suppress(ValueError):
            words = shlex.split(self.template)
            # What it redirects output to changes with every run.
            words = [x for before, x in zip(["", *words], words) if not before.endswith(">")]
            names += [x for word in words if os.path.isfile(x := word.rpartition("=")[2])]  # noqa: PTH113
        return list(map(Path, names))


@contextmanager
def _mortal(line: str, streams: Mapping[str, Any]) -> Iterator["subprocess.Popen[bytes]"]:
    """Run in a process group that ends when we leave, or are killed, and so close a pipe."""
    watch = ["sh", "-c", "read _; kill -9 0"]
    with subprocess.Popen(watch, stdin=subprocess.PIPE, process_group=0) as watchdog:
        process = subprocess.Popen(line, shell=True, process_group=watchdog.pid, **streams)
        try:
            yield process
        finally:
            os.killpg(watchdog.pid, signal.SIGKILL)
            process.wait()


def _filled(template: str, values: Mapping[str, str]) -> str:
    """Put in each value as one word, whatever quotes the template has around it."""
    quote = ""

    def replacement(match: re.Match[str]) -> str:
        nonlocal quote
        if match[1]:
            word = shlex.quote(values[match[1]])
            return word if word == values[match[1]] else quote + word + quote
        mark = match[0][-1] if quote == "'" else match[0]
        if mark in ("'", '"') and quote in ("", mark):
            quote = "" if quote else mark
        return match[0]

    return _SHELL_SYNTAX.sub(replacement, template)


def _account(line: str, log: Path) -> str:
    with log.open("rb") as file:
        file.seek(max(log.stat().st_size - _LOG_BYTES, 0))
        lines = [each.strip() for each in file.read().decode(errors="replace").splitlines()]
    said = " / ".join(list(filter(None, lines))[-_LOG_LINES:])
    return f"{f', saying {said!r}' if said else ''}. The command was `{line}`, and its log is {log}"
