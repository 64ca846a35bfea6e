"""MERT against 1,000 Optuna trials and a 10,000-point grid, on statistics that are all precomputed.

It needs `pip install optuna`. Times are of the optimiser alone, on one thread.
"""

import os

os.environ["OPENBLAS_NUM_THREADS"] = "1"

from itertools import islice, product
from statistics import mean, median
from time import perf_counter

import espnet
import numpy as np
import optuna
from harness import heading, lists_of, parser, row

import hopefear

options = parser(__doc__)
espnet.add_arguments(options)
options.add_argument("--features", type=int, nargs="+", choices=[3, 14], default=[3, 14])
arguments = options.parse_args()
optuna.logging.set_verbosity(optuna.logging.ERROR)
POINTS, TRIALS = 10_000, 1000


class Vectorised:
    """Padded arrays, as a skilled user would hold them. One weight is 1; the rest are sought."""

    def __init__(self, pool, anchor):
        self.pool, sizes = pool, np.diff(pool.starts)
        # Padding repeats a list's last row.
        self.rows = pool.starts[:-1, None] + np.minimum(np.arange(sizes.max()), sizes[:, None] - 1)
        self.features = np.ascontiguousarray(pool.features.dense[:, self.rows.ravel()])
        self.anchor = pool.column(anchor)
        # Each range lets a feature have up to twice the anchor's say, either way.
        self.ranges = np.delete(2 * pool.spreads[self.anchor] / pool.spreads, self.anchor)

    def weights(self, point):
        return np.insert(np.asarray(point) * self.ranges, self.anchor, 1)

    def gain(self, point):
        best = (self.weights(point) @ self.features).reshape(self.rows.shape).argmax(axis=1)
        return self.pool.scorer.gain(self.pool.totals(self.rows[np.arange(len(best)), best]))


def by_optuna(problem, seed):
    def objective(trial):
        return problem.gain(
            [trial.suggest_float(str(at), -1, 1) for at in range(len(problem.ranges))]
        )

    study = optuna.create_study(direction="maximize", sampler=optuna.samplers.TPESampler(seed=seed))
    study.optimize(objective, n_trials=TRIALS)
    return problem.weights(list(study.best_params.values()))


def by_grid(problem, seed):
    """A full grid if one fits; otherwise a random part of the grid with nine steps a side."""
    width = len(problem.ranges)
    if width <= 4:
        points = islice(
            product(np.linspace(-1, 1, round(POINTS ** (1 / width))), repeat=width), POINTS
        )
    else:
        points = np.random.default_rng(seed).choice(np.linspace(-1, 1, 9), (POINTS, width))
    return problem.weights(max(points, key=problem.gain))


def by(method):
    return lambda problem, seed: (
        hopefear.tune(problem.pool, method=method, seed=seed, threads=1).weights
    )


def speech(name):
    lists = espnet.subset(arguments, name)
    return hopefear.tune(
        lists.folder, lists.references, features={"lm": lists.lm}, add="words"
    ).pool


def multi30k(part):
    lists = lists_of(arguments.data, "multi30k", part)
    return hopefear.tune(lists.nbest, lists.references, tokenize="none", method="mert").pool


searches = {"Optuna": by_optuna, "grid": by_grid, "mert": by("mert"), "auto": by("auto")}
POOLS = {
    3: ("WER, 3 features", speech, ["dev_other", "test_other"], "score"),
    14: ("BLEU, 14 features", multi30k, ["dev", "test"], "LM0"),
}
for title, load, parts, anchor in map(POOLS.get, arguments.features):
    dev, test = map(load, parts)
    problem = Vectorised(dev, anchor)
    runs = {name: [] for name in searches}
    by("mert")(problem, 0)
    for seed, (name, search) in product((1, 2, 3), searches.items()):
        began = perf_counter()
        weights = search(problem, seed)
        runs[name].append((perf_counter() - began, dev.score(weights), test.score(weights)))
    heading(title, "Seconds", "Times as fast as Optuna", "Tuning, seeds 1-3", "Mean test")
    for name, own in runs.items():
        seconds, tuning, held_out = zip(*own)
        ratio = median(x[0] for x in runs["Optuna"]) / median(seconds)
        row(
            name,
            median(seconds),
            f"{ratio:.1f}",
            ", ".join(f"{x:.2f}" for x in tuning),
            mean(held_out),
        )
