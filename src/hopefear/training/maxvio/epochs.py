"""Passes over the corpus in parallel minibatches."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from time import perf_counter

import numpy as np

from hopefear.options.training import MaxViolationOptions
from hopefear.runtime.parallel import Workers
from hopefear.search.decoding import Decoding
from hopefear.training.epochs import Learnt
from hopefear.training.maxvio.examples import Examples
from hopefear.training.maxvio.perceptron import AveragedPerceptron
from hopefear.training.maxvio.updates import WeightUpdate, compute_update
from hopefear.training.maxvio.violations import Comparison
from hopefear.tuning.work_folder import WorkFolder, remembered


@dataclass(frozen=True)
class Epochs:
    settings: MaxViolationOptions
    perceptron: AveragedPerceptron
    examples: Sequence[Examples]
    decoding: Decoding  # gives the search options and the threads' workspaces
    seed: int
    workers: Workers

    def run(self, work: WorkFolder | None) -> Iterator[Learnt]:
        for number in range(1, self.settings.epochs + 1):
            checkpoint = work.of_stage(f"epoch{number}.npz") if work else None
            counts, seconds, *state = remembered(checkpoint, partial(self._epoch, number))
            self.perceptron.restore(state)
            sentences, updates, invalid = counts.tolist()
            yield Learnt(self.perceptron.averaged(), sentences, updates, invalid, float(seconds))

    def _epoch(self, number: int) -> list[np.ndarray]:
        began, counts, perceptron = perf_counter(), np.zeros(3, np.int64), self.perceptron
        order = np.random.default_rng([self.seed, number]).permutation(len(self.examples))
        per_batch = max(len(each.without_rules) for each in self.examples)
        size = max(self.settings.minibatch // per_batch, 1)
        minibatches = [order[first : first + size] for first in range(0, len(order), size)]
        learn = partial(_learn, perceptron, self.decoding, Comparison.of(self.settings))
        with self.workers.kept() as workers, workers.sharing(perceptron) as update:
            for chosen in self.workers.track(minibatches, f"epoch {number}", len(minibatches)):
                batches = [self.examples[at] for at in chosen]
                summed = WeightUpdate.summed(workers.map(learn, batches, "", anywhere=True))
                update(summed._replace(is_new=number == 1))
                counts += summed.counts
        return [counts, np.array(perf_counter() - began), *perceptron.stored()]


def _learn(
    perceptron: AveragedPerceptron, decoding: Decoding, how: Comparison, examples: Examples
) -> WeightUpdate:
    current = perceptron.decoding(examples.model, decoding)
    return compute_update(current, examples.sources, examples.golds, how)
