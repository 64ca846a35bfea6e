"""How hard a decoder searches and what it may do, and the options of verbs that use a model."""

import math
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Annotated

from hopefear.options.declaring import PATH, Arguments, ClusterOptions, Option, Options
from hopefear.options.types import Columns, FilePath, Lines, Terms, WeightsLike

MAX_JUMP = 62  # coverage is a 64-bit window
MAX_NBEST = 1_000_000
_USUAL_POPS, _USUAL_BEAM = 400, 2.0
_POPS_WITHOUT_BEAM = 10_000
_SWITCH = {"action": "negatable"}  # a model may have it on

COLUMNS = Option(
    "in a file of both sides: their columns, fields or languages, by name or number",
    "SRC,TGT",
    {"type": "names"},
)
SOURCE = Option("a sentence to a line; alone, a file of both sides", "SRC", PATH)
TARGET = Option("their translations", "TGT")
_Model = Annotated[FilePath, Option("a model folder", "MODEL", PATH)]
_Weights = Annotated[WeightsLike | None, Option("weights in place of the model's", cli=PATH)]


@dataclass(frozen=True, kw_only=True)
class SearchOptions(Options):
    title = (
        "decoding; a model may store other defaults, as Hiero ones do for the pop and table limits"
    )

    pop_limit: Annotated[
        int, Option("the most extensions that a stack or cell takes in", "N", least=1)
    ] = _USUAL_POPS
    beam: Annotated[
        float | None,
        Option("the beam, relative to the weights' size", "X", usual="by the pop limit", least=0),
    ] = None
    table_limit: Annotated[int, Option("translations per phrase; 0 for all", "N", least=0)] = 20
    phrase_limit: Annotated[int, Option("the most source words in a phrase", "N", least=1)] = 20
    distortion_limit: Annotated[
        int, Option("the longest jump; -1 for the most", "N", least=-MAX_JUMP, most=MAX_JUMP)
    ] = 6
    span_limit: Annotated[
        int, Option("the most source words under a Hiero rule", "N", least=1, most=MAX_JUMP)
    ] = 10
    monotone: Annotated[bool, Option("never reorder", cli=_SWITCH)] = False
    monotone_at_punctuation: Annotated[
        bool, Option("never reorder across punctuation", cli=_SWITCH)
    ] = False
    drop_unknown: Annotated[
        bool, Option("leave unknown words out, rather than copy them", cli=_SWITCH)
    ] = False
    pass_through: Annotated[bool, Option("let a Hiero model copy known words too")] = True
    guess_unknown: Annotated[
        bool, Option("read unknown words as compounds or inflections of known ones")
    ] = True
    mbr: Annotated[
        bool,
        Option("choose the translation of least expected loss, not the likeliest", cli=_SWITCH),
    ] = False

    @property
    def longest_jump(self) -> int:
        if self.monotone:
            return 0
        return MAX_JUMP if self.distortion_limit < 0 else self.distortion_limit

    @property
    def width(self) -> float:
        """The beam. By default it widens with the pop limit, so that one number sets the effort."""
        if self.beam is not None:
            return self.beam
        if self.pop_limit >= _POPS_WITHOUT_BEAM:
            return math.inf
        return _USUAL_BEAM * math.pow(self.pop_limit / _USUAL_POPS, 0.2)


@dataclass(frozen=True, kw_only=True)
class GlossaryOptions(Options):
    title = SearchOptions.title

    glossary: Annotated[
        Terms | None, Option("`term<TAB>translation` lines to obey", "TSV", PATH)
    ] = None
    columns: Annotated[
        Columns, COLUMNS._replace(help="the glossary's columns", usual="the model's languages")
    ] = None


@dataclass(frozen=True, kw_only=True)
class TranslateOptions(Options):
    """What the command `translate` reads, and what each line that it prints holds."""

    source: Annotated[str, Option("read this", "FILE", usual="stdin", flags="-i --input")] = "-"
    nbest: Annotated[
        int | None,
        Option("write `id ||| text ||| features ||| score` lines", "K", least=1, most=MAX_NBEST),
    ] = None
    distinct: Annotated[bool, Option("list each text once")] = True
    alignment: Annotated[bool, Option("end each line with its word links")] = False
    tree: Annotated[bool, Option("end each line with its derivation")] = False


@dataclass(frozen=True)
class LoadArguments(SearchOptions, GlossaryOptions, ClusterOptions, Arguments):
    model: _Model
    _: KW_ONLY
    weights: _Weights = None
    sparse: Annotated[
        Sequence[str] | None,
        Option("name sparse features in n-best lists", "SETS", {"nargs": "?", "const": ""}),
    ] = None


@dataclass(frozen=True)
class ForceArguments(SearchOptions, ClusterOptions, Arguments):
    model: _Model
    source: Annotated[Lines, SOURCE]
    target: Annotated[Lines | None, TARGET] = None
    _: KW_ONLY
    columns: Annotated[Columns, COLUMNS] = None
    weights: _Weights = None


@dataclass(frozen=True)
class WeightsArguments(Options):
    model: _Model
    _: KW_ONLY
    top: Annotated[int, Option("the most sparse weights to list; 0 for all", "N", least=0)] = 30
    match: Annotated[str, Option("only sparse ones whose names hold this", "TEXT")] = ""
