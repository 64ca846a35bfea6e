"""The options for reading n-best lists, and those of `rerank` and `export`."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import Annotated, Any

from hopefear.options.declaring import NAMES, Arguments, Option, Options
from hopefear.options.scoring import MissingOptions
from hopefear.options.types import Nbest, WeightsLike

_FORMATS = (
    "moses", "cdec", "joshua", "zmert", "marian", "fairseq", "espnet", "kaldi", "ctranslate2",
    "opennmt", "json", "nemo", "tsv", "csv", "parquet",
)  # fmt: skip
NBEST = Option("n-best files or folders; several are pooled", "NBEST", {"type": Path, "nargs": "+"})
_LAYOUT = Option(
    "the text alone, `id text`, `text (id)` or JSON", choices=("text", "kaldi", "trn", "jsonl")
)


@dataclass(frozen=True, kw_only=True)
class FormatOptions(Options):
    title = "reading the lists, by default as their content shows"

    format: Annotated[str | None, Option("the format", choices=_FORMATS, is_open=True)] = None
    id: Annotated[str | None, Option("the field that holds the sentence id", "FIELD")] = None
    text: Annotated[str | None, Option("the field that holds the candidate's text", "FIELD")] = None
    per_sentence: Annotated[
        int | None, Option("rows have no ids, and K in turn share one", "K", least=1)
    ] = None


@dataclass(frozen=True, kw_only=True)
class FeatureOptions(MissingOptions):
    title = "features"

    fields: Annotated[
        Sequence[str] | None,
        Option(
            "the fields to use as features",
            "A,B,...",
            NAMES,
            usual="every numeric one but ids, groups and labels",
            flags="--features",
        ),
    ] = None
    features: Annotated[
        Any,
        Option(
            "join scores: one per line of `export`, `id rank score` lines, or an ARPA model's",
            "NAME=FILE",
            {"action": "named files"},
            flags="--feature",
        ),
    ] = None
    add: Annotated[
        Sequence[str],
        Option(
            "derive words, chars, rank, consensus, or FEATURE/words to a tuned power",
            "FEATURE",
            NAMES,
        ),
    ] = ()
    zero_if_absent: Annotated[
        Sequence[str],
        Option(
            "sparse features, which are 0 and not missing where a candidate leaves them out",
            "A,B*,...",
            NAMES,
        ),
    ] = ()


@dataclass(frozen=True)
class RerankArguments(FormatOptions, FeatureOptions, Arguments):
    nbest: Annotated[Nbest, NBEST]
    weights: Annotated[
        WeightsLike, Option("weights, as written by `tune`, Moses or cdec", flags="--weights")
    ]
    _: KW_ONLY
    output: Annotated[
        str | None, _LAYOUT._replace(usual="text if the ids count up, else kaldi")
    ] = None


@dataclass(frozen=True)
class ExportArguments(FormatOptions, Arguments):
    nbest: Annotated[Nbest, NBEST]
    _: KW_ONLY
    output: Annotated[str | None, _LAYOUT._replace(usual="text")] = None
