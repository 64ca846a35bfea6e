"""The options for reading n-best lists, and those of `rerank` and `export`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from hopefear.options.declaring import NAMES, Arguments, Option, Options, argument, option
from hopefear.options.scoring import MissingOptions
from hopefear.options.types import Nbest, WeightsLike

_FORMATS = (
    "moses", "cdec", "joshua", "zmert", "marian", "fairseq", "espnet", "kaldi", "ctranslate2",
    "opennmt", "json", "nemo", "tsv", "csv", "parquet", "systems",
)  # fmt: skip
NBEST = Option("n-best files or folders; several are pooled", "NBEST", {"type": Path, "nargs": "+"})
_LAYOUT = Option(
    "the text alone, `id text`, `text (id)` or JSON", choices=("text", "kaldi", "trn", "jsonl")
)


class FormatOptions(Options):
    title = "reading the lists, by default as their content shows"

    format: str | None = option(None, "the format", choices=_FORMATS, is_open=True)
    id: str | None = option(None, "the field that holds the sentence id", "FIELD")
    text: str | None = option(None, "the field that holds the candidate's text", "FIELD")
    per_sentence: int | None = option(
        None, "rows have no ids, and K in turn share one", "K", least=1
    )


class FeatureOptions(MissingOptions):
    title = "features"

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
        "join scores: one per line of `export`, `id rank score` lines, or an ARPA model's",
        "NAME=FILE",
        {"action": "named files"},
        flags="--feature",
    )
    add: Sequence[str] = option(
        (),
        "derive words, chars, rank, consensus, or FEATURE/words to a tuned power",
        "FEATURE",
        NAMES,
    )
    zero_if_absent: Sequence[str] = option(
        (),
        "sparse features, which are 0 and not missing where a candidate leaves them out",
        "A,B*,...",
        NAMES,
    )


class RerankArguments(FormatOptions, FeatureOptions, Arguments):
    nbest: Nbest = argument(NBEST, kw_only=False)
    weights: WeightsLike = argument(
        "weights, as written by `tune`, Moses or cdec", flags="--weights", kw_only=False
    )
    output: str | None = option(None, _LAYOUT, usual="text if the ids count up, else kaldi")


class ExportArguments(FormatOptions, Arguments):
    nbest: Nbest = argument(NBEST, kw_only=False)
    output: str | None = option(None, _LAYOUT, usual="text")
