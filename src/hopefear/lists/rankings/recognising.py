"""Telling rankings from n-best lists by their content, without importing their readers."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import pairwise
from numbers import Real
from pathlib import Path
from typing import Any

from xopen import xopen

from hopefear.files.dialects import TITLE_LINES
from hopefear.files.fields import DOCUMENT_FIELDS, QUERY_FIELDS, TEXT_FIELDS, find_field
from hopefear.files.lines import blocks_of, is_path
from hopefear.lists.arrays import is_frame
from hopefear.lists.listing import RankedListing
from hopefear.lists.weights import Weights
from hopefear.metrics.ranking import RankingMetric
from hopefear.options.declaring import Arguments, declared
from hopefear.options.lists import RANKING_FORMATS, FusionOptions

_SAMPLE_BYTES = 4096
_RUN_LINE = re.compile(r"\s*\S+\s+[Qq]0\s+\S+\s+\d+\s+\S*\d\S*(\s+\S+)?\s*")
_SVMLIGHT_LINE = re.compile(r"\s*[-+]?[\d.]+\s+qid:\S")
_BY_QUERY = re.compile(r'\s*\{\s*"[^"]+":\s*\{\s*"[^"\s]+":\s*-?\d')
_NO_NUMBER = re.compile(r'":\s*["\[]')
_JSON_KEY, _CELL_MARK = re.compile(r'"([\w. -]+)"\s*:'), re.compile(r'"?\s*[\t,;]\s*"?')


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
    if isinstance(given, RankedListing) or _is_of_ranx(given):
        return True
    if is_frame(given):
        return _name_documents(list(map(str, getattr(given, "column_names", given.columns))))
    if is_path(given):
        return _is_ranking_file(given)
    if isinstance(given, list | tuple) and given:
        first = given[0]
        is_record = isinstance(first, Mapping) and _name_documents(list(_keys_in(first)))
        return is_record or (not isinstance(first, list | tuple) and holds_rankings(first))
    if isinstance(given, Mapping) and given:
        first = next(iter(given.values()))
        if not isinstance(first, Mapping):
            return not isinstance(first, list | tuple) and holds_rankings(first)
        key, inner = next(iter(first.items()), ("", None))
        if isinstance(inner, Real):
            return " " not in str(key) and not find_field(map(str, first), TEXT_FIELDS)
        return isinstance(inner, Mapping) and holds_rankings(first)
    return False


def _is_of_ranx(value: Any) -> bool:
    return hasattr(value, "get_doc_ids_and_scores")


def _is_ranking_file(path: Any) -> bool:
    text = ""
    # Whatever goes wrong here, the reader will meet it too and say so.
    with suppress(Exception):
        if Path(path).is_file():
            with xopen(path, "rb", threads=0) as file:
                text = next(blocks_of(str(path), iter([file.read(_SAMPLE_BYTES)]))).data.decode()
    lines = [line for line in text.split("\n") if line.strip() and line[0] != "#"][:TITLE_LINES]
    if not lines or "|||" in text:
        return False
    if is_run(lines) or is_svmlight(lines):
        return True
    first = lines[0].strip()
    if _BY_QUERY.match(text) and not _NO_NUMBER.search(text):
        return True
    if first.startswith("{"):
        return first.endswith("}") and _name_documents(_JSON_KEY.findall(first))
    rows = [_CELL_MARK.split(line.strip().strip('"')) for line in lines]
    return any(len(x) == len(below) > 2 and _name_documents(x) for x, below in pairwise(rows))


def _keys_in(record: Mapping[Any, Any]) -> Iterator[str]:
    for name, value in record.items():
        yield str(name)
        inner = value[0] if isinstance(value, list | tuple) and value else value
        yield from _keys_in(inner) if isinstance(inner, Mapping) else ()


def _name_documents(names: Collection[str]) -> bool:
    has_both = find_field(names, DOCUMENT_FIELDS) and find_field(names, QUERY_FIELDS)
    return bool(has_both) and not find_field(names, TEXT_FIELDS)
