"""How hard a decoder searches and what it may do, and the options of verbs that use a model."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from hopefear.options.declaring import (
    PATH,
    REPEATED,
    Arguments,
    ClusterOptions,
    Option,
    Options,
    argument,
    option,
)
from hopefear.options.models import OUTPUT_FILE
from hopefear.options.types import Columns, FilePath, Lines, Terms, WeightsLike

MAX_JUMP = 62  # coverage is a 64-bit window
MAX_NBEST = 1_000_000
WORD_EDGE_BUDGET = 4
_USUAL_POPS, _USUAL_BEAM = 400, 1.9
_POPS_WITHOUT_BEAM = 10_000
_SWITCH = {"action": "negatable"}  # a model may have it on

COLUMNS = Option(
    "in a file of both sides: their columns, fields or languages, by name or number",
    "SRC,TGT",
    {"type": "names"},
)
SOURCE = Option("a sentence to a line; alone, a file of both sides", "SRC", PATH)
TARGET = Option("their translations", "TGT")
PROTECT = Option("copy what matches, exactly once; may be repeated", "REGEX", REPEATED)
_MODEL = Option("a model folder", "MODEL", PATH)
_WEIGHTS = Option("weights in place of the model's", cli=PATH)


class SearchOptions(Options):
    title = (
        "decoding; a model may store other defaults, as Hiero ones do for the pop and table limits"
    )

    pop_limit: int = option(
        _USUAL_POPS, "the most extensions that a stack or cell takes in", "N", least=1
    )
    beam: float | None = option(
        None, "the beam, relative to the weights' size", "X", usual="by the pop limit", least=0
    )
    table_limit: int = option(20, "translations per phrase; 0 for all", "N", least=0)
    phrase_limit: int = option(20, "the most source words in a phrase", "N", least=1)
    distortion_limit: int = option(
        6, "the longest jump; -1 for the most", "N", least=-MAX_JUMP, most=MAX_JUMP
    )
    span_limit: int = option(
        10, "the most source words under a Hiero rule", "N", least=1, most=MAX_JUMP
    )
    monotone: bool = option(False, "never reorder", cli=_SWITCH)
    monotone_at_punctuation: bool = option(False, "never reorder across punctuation", cli=_SWITCH)
    drop_unknown: bool = option(
        False, "leave unknown words out, rather than copy them", cli=_SWITCH
    )
    pass_through: bool = option(True, "let a Hiero model copy known words too")
    guess_unknown: bool = option(
        True, "read unknown words as compounds or inflections of known ones"
    )
    exact_matches: bool = option(True, "give a sentence of the corpus the corpus's translation")
    mbr: bool = option(
        False, "choose the translation of least expected loss, not the likeliest", cli=_SWITCH
    )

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


class GlossaryOptions(Options):
    title = SearchOptions.title

    protect: str | Sequence[str] = option((), PROTECT)
    glossary: Terms | None = option(None, "`term<TAB>translation` lines to obey", "TSV", PATH)
    columns: Columns = option(
        None, COLUMNS, help="the glossary's columns", usual="the model's languages"
    )


class SecondPassOptions(Options):
    title = SearchOptions.title

    neural: bool = option(True, "use the model's second pass, if it has one")


class TranslateOptions(Options):
    """What the command `translate` reads, and what each line that it writes holds."""

    source: str = option(
        "-", "lines of text, PO or XLIFF", "FILE", usual="stdin", flags="-i --input"
    )
    output: str = option("-", OUTPUT_FILE)
    plain: bool = option(False, "take the input for lines of text, even if it looks like PO or XML")
    language: str | None = option(
        None,
        "what the model writes, for PO or XLIFF that does not say",
        "CODE",
        usual="its corpus's",
    )
    nbest: int | None = option(
        None, "write `id ||| text ||| features ||| score` lines", "K", least=1, most=MAX_NBEST
    )
    lexicon: bool = option(False, "of a word model: write `word probability symbols` lines")
    distinct: bool = option(True, "list each text once")
    alignment: bool = option(False, "end each line with its word links")
    tree: bool = option(False, "end each line with its derivation")


class LoadArguments(SearchOptions, GlossaryOptions, SecondPassOptions, ClusterOptions, Arguments):
    model: FilePath = argument(_MODEL, kw_only=False)
    weights: WeightsLike | None = option(None, _WEIGHTS)
    features: Mapping[str, Any] | None = option(
        None,
        "a function that the second pass was tuned with, or where its hf:MODEL is now",
        "NAME=FILE.py:FUNCTION",
        {"action": "named files"},
        flags="--feature",
    )
    sparse: Sequence[str] | None = option(
        None, "name sparse features in n-best lists", "SETS", {"nargs": "?", "const": ""}
    )


class ForceArguments(SearchOptions, ClusterOptions, Arguments):
    model: FilePath = argument(_MODEL, kw_only=False)
    source: Lines = argument(SOURCE, kw_only=False)
    target: Lines | None = argument(TARGET, default=None, kw_only=False)
    columns: Columns = option(None, COLUMNS)
    weights: WeightsLike | None = option(None, _WEIGHTS)


class WeightsArguments(Options):
    model: FilePath = argument(_MODEL, kw_only=False)
    top: int = option(30, "the most sparse weights to list; 0 for all", "N", least=0)
    match: str = option("", "only sparse ones whose names hold this", "TEXT")
