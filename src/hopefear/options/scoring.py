"""The options of metrics, `score` and `compare`."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from hopefear.options.declaring import PATHS, REPEATED, Arguments, Option, Options, argument, option
from hopefear.options.types import FilePath, Hypotheses, MetricFunction, References, Run

_METRICS = ("bleu", "chrf", "ter", "wer", "mwer", "cer", "per", "ser", "FILE.py:FUNCTION")
RANKING_METRICS = ("ndcg@K", "mrr", "map", "precision@K", "recall@K", "success@K")
TOKENIZERS = ("none", "13a", "intl", "zh", "char")
REFERENCES = Option(
    "references, one per sentence: a file for each set, or a field of the lists; or qrels",
    "REF",
    PATHS,
    flags="--ref",
)
_GRADES = Option("the field of the qrels that holds grades", "FIELD", usual="one such as `label`")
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


class RelevanceOptions(Options):
    """For verbs that take rankings too. It stands before `MetricOptions` among their bases."""

    title = MetricOptions.title

    metric: str | MetricFunction | None = option(
        None,
        "what to measure",
        cli={"type": "metric"},
        usual="bleu; ndcg@10 for rankings; wer to tune speech output",
        choices=(*_METRICS, *RANKING_METRICS),
        is_open=True,
    )
    min_relevance: float | None = option(
        None, "the lowest grade that is relevant, except in nDCG", "GRADE", usual="any above 0"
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


class ScoreArguments(RelevanceOptions, ScoringOptions, MissingOptions, Arguments):
    hypotheses: Hypotheses | Run = argument(
        "one line per sentence, or a run; - for stdin", "HYP", kw_only=False
    )
    references: References = argument(REFERENCES, kw_only=False)
    gain: str | None = option(None, _GRADES)


class CompareArguments(
    SignificanceOptions, RelevanceOptions, ScoringOptions, MissingOptions, Arguments
):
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
        usual="the first three; for runs, ndcg@10, mrr and map",
        choices=(*_METRICS, *RANKING_METRICS),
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
    gain: str | None = option(None, _GRADES)
    metric: str | MetricFunction | None = option(None, "just one metric", flags=None)
