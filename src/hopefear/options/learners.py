"""The settings of each learner. The learner is a subclass, in `hopefear.learners`."""

from dataclasses import dataclass
from typing import Annotated, ClassVar

from hopefear.options.declaring import Option, Options

_SENTENCE_GAINS = (
    "document", "sentence", "lin-och", "plus-one", "unsmoothed", "grounded", "smoothed-bp",
    "grounded-smoothed-bp", "scaled", "unclipped", "scaled-unclipped",
)  # fmt: skip
_STEP = Option("the size of an update", "X", least=1e-12)
_STEPS = Option("the most steps", "N", least=1)
_Passes = Annotated[int | None, Option("passes", "N", usual="enough for 20,000 visits", least=1)]
_Prior = Annotated[float, Option("the strength of the prior", "X", least=0)]


@dataclass(frozen=True, kw_only=True)
class MethodOptions(Options):
    title = "settings of the methods"
    learner: ClassVar[str] = ""  # the name of the one that they are for

    sentence_gain: Annotated[
        str | None, Option("optimise a gain per sentence", "GAIN", choices=_SENTENCE_GAINS)
    ] = None


@dataclass(frozen=True, kw_only=True)
class AutoOptions(MethodOptions):
    learner = "auto"

    folds: Annotated[int, Option("folds of cross-validation", "N", least=2)] = 5
    repeats: Annotated[
        int | None,
        Option("runs of cross-validation", "N", usual="1 to 4, by the sentences", least=1),
    ] = None


@dataclass(frozen=True, kw_only=True)
class MertOptions(MethodOptions):
    learner = "mert"

    restarts: Annotated[
        int | None, Option("further starting points", "N", usual="20; 4 on forests", least=0)
    ] = None
    restart_from: Annotated[
        str, Option("how restarts are drawn", "HOW", choices=("walk", "uniform"))
    ] = "walk"
    directions: Annotated[
        int | None, Option("random directions per round", "N", usual="2 to 6", least=0)
    ] = None
    smooth: Annotated[int, Option("judge plateaus with K neighbours each side", "K", least=0)] = 0
    smooth_by: Annotated[str, Option("how those are combined", "HOW", choices=("mean", "min"))] = (
        "mean"
    )


@dataclass(frozen=True, kw_only=True)
class ProOptions(MethodOptions):
    learner = "pro"

    sampling: Annotated[
        str,
        Option(
            "how pairs are sampled",
            "HOW",
            choices=("top", "select-all", "random-accept", "select-all-random-accept"),
        ),
    ] = "top"
    max_length_difference: Annotated[
        float, Option("the most within a pair; inf lifts this guard", "WORDS", least=0)
    ] = 10
    l2: _Prior = 1.0
    iterations: Annotated[int, _STEPS] = 100


@dataclass(frozen=True, kw_only=True)
class RiskOptions(MethodOptions):
    learner = "risk"

    alpha: Annotated[
        float | None, Option("a fixed sharpness", "X", usual="annealed from 2 to 32", least=1e-6)
    ] = None
    l2: _Prior = 0.0
    iterations: Annotated[int, _STEPS._replace(help="the most steps for each alpha")] = 50


@dataclass(frozen=True, kw_only=True)
class MiraOptions(MethodOptions):
    learner = "mira"

    update: Annotated[
        str, Option("the loss", "LOSS", choices=("hope-fear", "hope", "fear", "hinge"))
    ] = "hope-fear"
    step: Annotated[float, _STEP] = 0.003  # Cherry and Foster's C, in standard units
    iterations: _Passes = None


@dataclass(frozen=True, kw_only=True)
class PerceptronOptions(MethodOptions):
    learner = "perceptron"

    step: Annotated[float, _STEP] = 0.001  # relative to the size of the starting weights
    iterations: _Passes = None


@dataclass(frozen=True, kw_only=True)
class MaxEntOptions(MethodOptions):
    learner = "maxent"

    solver: Annotated[str, Option("the optimiser", choices=("lbfgs", "gis"))] = "lbfgs"
    pseudo_references: Annotated[
        str,
        Option("by all references at once, or each in turn", "HOW", choices=("nearest", "each")),
    ] = "nearest"
    l2: _Prior = 1.0
    iterations: Annotated[int | None, _STEPS._replace(usual="200; 4,000 for gis")] = None


@dataclass(frozen=True, kw_only=True)
class LearnerOptions(
    AutoOptions, MertOptions, ProOptions, RiskOptions, MiraOptions, PerceptronOptions, MaxEntOptions
):
    """Those of all learners, as `tune` and `train` take them."""


METHOD_NAMES: tuple[str, ...] = tuple(vars(each)["learner"] for each in LearnerOptions.__bases__)
