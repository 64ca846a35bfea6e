"""The averaged k-best perceptron, with the local update of Liang et al. (2006)."""

from dataclasses import dataclass

from hopefear.errors import check_at_least
from hopefear.learners.online import BEST, ORACLE, Rule, epochs, sound_start
from hopefear.learners.task import Learnt, Task


@dataclass(frozen=True)
class Perceptron:
    step: float = 0.001  # relative to the size of the starting weights
    sentence_gain: str | None = None  # None: the gain within a decaying document
    iterations: int | None = None  # None: see `online.epochs`

    def __post_init__(self) -> None:
        check_at_least("--step", self.step, 1e-12)
        check_at_least("--iterations", self.iterations, 1)

    def __call__(self, task: Task) -> Learnt:
        rule = Rule(ORACLE, BEST, float(self.step), aggressive=False)
        first = sound_start(task, 1)
        return task.follow(
            epochs(task, first, rule, self.sentence_gain, self.iterations), keep_best=True
        )
