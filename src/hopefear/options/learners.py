"""The settings of each learner. The learner is a subclass, in `hopefear.learners`."""

from typing import ClassVar

from hopefear.options.declaring import Option, Options, option

SENTENCE_GAINS = (
    "document", "sentence", "lin-och", "plus-one", "unsmoothed", "grounded", "smoothed-bp",
    "grounded-smoothed-bp", "scaled", "unclipped", "scaled-unclipped",
)  # fmt: skip
_STEP = Option("the size of an update", "X", least=1e-12)
_STEPS = Option("the most steps", "N", least=1)
_PASSES = Option("passes", "N", usual="enough for 20,000 visits", least=1)
_PRIOR = Option("the strength of the prior", "X", least=0)


class MethodOptions(Options):
    title = "settings of the methods"
    learner: ClassVar[str] = ""  # the name of the one that they are for

    sentence_gain: str | None = option(
        None, "optimise a gain per sentence", "GAIN", choices=SENTENCE_GAINS
    )


class AutoOptions(MethodOptions):
    learner = "auto"

    folds: int = option(5, "folds of cross-validation", "N", least=2)
    repeats: int | None = option(
        None, "runs of cross-validation", "N", usual="1 to 4, by the sentences", least=1
    )


class MertOptions(MethodOptions):
    learner = "mert"

    restarts: int | None = option(
        None, "further starting points", "N", usual="20; 4 on forests", least=0
    )
    restart_from: str = option("walk", "how restarts are drawn", "HOW", choices=("walk", "uniform"))
    directions: int | None = option(
        None, "random directions per round", "N", usual="2 to 6", least=0
    )
    smooth: int = option(0, "judge plateaus with K neighbours each side", "K", least=0)
    smooth_by: str = option("mean", "how those are combined", "HOW", choices=("mean", "min"))


class ProOptions(MethodOptions):
    learner = "pro"

    sampling: str = option(
        "top",
        "how pairs are sampled",
        "HOW",
        choices=("top", "select-all", "random-accept", "select-all-random-accept"),
    )
    max_length_difference: float = option(
        10, "the most within a pair; inf lifts this guard", "WORDS", least=0
    )
    l2: float = option(1.0, _PRIOR)
    iterations: int = option(100, _STEPS)


class RiskOptions(MethodOptions):
    learner = "risk"

    alpha: float | None = option(
        None, "a fixed sharpness", "X", usual="annealed from 2 to 32", least=1e-6
    )
    l2: float = option(0.0, _PRIOR)
    iterations: int = option(50, _STEPS, help="the most steps for each alpha")


class MiraOptions(MethodOptions):
    learner = "mira"

    update: str = option(
        "hope-fear", "the loss", "LOSS", choices=("hope-fear", "hope", "fear", "hinge")
    )
    step: float = option(0.003, _STEP)  # Cherry and Foster's C, in standard units
    iterations: int | None = option(None, _PASSES)


class PerceptronOptions(MethodOptions):
    learner = "perceptron"

    step: float = option(0.001, _STEP)  # relative to the size of the starting weights
    iterations: int | None = option(None, _PASSES)


class MaxEntOptions(MethodOptions):
    learner = "maxent"

    solver: str = option("lbfgs", "the optimiser", choices=("lbfgs", "gis"))
    pseudo_references: str = option(
        "nearest", "by all references at once, or each in turn", "HOW", choices=("nearest", "each")
    )
    l2: float = option(1.0, _PRIOR)
    iterations: int | None = option(None, _STEPS, usual="200; 4,000 for gis")


class LearnerOptions(
    AutoOptions, MertOptions, ProOptions, RiskOptions, MiraOptions, PerceptronOptions, MaxEntOptions
):
    """Those of all learners, as `tune` and `train` take them."""


METHOD_NAMES: tuple[str, ...] = tuple(vars(each)["learner"] for each in LearnerOptions.__bases__)
