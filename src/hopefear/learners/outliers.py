"""What a learner sees in place of a pool's outliers."""

from dataclasses import replace

import numpy as np

from hopefear.learners.mira import Mira
from hopefear.learners.ranked_pairs import fit_ranked_pairs
from hopefear.learners.task import Task
from hopefear.lists.pool import Pool
from hopefear.lists.rankings.pool import RankingPool
from hopefear.runtime.arrays import Floats, Ints

# Outliers in more than this share of the lists are a pattern, which new lists will have too.
_ACCIDENTAL = 0.02


def without_outliers(task: Task) -> Task:
    """Learn from ordinary values in their place, but go on judging by the actual ones.

    A pattern of outliers may be a scorer's failures, or the very thing that its feature marks,
    such as runaway candidates. A trial run with and without them decides.
    """
    pool, outliers = task.pool, task.pool.outliers
    if not len(outliers.rows) or not len(task.start.free):
        return task
    patterned = _patterned_columns(pool)
    cleaned = replace(task, pool=pool.ordinary, with_outliers=pool, patterned=tuple(patterned))
    if not len(patterned):
        return cleaned
    accidents = outliers.take(~np.isin(outliers.columns, patterned))
    features = accidents.replaced_in(pool.features)
    start = replace(task.start, spreads=features.spreads(pool.starts))
    kept = replace(task, pool=replace(pool, features=features), start=start, with_outliers=pool)
    return max(cleaned, kept, key=lambda trial: pool.gain(_quick_fit(trial)))


def _quick_fit(task: Task) -> Floats:
    if isinstance(task.pool, RankingPool):
        return task.safe(fit_ranked_pairs(task.pool, task.start, task.start.weights, task.seed))
    return Mira()(task).weights


def _patterned_columns(pool: Pool) -> Ints:
    rows, columns, _ = pool.outliers
    cells = np.unique(columns * pool.sentences + pool.starts.searchsorted(rows, "right") - 1)
    return np.flatnonzero(np.bincount(cells // pool.sentences) > _ACCIDENTAL * pool.sentences)
