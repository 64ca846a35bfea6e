"""Run one method on one task of `suite.py`, and keep what it chose on the test part."""

from functools import partial

import numpy as np
from suite_peers import PEERS, linear

from hopefear.learners.methods import METHODS
from hopefear.learners.outliers import without_outliers
from hopefear.learners.start import Start
from hopefear.learners.task import Task
from hopefear.lists.groups import Groups
from hopefear.lists.lists import best_rows
from hopefear.runtime.parallel import Workers

DRAWS = 10


def by_learner(name, part, seed):
    pool = part.pool
    start, baseline = Start.of(pool, part.start), pool.starts[:-1] + part.baseline
    task = Task(pool, start, baseline, seed, Workers(1), groups=lambda: Groups(part.groups))
    return linear(METHODS[name]()(without_outliers(task)).weights)


CONTESTANTS = {name: partial(by_learner, name) for name in METHODS} | PEERS


def draws(part, size):
    """The whole tuning part if `size` is None, or else random samples of it."""
    if size is None:
        return [part]
    orders = (
        np.random.default_rng([size, x]).permutation(part.pool.sentences) for x in range(DRAWS)
    )
    return [part.take(np.sort(order[:size])) for order in orders]


def choices(method, tuning, test, size, path):
    """Return (draws, test sentences): the rows chosen. They are read from `path` if it exists."""
    if not path.exists():
        models = (CONTESTANTS[method](part, seed) for seed, part in enumerate(draws(tuning, size)))
        np.save(path, [best_rows(model(test.pool), test.pool.starts) for model in models])
    return np.load(path)
