"""The settings of the methods that learn sparse weights from the whole corpus."""

from collections.abc import Mapping
from dataclasses import field, replace
from typing import Any, ClassVar, Self

from hopefear.errors import InputError, check_at_least
from hopefear.models.sparse_templates import joins_phrases, templates_named
from hopefear.options.declaring import Arguments
from hopefear.options.training import CorpusOptions, ExpectedMetricOptions, MaxViolationOptions


class _Settings(CorpusOptions):
    USUAL_FOR_LINES: ClassVar[str] = "rule,word-pairs,context,classes,orientation,bigrams"
    USUAL_FOR_WORDS: ClassVar[Mapping[str, Any]] = {}

    given: frozenset[str] = field(default=frozenset(), repr=False)  # the options that the user set

    def __post_init__(self) -> None:
        super().__post_init__()
        check_at_least("the number of --sparse templates", len(self.templates_for("phrase")), 1)

    @property
    def suits_words(self) -> bool:
        """The other guards, and the other updates, are for rules and their search."""
        return self.guard in ("jackknife", "none")

    def for_words(self) -> Self:
        return replace(
            self, **{x: y for x, y in self.USUAL_FOR_WORDS.items() if x not in self.given}
        )

    def templates_for(self, kind: str) -> list[str]:
        """Those that can fire in this kind of model."""
        usual = "letters" if kind == "words" else self.USUAL_FOR_LINES
        templates = templates_named(usual if self.sparse is None else self.sparse, self.budget)
        if kind == "hiero" and not (templates := [x for x in templates if not joins_phrases(x)]):
            raise InputError("these --sparse templates join phrases, and a Hiero model has none")
        return templates


class ExpectedMetric(_Settings, ExpectedMetricOptions):
    USUAL_FOR_WORDS: ClassVar[Mapping[str, Any]] = {
        "alpha": 1.0,
        "l2": 2.0,
        "folds": 10,
        "min_count": 10,
    }


class MaxViolation(_Settings, MaxViolationOptions):
    # A perceptron that sees single words learns the accidents of each reference.
    USUAL_FOR_LINES: ClassVar[str] = "classes,orientation,bigrams"
    USUAL_FOR_WORDS: ClassVar[Mapping[str, Any]] = {
        "step": 0.01,
        "dense_step": 0.003,
        "margin": 3.0,
        "epochs": 3,
        "folds": 10,
        "min_count": 10,
    }

    @property
    def suits_words(self) -> bool:
        return super().suits_words and self.update == "max-violation"

    @property
    def is_forced(self) -> bool:
        """Whether it moves toward derivations of the reference, rather than within k-best lists."""
        return self.update != "local"


SparseSettings = ExpectedMetric | MaxViolation
SETTINGS: dict[str, type[SparseSettings]] = {"maxvio": MaxViolation, "xbleu": ExpectedMetric}


def settings_of(method: str, arguments: Arguments) -> SparseSettings:
    """`maxvio --update risk` stands for `xbleu`, with the options that the two share."""
    settings = replace(arguments.part(SETTINGS[method]), given=frozenset(arguments.given))
    if isinstance(settings, MaxViolation) and settings.update == "risk":
        return replace(arguments.part(ExpectedMetric), given=settings.given)
    return settings
