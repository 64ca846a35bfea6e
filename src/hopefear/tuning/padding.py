"""Keeping the loop from padding its output.

chrF weighs recall above precision, and BLEU charges for a short output whether or not the source
has more to say. So either pays a decoder for filler. Reported scores are always the metric's own.
"""

import math
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from hopefear.errors import quoted
from hopefear.learners.length import shortened
from hopefear.learners.task import Learnt, Task
from hopefear.lists.problem import Problem
from hopefear.metrics.batch import columns
from hopefear.metrics.metric import Metric
from hopefear.metrics.scores import (
    BLEU,
    CHRF,
    REFERENCE_LENGTH,
    highest_length_ratio,
)
from hopefear.runtime.arrays import Int32Array, Ints, owners_of
from hopefear.text.store import Texts
from hopefear.text.tokenizers import Tokenizer, suited_tokenizer

_LONGEST = 1.05
# A low BLEU varies by a fifth between rounds, so their penalty is steeper than the learners'.
_POWER = 10
# A stock ending is that of so many lines, and so many times as frequent as in the references.
_MANY_LINES, _SHARE_OF_LINES, _OVERUSE = 10, 0.05, 3
_SHORTER = 0.95


@dataclass(frozen=True)
class _CountingWords(Metric):
    """Its statistics end with the two lengths by each of these, for the verbosity penalty."""

    splitters: tuple[Tokenizer, ...] = ()

    def _count(self, hypotheses: Texts, starts: Ints, shard: slice) -> Int32Array:
        bounds = starts[shard.start : shard.stop + 1]
        texts, lengths = hypotheses.take(slice(bounds[0], bounds[-1])), []
        for split in self.splitters:
            longest = np.max([split(x.take(shard)).lengths for x in self.references], axis=0)
            lengths += [split(texts).lengths, longest[owners_of(bounds - bounds[0])]]
        return columns(super()._count(hypotheses, starts, shard), *lengths)


def counting_words(metric: Metric) -> Metric:
    """chrF's own lengths are in characters, which hide a flood of short words."""
    if metric.scorer.kind != CHRF:
        return metric
    script = suited_tokenizer(metric.references[0])
    names = ("none", script) if script == "13a" else ()
    return _CountingWords(**vars(metric), splitters=tuple(map(Tokenizer, names)))


class Merit(NamedTuple):
    gain: float  # less what padding costs
    padding: str | None  # what is wrong with the output, if anything


@dataclass
class PaddingGuard:
    # The length ratio allowed. BLEU seldom gains by passing the references, so it is free at first.
    longest: float = math.inf
    _first_ratio: float | None = None

    def for_learning(self, problem: Problem) -> Problem:
        """chrF's own optimum is so long that its other weights would not suit a shorter output."""
        scorer = problem.pool.scorer
        if scorer.kind != CHRF:
            return problem
        return replace(
            problem, pool=replace(problem.pool, scorer=scorer._replace(longest=self.longest))
        )

    def restraining(self, learner: Callable[[Task], Learnt], task: Task) -> Learnt:
        """Run a learner, and keep its answer within the limit, which it may not have heeded."""
        learnt = learner(task)
        if self.longest == math.inf:
            return learnt
        return replace(learnt, weights=shortened(task, learnt.weights, self.longest))

    def judge(self, problem: Problem, output: Texts, statistics: Int32Array) -> Merit:
        """Judge a round's output. If growing gave it a stock ending, it must shrink again."""
        scorer, totals = problem.pool.scorer, statistics.sum(axis=0, dtype=np.float64)
        if scorer.kind not in (BLEU, CHRF) or not totals[REFERENCE_LENGTH]:
            return Merit(scorer.gain(totals), None)
        gain, padding = scorer.gain(totals), None
        if (ratio := highest_length_ratio(scorer, totals)[0]) > _LONGEST:
            gain *= (_LONGEST / ratio) ** _POWER
            padding = f"is {ratio:.2f} times as long as the references"
        if padding or scorer.kind == CHRF:
            self.longest = min(self.longest, _LONGEST)
        self._first_ratio = self._first_ratio or ratio
        ending, lines, allowed = _stock_ending(output, problem)
        if lines > allowed:
            gain, padding = gain * allowed / lines, f"ends {lines:,} lines with {quoted(ending)}"
            if ratio > self._first_ratio:
                self.longest = min(self.longest, _SHORTER * ratio)
        return Merit(gain, padding)


def _stock_ending(output: Texts, problem: Problem) -> tuple[str, int, float]:
    """The most overused ending, the lines that have it, and how many may."""
    ours, theirs = _endings(output), list(map(_endings, problem.references))
    anyhow = max(_MANY_LINES, _SHARE_OF_LINES * len(output))
    allowed = {x: max(anyhow, *(_OVERUSE * each[x] for each in theirs)) for x in ours}
    worst = max(ours, key=lambda ending: ours[ending] / allowed[ending], default="")
    return worst, ours[worst], allowed.get(worst, anyhow)


def _endings(texts: Texts) -> Counter[str]:
    words = (text.rsplit(maxsplit=2) for text in texts)
    return Counter(" ".join(each[-2:]) for each in words if len(each) > 2)
