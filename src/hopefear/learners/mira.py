"""Batch MIRA (Cherry and Foster 2012), with the ramp losses of Gimpel and Smith (2012)."""

from collections.abc import Iterator
from dataclasses import dataclass

from hopefear.errors import check_at_least, check_choice
from hopefear.learners.online import (
    BEST,
    FEAR,
    HOPE,
    ORACLE,
    USUAL_SIZE,
    USUAL_STEP,
    Rule,
    epochs,
    sound_start,
)
from hopefear.learners.task import Learnt, Task
from hopefear.runtime.arrays import Floats

# Toward, and away from.
UPDATES = {
    "hope-fear": (HOPE, FEAR),
    "hope": (HOPE, BEST),
    "fear": (BEST, FEAR),
    "hinge": (ORACLE, FEAR),
}


@dataclass(frozen=True)
class Mira:
    update: str = "hope-fear"
    step: float = USUAL_STEP  # Cherry and Foster's C, for features and gains in standard units
    sentence_gain: str | None = None  # None: the gain within a decaying document
    iterations: int | None = None  # None: see `online.epochs`

    def __post_init__(self) -> None:
        check_choice("update", self.update, UPDATES)
        check_at_least("--step", self.step, 1e-12)
        check_at_least("--iterations", self.iterations, 1)

    def __call__(self, task: Task) -> Learnt:
        return task.follow(self.epochs(task), keep_best=True)

    def epochs(self, task: Task) -> Iterator[Floats]:
        rule = Rule(*UPDATES[self.update], float(self.step), aggressive=True)
        first = sound_start(task, USUAL_SIZE)
        return epochs(task, first, rule, self.sentence_gain, self.iterations)
