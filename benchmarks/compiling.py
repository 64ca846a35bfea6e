"""Seconds spent compiling: a run with an empty cache, less the same run with a full one."""

import shutil
from statistics import median

from harness import (
    SCRATCH,
    corpus_of,
    heading,
    lists_of,
    opening,
    parser,
    row,
    run,
    versions,
    with_release,
)

arguments = with_release(parser(__doc__))
arguments.add_argument("--rounds", type=int, default=3)
arguments.add_argument("--jobs", nargs="+", default=["phrase", "hiero", "tune", "demo"])
options = arguments.parse_args()
corpus, lists = corpus_of(options.data, "multi30k"), lists_of(options.data, "multi30k")
pairs = [opening(path, f"pairs{at}", 2000) for at, path in enumerate(corpus.train)]
line = opening(corpus.test[0], "line", 1)
programs = versions(options)


def command(job, name):
    if job in ("phrase", "hiero"):
        model = SCRATCH / f"{name}.{job}"
        if not model.exists():
            run([*programs[name], "train", *pairs, "-o", model, "--model", job, "--method", "none"])
        return [*programs[name], "translate", model, "-i", line]
    if job == "tune":
        return [*programs[name], *lists.tune()[1:]]
    shutil.rmtree(SCRATCH / "hopefear-demo", ignore_errors=True)
    return [*programs[name], "demo"]


def cold_and_warm(job, name):
    shutil.rmtree(SCRATCH / "cache", ignore_errors=True)
    cache = {"HOPEFEAR_CACHE": str(SCRATCH / "cache")}
    return [run(command(job, name), environment=cache).seconds for _ in range(2)]


heading("Job", *(f"{name}: {x}" for name in programs for x in ("first run", "compiling")))
for job in options.jobs:
    timed = [[cold_and_warm(job, name) for name in programs] for _ in range(options.rounds)]
    cells = [(median(x for x, _ in own), median(x - y for x, y in own)) for own in zip(*timed)]
    row(job, *(f"{seconds:.1f}" for pair in cells for seconds in pair))
