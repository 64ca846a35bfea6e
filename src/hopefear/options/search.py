"""How hard a decoder searches, and what it may do."""

import math
from dataclasses import dataclass

from hopefear.errors import InputError, check_at_least, check_between

MAX_JUMP = 62  # coverage is a 64-bit window
_USUAL_POPS, _USUAL_BEAM = 400, 2.0
_POPS_WITHOUT_BEAM = 10_000


@dataclass(frozen=True)
class SearchOptions:
    pop_limit: int = _USUAL_POPS
    beam: float | None = None  # in units of the weights' size; None: what suits the pop limit
    table_limit: int = 20  # translations per source phrase; 0 for all
    phrase_limit: int = 20  # source words
    distortion_limit: int = 6  # negative for the largest there is
    span_limit: int = 10  # the source words under a Hiero rule
    monotone: bool = False
    monotone_at_punctuation: bool = False
    drop_unknown: bool = False
    pass_through: bool = True  # a Hiero model may copy known words too
    guess_unknown: bool = True  # if the model can: read them as known words or their compounds
    mbr: bool = False

    def __post_init__(self) -> None:
        check_at_least("--pop-limit", self.pop_limit, 1)
        check_at_least("--beam", self.beam, 0)
        check_at_least("--table-limit", self.table_limit, 0)
        check_at_least("--phrase-limit", self.phrase_limit, 1)
        check_between("--span-limit", self.span_limit, 1, MAX_JUMP)
        if self.distortion_limit > MAX_JUMP:
            raise InputError(f"--distortion-limit is at most {MAX_JUMP}")

    @property
    def longest_jump(self) -> int:
        return (
            0 if self.monotone else MAX_JUMP if self.distortion_limit < 0 else self.distortion_limit
        )

    @property
    def width(self) -> float:
        """The beam. By default it widens with the pop limit, so that one number sets the effort."""
        if self.beam is not None:
            return self.beam
        if self.pop_limit >= _POPS_WITHOUT_BEAM:
            return math.inf
        return _USUAL_BEAM * math.pow(self.pop_limit / _USUAL_POPS, 0.2)
