"""The options of `tune`."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from hopefear.errors import InputError
from hopefear.options.declaring import (
    PATH,
    REPEATED,
    Arguments,
    ClusterOptions,
    MemoryOptions,
    Option,
    Options,
    argument,
    option,
)
from hopefear.options.learners import METHOD_NAMES, LearnerOptions
from hopefear.options.lists import NBEST, FeatureOptions, FormatOptions, FusionOptions
from hopefear.options.scoring import REFERENCES, SEED, RelevanceOptions, ScoringOptions
from hopefear.options.search import GlossaryOptions, SearchOptions, SecondPassOptions
from hopefear.options.types import FilePath, Lines, Nbest, References, WeightsLike

if TYPE_CHECKING:
    from hopefear.lists.pool import Pool

ByFeature = str | Iterable[str] | Mapping[str, Any]  # `NAME=VALUE` strings, or values by name
METHOD = Option("the learner", choices=METHOD_NAMES, is_open=True)
REPORT = Option("write a page of scores, plots and changes", "FILE.html")


class ObjectiveOptions(Options):
    """In Python a gain or loss may also be an array or a function, and groups a list."""

    gain: Any = option(None, "in place of references, a field to maximise", "FIELD")
    loss: Any = option(None, "in place of references, a field to minimise", "FIELD")
    group: FilePath | Iterable[Any] | None = option(
        None,
        "what stays within one fold: a field, an `id group` file, or one of these",
        "FIELD",
        usual="a field such as `speaker`",
        choices=("prefix", "none"),
        is_open=True,
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.gain is not None and self.loss is not None:
            raise InputError("give --gain or --loss, not both")


class BoundOptions(Options):
    title = "limits on weights; each may be repeated"

    fix: ByFeature = option((), "hold a weight", "NAME[=VALUE]", REPEATED)
    bound: ByFeature = option(
        (), "keep a weight within these; either end may be left out", "NAME=LOW:HIGH", REPEATED
    )
    sign: ByFeature = option((), "keep a weight on one side of 0", "NAME=+|-", REPEATED)


class LoopOptions(Options):
    title = "decoding in a loop"

    rounds: int = option(15, "the most times to optimise", "N", least=1)
    nbest_size: int = option(100, "candidates per sentence and round", "K", least=2)
    interpolation: float = option(
        0.7, "how far a round moves toward its answer", "SHARE", least=1e-6, most=1
    )
    forests: bool | None = option(None, "learn from whole forests", usual="for mert")


class DecoderOptions(Options):
    title = LoopOptions.title

    model: FilePath | None = option(
        None, "in place of lists, a model; without -o, its weights are replaced", cli=PATH
    )
    decoder: str | None = option(
        None, "in place of lists, a shell command with {weights} and {nbest}", "CMD"
    )
    source: Lines | None = option(
        None, "the text that the references translate; with lists, for hf:MODEL", "SRC", PATH
    )
    sparse: Sequence[str] | None = option(
        None, "tune sparse features too: rule, word-pairs, word-edges", "SETS"
    )
    work_dir: FilePath | None = option(
        None,
        "a folder that keeps each round, for resuming",
        "D",
        PATH,
        usual="WEIGHTS.work for --decoder",
    )
    timeout: float | None = option(None, "the limit for each run of --decoder", "SECONDS")


class TuneArguments(
    ObjectiveOptions,
    FormatOptions,
    FeatureOptions,
    FusionOptions,
    RelevanceOptions,
    ScoringOptions,
    BoundOptions,
    LearnerOptions,
    DecoderOptions,
    LoopOptions,
    SearchOptions,
    GlossaryOptions,
    SecondPassOptions,
    ClusterOptions,
    MemoryOptions,
    Arguments,
):
    nbest: "Nbest | Pool | None" = argument(
        NBEST, cli={**NBEST.cli, "nargs": "*"}, default=None, kw_only=False
    )
    references: References | None = argument(REFERENCES, default=None, kw_only=False)
    output: FilePath | None = option(
        None, "write `name value` lines, or .json or .ini", "WEIGHTS", flags="-o --output"
    )
    method: str = option("auto", METHOD)
    init: WeightsLike | None = option(
        None, "start here", "WEIGHTS", usual="as the lists are ranked"
    )
    seed: int = option(0, SEED)
    report: FilePath | None = option(None, REPORT)
