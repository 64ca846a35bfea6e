"""The options of metrics, `score` and `compare`."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from hopefear.options.declaring import PATHS, REPEATED, Arguments, Option, Options, argument, option
from hopefear.options.types import FilePath, Hypotheses, MetricFunction, References

_METRICS = ("bleu", "chrf", "ter", "wer", "mwer", "cer", "per", "ser", "FILE.py:FUNCTION")
TOKENIZERS = ("none", "13a", "intl", "zh", "char")
REFERENCES = Option(
    "references, one per sentence: a file for each set, or a field of the lists",
    "REF",
    PATHS,
    flags="--ref",
)
SEED = Option("the seed of all random choices", "N", least=0)


class MetricOptions(Options):
    title = "scoring"

    metric: str | MetricFunction | None = option(
        None,
        "what to measure",
        cli={"type": "metric"},
        usual="bleu; wer to tune speech output, and cer to train on characters",
        choices=_METRICS,
        is_open=True,
    )
    lowercase: bool = option(False, "ignore case")
    strip_punctuation: bool = option(
        False, "put spaces for punctuation, except within words and numbers"
    )
    spaces: bool | None = option(
        None, "whether CER counts spaces", usual="unless the script has none"
    )


class ScoringOptions(MetricOptions):
    tokenize: str | None = option(
        None,
        "the tokeniser, as in sacreBLEU",
        usual="what suits the metric and the script",
        choices=TOKENIZERS,
    )
    keyed: bool | None = option(
        None, "whether lines have ids", usual="told from the content, where that is certain"
    )


class MissingOptions(Options):
    missing: str = option(
        "error", "what a missing score or sentence is", choices=("error", "worst")
    )

    @property
    def lenient(self) -> bool:
        return self.missing != "error"


class SignificanceOptions(Options):
    test: str = option(
        "randomization", "the significance test", choices=("randomization", "bootstrap")
    )
    samples: int = option(10_000, "how many the test draws", "N", least=2)
    seed: int = option(0, SEED)


class ScoreArguments(ScoringOptions, MissingOptions, Arguments):
    hypotheses: Hypotheses = argument("one line per sentence; - for stdin", "HYP", kw_only=False)
    references: References = argument(REFERENCES, kw_only=False)


class CompareArguments(SignificanceOptions, ScoringOptions, MissingOptions, Arguments):
    systems: Mapping[str, Any] = argument(
        "a system's outputs, one per optimiser run; the first system is the baseline",
        "NAME=RUN1,RUN2,...",
        REPEATED,
        flags="--system",
        kw_only=False,
    )
    references: References = argument(REFERENCES, kw_only=False)
    metrics: Sequence[str | MetricFunction] | None = option(
        None,
        "what to measure",
        "A,B,...",
        {"type": "metrics", "action": "extend"},
        usual="the first three",
        choices=_METRICS,
        is_open=True,
        flags="--metric",
    )
    group: FilePath | Iterable[Any] | None = option(
        None,
        "resample whole speakers or documents: a file, a field of the references, or one of these",
        "FILE",
        choices=("prefix", "none"),
        is_open=True,
    )
    metric: str | MetricFunction | None = option(None, "just one metric", flags=None)
