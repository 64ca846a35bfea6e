"""How to align."""

from dataclasses import dataclass

from hopefear.errors import InputError, check_at_least, check_between, check_choice, flag

HEURISTICS = (
    "grow-diag-final-and",
    "grow-diag-final",
    "grow-diag",
    "grow",
    "intersection",
    "union",
)
MODEL1, DIAGONAL, HMM = "model1", "diagonal", "hmm"
POSTERIOR, FORWARD, REVERSE = "posterior", "forward", "reverse"
# Within these, no probability leaves the range of a 32-bit float.
_RANGES = {
    "threshold": (0.05, 1),
    "stem": (0, 1000),
    "null": (1e-6, 0.99),
    "smoothing": (1e-6, 1000),
    "sparsity": (0, 1000),
    "same_spelling": (0, 10**6),
    "jump_prior": (1, 10**9),
}


@dataclass(frozen=True)
class AlignerOptions:
    # Passes of EM for each model, which starts from the one before. The last that has any aligns.
    model1_passes: int = 2
    diagonal_passes: int = 1
    hmm_passes: int = 3
    symmetrize: str = "grow-diag-final-and"  # one of HEURISTICS, POSTERIOR, FORWARD or REVERSE
    threshold: float = 0.45  # for POSTERIOR: the least mean of the two directions' posteriors
    stem: int = 4  # words that begin with the same so many characters are one; 0 for whole words
    lowercase: bool = True
    agreement: bool = True  # the two HMMs learn from the product of their posteriors
    null: float = 0.15  # the probability that a word has no link
    smoothing: float = 0.001  # added to the count of every pair of words
    sparsity: float = 0.3  # a count c shrinks by c / (c + sparsity), as under a sparse prior
    same_spelling: float = 1.0  # added to the count of a word with itself
    jump_prior: float = 20.0  # how many jumps of a word weigh as much as those of all words

    def __post_init__(self) -> None:
        for model, passes in self._all_passes.items():
            check_at_least(f"--{model}-passes", passes, 0)
        if not self.passes:
            raise InputError("no model has any passes; give one of them at least 1")
        check_choice("symmetrisation", self.symmetrize, [*HEURISTICS, POSTERIOR, FORWARD, REVERSE])
        for name, (least, most) in _RANGES.items():
            check_between(flag(name), getattr(self, name), least, most)

    @property
    def passes(self) -> dict[str, int]:
        """The models to train, in order."""
        return {model: passes for model, passes in self._all_passes.items() if passes}

    @property
    def _all_passes(self) -> dict[str, int]:
        return {MODEL1: self.model1_passes, DIAGONAL: self.diagonal_passes, HMM: self.hmm_passes}
