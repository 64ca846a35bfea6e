"""From tokenised pairs to trained networks, with progress, early stopping and checkpoints."""

from collections import Counter
from dataclasses import dataclass
from functools import partial
from math import exp
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hopefear.errors import InputError, counted, note
from hopefear.files.output import writing
from hopefear.models.neural.ensemble import LONGEST, as_stored
from hopefear.models.neural.seq2seq import Shape
from hopefear.models.neural.stored import DIRECTIONS, Networks
from hopefear.models.neural.subwords import learn_subwords
from hopefear.runtime.parallel import Workers
from hopefear.runtime.storage import hand_back_freed_memory
from hopefear.text.vocabulary import Corpus
from hopefear.training.neural.examples import Examples
from hopefear.training.neural.sizing import CorpusSize, Schedule, merges_for, schedule_for
from hopefear.training.neural.trainer import Fit, Trainer
from hopefear.tuning.work_folder import recalled

Bitext = tuple[Corpus, Corpus]

_WARM_UP, _COOLING = 60, 0.7  # steps, and a share of the steps
_STEPS_AT_A_TIME, _CHECKS, _PATIENCE = 10, 16, 4
_BETWEEN_TRIMS = 5 * _STEPS_AT_A_TIME


class Progress(NamedTuple):
    step: int
    end: int  # the planned number of steps, until training is cut short
    lowest_loss: float = np.inf
    most_right: float = 0
    stalled: int = 0  # checks since either improved

    def after(self, fit: Fit, between_checks: int) -> "Progress":
        """A run that has stalled ends after one more stretch, in which its rate falls to 0."""
        has_improved = fit.loss < self.lowest_loss or fit.right > self.most_right
        stalled = 0 if has_improved else self.stalled + 1
        end = min(self.end, self.step + between_checks) if stalled >= _PATIENCE else self.end
        best = min(fit.loss, self.lowest_loss), max(fit.right, self.most_right)
        return Progress(self.step, end, *best, stalled)


@dataclass(frozen=True)
class Fitting:
    seed: int
    workers: Workers
    splits: bool  # tokens into subwords

    def run(
        self, pairs: Bitext, held: Bitext | None, budget: float | Schedule, checkpoint: Path
    ) -> tuple[Networks, Schedule]:
        """The budget is in minutes, or an earlier run's schedule. Also return what was done."""
        tokens = sum(len(side.sentences.words) for side in pairs)
        source, target = map(_counts, pairs)
        subwords, written = learn_subwords(source, target, merges_for(tokens) * self.splits)
        examples = Examples.of(subwords, written, *pairs)
        if not all(examples.sizes):
            raise InputError(f"--neural needs pairs of at most {LONGEST} subwords; split the lines")
        size = CorpusSize(*examples.sizes, written)
        schedule = budget if isinstance(budget, Schedule) else schedule_for(size, budget)
        note(
            f"training {counted(len(DIRECTIONS), 'network')}, {schedule.width} wide, for "
            f"{schedule.steps * schedule.batch / size.target:.1f} epochs; "
            f"expect {schedule.minutes:.1f} minutes on two cores"
        )
        shape = Shape(subwords.size, written, schedule.width)
        trainers = {
            name: Trainer(shape, schedule, examples.for_direction(name), [self.seed, number])
            for number, name in enumerate(DIRECTIONS)
        }
        checks = held and Examples.of(subwords, written, *held)
        steps = self._train(trainers, schedule.steps, checks, checkpoint)
        networks = {name: trainer.network for name, trainer in trainers.items()}
        return as_stored(subwords, networks), schedule.cut_to(steps)

    def _train(
        self, trainers: dict[str, Trainer], planned: int, held: Examples | None, checkpoint: Path
    ) -> int:
        between_checks = _STEPS_AT_A_TIME * -(-planned // (_CHECKS * _STEPS_AT_A_TIME))
        progress = _resumed(trainers, checkpoint) or Progress(0, planned)
        firsts = range(progress.step, planned, _STEPS_AT_A_TIME)
        with self.workers.kept() as workers:
            for first in self.workers.track(firsts, "training the networks", len(firsts)):
                if first >= progress.end:
                    break
                progress = progress._replace(step=min(first + _STEPS_AT_A_TIME, progress.end))
                steps = range(first, progress.step)
                rates = [_rate(x, planned, progress.end, between_checks) for x in steps]
                task = partial(Trainer.train, first=first, rates=rates)
                workers.map(task, list(trainers.values()), "")
                if first % _BETWEEN_TRIMS == 0:  # batches of many shapes leave the heap in shreds
                    hand_back_freed_memory()
                if progress.step % between_checks and progress.step < progress.end:
                    continue
                if held and all(held.sizes):
                    progress = progress.after(_checked(trainers, held, workers), between_checks)
                states = [array for trainer in trainers.values() for array in trainer.state()]
                with writing(checkpoint) as file:
                    np.savez(file, *map(np.array, progress), *states)
        if progress.end < planned:
            note(f"the networks had ceased to improve, and stopped at {progress.end / planned:.0%}")
        return progress.end


def _resumed(trainers: dict[str, Trainer], checkpoint: Path) -> Progress | None:
    if (kept := recalled(checkpoint)) is None:
        return None
    arrays = iter(kept)
    progress = Progress(*(next(arrays).item() for _ in Progress._fields))
    for trainer in trainers.values():
        trainer.restore(arrays)
    return progress


def _rate(step: int, planned: int, end: int, last_stretch: int) -> float:
    rate = min((step + 1) / _WARM_UP, 1, (planned - step) / (_COOLING * planned))
    return rate * min((end - step) / last_stretch, 1) if end < planned else rate


def _checked(trainers: dict[str, Trainer], held: Examples, workers: Workers) -> Fit:
    fits = workers.map(lambda x: trainers[x].fit(held.for_direction(x)), list(trainers), "")
    fit = Fit(*map(sum, zip(*fits)))
    right = fit.right / fit.pieces
    note(f"held-out text: perplexity {exp(fit.loss / fit.pieces):.2f}, {right:.1%} of pieces right")
    return fit


def _counts(side: Corpus) -> Counter[str]:
    return Counter(dict(zip(side.vocabulary, np.bincount(side.sentences.words).tolist())))
