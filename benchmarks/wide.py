"""Every command, metric, learner, reader and decoder, small and large, beside its peer.

It needs `pip install jiwer`, and takes most of an hour.
"""

import os
import shutil
import sys
import warnings
from pathlib import Path
from statistics import median
from time import perf_counter

from harness import HOPEFEAR, SCRATCH, heading, parser, race, row, run
from wide_inputs import SIZES, Inputs
from wide_jobs import GROUPS

_SECONDS_WORTH_REPEATING = 3
_SECONDS_WORTH_SCALING = 4


def cold(command):
    shutil.rmtree(SCRATCH / "cold", ignore_errors=True)
    return run(command, environment={"HOPEFEAR_CACHE": str(SCRATCH / "cold")}).seconds


def through_api(call):
    """The median of three calls, or one if it is long. The first also loads the kernels."""
    seconds = []
    while len(seconds) < 3 and sum(seconds) < _SECONDS_WORTH_REPEATING:
        began = perf_counter()
        call()
        seconds.append(perf_counter() - began)
    return median(seconds)


def by_cores(group, inputs, options):
    """Yield each long job's name, its times on one core and on two, and their ratio."""
    one_core = ["taskset", "--cpu-list", min(os.sched_getaffinity(0))]
    for job in (job for jobs, *_ in group(inputs, options) for job in jobs):
        command = [*HOPEFEAR, *job.arguments]
        os.sync()
        if race(1, two=[command])["two"].seconds > _SECONDS_WORTH_SCALING:
            results = race(3, one=[[*one_core, *command]], two=[command])
            one, two = (each.seconds for each in results.values())
            yield job.name, one, two, one / two


def measure(group, inputs, options):
    """Yield each job's name, its peer's, and their times."""
    for jobs, peer, commands in group(inputs, options):
        ours = {job.name: [[*HOPEFEAR, *job.arguments]] for job in jobs}
        os.sync()  # or writing the inputs out would take a core
        has_peer = commands and options.peers
        # Without a ratio to find, one run is enough.
        results = race(3, **ours, **{peer: commands}) if has_peer else race(1, **ours)
        for job in jobs:
            (command,), seconds = ours[job.name], results[job.name].seconds
            theirs = results[peer].seconds if has_peer else ""
            ratio = theirs and f"{theirs / seconds:.1f}"
            cells = [seconds, through_api(job.call) if job.call and options.api else "", ratio]
            if inputs.size == "small":
                yield job.name, peer, [f"{cold(command):.1f}" if options.cold else "", *cells]
            else:
                yield job.name, peer, [*cells, theirs]


arguments = parser(__doc__)
add = arguments.add_argument
add("--moses", type=Path, required=True, help="Moses' `bin`, beside `scripts`")
add("--cdec", type=Path, required=True, help="cdec's build folder")
add("--fast-align", type=Path, required=True, help="the folder with fast_align and atools")
add("--groups", nargs="+", choices=GROUPS, default=list(GROUPS))
add("--sizes", nargs="+", choices=SIZES, default=SIZES)
add("--no-cold", dest="cold", action="store_false", help="skip the runs with an empty cache")
add("--no-api", dest="api", action="store_false", help="skip the calls from Python")
add("--no-peers", dest="peers", action="store_false", help="do not time the peers")
add("--cores", action="store_true", help="compare one core with two instead; it needs Linux")
options = arguments.parse_args()
for name in ("data", "moses", "cdec", "fast_align"):
    setattr(options, name, getattr(options, name).resolve())
warnings.simplefilter("ignore")
if options.cores:
    options.peers, large = False, Inputs(options.data, "large")
    heading("Job", "One core, s", "Two cores, s", "Times as fast")
    for name in options.groups:
        for cells in by_cores(GROUPS[name], large, options):
            row(*cells)
    sys.exit()
sizes = [Inputs(options.data, size) for size in options.sizes]
TITLES = {
    "small": ["Small: cold", "Warm", "API", "×"],
    "large": ["Large: warm", "API", "×", "Peer"],
}
heading("Job", "Peer", *(title for size in options.sizes for title in TITLES[size]))
for name in options.groups:
    rows = {}
    for inputs in sizes:
        for job, peer, cells in measure(GROUPS[name], inputs, options):
            rows.setdefault((job, peer), []).extend(cells)
    for key, cells in rows.items():
        row(*key, *cells)
