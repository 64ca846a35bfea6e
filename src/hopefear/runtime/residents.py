"""Large results that stay where they were computed, so that later tasks go to them."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import repeat
from typing import Any, Generic, TypeVar

from hopefear.runtime import storage
from hopefear.runtime.parallel import Workers

Value = TypeVar("Value")
Result = TypeVar("Result")
Argument = TypeVar("Argument")


@dataclass(frozen=True)
class Residents(Generic[Value]):
    """One for each shard. Tasks must not change them, since a cluster may compute one anew."""

    workers: Workers
    handles: list[Any]  # without a cluster, the values themselves

    @classmethod
    def of(
        cls, workers: Workers, task: Callable[[Any], Value], shards: Iterable[Any], label: str
    ) -> "Residents[Value]":
        if workers.cluster:
            found = workers.cluster.on_residents(task, zip(repeat(None), shards), stays=True)
            return cls(workers, list(workers.track(found, label)))
        return cls(workers, list(storage.spilling(workers.stream(task, shards, label))))

    def __add__(self, other: "Residents[Value]") -> "Residents[Value]":
        return Residents(self.workers, self.handles + other.handles)

    def map(
        self, task: Callable[[Value, Argument], Result], arguments: Iterable[Argument]
    ) -> Iterable[Result]:
        """Run a task on each value with its own argument. Only those and the results travel."""
        return self._run(task, arguments, stays=False)

    def derived(
        self, task: Callable[[Value, Argument], Result], arguments: Iterable[Argument]
    ) -> "Residents[Result]":
        found = self._run(task, arguments, stays=True)
        return Residents(
            self.workers, list(found if self.workers.cluster else storage.spilling(found))
        )

    def _run(
        self, task: Callable[[Any, Any], Any], arguments: Iterable[Any], stays: bool
    ) -> Iterable[Any]:
        jobs = zip(self.handles, arguments)
        if self.workers.cluster:
            return self.workers.cluster.on_residents(task, jobs, stays)
        return Workers(self.workers.threads).stream(lambda job: task(*job), jobs, "")
