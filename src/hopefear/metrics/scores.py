"""Scores of summed statistics, on the 0-100 scale.

Every row of statistics begins with the hypothesis length and the reference length. Then come:

    BLEU        matches of orders 1-4, hypothesis n-grams of orders 1-4
    chrF        matches, hypothesis n-grams and reference n-grams, each of orders 1-6
    error rate  errors, and what they are counted against
    mean        a value in fixed point: its high bits, 1, and its low bits

chrF's may end with further pairs of lengths, in other units.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from hopefear.runtime.arrays import FloatMatrix, Floats, Int32Array
from hopefear.runtime.kernel import inlined, kernel

BLEU, CHRF, ERROR_RATE, MEAN = range(4)
HYPOTHESIS_LENGTH, REFERENCE_LENGTH, MATCHES = range(3)
ERRORS, CHANCES = VALUE, COUNT = 2, 3
LOW_BITS, WORD_BITS = 4, 29
_WORD = 2.0**WORD_BITS
BLEU_ORDER, CHRF_ORDER = 4, 6
_CHRF_BETA = 2
_CHRF_COLUMNS = MATCHES + 3 * CHRF_ORDER
# chrF never rises faster than the length, so this power of it always outweighs that.
_VERBOSITY_POWER = 3
_ROWS_IN_CACHE = 4096


class Scorer(NamedTuple):
    """How statistics become a score. Kernels take this, since a function would not cache."""

    kind: int
    sign: float = 1.0  # -1 if lower is better
    unit: float = 1.0  # of a mean's fixed point
    longest: float = math.inf  # the length ratio past which chrF is penalised

    def gains(self, statistics: ArrayLike, background: Floats | None = None) -> Floats:
        """Return the gain of each row, plus `background`: the score, negated if lower is better."""
        rows = np.asarray(statistics)
        gains = np.empty(len(rows))
        for first in range(0, len(rows), _ROWS_IN_CACHE):
            part = slice(first, first + _ROWS_IN_CACHE)
            base = 0 if background is None else background
            totals = np.add(rows[part], base, dtype=float, order="C")
            _gains(self, totals, gains[part])
        return gains

    def gain(self, totals: ArrayLike) -> float:
        return float(self.gains(np.reshape(totals, (1, -1)))[0])

    def score(self, totals: ArrayLike) -> float:
        return self.sign * self.gain(totals) + 0.0

    def gradient(self, totals: Floats) -> Floats:
        """How the gain changes with each total, by central differences."""
        steps = np.diag(1e-6 * np.maximum(np.abs(totals), 1e-3))
        # A total of 0 is a corner of some scores, and negative counts mean nothing.
        steps[totals == 0] *= self.kind == MEAN
        rises = self.gains(totals + steps) - self.gains(totals - steps)
        return np.asarray(rises / np.maximum(2 * steps.diagonal(), 1e-300))


def mean_statistics(values: Floats, lengths: ArrayLike, sign: float) -> tuple[Int32Array, Scorer]:
    """Make a metric of one value per candidate. Fixed point keeps its sums exact in any order."""
    # 29 bits a word leave room for the difference of two values.
    unit = math.ldexp(1.0, math.frexp(float(np.abs(values).max()))[1] - WORD_BITS)
    low, high = np.modf(values / unit)
    statistics = np.ones((len(values), 5), np.int32)
    statistics[:, :VALUE], statistics[:, VALUE] = lengths, high
    statistics[:, LOW_BITS] = np.rint(low * _WORD)
    return statistics, Scorer(MEAN, sign, unit)


@inlined
def gain_of(scorer: Scorer, totals: Floats) -> float:
    """The one switch between metrics. Higher is better."""
    if scorer.kind == BLEU:
        return _bleu(totals)
    if scorer.kind == CHRF:
        return _chrf(totals) * _verbosity_penalty(scorer, totals)
    if scorer.kind == MEAN:
        value = totals[VALUE] + totals[LOW_BITS] / _WORD
        return float(scorer.sign * scorer.unit * value / totals[COUNT])
    return -_error_rate(totals)


@kernel
def _gains(scorer: Scorer, rows: FloatMatrix, gains: Floats) -> None:
    for row in range(len(rows)):
        gains[row] = gain_of(scorer, rows[row])


@kernel
def highest_length_ratio(scorer: Scorer, totals: Floats) -> tuple[float, int]:
    """Also return the column that holds the output's length in that ratio's unit."""
    return _highest_length_ratio(scorer, totals)


@inlined
def _highest_length_ratio(scorer: Scorer, totals: Floats) -> tuple[float, int]:
    highest = totals[HYPOTHESIS_LENGTH] / max(totals[REFERENCE_LENGTH], 1.0), HYPOTHESIS_LENGTH
    for at in range(_CHRF_COLUMNS, len(totals) if scorer.kind == CHRF else 0, 2):
        ratio = totals[at] / max(totals[at + 1], 1.0)
        highest = (ratio, at) if ratio > highest[0] else highest
    return highest


@inlined
def _verbosity_penalty(scorer: Scorer, totals: Floats) -> float:
    if scorer.longest == math.inf:
        return 1.0
    ratio, _ = _highest_length_ratio(scorer, totals)
    return float(min(scorer.longest / ratio, 1) ** _VERBOSITY_POWER)


@inlined
def _bleu(totals: Floats) -> float:
    if totals[MATCHES] <= 0:
        return 0.0
    matched, guessed, credit = 1.0, 1.0, 1.0
    for order in range(BLEU_ORDER):
        matches = totals[MATCHES + order]
        if matches <= 0:
            # sacreBLEU's default smoothing: half a match, then a quarter, and so on.
            credit /= 2
            matches = credit
        matched *= matches
        guessed *= totals[MATCHES + BLEU_ORDER + order]
    if guessed <= 0:
        return 0.0
    precision = 100 * math.sqrt(math.sqrt(matched / guessed))
    if totals[HYPOTHESIS_LENGTH] >= totals[REFERENCE_LENGTH]:
        return precision
    return precision * math.exp(1 - totals[REFERENCE_LENGTH] / totals[HYPOTHESIS_LENGTH])


@inlined
def _chrf(totals: Floats) -> float:
    precision, recall, orders = 0.0, 0.0, 0
    for at in range(MATCHES, MATCHES + CHRF_ORDER):
        guessed, wanted = totals[at + CHRF_ORDER], totals[at + 2 * CHRF_ORDER]
        if guessed > 0 and wanted > 0:
            precision += totals[at] / guessed
            recall += totals[at] / wanted
            orders += 1
    if precision + recall <= 0:
        return 0.0
    precision, recall, weight = precision / orders, recall / orders, _CHRF_BETA * _CHRF_BETA
    return 100 * ((1 + weight) * precision * recall / (weight * precision + recall))


@inlined
def _error_rate(totals: Floats) -> float:
    if totals[CHANCES] > 0:
        return float(100 * totals[ERRORS] / totals[CHANCES])
    return 100.0 if totals[ERRORS] > 0 else 0.0


@dataclass(frozen=True)
class Score:
    metric: str
    score: float  # on the 0-100 scale
    higher_is_better: bool
    length_ratio: float | None  # output over reference tokens; None if the references are blank
    sentences: int
    signature: str
    edits: dict[str, int] | None = None  # for WER: substitutions, insertions, deletions, words

    @classmethod
    def of(cls, label: str, signature: str, scorer: Scorer, statistics: Int32Array) -> Self:
        """Score one row of statistics per sentence."""
        totals = statistics.sum(axis=0, dtype=np.float64)
        produced, wanted = totals[[HYPOTHESIS_LENGTH, REFERENCE_LENGTH]].tolist()
        ratio = produced / wanted if wanted else None
        return cls(label, scorer.score(totals), scorer.sign > 0, ratio, len(statistics), signature)

    def __float__(self) -> float:
        return self.score

    @property
    def gain(self) -> float:
        """The score, negated if lower is better."""
        return self.score if self.higher_is_better else -self.score

    @property
    def digits(self) -> int:
        """Two decimals suit a scale of 100; a user's gain may run from 0 to 1."""
        return 4 if self.length_ratio is None and abs(self.score) <= 1 else 2

    @property
    def rounded(self) -> str:
        return f"{self.score:.{self.digits}f}"
