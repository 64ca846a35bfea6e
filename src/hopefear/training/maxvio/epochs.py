"""Passes over the corpus in parallel minibatches, until the development score stops rising."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from time import perf_counter
from typing import NamedTuple

import numpy as np

from hopefear.errors import note
from hopefear.metrics.scores import Score
from hopefear.models.model import Model
from hopefear.runtime.parallel import Workers
from hopefear.search.decoding import Decoding
from hopefear.training.maxvio.examples import Examples
from hopefear.training.maxvio.perceptron import AveragedPerceptron
from hopefear.training.maxvio.updates import UPDATES, MaxViolation, WeightUpdate, compute_update
from hopefear.tuning.work_folder import WorkFolder, remembered


class Epoch(NamedTuple):
    score: float  # on the development set, of the averaged weights with their length refitted
    sentences: int
    updates: int
    invalid: int  # updates that were not violations
    features: int
    seconds: float


@dataclass(frozen=True)
class Epochs:
    settings: MaxViolation
    examples: Sequence[Examples]
    decoding: Decoding  # gives the search options and the threads' workspaces
    evaluate: Callable[[Model], tuple[Model, Score]]  # refits the length, and scores the result
    seed: int
    workers: Workers

    def run(self, start: Model, work: WorkFolder | None) -> tuple[Model, list[Epoch]]:
        """Return the best epoch's model."""
        perceptron, history = AveragedPerceptron(start, self.settings), []
        best = -np.inf, 0, start
        for number in range(1, self.settings.epochs + 1):
            checkpoint = work.of_stage(f"epoch{number}.npz") if work else None
            epoch = partial(self._epoch, perceptron, number)
            counts, seconds, *state = remembered(checkpoint, epoch)
            perceptron.restore(state)
            model, score = self.evaluate(perceptron.averaged())
            sentences, updates, invalid = counts.tolist()
            features = perceptron.features
            record = Epoch(score.score, sentences, updates, invalid, features, float(seconds))
            history.append(record)
            note(
                f"epoch {number}: {score.metric} {score.rounded}; {updates:,} updates in "
                f"{sentences:,} sentences, {invalid:,} invalid; {features:,} features"
            )
            best = (score.gain, number, model) if score.gain > best[0] else best
            if number - best[1] >= self.settings.patience:
                break
        return best[2], history

    def _epoch(self, perceptron: AveragedPerceptron, number: int) -> list[np.ndarray]:
        began, counts = perf_counter(), np.zeros(3, np.int64)
        order = np.random.default_rng([self.seed, number]).permutation(len(self.examples))
        per_batch = max(len(each.without_rules) for each in self.examples)
        size = max(self.settings.minibatch // per_batch, 1)
        minibatches = [order[first : first + size] for first in range(0, len(order), size)]
        learn = partial(_learn, perceptron, self.decoding, UPDATES[self.settings.update])
        with self.workers.kept() as workers, workers.sharing(perceptron) as update:
            for chosen in self.workers.track(minibatches, f"epoch {number}", len(minibatches)):
                batches = [self.examples[at] for at in chosen]
                summed = WeightUpdate.summed(workers.map(learn, batches, "", anywhere=True))
                update(summed)
                counts += summed.counts
        return [counts, np.array(perf_counter() - began), *perceptron.stored()]


def _learn(
    perceptron: AveragedPerceptron, decoding: Decoding, rule: int, examples: Examples
) -> WeightUpdate:
    current = perceptron.decoding(examples.model, decoding)
    return compute_update(current, examples.sources, examples.golds, rule)
