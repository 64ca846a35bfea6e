"""What rescorers use today. Each maps a tuning part to a function that scores a pool's rows."""

from itertools import pairwise, product

import lightgbm
import numpy as np
import optuna
from sklearn.linear_model import LogisticRegression

from hopefear.metrics.gains import sentence_gains
from hopefear.metrics.scores import BLEU, ERROR_RATE, ERRORS

PAIRS_PER_LIST, GRID_POINTS, TRIALS, GRADES = 200, 2000, 150, 30
optuna.logging.set_verbosity(optuna.logging.ERROR)


def labels_of(pool):
    """Smoothed sentence BLEU, the count of errors, or the sentence's own score."""
    if pool.scorer.kind == ERROR_RATE:
        return -pool.statistics[:, ERRORS].astype(float)
    name = "lin-och" if pool.scorer.kind == BLEU else "sentence"
    return sentence_gains(name, pool.scorer, pool.statistics, None)


def linear(weights):
    return lambda pool: pool.features.scores(weights)


def logistic_regression(part, seed):
    """On standardised differences within a list, each weighted by its difference in gain."""
    pool, random, pairs = part.pool, np.random.default_rng(seed), []
    labels = labels_of(pool)
    for first, end in pairwise(pool.starts):
        own = first + np.argwhere(labels[first:end, None] > labels[first:end])
        pairs.append(own[random.choice(len(own), min(len(own), PAIRS_PER_LIST), replace=False)])
    better, worse = np.concatenate(pairs).T
    differences = pool.features.dense.T[better] - pool.features.dense.T[worse]
    scales = np.sqrt((differences**2).mean(axis=0)).clip(1e-12)
    signs, gaps = np.resize([1, -1], len(better)), labels[better] - labels[worse]
    model = LogisticRegression(fit_intercept=False, max_iter=1000)
    model.fit(differences / scales * signs[:, None], signs, sample_weight=gaps / gaps.mean())
    return linear(model.coef_[0] / scales)


def lambdamart(part, seed):
    """Small trees on features centred within a list, stopped early on a fifth of the lists."""

    def table(pool):
        columns = np.vstack([pool.features.dense, pool.features.scores(part.start)])
        sizes = np.diff(pool.starts)
        means = np.add.reduceat(columns, pool.starts[:-1], axis=1) / sizes
        return (columns - means.repeat(sizes, axis=1)).T

    def graded(pool):
        labels = labels_of(pool)
        labels -= np.minimum.reduceat(labels, pool.starts[:-1]).repeat(np.diff(pool.starts))
        top = np.quantile(labels[labels > 0], 0.99) if labels.any() else 1
        return np.ceil(GRADES * (labels / top).clip(0, 1))

    order = np.random.default_rng(seed).permutation(part.pool.sentences)
    held_out, rest = map(part.pool.take, np.split(order, [len(order) // 5]))
    training, validation = (
        lightgbm.Dataset(table(pool), graded(pool), group=np.diff(pool.starts))
        for pool in (rest, held_out)
    )
    settings = {"objective": "lambdarank", "label_gain": list(range(GRADES + 1)), "eval_at": 1}
    settings |= {"learning_rate": 0.05, "num_leaves": 15, "num_threads": 1, "verbose": -1}
    stopping = lightgbm.early_stopping(50, verbose=False)
    model = lightgbm.train(
        settings | {"seed": seed}, training, 500, [validation], callbacks=[stopping]
    )
    return lambda pool: model.predict(table(pool), num_threads=1)


def grid_or_optuna(part, seed):
    """A grid for up to three weights, and Optuna for more.

    The start's leading weight stays, and each other feature may gain or lose as much influence.
    Where the start means nothing, all weights are sought around 0.
    """
    pool, centre = part.pool, part.start * part.is_ranked
    influences, free = np.abs(centre * pool.spreads), np.flatnonzero(pool.spreads)
    if part.is_ranked:
        free = free[free != influences.argmax()]
    reach = (influences.max() or 1.0) / pool.spreads[free]

    def weights(point):
        moved = centre.copy()
        moved[free] += reach * point
        return moved

    if len(free) <= 3:
        steps = np.linspace(-1, 1, int(GRID_POINTS ** (1 / len(free))) | 1)
        points = sorted(product(steps, repeat=len(free)), key=np.linalg.norm)
        return linear(max(map(weights, points), key=pool.gain))
    names = list(map(str, free))
    study = optuna.create_study(direction="maximize", sampler=optuna.samplers.TPESampler(seed=seed))
    study.enqueue_trial(dict.fromkeys(names, 0.0))
    study.optimize(
        lambda trial: pool.gain(weights([trial.suggest_float(name, -1, 1) for name in names])),
        n_trials=TRIALS,
    )
    return linear(weights([study.best_params[name] for name in names]))


PEERS = {
    "grid or Optuna": grid_or_optuna,
    "logistic regression": logistic_regression,
    "LambdaMART": lambdamart,
}
