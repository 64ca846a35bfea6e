"""Features that are computed from the lists themselves, as `--add` names them."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from hopefear.errors import InputError, check_choice
from hopefear.lists.lists import NbestLists
from hopefear.metrics.consensus import consensus
from hopefear.metrics.metric import METRICS, Metric
from hopefear.options.scoring import ScoringOptions
from hopefear.runtime.arrays import Floats, Ints
from hopefear.runtime.parallel import Workers
from hopefear.text.repairs import Repairs
from hopefear.text.store import Texts
from hopefear.text.tokenizers import Tokenizer

_UNITS = {"words": "none", "length": "none", "chars": "char", "characters": "char"}
_PER_LENGTH = re.compile(rf"(.+)/({'|'.join(_UNITS)})(?:\^(\d(?:\.\d*)?|\.\d+))?")
_CONSENSUS = re.compile(r"consensus(?::(.*))?")
_TEXTS_AT_A_TIME = 50_000


class PerLength(NamedTuple):
    """A feature divided by the candidate's length to some power."""

    feature: str
    unit: str
    exponent: float | None  # None: to be tuned

    @classmethod
    def parse(cls, request: str) -> "PerLength | None":
        match = _PER_LENGTH.fullmatch(request)
        return match and cls(match[1], match[2], float(match[3]) if match[3] else None)

    @property
    def name(self) -> str:
        return f"{self.feature}/{self.unit}"

    def parts(self, lists: NbestLists) -> tuple[Floats, Floats]:
        """The values and the lengths, where an empty candidate has length 1."""
        values = lists.features.column(self.feature, lists.source)
        return values, np.maximum(_lengths(lists.texts, self.unit), 1.0)


def name_of(request: str) -> str:
    """Check a request, and return the name of the feature that it adds."""
    if ratio := PerLength.parse(request):
        return ratio.name
    if match := _CONSENSUS.fullmatch(request):
        check_choice("metric", match[1] or "chrf", METRICS)
    elif request not in (*_UNITS, "rank"):
        raise InputError(
            f"cannot --add {request}; choose from words, chars, rank, FEATURE/words, "
            "FEATURE/chars, consensus and consensus:METRIC"
        )
    return request


def with_derived(
    lists: NbestLists, requests: Sequence[str], scoring: Mapping[str, Any], workers: Workers
) -> NbestLists:
    """`scoring` holds the options of the metric for a consensus that names none."""
    for request in requests:
        if ratio := PerLength.parse(request):
            values, lengths = ratio.parts(lists)
            column = values / lengths ** (1.0 if ratio.exponent is None else ratio.exponent)
        elif match := _CONSENSUS.fullmatch(request):
            options: Any = {"metric": match[1]} if match[1] else {"metric": "chrf", **scoring}
            metric = Metric.of(ScoringOptions(**options), lists.texts, [lists.texts])
            metric = replace(metric, repairs=Repairs.needed(lists.texts, []))
            column = consensus(metric, lists.texts, lists.starts, lists.repeats, workers)
        elif request == "rank":
            column = lists.pooled.ranks_in_file[lists.origins].astype(np.float64) + 1
        else:
            column = _lengths(lists.texts, request).astype(np.float64)
        lists = replace(lists, features=lists.features.with_column(name_of(request), column))
    return lists


def _lengths(texts: Texts, unit: str) -> Ints:
    """Count words, or characters other than spaces, after joining any subword pieces."""
    repairs = Repairs.needed(texts, [])
    tokenizer = Tokenizer(_UNITS[unit])
    part_starts = range(0, len(texts), _TEXTS_AT_A_TIME)
    parts = (texts.take(slice(at, at + _TEXTS_AT_A_TIME)) for at in part_starts)
    return np.concatenate([tokenizer(repairs(part)).lengths for part in parts])
