"""The options of `tune`."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Annotated, Any

from hopefear.errors import InputError
from hopefear.options.declaring import (
    PATH,
    REPEATED,
    Arguments,
    ClusterOptions,
    MemoryOptions,
    Option,
    Options,
)
from hopefear.options.learners import METHOD_NAMES, LearnerOptions
from hopefear.options.lists import NBEST, FeatureOptions, FormatOptions
from hopefear.options.scoring import REFERENCES, ScoringOptions, Seed
from hopefear.options.search import GlossaryOptions, SearchOptions
from hopefear.options.types import FilePath, Lines, Nbest, References, WeightsLike

if TYPE_CHECKING:
    from hopefear.lists.pool import Pool

ByFeature = str | Iterable[str] | Mapping[str, Any]  # `NAME=VALUE` strings, or values by name
METHOD = Option("the learner", choices=METHOD_NAMES, is_open=True)
Report = Annotated[
    FilePath | None, Option("write a page of scores, plots and changes", "FILE.html")
]


@dataclass(frozen=True, kw_only=True)
class ObjectiveOptions(Options):
    """In Python a gain or loss may also be an array or a function, and groups a list."""

    gain: Annotated[Any, Option("in place of references, a field to maximise", "FIELD")] = None
    loss: Annotated[Any, Option("in place of references, a field to minimise", "FIELD")] = None
    group: Annotated[
        FilePath | Iterable[Any] | None,
        Option(
            "what stays within one fold: a field, an `id group` file, or one of these",
            "FIELD",
            usual="a field such as `speaker`",
            choices=("prefix", "none"),
            is_open=True,
        ),
    ] = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.gain is not None and self.loss is not None:
            raise InputError("give --gain or --loss, not both")


@dataclass(frozen=True, kw_only=True)
class BoundOptions(Options):
    title = "limits on weights; each may be repeated"

    fix: Annotated[ByFeature, Option("hold a weight", "NAME[=VALUE]", REPEATED)] = ()
    bound: Annotated[
        ByFeature,
        Option("keep a weight within these; either end may be left out", "NAME=LOW:HIGH", REPEATED),
    ] = ()
    sign: Annotated[ByFeature, Option("keep a weight on one side of 0", "NAME=+|-", REPEATED)] = ()


@dataclass(frozen=True, kw_only=True)
class LoopOptions(Options):
    title = "decoding in a loop"

    rounds: Annotated[int, Option("the most times to optimise", "N", least=1)] = 15
    nbest_size: Annotated[int, Option("candidates per sentence and round", "K", least=2)] = 100
    interpolation: Annotated[
        float, Option("how far a round moves toward its answer", "SHARE", least=1e-6, most=1)
    ] = 0.7
    forests: Annotated[bool | None, Option("learn from whole forests", usual="for mert")] = None


@dataclass(frozen=True, kw_only=True)
class DecoderOptions(Options):
    title = LoopOptions.title

    model: Annotated[
        FilePath | None,
        Option("in place of lists, a model; without -o, its weights are replaced", cli=PATH),
    ] = None
    decoder: Annotated[
        str | None, Option("in place of lists, a shell command with {weights} and {nbest}", "CMD")
    ] = None
    source: Annotated[
        Lines | None, Option("the text that the references translate", "SRC", PATH)
    ] = None
    sparse: Annotated[
        Sequence[str] | None,
        Option("tune sparse features too: rule, word-pairs, word-edges", "SETS"),
    ] = None
    work_dir: Annotated[
        FilePath | None,
        Option(
            "a folder that keeps each round, for resuming",
            "D",
            PATH,
            usual="WEIGHTS.work for --decoder",
        ),
    ] = None
    timeout: Annotated[float | None, Option("the limit for each run of --decoder", "SECONDS")] = (
        None
    )


@dataclass(frozen=True)
class TuneArguments(
    ObjectiveOptions,
    FormatOptions,
    FeatureOptions,
    ScoringOptions,
    BoundOptions,
    LearnerOptions,
    DecoderOptions,
    LoopOptions,
    SearchOptions,
    GlossaryOptions,
    ClusterOptions,
    MemoryOptions,
    Arguments,
):
    nbest: Annotated["Nbest | Pool | None", NBEST._replace(cli={**NBEST.cli, "nargs": "*"})] = None
    references: Annotated[References | None, REFERENCES] = None
    _: KW_ONLY
    output: Annotated[
        FilePath | None,
        Option("write `name value` lines, or .json or .ini", "WEIGHTS", flags="-o --output"),
    ] = None
    method: Annotated[str, METHOD] = "auto"
    init: Annotated[
        WeightsLike | None, Option("start here", "WEIGHTS", usual="as the lists are ranked")
    ] = None
    seed: Seed = 0
    report: Report = None
