"""The options of `train`."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar

from hopefear.options.alignment import SYMMETRIZE, AlignerOptions
from hopefear.options.declaring import (
    NAMES,
    PATH,
    PATHS,
    Arguments,
    ClusterOptions,
    MemoryOptions,
    Option,
    Options,
    argument,
    option,
)
from hopefear.options.learners import METHOD_NAMES, LearnerOptions
from hopefear.options.models import ORDER
from hopefear.options.scoring import SEED, MetricOptions
from hopefear.options.search import (
    COLUMNS,
    PROTECT,
    SOURCE,
    TARGET,
    WORD_EDGE_BUDGET,
    SearchOptions,
)
from hopefear.options.tuning import METHOD, REPORT, BoundOptions, LoopOptions
from hopefear.options.types import Columns, FilePath, Lines, Terms, WeightsLike

UPDATE_NAMES = ("max-violation", "standard", "skip-invalid", "early", "bold", "local", "risk")
_GUARDS = ("jackknife", "jackknife-rules", "jackknife-lm", "leave-one-out", "none")
_HELD_OUT = Option("", ("SRC", "REF"), {"nargs": "+", "type": Path})


class ModelOptions(Options):
    title = "the model"

    model: str = option("phrase", "the kind of model", choices=("phrase", "hiero"))
    tokenize: str | None = option(
        None,
        "the tokeniser; none is for tokenised text",
        usual="auto",
        choices=("auto", "none", "char", "zh", "ja"),
    )
    features: Sequence[str] | None = option(
        None,
        "moses or cdec (just their sets), default, or any of those that the manual lists",
        "A,B,...",
        NAMES,
    )
    order: int | None = option(None, ORDER, usual="5; 10 for characters")
    max_phrase_length: int | None = option(
        None, "the most tokens in a phrase", "N", usual="7; 10 for characters", least=1
    )
    max_length: int | None = option(
        None, "skip pairs of more tokens", "N", usual="150; 1,000 characters", least=1
    )
    classes: int = option(100, "word classes", "N", least=1)
    prune: bool | None = option(
        None, "leave out rare n-grams and doubtful phrase pairs", usual="past two million words"
    )
    drop_singletons: bool = option(False, "drop rules seen once, except for single words")
    samples: int = option(300, "hiero: matches per rule; 0 for all", "N", least=0, most=65_535)
    monolingual: FilePath | Sequence[Lines] = option((), "more target text", "TEXT", PATHS)
    lm: FilePath | Sequence[FilePath] = option((), "further language models", "ARPA", PATHS)
    alignment: Lines | None = option(None, "word links, in place of our own", "PHARAOH", PATH)
    dictionary: Terms | None = option(None, "`term<TAB>translation` lines to favour", "TSV", PATH)
    word_group: Sequence[Sequence[Lines]] | tuple[FilePath, FilePath] = option(
        (),
        "words whose counts should agree, such as negations; may be repeated",
        ("SRC_WORDS", "TGT_WORDS"),
        {"action": "append", "nargs": 2, "type": Path},
    )
    protect: str | Sequence[str] = option((), PROTECT)
    hold_out: int | None = option(
        None, "pairs to tune on, without --dev", "N", usual="up to 1,000", least=0
    )


class NeuralOptions(Options):
    title = ModelOptions.title

    neural: bool = option(False, "train small networks too, to score and propose translations")
    neural_minutes: float = option(
        8.0, "the most that they train, reckoned for two cores", "N", least=0.001, most=1_000_000
    )


_SPARSE = Option(
    "templates; other methods take them too",
    "SETS",
    usual="classes,orientation,bigrams; xbleu adds rule,word-pairs,context; letters for words",
)


class CorpusOptions(Options):
    """What the methods that learn from the whole corpus have in common."""

    title = LearnerOptions.title
    learner: ClassVar[str] = "maxvio, xbleu"

    sparse: Sequence[str] | None = option(None, _SPARSE)
    budget: int = option(WORD_EDGE_BUDGET, "the most that a word-edges template may cost", "N")
    min_count: int = option(3, "leave out features of fewer sentences", "N", least=1)
    patience: int = option(2, "epochs without a gain, before it stops", "N", least=1)
    guard: str = option(
        "jackknife", "keep a sentence from the model that decodes it", choices=_GUARDS
    )
    folds: int = option(4, "folds of the jackknife", "N", least=2)
    sample: int = option(
        1_000_000, "about the most source words to learn from; 0 for all", "N", least=0
    )
    retune: bool = option(True, "tune the dense weights again at the end")


class MaxViolationOptions(CorpusOptions):
    learner = "maxvio"

    update: str = option("max-violation", "the update", "LOSS", choices=UPDATE_NAMES)
    epochs: int = option(2, "the most passes", "N", least=1)
    step: float = option(0.002, "the step for sparse weights", "X", least=0)
    dense_step: float = option(0.0, "the step for dense weights", "X", least=0)
    adaptive: bool = option(True, "shrink a feature's steps as they add up")
    margin: float = option(1.0, "by how much a gold item must lead", "X", least=0)
    prefixes: bool = option(False, "learn from the reachable prefixes of other pairs too")
    same_words: bool = option(True, "compare only items that cover the same words")
    limit_gold: bool = option(True, "let gold derivations use only rules within the table limit")
    minibatch: int = option(64, "sentences per update", "N", least=1)


class ExpectedMetricOptions(CorpusOptions):
    learner = "xbleu"

    epochs: int = option(1, "the most times to decode the corpus", "N", least=1)
    list_size: int = option(100, "candidates for each training sentence", "K", least=2)
    iterations: int = option(12, "passes over the lists", "N", least=1)
    alpha: float = option(3.0, "the sharpness of the dense weights", "X", least=1e-6)
    l1: float = option(0.02, "the penalty on a sparse weight's size", "X", least=0)
    l2: float = option(1.0, "the penalty on half its square", "X", least=0)


class TrainArguments(
    ModelOptions,
    NeuralOptions,
    MetricOptions,
    BoundOptions,
    LoopOptions,
    LearnerOptions,
    MaxViolationOptions,
    ExpectedMetricOptions,
    SearchOptions,
    ClusterOptions,
    MemoryOptions,
    Arguments,
):
    source: Lines = argument(SOURCE, kw_only=False)
    target: Lines | None = argument(TARGET, default=None, kw_only=False)
    output: FilePath = argument(
        "the folder to write", "MODEL", PATH, flags="-o --output", kw_only=True
    )
    columns: Columns = option(None, COLUMNS)
    dev: FilePath | Sequence[Lines] | None = option(
        None, _HELD_OUT, help="sentences to tune on", usual="hold some pairs out"
    )
    test: FilePath | Sequence[Lines] | None = option(
        None, _HELD_OUT, help="sentences to score at the end; they never change the model"
    )
    method: str = option("auto", METHOD, choices=(*METHOD_NAMES, "maxvio", "xbleu", "none"))
    init: WeightsLike | None = option(None, "start here", "WEIGHTS", PATH)
    seed: int = option(0, SEED)
    report: FilePath | None = option(None, REPORT)
    export: FilePath | None = option(None, "write the tables in Moses' formats too", "DIR", PATH)
    symmetrize: str = option(AlignerOptions.symmetrize, SYMMETRIZE)
    aligning: Mapping[str, Any] | None = option(None, "further options of `align`", flags=None)
