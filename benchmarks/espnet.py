"""A fixed 1,000 utterances of each ESPnet set, with language-model scores."""

import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from harness import HOPEFEAR, SCRATCH, run

UTTERANCES = 1000
SCORER = Path(__file__).parents[1] / "examples" / "lm_scores.py"


class Speech(NamedTuple):
    folder: Path
    references: Path
    lm: Path


def add_arguments(parser):
    parser.add_argument("--python", default=sys.executable, help="one with torch and transformers")
    parser.add_argument("--keep", type=Path, default=SCRATCH, help="a folder that keeps the scores")


def sample(data, name, utterances=UTTERANCES):
    """Take utterances evenly spaced over the set, so that every speaker is in it."""
    source, folder = data / "espnet" / name, SCRATCH / name
    keys = [line.split()[0] for line in (source / "ground_truth/text").read_text().splitlines()]
    kept = {keys[at * len(keys) // utterances] for at in range(utterances)}
    for path in filter(Path.is_file, source.rglob("*")):
        target = folder / path.relative_to(source)
        target.parent.mkdir(parents=True, exist_ok=True)
        lines = path.read_text().splitlines(keepends=True)
        target.write_text("".join(line for line in lines if line.split()[0] in kept))
    return folder


def subset(arguments, name):
    folder = sample(arguments.data, name)
    lm = arguments.keep.resolve() / f"{name}.lm"
    if not lm.exists():
        texts = run([*HOPEFEAR, "export", folder]).output
        lm.write_text(subprocess.check_output([arguments.python, SCORER], input=texts, text=True))
    return Speech(folder, folder / "ground_truth/text", lm)
