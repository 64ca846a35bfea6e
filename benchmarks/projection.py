"""A projection, not a measurement, of `xbleu`'s efficiency on 64 one-thread workers.

It times each task of a real run on one thread, and measures what would travel. The driver's time is
what is left of the epoch, without building the folds' models.
"""

import heapq
import pickle
from time import process_time

from harness import SCRATCH, corpus_of, heading, parser, row

import hopefear
from hopefear.runtime.residents import Residents
from hopefear.training.xbleu import epochs

WORKERS = 64
# Assumed: 10 Gbit/s at the scheduler, and the cost of a task that Dask's documentation gives.
BYTES_PER_SECOND, SECONDS_PER_TASK = 1.25e9, 0.001

arguments = parser(__doc__)
arguments.add_argument("--corpus", default="tatoeba")
options = arguments.parse_args()
corpus = corpus_of(options.data, options.corpus)
exchanges, spent = [[]], {"driver": 0.0, "measuring": 0.0}
table_of, run = epochs._table_of, Residents._run


def size_of(value):
    began = process_time()
    size = len(pickle.dumps(value))
    spent["measuring"] += process_time() - began
    return size


def timed_decoding(lister, fold):
    began = process_time()
    table = table_of(lister, fold)
    exchanges[0].append((process_time() - began, size_of(fold.pairs)))
    return table


def timed_exchange(residents, task, given, stays):
    exchanges.append(tasks := [])

    def timed(value, argument):
        began = process_time()
        result = task(value, argument)
        seconds = process_time() - began
        # Results pass through the scheduler, as arguments do.
        tasks.append((seconds, size_of(argument) + (0 if stays else size_of(result))))
        return result

    return run(residents, timed, given, stays)


def on_driver(function):
    def timed(*given):
        began = process_time()
        result = function(*given)
        spent["driver"] += process_time() - began
        return result

    return timed


def finishing_time(tasks):
    ends = [0.0] * WORKERS
    for seconds, _ in tasks:
        heapq.heapreplace(ends, ends[0] + seconds)
    return max(*ends, SECONDS_PER_TASK * len(tasks))


epochs._table_of, Residents._run = timed_decoding, timed_exchange
epochs.learn_from = on_driver(epochs.learn_from)
epochs.NumberedTables.of = on_driver(epochs.NumberedTables.of)
settings = {"tokenize": "none", "rounds": 2, "retune": False, "method": "xbleu", "threads": 1}
hopefear.train(*corpus.train, dev=corpus.dev, output=SCRATCH / "model", **settings)

heading("Stage", "Tasks", "Compute, s", "Driver, s", "Traffic, MB", "Projected, s", "Efficiency")
on_workers = sum(seconds for tasks in exchanges[1:] for seconds, _ in tasks)
serial = spent["driver"] - on_workers - spent["measuring"]
stages = {"decoding": exchanges[:1], "learning": exchanges[1:], "both": exchanges}
for title, own in stages.items():
    every, driver = [task for tasks in own for task in tasks], serial * (title != "decoding")
    compute, traffic = map(sum, zip(*every))
    wall = sum(map(finishing_time, own)) + driver + traffic / BYTES_PER_SECOND
    efficiency = f"{(compute + driver) / WORKERS / wall:.0%}"
    row(title, len(every), compute, driver, round(traffic / 1e6), wall, efficiency)
