"""What the benchmarks share: unpacked data, whole-process timing and Markdown tables."""

import argparse
import json
import lzma
import os
import shlex
import subprocess
import sys
import tempfile
import time
from functools import cache
from itertools import islice
from pathlib import Path
from statistics import median
from typing import NamedTuple

POOLS = ("multi30k", "tatoeba", "fisher")
SOURCES = {"multi30k": "de", "tatoeba": "zh", "fisher": "es", "kyoto": "ja"}
HOPEFEAR = [Path(sys.executable).with_name("hopefear")]
SACREBLEU = [Path(sys.executable).with_name("sacrebleu")]

# pip compiles an installed package's bytecode; an editable install must be let do the same.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)

_scratch = tempfile.TemporaryDirectory()
SCRATCH = Path(_scratch.name)


class Run(NamedTuple):
    seconds: float
    megabytes: float
    output: str

    @property
    def json(self):
        return json.loads(self.output)


class Lists(NamedTuple):
    nbest: list[Path]
    references: list[Path]
    start: Path

    def tune(self, *options):
        references = ["--ref", *self.references, "--tokenize", "none", "--init", self.start]
        return [*HOPEFEAR, "tune", *self.nbest, *references, "--json", *options]


def parser(description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"), help="the corpora")
    return parser


def with_release(parser):
    parser.add_argument("--release", type=Path, help="a checkout of 0.1.0, to run beside this one")
    return parser


def versions(options):
    """The command of each version that is to run."""
    if options.release is None:
        return {"now": HOPEFEAR}
    path = f"PYTHONPATH={options.release.resolve() / 'src'}"
    return {"0.1.0": ["env", path, sys.executable, "-m", "hopefear"], "now": HOPEFEAR}


def unpacked(path):
    target = SCRATCH / "-".join(path.with_suffix("").parts[-3:])
    if not target.exists():
        with lzma.open(path) as source, target.open("wb") as file:
            file.writelines(source)
    return target


def lists_of(data, pool, part="dev"):
    nbest, references = (
        [unpacked(path) for path in sorted((data / pool).glob(pattern))]
        for pattern in (f"nbest/{part}.*", f"{part}.en*")
    )
    return Lists(nbest, references, (data / "multi30k/nbest/start.weights").resolve())


class Corpus(NamedTuple):
    train: list[Path]  # a source, then one or more targets
    dev: list[Path]
    test: list[Path]

    def training(self, model, *options):
        return [*HOPEFEAR, "train", *self.train, "-o", model, "--tokenize", "none", *options]


def corpus_of(data, name):
    sides = SOURCES[name], "en"
    files = (
        [unpacked(path) for side in sides for path in sorted((data / name).glob(f"{part}.{side}*"))]
        for part in ("train", "dev", "test")
    )
    return Corpus(*files)


def opening(path, name, lines):
    """Copy the first lines of a file."""
    with path.open("rb") as source, (SCRATCH / name).open("wb") as file:
        file.writelines(islice(source, lines))
    return SCRATCH / name


def shell(*words, stdin=None, stdout=None):
    """A command with redirections."""
    line = shlex.join(map(str, words))
    streams = [f"{sign} {shlex.quote(str(x))}" for sign, x in (("<", stdin), (">", stdout)) if x]
    return ["sh", "-c", " ".join(["exec", line, *streams])]


def run(*commands, environment=None):
    """Run commands in turn. Return their total time, highest peak memory and last output."""
    began, peak = time.perf_counter(), 0
    for command in commands:
        with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as errors:
            options = {"cwd": SCRATCH, "env": os.environ | (environment or {})}
            process = subprocess.Popen(
                list(map(str, command)), stdout=out, stderr=errors, **options
            )
            _, status, usage = os.wait4(process.pid, 0)
            process.returncode = os.waitstatus_to_exitcode(status)
            out.seek(0)
            errors.seek(0)
            if status:
                sys.exit(f"{command} failed:\n{errors.read()}")
            output = out.read()
            peak = max(peak, usage.ru_maxrss / 1024)
    return Run(time.perf_counter() - began, peak, output)


@cache
def compile_ours():
    run([*HOPEFEAR, "compile"])


def race(rounds=3, **contestants):
    """Time each contestant's commands, alternating, after compiling ours."""
    compile_ours()
    timed = [[run(*commands) for commands in contestants.values()] for _ in range(rounds)]
    return {
        name: Run(median(x.seconds for x in runs), max(x.megabytes for x in runs), runs[0].output)
        for name, runs in zip(contestants, zip(*timed))
    }


def heading(*cells):
    print()
    row(*cells)
    row(*["---"] * len(cells))


def row(*cells):
    shown = (f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in cells)
    print("|", " | ".join(shown), "|", flush=True)
