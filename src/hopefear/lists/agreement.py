"""The consensus features of `--add`: MBR and voting, plain or weighted by a score."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np

from hopefear.errors import InputError, listed
from hopefear.files.decimals import to_number
from hopefear.lists.candidates import number_ids
from hopefear.lists.categories import Labels
from hopefear.lists.lists import NbestLists
from hopefear.lists.reading import ReaderOptions
from hopefear.metrics.consensus import consensus, expected_gains, short_text_bleu, summed_votes
from hopefear.metrics.metric import METRICS, Metric
from hopefear.metrics.scores import BLEU
from hopefear.options.scoring import ScoringOptions
from hopefear.runtime.arrays import Floats, Ints, owners_of
from hopefear.runtime.parallel import Workers
from hopefear.text.repairs import Repairs
from hopefear.text.store import Texts

_REQUEST = re.compile(
    r"(?P<name>consensus(?::(?P<over>[^@]*))?(?:@(?P<score>.+?))?)"
    r"(?(score)(?:/(?P<temperature>-?[\d.]+(?:e[-+]?\d+)?))?)"
)
_TEXT = "text"


class Consensus(NamedTuple):
    """A request of the form `consensus[:METRIC][:FIELD][@SCORE[/TEMPERATURE]]`."""

    name: str
    metric: str | None  # None: the usual one for the text, and equality for a field
    field: str | None
    score: str | None  # a candidate's vote is in proportion to exp(score / temperature)
    temperature: float | None  # None: to be tuned

    @classmethod
    def parse(cls, request: str) -> "Consensus | None":
        if not (match := _REQUEST.fullmatch(request)):
            return None
        metric, _, field = (over := match["over"] or "").partition(":")
        if over and metric.lower() not in METRICS:
            metric, field = "", over
        temperature = to_number(match["temperature"] or "")
        if match["temperature"] and not temperature:
            raise InputError(f"the temperature in --add {request} must be a number other than 0")
        metric = metric.lower() or ("chrf" if match["over"] == "" else "")
        return cls(match["name"], metric or None, field or None, match["score"], temperature)

    def columns(
        self,
        lists: NbestLists,
        temperatures: Sequence[float],
        reading: ReaderOptions,
        workers: Workers,
    ) -> Floats:
        """Return (temperatures, candidates)."""
        votes, starts, texts = lists.repeats, lists.starts, lists.texts
        if self.field:
            answers, names = self._labels(lists)
            # Candidates without an answer do not agree with each other.
            votes = votes * (answers >= 0)
            if not self.metric:
                return self._votes(lists, _by_value(names)[answers], votes, temperatures)
            texts = Texts.of([*names, ""]).take(answers)
        metric = self._metric(texts, reading)
        if self.score is None:
            return consensus(metric, texts, starts, votes, workers)[None]
        shares = self._shares(lists, votes, temperatures)
        return expected_gains(metric, texts, starts, shares, workers)

    def _votes(
        self, lists: NbestLists, answers: Ints, votes: Ints, temperatures: Sequence[float]
    ) -> Floats:
        starts = lists.starts
        if self.score:
            return summed_votes(answers, starts, self._shares(lists, votes, temperatures))
        # Whole votes are added up before they are divided, so that ties stay ties.
        sizes = np.add.reduceat(lists.repeats, starts[:-1]).repeat(np.diff(starts))
        return np.asarray(summed_votes(answers, starts, votes[None]) / sizes)

    def _labels(self, lists: NbestLists) -> Labels:
        fields = lists.pooled.fields
        if self.field not in fields and self.field != _TEXT:
            raise InputError(
                f"--add {self.name} names neither a metric ({', '.join(METRICS)}) nor a field of "
                f"{lists.source} ({listed([*fields] or [_TEXT], 20)})"
            )
        return Labels.of(fields.get(self.field or _TEXT, lists.pooled.texts)).take(lists.origins)

    def _metric(self, texts: Texts, reading: ReaderOptions) -> Metric:
        pinned = reading.conventions.get(self.metric, {}) if self.metric else reading.scoring
        options: Any = {"metric": self.metric or "chrf", **pinned}
        metric = Metric.of(ScoringOptions(**options), texts, [texts])
        if metric.scorer.kind == BLEU:
            metric = replace(metric, definition=replace(metric.definition, count=short_text_bleu))
        return replace(metric, repairs=Repairs.needed(texts, []))

    def _shares(self, lists: NbestLists, votes: Ints, temperatures: Sequence[float]) -> Floats:
        sentences, firsts = owners_of(lists.starts), lists.starts[:-1]
        scaled = lists.score_as_read(self.score or "") / np.array(temperatures)[:, None]
        scaled[:, votes == 0] = np.finfo(np.float64).min / 2
        masses = votes * np.exp(scaled - np.maximum.reduceat(scaled, firsts, 1)[:, sentences])
        return np.asarray(masses / np.maximum(np.add.reduceat(masses, firsts, 1), 1)[:, sentences])


def _by_value(names: list[str]) -> Ints:
    """Number the answers so that `18` and `18.0` agree. The last number is a blank's."""
    return number_ids([*map(_value_of, names), None])[0]


def _value_of(name: str) -> Decimal | str:
    number = to_number(name)
    # Unlike floats, decimals keep long integers apart.
    is_finite = number is not None and math.isfinite(number)
    return Decimal(name.replace("\N{MINUS SIGN}", "-")) if is_finite else name
