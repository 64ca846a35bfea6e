"""Batch MIRA (Cherry and Foster 2012), with the ramp losses of Gimpel and Smith (2012)."""

from collections.abc import Iterator

from hopefear.learners.learner import Learner
from hopefear.learners.online import BEST, FEAR, HOPE, ORACLE, USUAL_SIZE, Rule, epochs, safe_start
from hopefear.learners.task import Learnt, Task
from hopefear.options.learners import MiraOptions
from hopefear.runtime.arrays import Floats

# Toward, and away from.
UPDATES = {
    "hope-fear": (HOPE, FEAR),
    "hope": (HOPE, BEST),
    "fear": (BEST, FEAR),
    "hinge": (ORACLE, FEAR),
}


class Mira(MiraOptions, Learner):
    def __call__(self, task: Task) -> Learnt:
        return task.follow(self.epochs(task), keep_best=True)

    def epochs(self, task: Task) -> Iterator[Floats]:
        rule = Rule(*UPDATES[self.update], float(self.step), aggressive=True)
        first = safe_start(task, USUAL_SIZE)
        return epochs(task, first, rule, self.sentence_gain, self.iterations)
