"""The options of the aligner and of `align`."""

from hopefear.errors import InputError
from hopefear.options.declaring import Arguments, Option, Options, argument, option
from hopefear.options.models import OUTPUT_FILE
from hopefear.options.search import COLUMNS, SOURCE, TARGET
from hopefear.options.types import Columns, FilePath, Lines

MODEL1, DIAGONAL, HMM = "model1", "diagonal", "hmm"
POSTERIOR, FORWARD, REVERSE = "posterior", "forward", "reverse"
_JOINS = (
    "grow-diag-final-and", "grow-diag-final", "grow-diag", "grow", "intersection", "union",
    POSTERIOR, FORWARD, REVERSE,
)  # fmt: skip
SYMMETRIZE = Option("how to join the two directions, or which to keep", "HOW", choices=_JOINS)
_PASSES = Option("passes of EM", "N", least=0)


class AlignerOptions(Options):
    """Each model starts from the one before, and the last that has any passes aligns."""

    title = "the aligner"

    model1_passes: int = option(2, _PASSES)
    diagonal_passes: int = option(1, _PASSES)
    hmm_passes: int = option(3, _PASSES)
    symmetrize: str = option(_JOINS[0], SYMMETRIZE)
    threshold: float = option(
        0.45, "the least mean posterior, for posterior", "X", least=0.05, most=1
    )
    stem: int = option(4, "characters kept of a word; 0 for all", "N", least=0, most=1000)
    lowercase: bool = option(True, "ignore case")
    agreement: bool = option(True, "train the two HMMs jointly")
    # Within these bounds, no probability leaves the range of a 32-bit float.
    null: float = option(0.15, "the probability of no link", "X", least=1e-6, most=0.99)
    smoothing: float = option(
        0.001, "added to every count of a word pair", "X", least=1e-6, most=1000
    )
    sparsity: float = option(0.3, "a count c shrinks by c / (c + X)", "X", least=0, most=1000)
    same_spelling: float = option(
        1.0, "added to the count of a word with itself", "X", least=0, most=10**6
    )
    jump_prior: float = option(
        20.0, "the weight of all words' jumps against a word's own", "X", least=1, most=10**9
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.passes:
            raise InputError("no model has any passes; give one of them at least 1")

    @property
    def passes(self) -> dict[str, int]:
        """The models to train, in order."""
        passes = {MODEL1: self.model1_passes, DIAGONAL: self.diagonal_passes, HMM: self.hmm_passes}
        return {model: count for model, count in passes.items() if count}


class AlignArguments(AlignerOptions, Arguments):
    source: Lines | None = argument(SOURCE, default=None, kw_only=False)
    target: Lines | None = argument(TARGET, default=None, kw_only=False)
    output: FilePath | None = option(None, OUTPUT_FILE)
    columns: Columns = option(None, COLUMNS)
    max_length: int = option(1000, "skip pairs of more tokens", "N", least=1)
    forward: Lines | None = option(
        None, "do not train, but join these links with --reverse", "FILE"
    )
    reverse: Lines | None = option(None, "links in which each source word has at most one", "FILE")
