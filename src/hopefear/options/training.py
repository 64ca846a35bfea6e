"""The options of `train`."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import Annotated, Any, ClassVar

from hopefear.options.alignment import AlignerOptions, Symmetrize
from hopefear.options.declaring import (
    NAMES,
    PATH,
    PATHS,
    Arguments,
    ClusterOptions,
    MemoryOptions,
    Option,
    Options,
)
from hopefear.options.learners import METHOD_NAMES, LearnerOptions
from hopefear.options.models import ORDER
from hopefear.options.scoring import MetricOptions, Seed
from hopefear.options.search import COLUMNS, SOURCE, TARGET, SearchOptions
from hopefear.options.tuning import METHOD, BoundOptions, LoopOptions, Report
from hopefear.options.types import Columns, FilePath, Lines, Terms, WeightsLike

UPDATE_NAMES = ("max-violation", "standard", "skip-invalid", "early", "bold", "local", "risk")
_GUARDS = ("jackknife", "jackknife-rules", "jackknife-lm", "leave-one-out", "none")
_HELD_OUT = Option("", ("SRC", "REF"), {"nargs": "+", "type": Path})


@dataclass(frozen=True, kw_only=True)
class ModelOptions(Options):
    title = "the model"

    model: Annotated[str, Option("the kind of model", choices=("phrase", "hiero"))] = "phrase"
    tokenize: Annotated[
        str | None,
        Option(
            "the tokeniser; none is for tokenised text",
            usual="auto",
            choices=("auto", "none", "char", "zh", "ja"),
        ),
    ] = None
    features: Annotated[
        Sequence[str] | None,
        Option(
            "moses or cdec (just their sets), default, or any of those that the manual lists",
            "A,B,...",
            NAMES,
        ),
    ] = None
    order: Annotated[int | None, ORDER._replace(usual="5; 10 for characters")] = None
    max_phrase_length: Annotated[
        int | None,
        Option("the most tokens in a phrase", "N", usual="7; 10 for characters", least=1),
    ] = None
    max_length: Annotated[
        int | None, Option("skip pairs of more tokens", "N", usual="150; 1,000 characters", least=1)
    ] = None
    classes: Annotated[int, Option("word classes", "N", least=1)] = 100
    drop_singletons: Annotated[bool, Option("drop rules seen once, except for single words")] = (
        False
    )
    samples: Annotated[int, Option("hiero: matches per rule; 0 for all", "N", least=0)] = 300
    monolingual: Annotated[
        Sequence[Lines], Option("more text in the target language", "TEXT", PATHS)
    ] = ()
    lm: Annotated[Sequence[FilePath], Option("further language models", "ARPA", PATHS)] = ()
    alignment: Annotated[
        Lines | None, Option("word links, in place of our own", "PHARAOH", PATH)
    ] = None
    dictionary: Annotated[
        Terms | None, Option("`term<TAB>translation` lines to favour", "TSV", PATH)
    ] = None
    word_group: Annotated[
        Sequence[Sequence[Lines]] | tuple[FilePath, FilePath],
        Option(
            "words whose counts should agree, such as negations; may be repeated",
            ("SRC_WORDS", "TGT_WORDS"),
            {"action": "append", "nargs": 2, "type": Path},
        ),
    ] = ()
    hold_out: Annotated[
        int | None, Option("pairs to tune on, without --dev", "N", usual="up to 1,000", least=0)
    ] = None


@dataclass(frozen=True, kw_only=True)
class MaxViolationOptions(Options):
    title = LearnerOptions.title
    learner: ClassVar[str] = "maxvio"

    update: Annotated[str, Option("the update", "LOSS", choices=UPDATE_NAMES)] = "max-violation"
    sparse: Annotated[
        Sequence[str],
        Option(
            "templates; other methods take them too", "SETS", usual="rule,word-edges,word-pairs"
        ),
    ] = ("rule", "word-edges", "word-pairs")
    budget: Annotated[int, Option("the most that a word-edges template may cost", "N")] = 4
    epochs: Annotated[int, Option("the most passes", "N", least=1)] = 5
    patience: Annotated[int, Option("epochs without a gain, before it stops", "N", least=1)] = 2
    guard: Annotated[
        str, Option("keep a sentence from the model that decodes it", choices=_GUARDS)
    ] = "jackknife"
    folds: Annotated[int, Option("folds of the jackknife", "N", least=2)] = 10
    step: Annotated[float, Option("the step for sparse weights", "X", least=0)] = 0.01
    dense_step: Annotated[float, Option("the step for dense weights", "X", least=0)] = 0.0
    adaptive: Annotated[bool, Option("shrink a feature's steps as they add up")] = True
    minibatch: Annotated[int, Option("sentences per update", "N", least=1)] = 64
    retune: Annotated[bool, Option("tune the dense weights again at the end")] = True


@dataclass(frozen=True)
class TrainArguments(
    ModelOptions,
    MetricOptions,
    BoundOptions,
    LoopOptions,
    LearnerOptions,
    MaxViolationOptions,
    SearchOptions,
    ClusterOptions,
    MemoryOptions,
    Arguments,
):
    source: Annotated[Lines, SOURCE]
    target: Annotated[Lines | None, TARGET] = None
    _: KW_ONLY
    output: Annotated[FilePath, Option("the folder to write", "MODEL", PATH, flags="-o --output")]
    columns: Annotated[Columns, COLUMNS] = None
    dev: Annotated[
        FilePath | Sequence[Lines] | None,
        _HELD_OUT._replace(help="sentences to tune on", usual="hold some pairs out"),
    ] = None
    test: Annotated[
        FilePath | Sequence[Lines] | None,
        _HELD_OUT._replace(help="sentences to score at the end; they never change the model"),
    ] = None
    method: Annotated[str, METHOD._replace(choices=(*METHOD_NAMES, "maxvio", "none"))] = "auto"
    init: Annotated[WeightsLike | None, Option("start here", "WEIGHTS", PATH)] = None
    seed: Seed = 0
    report: Report = None
    export: Annotated[
        FilePath | None, Option("write the tables in Moses' formats too", "DIR", PATH)
    ] = None
    symmetrize: Symmetrize = AlignerOptions.symmetrize
    aligning: Annotated[
        Mapping[str, Any] | None, Option("further options of `align`", flags=None)
    ] = None
