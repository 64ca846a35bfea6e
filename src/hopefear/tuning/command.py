"""Somebody else's decoder, run through the shell once a round."""

import os
import re
import shlex
import signal
import subprocess
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import numpy as np

from hopefear.errors import InputError
from hopefear.lists.candidates import Candidates
from hopefear.lists.weights import HIDDEN_BY_MOSES, Weights
from hopefear.tuning.work_folder import WorkFolder

_PLACEHOLDER = re.compile(r"(?<![$\\])\{(weights|nbest|source|size)\}")
_PLAIN = re.compile(r"[\w./+-]*")  # what no shell reads as syntax, in quotes or out of them
_LOG_BYTES, _LOG_LINES = 4000, 5
# Decoders print few digits, so a lead counts only beyond these shares of the spread of the scores
# and of the first score itself.
_OF_SPREAD, _OF_SCORE = 0.02, 1e-4
_UNKNOWN_WORD_COST = 100


@dataclass(frozen=True)
class Command:
    template: str
    source: Path | None
    size: int  # of the lists to ask for
    timeout: float | None

    def __post_init__(self) -> None:
        if not self._holds("weights"):
            raise InputError("--decoder must hold {weights}, where the weights' file goes")
        if self._holds("source") and self.source is None:
            raise InputError("--decoder holds {source}, so give --source")
        if os.name != "posix":
            raise InputError("--decoder needs a Unix shell; on Windows, run it under WSL")

    def lists(self, weights: Weights, number: int, folder: WorkFolder) -> Path:
        """Return the round's n-best file, and decode unless an earlier run made it."""
        nbest, log = (folder.of_round(number, kind) for kind in ("nbest", "log"))
        suffix = "ini" if weights.config else "json" if weights.source.endswith(".json") else "txt"
        paths = {"weights": folder.begin_round(number, weights, suffix)}
        if nbest.exists():
            return nbest
        draft = paths["nbest"] = folder.of_round(number, "nbest.partial")
        draft.unlink(missing_ok=True)
        if self.source and self._holds("source"):
            paths["source"] = self.source
        with _plainly_named(paths) as plain:
            failure = self._run(self._filled(plain), draft, log)
        if not failure and not (draft.exists() and draft.stat().st_size):
            failure = "wrote no n-best list"
        if failure:
            line = self._filled({x: shlex.quote(str(path.resolve())) for x, path in paths.items()})
            raise InputError(f"the decoder {failure} in iteration {number}", _account(line, log))
        return draft

    def _holds(self, placeholder: str) -> bool:
        return placeholder in _PLACEHOLDER.findall(self.template)

    def _filled(self, paths: Mapping[str, str]) -> str:
        values = {**paths, "size": str(self.size)}
        return _PLACEHOLDER.sub(lambda match: values[match[1]], self.template)

    def _run(self, line: str, draft: Path, log: Path) -> str | None:
        """Without `{nbest}` the list is its output; without `{source}`, that is its input."""
        with ExitStack() as stack:
            streams: dict[str, IO[bytes] | int] = {"stdin": subprocess.DEVNULL}
            streams["stdout"] = streams["stderr"] = stack.enter_context(log.open("wb"))
            if not self._holds("nbest"):
                streams["stdout"] = stack.enter_context(draft.open("wb"))
            if self.source and not self._holds("source"):
                streams["stdin"] = stack.enter_context(self.source.open("rb"))
            try:
                status = stack.enter_context(_mortal(line, streams)).wait(self.timeout)
            except subprocess.TimeoutExpired:
                return f"was stopped after {self.timeout:g} seconds"
        if status < 0:
            return f"was killed by signal {-status}"
        return f"exited with status {status}" if status else None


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


@contextmanager
def _plainly_named(paths: Mapping[str, Path]) -> Iterator[dict[str, str]]:
    """No quoting survives every `$(...)`, `sh -c` and `eval`, so an odd path gets a plain link."""
    names = {role: str(path.resolve()) for role, path in paths.items()}
    odd = {role: Path(name) for role, name in names.items() if not _PLAIN.fullmatch(name)}
    if not odd:
        yield names
        return
    home = None if _PLAIN.fullmatch(tempfile.gettempdir()) else "/tmp"
    with tempfile.TemporaryDirectory(prefix="hopefear-", dir=home) as links:
        for role, path in odd.items():
            if _PLAIN.fullmatch(path.name):
                # Through its folder, so that the decoder may make the file by renaming another.
                Path(links, role).symlink_to(path.parent)
                names[role] = f"{links}/{role}/{path.name}"
            else:
                names[role] = f"{links}/{role}{path.suffix * bool(_PLAIN.fullmatch(path.suffix))}"
                Path(names[role]).symlink_to(path)
        yield names


def _account(line: str, log: Path) -> str:
    with log.open("rb") as file:
        file.seek(max(log.stat().st_size - _LOG_BYTES, 0))
        lines = [each.strip() for each in file.read().decode(errors="replace").splitlines()]
    said = " / ".join(list(filter(None, lines))[-_LOG_LINES:])
    return f"{f', saying {said!r}' if said else ''}. The command was `{line}`, and its log is {log}"


def misranked_share(found: Candidates, weights: Weights) -> float:
    """The share of the lists with a choice in which the weights prefer another to the first."""
    scores = found.features.scores(weights.vector(found.features.names))
    sentences = found.sentences
    firsts = np.unique(sentences, return_index=True)[1][sentences]
    leads = scores - scores[firsts]
    if penalty := _UNKNOWN_WORD_COST * weights.get(HIDDEN_BY_MOSES, 1.0):
        # Moses leaves the unknown words out of its lists, but not out of their totals.
        hidden = found.totals - scores
        leads += penalty * np.nan_to_num(np.rint((hidden - hidden[firsts]) / penalty))
    spread = np.median(np.abs(leads[leads != 0])) if leads.any() else 0.0
    is_ahead = leads > _OF_SPREAD * spread + _OF_SCORE * np.abs(scores[firsts])
    with_choice = int((np.bincount(sentences) > 1).sum())
    return len(np.unique(sentences[is_ahead])) / max(with_choice, 1)
