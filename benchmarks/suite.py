"""Every learner beside a grid or Optuna, logistic regression and LambdaMART, on real tasks.

It needs `pip install optuna scikit-learn lightgbm`. With `--keep`, pools and results are made once;
delete a method's files there to run it again.
"""

import os

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import warnings
from statistics import mean

import espnet
import numpy as np
from harness import heading, parser, row
from outputs import paired_bootstrap
from suite_peers import PEERS
from suite_runs import CONTESTANTS, choices
from suite_tasks import TASKS, parts_of

import hopefear

LEVEL = 0.05

options = parser(__doc__)
espnet.add_arguments(options)
options.add_argument("--tasks", nargs="+", choices=TASKS, default=list(TASKS))
options.add_argument("--methods", nargs="+", choices=CONTESTANTS, default=list(CONTESTANTS))
arguments = options.parse_args()
arguments.data = arguments.data.resolve()
methods = list(dict.fromkeys(["auto", *arguments.methods]))
warnings.simplefilter("ignore", hopefear.InputWarning)


class Contest:
    """Each method's choices on a test part, after tuning on `size` sentences."""

    def __init__(self, name, tuning, test, size):
        self.pool, self.rows = test.pool, {}
        for method in methods:
            path = arguments.keep / f"{name}.{size or 'all'}.{method}.npy"
            self.rows[method] = choices(method, tuning, test, size, path)
        baseline = test.pool.starts[:-1] + test.baseline
        self.rows["start"] = np.tile(baseline, (len(self.rows["auto"]), 1))
        self.gains = {method: self.merit(method) - self.merit("start") for method in methods}

    def merit(self, method):
        return mean(self.pool.scorer.gain(self.pool.totals(rows)) for rows in self.rows[method])

    def is_worse(self, method, other):
        """By the paired bootstrap, with the draws pooled."""
        pooled = (self.pool.statistics[self.rows[each]].sum(axis=0) for each in (method, other))
        return paired_bootstrap(self.pool.scorer, *pooled) < LEVEL


parts = {name: parts_of(name, arguments) for name in arguments.tasks}
for size in (None, 300, 100):
    heading(f"Gain from {size or 'all'} sentences", "Start", *methods, "Surely above `auto`")
    shares = []
    for name, (tuning, test) in parts.items():
        if size and size >= tuning.pool.sentences:
            continue
        contest = Contest(name, tuning, test, size)
        best = max(contest.gains.values())
        if any(contest.is_worse("start", method) for method in methods):
            shares.append([gain / best for gain in contest.gains.values()])
        else:
            name += " (not counted: no sure gain)"
        above = [each for each in contest.rows if contest.is_worse("auto", each)]
        cells = (f"{gain:+.2f}" for gain in contest.gains.values())
        marked = (f"**{each}**" if each in PEERS else each for each in above)
        row(name, abs(contest.merit("start")), *cells, ", ".join(marked))
    means = (f"{share:.0%}" for share in np.mean(shares, axis=0))
    row(f"mean share of the best gain, over {len(shares)} tasks", "", *means, "")
