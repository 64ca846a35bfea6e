"""The settings of `train --method maxvio`."""

from collections.abc import Sequence
from dataclasses import dataclass

from hopefear.errors import check_at_least, check_choice, flag
from hopefear.models.sparse_weights import USUAL_BUDGET, templates_named

MAX_VIOLATION, STANDARD, SKIP, EARLY, BOLD, LOCAL, RISK = range(7)
UPDATES = {
    "max-violation": MAX_VIOLATION,
    "standard": STANDARD,
    "skip-invalid": SKIP,
    "early": EARLY,
    "bold": BOLD,
    "local": LOCAL,
    "risk": RISK,
}
GUARDS = ("jackknife", "jackknife-rules", "jackknife-lm", "leave-one-out", "none")


@dataclass(frozen=True)
class MaxViolation:
    update: str = "max-violation"
    sparse: str | Sequence[str] = ("rule", "word-edges", "word-pairs")
    budget: int = USUAL_BUDGET  # of a Word-Edges template
    epochs: int = 5
    patience: int = 2  # epochs without a gain on the development set, before stopping
    guard: str = "jackknife"  # how a sentence is kept from the model that decodes it
    folds: int = 10
    step: float = 0.01  # for a sparse weight, where the dense ones have size 1
    dense_step: float = 0.0
    adaptive: bool = True  # a feature's steps shrink as they add up, as in AdaGrad
    minibatch: int = 64
    retune: bool = True  # at the end, tune the dense weights and that of the sparse sum

    def __post_init__(self) -> None:
        check_choice("update", self.update, UPDATES)
        check_choice("guard", self.guard, GUARDS)
        for name, least in (("epochs", 1), ("patience", 1), ("folds", 2), ("minibatch", 1)):
            check_at_least(f"--{name}", getattr(self, name), least)
        for name in ("step", "dense_step"):
            check_at_least(flag(name), getattr(self, name), 0)
        check_at_least("the number of --sparse templates", len(self.templates), 1)

    @property
    def templates(self) -> list[str]:
        return templates_named(self.sparse, self.budget)

    @property
    def is_forced(self) -> bool:
        """Whether it moves toward derivations of the reference, rather than within k-best lists."""
        return UPDATES[self.update] < LOCAL
