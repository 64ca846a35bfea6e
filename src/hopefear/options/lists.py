"""The options for reading n-best lists, and those of `rerank` and `export`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from hopefear.options.declaring import NAMES, PATH, Arguments, Option, Options, argument, option
from hopefear.options.scoring import MissingOptions
from hopefear.options.types import Lines, Nbest, WeightsLike

RANKING_FORMATS = ("trec", "svmlight")
_FORMATS = (
    "moses", "cdec", "joshua", "zmert", "marian", "fairseq", "espnet", "kaldi", "ctranslate2",
    "opennmt", "json", "nemo", "tsv", "csv", "parquet", "systems", *RANKING_FORMATS,
)  # fmt: skip
NBEST = Option(
    "n-best files or folders, which are pooled; or runs, which are joined",
    "NBEST",
    {"type": Path, "nargs": "+"},
)
_WEIGHTS = Option(
    "weights, as written by `tune`, Moses or cdec",
    usual="a consensus alone, from --add; for runs, reciprocal rank fusion",
    flags="--weights",
)
_SOURCE = Option(
    "for hf:MODEL, a file or field with each sentence's source or prompt",
    "SRC",
    PATH,
    usual="a field such as `source` or `prompt`",
)
_LAYOUT = Option(
    "the text alone, `id text`, `text (id)` or JSON", choices=("text", "kaldi", "trn", "jsonl")
)


class FormatOptions(Options):
    title = "reading the lists, by default as their content shows"

    format: str | None = option(None, "the format", choices=_FORMATS, is_open=True)
    id: str | None = option(None, "the field that holds the id of the sentence or query", "FIELD")
    text: str | None = option(
        None, "the field that holds the candidate's text, or the document's id", "FIELD"
    )
    per_sentence: int | None = option(
        None, "rows have no ids, and K in turn share one", "K", least=1
    )


class FeatureOptions(MissingOptions):
    title = "features"

    missing: str = option(
        "error",
        "what a missing score is: refused, a reason to lose, or the lowest in its list",
        choices=("error", "worst", "min"),
    )
    fields: Sequence[str] | None = option(
        None,
        "the fields to use as features",
        "A,B,...",
        NAMES,
        usual="every numeric one but ids, groups and labels",
        flags="--features",
    )
    categorical: Sequence[str] = option(
        (),
        "fields that get a weight for each of their values",
        "A,B,...",
        NAMES,
        usual="one such as `system` or `model`",
    )
    features: Any = option(
        None,
        "join scores: one per line of `export`, `id rank score` lines, an ARPA model's, "
        "or a pretrained model's as NAME=hf:MODEL. A --model takes the last, or FILE.py:FUNCTION",
        "NAME=FILE",
        {"action": "named files"},
        flags="--feature",
    )
    add: Sequence[str] = option(
        (),
        "derive words, chars, log-tokens, rank, FEATURE/words, "
        "or consensus[:METRIC][:FIELD][@FEATURE]",
        "FEATURE",
        NAMES,
    )
    normalize: Sequence[str] = option(
        (),
        "put scores on one scale within each list",
        "[NAME=]METHOD",
        NAMES,
        usual="min-max to tune on runs",
        choices=("z-score", "min-max", "rank", "none"),
        is_open=True,
    )
    zero_if_absent: Sequence[str] = option(
        (),
        "sparse features, which are 0 and not missing where a candidate leaves them out",
        "A,B*,...",
        NAMES,
    )


class FusionOptions(Options):
    title = "rankings"

    fusion: str | None = option(
        None,
        "what to weigh: each retriever's scores, its reciprocal ranks, or both",
        usual="both; scores for SVMlight",
        choices=("scores", "ranks", "both"),
    )
    rrf_k: float = option(60, "a reciprocal rank is 1 / (K + rank)", "K", least=0)
    distances: Sequence[str] = option(
        (),
        "the runs or fields in which lower is better",
        "A,B,...",
        NAMES,
        usual="those that the judgements show to be such",
    )


class RerankArguments(FormatOptions, FeatureOptions, FusionOptions, Arguments):
    nbest: Nbest = argument(NBEST, kw_only=False)
    weights: WeightsLike | None = argument(_WEIGHTS, default=None, kw_only=False)
    top: int | None = option(None, "list the best K, with their total scores", "K", least=1)
    output: str | None = option(
        None,
        "the text alone, `id text`, `text (id)`, JSON or a TREC run",
        usual="trec for runs; jsonl with --top; text if the ids count up, else kaldi",
        choices=(*_LAYOUT.choices, "trec"),
    )
    source: Lines | None = option(None, _SOURCE)


class RerankerArguments(FormatOptions, FeatureOptions, FusionOptions, Arguments):
    weights: WeightsLike | None = argument(_WEIGHTS, default=None, kw_only=False)


class ExportArguments(FormatOptions, FeatureOptions, Arguments):
    nbest: Nbest = argument(NBEST, kw_only=False)
    weights: WeightsLike | None = option(None, "list the features of these weights, and totals")
    output: str | None = option(None, _LAYOUT, usual="jsonl with features, else text")
    source: Lines | None = option(None, _SOURCE)
