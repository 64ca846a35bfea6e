"""The options of the aligner and of `align`."""

from dataclasses import KW_ONLY, dataclass
from typing import Annotated

from hopefear.errors import InputError
from hopefear.options.declaring import Arguments, Option, Options
from hopefear.options.models import OutputFile
from hopefear.options.search import COLUMNS, SOURCE, TARGET
from hopefear.options.types import Columns, Lines

MODEL1, DIAGONAL, HMM = "model1", "diagonal", "hmm"
POSTERIOR, FORWARD, REVERSE = "posterior", "forward", "reverse"
_JOINS = (
    "grow-diag-final-and", "grow-diag-final", "grow-diag", "grow", "intersection", "union",
    POSTERIOR, FORWARD, REVERSE,
)  # fmt: skip
Symmetrize = Annotated[
    str, Option("how to join the two directions, or which to keep", "HOW", choices=_JOINS)
]
_Passes = Annotated[int, Option("passes of EM", "N", least=0)]


def _number(help: str, least: float, most: float) -> Option:
    """Within its bounds, no probability leaves the range of a 32-bit float."""
    return Option(help, "X", least=least, most=most)


@dataclass(frozen=True, kw_only=True)
class AlignerOptions(Options):
    """Each model starts from the one before, and the last that has any passes aligns."""

    title = "the aligner"

    model1_passes: _Passes = 2
    diagonal_passes: _Passes = 1
    hmm_passes: _Passes = 3
    symmetrize: Symmetrize = _JOINS[0]
    threshold: Annotated[float, _number("the least mean posterior, for posterior", 0.05, 1)] = 0.45
    stem: Annotated[
        int, Option("characters kept of a word; 0 for all", "N", least=0, most=1000)
    ] = 4
    lowercase: Annotated[bool, Option("ignore case")] = True
    agreement: Annotated[bool, Option("train the two HMMs jointly")] = True
    null: Annotated[float, _number("the probability of no link", 1e-6, 0.99)] = 0.15
    smoothing: Annotated[float, _number("added to every count of a word pair", 1e-6, 1000)] = 0.001
    sparsity: Annotated[float, _number("a count c shrinks by c / (c + X)", 0, 1000)] = 0.3
    same_spelling: Annotated[
        float, _number("added to the count of a word with itself", 0, 10**6)
    ] = 1.0
    jump_prior: Annotated[
        float, _number("the weight of all words' jumps against a word's own", 1, 10**9)
    ] = 20.0

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.passes:
            raise InputError("no model has any passes; give one of them at least 1")

    @property
    def passes(self) -> dict[str, int]:
        """The models to train, in order."""
        passes = {MODEL1: self.model1_passes, DIAGONAL: self.diagonal_passes, HMM: self.hmm_passes}
        return {model: count for model, count in passes.items() if count}


@dataclass(frozen=True)
class AlignArguments(AlignerOptions, Arguments):
    source: Annotated[Lines | None, SOURCE] = None
    target: Annotated[Lines | None, TARGET] = None
    _: KW_ONLY
    output: OutputFile = None
    columns: Annotated[Columns, COLUMNS] = None
    max_length: Annotated[int, Option("skip pairs of more tokens", "N", least=1)] = 1000
    forward: Annotated[
        Lines | None, Option("do not train, but join these links with --reverse", "FILE")
    ] = None
    reverse: Annotated[
        Lines | None, Option("links in which each source word has at most one", "FILE")
    ] = None
