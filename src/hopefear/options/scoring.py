"""The options of metrics, `score` and `compare`."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Annotated, Any

from hopefear.options.declaring import PATHS, REPEATED, Arguments, Option, Options
from hopefear.options.types import Hypotheses, MetricFunction, References

_METRICS = ("bleu", "chrf", "ter", "wer", "mwer", "cer", "per", "ser", "FILE.py:FUNCTION")
TOKENIZERS = ("none", "13a", "intl", "zh", "char")
REFERENCES = Option(
    "references, one per sentence: a file for each set, or a field of the lists",
    "REF",
    PATHS,
    flags="--ref",
)
Seed = Annotated[int, Option("the seed of all random choices", "N", least=0)]


@dataclass(frozen=True, kw_only=True)
class MetricOptions(Options):
    title = "scoring"

    metric: Annotated[
        str | MetricFunction | None,
        Option(
            "what to measure",
            cli={"type": "metric"},
            usual="bleu; wer to tune speech output, and cer to train on characters",
            choices=_METRICS,
            is_open=True,
        ),
    ] = None
    lowercase: Annotated[bool, Option("ignore case")] = False
    strip_punctuation: Annotated[
        bool, Option("put spaces for punctuation, except within words and numbers")
    ] = False
    spaces: Annotated[
        bool | None, Option("whether CER counts spaces", usual="unless the script has none")
    ] = None


@dataclass(frozen=True, kw_only=True)
class ScoringOptions(MetricOptions):
    tokenize: Annotated[
        str | None,
        Option(
            "the tokeniser, as in sacreBLEU",
            usual="what suits the metric and the script",
            choices=TOKENIZERS,
        ),
    ] = None
    keyed: Annotated[
        bool | None,
        Option("whether lines have ids", usual="told from the content, where that is certain"),
    ] = None


@dataclass(frozen=True, kw_only=True)
class MissingOptions(Options):
    missing: Annotated[
        str, Option("what a missing score or sentence is", choices=("error", "worst"))
    ] = "error"

    @property
    def lenient(self) -> bool:
        return self.missing == "worst"


@dataclass(frozen=True, kw_only=True)
class SignificanceOptions(Options):
    test: Annotated[
        str, Option("the significance test", choices=("randomization", "bootstrap"))
    ] = "randomization"
    samples: Annotated[int, Option("how many the test draws", "N", least=2)] = 10_000
    seed: Seed = 0


@dataclass(frozen=True)
class ScoreArguments(ScoringOptions, MissingOptions, Arguments):
    hypotheses: Annotated[Hypotheses, Option("one line per sentence; - for stdin", "HYP")]
    references: Annotated[References, REFERENCES]


@dataclass(frozen=True)
class CompareArguments(SignificanceOptions, ScoringOptions, MissingOptions, Arguments):
    systems: Annotated[
        Mapping[str, Any],
        Option(
            "a system's outputs, one per optimiser run; the first system is the baseline",
            "NAME=RUN1,RUN2,...",
            REPEATED,
            flags="--system",
        ),
    ]
    references: Annotated[References, REFERENCES]
    _: KW_ONLY
    metrics: Annotated[
        Sequence[str | MetricFunction] | None,
        Option(
            "what to measure",
            "A,B,...",
            {"type": "metrics", "action": "extend"},
            usual="the first three",
            choices=_METRICS,
            is_open=True,
            flags="--metric",
        ),
    ] = None
    metric: Annotated[str | MetricFunction | None, Option("just one metric", flags=None)] = None
