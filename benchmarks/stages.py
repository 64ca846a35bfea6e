"""Time and peak memory of each stage of `train`, per word, at 24,000 and 240,000 Kyoto pairs.

Tuning is left out, since its work follows the development set.
"""

import json
import sys
import time
from functools import wraps
from importlib import import_module
from pathlib import Path

from harness import corpus_of, heading, opening, parser, row, run

STAGES = {
    "tokenising": "training.run:prepare",
    "aligning": "training.building:Builder._align",
    "language models": "training.building:_Parts.learn",
    "rules": "training.systems:extract_phrases training.systems:index_corpus",
    "the decoder's tables": "training.systems:build_model",
    "saving": "training.pipeline:save_model training.run:save_model",
    "all": "api.train:train",
}


def peak_since_last():
    """In MB. It needs Linux."""
    status = Path("/proc/self/status").read_text()
    Path("/proc/self/clear_refs").write_text("5")
    return int(status.split("VmHWM:")[1].split()[0]) / 1024


def measure(arguments):
    """Run `train` in this process, and print each stage's seconds and peak."""
    costs = {stage: [0.0, 0.0] for stage in STAGES}

    def measured(stage, function):
        @wraps(function)
        def timed(*given, **named):
            costs["all"][1] = max(costs["all"][1], peak_since_last())
            began = time.perf_counter()
            result = function(*given, **named)
            costs[stage][0] += time.perf_counter() - began
            costs[stage][1] = max(costs[stage][1], peak_since_last())
            costs["all"][1] = max(peak for _, peak in costs.values())
            return result

        return timed

    for stage, places in STAGES.items():
        for place in places.split():
            module, _, path = place.partition(":")
            owner, (*inner, name) = import_module(f"hopefear.{module}"), path.split(".")
            owner = getattr(owner, *inner) if inner else owner
            setattr(owner, name, measured(stage, getattr(owner, name)))
    if import_module("hopefear.cli.main").main(["train", *arguments]):
        sys.exit(1)
    print(json.dumps(costs))


def compare():
    arguments = parser(f"{__doc__} Further options go to `train`.")
    options, more = arguments.parse_known_args()
    corpus, found = corpus_of(options.data, "kyoto"), []
    for pairs in (24_000, 24_000, 240_000):  # the first only compiles
        sides = [opening(path, path.suffix[1:], pairs) for path in corpus.train]
        command = [sys.executable, Path(__file__).resolve(), "--measure", *sides, "-o", "model"]
        costs = json.loads(run([*command, "--method", "none", *more]).output.splitlines()[-1])
        found.append((len(sides[1].read_text().split()), costs))
    (few, small), (many, large) = found[1:]
    heading("Stage", "24,000: s", "MB", "240,000: s", "MB", "Growth per word: time", "Memory")
    for stage in filter(lambda stage: small[stage][0], STAGES):
        growth = [x / many / (y / few) for x, y in zip(large[stage], small[stage])]
        cells = [f"{x:{form}}" for x, form in zip(small[stage] + large[stage], [".1f", ",.0f"] * 2)]
        row(stage, *cells, *growth)


measure(sys.argv[2:]) if sys.argv[1:2] == ["--measure"] else compare()
