"""What a learner is, and what it can say about itself."""

from abc import ABC, abstractmethod
from typing import NamedTuple, Self

from hopefear.learners.task import Learnt, Task
from hopefear.options.declaring import Options


class Abilities(NamedTuple):
    validates: bool = False  # it holds sentences out, so its start must never have seen them
    searches_forests: bool = False  # it reads `Task.forests`; others get hopes and fears from them
    takes_forests: bool = True  # False if its settings rule them out
    ranks: bool = False  # it can learn the order of a list, and not only its winner


class Learner(Options, ABC):
    """Its fields are options of `tune` and `train`."""

    @property
    def abilities(self) -> Abilities:
        return Abilities()

    @abstractmethod
    def __call__(self, task: Task) -> Learnt: ...

    def in_early_round(self, task: Task) -> Learnt:
        """What a decoder's loop runs in every round but the last, where rough weights will do."""
        return self(task)

    def for_last_round(self) -> Self:
        return self
