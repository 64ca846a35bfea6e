"""Judging each epoch of sparse training on the development set, until the score stops rising."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from hopefear.errors import note, warn
from hopefear.metrics.scores import Score
from hopefear.models.model import Model


class Learnt(NamedTuple):
    model: Model
    sentences: int
    updates: int
    invalid: int
    seconds: float


class Epoch(NamedTuple):
    score: float  # on the development set, with the length refitted
    sentences: int
    updates: int  # of sentences, or for the expected metric of the whole corpus
    invalid: int  # updates that were not violations
    features: int
    seconds: float


def best_epoch(
    epochs: Iterable[Learnt], judge: Callable[[Model], tuple[Model, Score]], patience: int
) -> tuple[Model, list[Epoch]]:
    """`judge` refits the length, and scores the result."""
    best: tuple[float, int, Model | None] = -np.inf, 0, None
    history = []
    for number, (learnt, sentences, updates, invalid, seconds) in enumerate(epochs, 1):
        model, score = judge(learnt)
        features = len(model.sparse or ())
        history.append(Epoch(score.score, sentences, updates, invalid, features, seconds))
        note(
            f"epoch {number}: {score.metric} {score.rounded}; {updates:,} updates in "
            f"{sentences:,} sentences, {invalid:,} invalid; {features:,} features"
        )
        best = (score.gain, number, model) if score.gain > best[0] else best
        if number - best[1] >= patience:
            break
    assert best[2] is not None
    return best[2], history


def helps(sparse: Score, dense: Score) -> bool:
    """Whether the sparse weights are worth keeping, by these scores on the development set."""
    if sparse.gain < dense.gain:
        warn("the sparse weights do not help on the development set, and are left out")
    return sparse.gain >= dense.gain
