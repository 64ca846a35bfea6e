"""Telling rankings from n-best lists by their content, without importing their readers."""

import re
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from xopen import xopen

from hopefear.files.fields import DOCUMENT_FIELDS, TEXT_FIELDS, find_field
from hopefear.files.lines import is_path
from hopefear.lists.arrays import is_frame
from hopefear.lists.weights import Weights
from hopefear.metrics.ranking import RankingMetric
from hopefear.options.declaring import Arguments, declared
from hopefear.options.lists import RANKING_FORMATS, FusionOptions

_SAMPLE_BYTES = 4096
_RUN_LINE = re.compile(r"\s*\S+\s+[Qq]0\s+\S+\s+\d+\s+\S*\d\S*(\s+\S+)?\s*")
_SVMLIGHT_LINE = re.compile(r"\s*[-+]?[\d.]+\s+qid:\S")
_NAME = re.compile(r"[\w.-]+")
# Other fields that name a document may as well say where a sentence comes from.
_SURE_FIELDS = DOCUMENT_FIELDS[:7]


def is_run(lines: list[str]) -> bool:
    return 2 * sum(map(bool, map(_RUN_LINE.fullmatch, lines))) > len(lines)


def is_svmlight(lines: list[str]) -> bool:
    return any(map(_SVMLIGHT_LINE.match, lines[:3]))


def are_rankings(
    arguments: Arguments, given: Any, metrics: Sequence[Any] = (), weights: Weights | None = None
) -> bool:
    """Go by the metric, by what the weights were tuned on, by other options, or by the content."""
    options, settings = arguments.given, weights.settings if weights else {}
    if any(map(RankingMetric.parse, metrics)) or "fusion" in settings:
        return True
    if options.get("format") in RANKING_FORMATS:
        return True
    if arguments.given_of(FusionOptions) or "min_relevance" in options:
        return True
    if "requires" in settings or options.get("format") == "systems":
        return False
    is_trec = isinstance(options.get("output"), str) and options["output"] == "trec"
    if is_trec and "top" in declared(type(arguments)):
        return True
    # With these, a document's id may be the text that a winner is chosen for.
    if options.keys() & {"text", "loss", "add", "features", "per_sentence", "keyed"}:
        return False
    return not any(metrics) and holds_rankings(given)


def holds_rankings(given: Any) -> bool:
    """Whether these are surely runs, SVMlight, or records with a document's id and no text.

    A pipe is not looked into, since it can be read only once.
    """
    if is_frame(given):
        return _name_documents(list(map(str, getattr(given, "column_names", given.columns))))
    if is_path(given):
        return _is_ranking_file(given)
    if isinstance(given, list | tuple) and given:
        first = given[0]
        is_record = isinstance(first, Mapping) and _name_documents(list(map(str, first)))
        return is_record or (not isinstance(first, list | tuple) and holds_rankings(first))
    if isinstance(given, Mapping) and given:
        first = next(iter(given.values()))
        if not isinstance(first, Mapping):
            return (is_path(first) or is_frame(first)) and holds_rankings(first)
        inner = next(iter(first.values()), None)
        is_score = isinstance(inner, int | float) and not find_field(map(str, first), TEXT_FIELDS)
        return is_score or holds_rankings(first)
    return False


def _is_ranking_file(path: Any) -> bool:
    text = ""
    # Whatever goes wrong here, the reader will meet it too and say so.
    with suppress(Exception):
        if Path(path).is_file():
            with xopen(path, "rb", threads=0) as file:
                text = file.read(_SAMPLE_BYTES).decode("utf-8-sig", "replace")
    lines = [line for line in text.split("\n") if line.strip() and line[0] != "#"][:5]
    if not lines or "|||" in text:
        return False
    return is_run(lines) or is_svmlight(lines) or _name_documents(_NAME.findall(lines[0]))


def _name_documents(names: Collection[str]) -> bool:
    return bool(find_field(names, _SURE_FIELDS)) and not find_field(names, TEXT_FIELDS)
