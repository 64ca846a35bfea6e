"""The settings of `train --method maxvio`."""

from hopefear.errors import check_at_least
from hopefear.models.sparse_weights import templates_named
from hopefear.options.training import UPDATE_NAMES, MaxViolationOptions

MAX_VIOLATION, STANDARD, SKIP, EARLY, BOLD, LOCAL, RISK = range(len(UPDATE_NAMES))
UPDATES = {name: number for number, name in enumerate(UPDATE_NAMES)}


class MaxViolation(MaxViolationOptions):
    def __post_init__(self) -> None:
        super().__post_init__()
        check_at_least("the number of --sparse templates", len(self.templates), 1)

    @property
    def templates(self) -> list[str]:
        return templates_named(self.sparse, self.budget)

    @property
    def is_forced(self) -> bool:
        """Whether it moves toward derivations of the reference, rather than within k-best lists."""
        return UPDATES[self.update] < LOCAL
