"""Features that are computed from the lists themselves, as `--add` names them."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from hopefear.errors import InputError
from hopefear.lists.agreement import Consensus
from hopefear.lists.lists import NbestLists
from hopefear.lists.reading import ReaderOptions
from hopefear.runtime.arrays import Floats, Ints
from hopefear.runtime.parallel import Workers
from hopefear.text.repairs import Repairs
from hopefear.text.store import Texts
from hopefear.text.tokenizers import Tokenizer, suited_tokenizer

LOG_TOKENS = "log-tokens"
_UNITS = {"words": "none", "length": "none", "chars": "char", "characters": "char"}
_PER_LENGTH = re.compile(rf"(.+)/({'|'.join(_UNITS)})(?:\^(\d(?:\.\d*)?|\.\d+))?")
_TEXTS_AT_A_TIME = 50_000


class PerLength(NamedTuple):
    """A feature divided by the candidate's length to some power."""

    score: str
    unit: str
    exponent: float | None  # None: to be tuned

    @classmethod
    def parse(cls, request: str) -> "PerLength | None":
        match = _PER_LENGTH.fullmatch(request)
        return match and cls(match[1], match[2], float(match[3]) if match[3] else None)

    @property
    def name(self) -> str:
        return f"{self.score}/{self.unit}"

    def parts(self, lists: NbestLists) -> tuple[Floats, Floats]:
        """The values and the lengths, where an empty candidate has length 1."""
        values = lists.score_as_read(self.score)
        return values, np.maximum(_lengths(lists.texts, _UNITS[self.unit]), 1.0)


@lru_cache
def parse_request(request: str) -> PerLength | Consensus | None:
    """None stands for a plain count."""
    # In `consensus@lm/words`, the score that weighs the votes is `lm/words`.
    consensus = Consensus.parse(request)
    if found := (consensus if consensus and consensus.score else PerLength.parse(request)):
        return found
    if not consensus and request not in (*_UNITS, "rank", LOG_TOKENS):
        raise InputError(
            f"cannot --add {request}; choose from words, chars, log-tokens, rank, FEATURE/words, "
            "FEATURE/chars, consensus, consensus:METRIC, consensus:FIELD and consensus@FEATURE"
        )
    return consensus


def name_of(request: str) -> str:
    """Check a request, and return the name of the feature that it adds."""
    derived = parse_request(request)
    return derived.name if derived else request


def consensus_requests(requests: Sequence[str]) -> list[Consensus]:
    return [each for each in map(parse_request, requests) if isinstance(each, Consensus)]


def inputs_of(requests: Sequence[str]) -> list[str]:
    """The features that these are made from."""
    return [each.score for each in map(parse_request, requests) if each and each.score]


def with_derived(lists: NbestLists, reading: ReaderOptions, workers: Workers) -> NbestLists:
    for request in reading.add:
        column = column_for(request, lists, reading, workers)
        lists = replace(lists, features=lists.features.with_column(name_of(request), column))
    return lists


def column_for(request: str, lists: NbestLists, reading: ReaderOptions, workers: Workers) -> Floats:
    """An exponent or a temperature that is left open is 1."""
    derived = parse_request(request)
    if isinstance(derived, PerLength):
        values, lengths = derived.parts(lists)
        return values / lengths ** (1.0 if derived.exponent is None else derived.exponent)
    if isinstance(derived, Consensus):
        if reading.tunes and derived.score and derived.temperature is None:
            return np.zeros(len(lists.origins))  # tuning compares the pairs once, for all it tries
        return np.asarray(derived.columns(lists, [derived.temperature or 1.0], reading, workers)[0])
    if request == "rank":
        return lists.pooled.ranks_in_file[lists.origins].astype(np.float64) + 1
    if request == LOG_TOKENS:
        tokenize = reading.conventions.get("bleu", {}).get("tokenize")
        return np.log1p(_lengths(lists.texts, tokenize or suited_tokenizer(lists.texts)))
    return _lengths(lists.texts, _UNITS[request]).astype(np.float64)


def _lengths(texts: Texts, tokenize: str) -> Ints:
    """Count tokens, after joining any subword pieces."""
    repairs = Repairs.needed(texts, [])
    tokenizer = Tokenizer(tokenize)
    part_starts = range(0, len(texts), _TEXTS_AT_A_TIME)
    parts = (texts.take(slice(at, at + _TEXTS_AT_A_TIME)) for at in part_starts)
    return np.concatenate([tokenizer(repairs(part)).lengths for part in parts])
