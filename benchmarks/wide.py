"""Every command, metric, learner, reader and decoder, small and large, beside its peer.

It needs `pip install jiwer`, and takes most of an hour.
"""

import os
import shutil
import warnings
from pathlib import Path
from statistics import median
from time import perf_counter

from harness import HOPEFEAR, SCRATCH, heading, parser, race, row, run
from wide_inputs import SIZES, Inputs
from wide_jobs import GROUPS

_SECONDS_WORTH_REPEATING = 3
_SECONDS_WORTH_SCALING = 3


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


def gain_from_second_core(command, seconds):
    """One core's time over two's. It needs Linux."""
    if seconds < _SECONDS_WORTH_SCALING:
        return ""
    return run(["taskset", "--cpu-list", min(os.sched_getaffinity(0)), *command]).seconds / seconds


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
                yield job.name, peer, [*cells, theirs, gain_from_second_core(command, seconds)]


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
options = arguments.parse_args()
for name in ("data", "moses", "cdec", "fast_align"):
    setattr(options, name, getattr(options, name).resolve())
warnings.simplefilter("ignore")
sizes = [Inputs(options.data, size) for size in options.sizes]
TITLES = {
    "small": ["Small: cold", "Warm", "API", "×"],
    "large": ["Large: warm", "API", "×", "Peer", "Two cores"],
}
heading("Job", "Peer", *(title for size in options.sizes for title in TITLES[size]))
for name in options.groups:
    rows = {}
    for inputs in sizes:
        for job, peer, cells in measure(GROUPS[name], inputs, options):
            rows.setdefault((job, peer), []).extend(cells)
    for key, cells in rows.items():
        row(*key, *cells)
