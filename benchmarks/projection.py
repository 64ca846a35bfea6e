"""A projection, not a measurement, of max-violation's efficiency on 64 one-thread workers.

It times each part of real minibatches on one thread, and measures what would travel.
"""

import heapq
import pickle
import time
from functools import wraps

from harness import SCRATCH, corpus_of, heading, parser, row

import hopefear
from hopefear.training.maxvio import epochs, perceptron

WORKERS = 64
# Assumed: 10 Gbit/s at the scheduler, and the cost of a task that Dask's documentation gives.
BYTES_PER_SECOND, SECONDS_PER_TASK = 1.25e9, 0.001

arguments = parser(__doc__)
arguments.add_argument("--minibatch", type=int, default=4096)
options = arguments.parse_args()
corpus, calls = corpus_of(options.data, "multi30k"), []


def recorded(owner, name):
    function = getattr(owner, name)

    @wraps(function)
    def timed(*given):
        began = time.perf_counter()
        result = function(*given)
        calls.append((name, time.perf_counter() - began, len(pickle.dumps(result))))
        return result

    setattr(owner, name, timed)


def finishing_time(tasks):
    ends = [0.0] * WORKERS
    for seconds in tasks:
        heapq.heapreplace(ends, ends[0] + seconds)
    return max(ends)


recorded(epochs, "_learn"), recorded(epochs.Change, "summed")
recorded(perceptron.Perceptron, "update")
settings = {"tokenize": "none", "rounds": 2, "guard": "jackknife", "folds": 2, "retune": False}
sparse = {"method": "maxvio", "epochs": 1, "minibatch": options.minibatch, "threads": 1}
hopefear.train(*corpus.train, dev=corpus.dev, output=SCRATCH / "model", **settings, **sparse)

minibatches, tasks = [], []
for at, (name, seconds, size) in enumerate(calls):
    if name == "_learn":
        tasks.append((seconds, size))
    elif name == "update":
        _, summing, size = calls[at - 1]
        times, sizes = zip(*tasks)
        # The driver sums and applies the change, and then every worker applies it too.
        serial, traffic = summing + 2 * seconds, 2 * sum(sizes) + (WORKERS + 1) * size
        parallel = max(finishing_time(times), SECONDS_PER_TASK * len(times))
        wall = parallel + serial + traffic / BYTES_PER_SECOND
        minibatches.append((sum(times), serial, traffic / 1e6, wall))
        tasks = []
# The first may compile, and the last is not full.
compute, serial, megabytes, wall = (sum(x) / len(x) for x in zip(*minibatches[1:-1]))
heading("Minibatch", "Compute, s", "Serial, s", "Traffic, MB", "Projected, s", "Efficiency")
row(options.minibatch, compute, serial, megabytes, wall, f"{compute / WORKERS / wall:.0%}")
