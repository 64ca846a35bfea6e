"""Filling a cell by cube pruning: rules, times the items of one gap, times those of the other."""

import math
from typing import NamedTuple

import numpy as np

from hopefear.models.layout import FIRST_LM, LOST
from hopefear.runtime.arrays import Int32Array
from hopefear.runtime.hashing import EMPTY_HASH, add_number
from hopefear.runtime.kernel import as_int, inlined, shared
from hopefear.search.beam import NONE, Beam, admit, is_below_threshold, spare_candidate
from hopefear.search.forest import LEFT
from hopefear.search.hiero.chart import Chart
from hopefear.search.hiero.fragments import add_state, end_sentence, join
from hopefear.search.job import SearchJob
from hopefear.search.lost_words import settle
from hopefear.search.rule_choice import HEADROOM_SHARE
from hopefear.search.sparse_features import Application, sparse_score

_ONE_CUBE_ROW = np.uint64(1)


class CubeRule(NamedTuple):
    """One rule of a cube."""

    number: int  # in the forest
    symbols: Int32Array
    score: float  # of the features that need no state, except the sparse ones
    upper_bound: float  # that, plus the language models' score in a good context
    applied: Application
    left: int  # the best item of each gap, or NONE
    right: int
    is_glue: bool


@inlined
def priority_of(beam: Beam, item: int) -> float:
    return 0.0 if item == NONE else float(beam.extensions[np.uint64(item)].priority)


@inlined
def _score_of(beam: Beam, item: int) -> float:
    return 0.0 if item == NONE else float(beam.extensions[np.uint64(item)].score)


@inlined
def combine_balances(chart: Chart, rule: int, left: int, right: int) -> tuple[int, float]:
    """As `settle`, for a rule of the forest and the items in its gaps."""
    balance, found = chart.ledger.balances[np.uint64(rule)], 0.0
    for item in (as_int(left), as_int(right)):
        if item != NONE:
            other = chart.beam.extensions[np.uint64(item)].balance
            balance, more = settle(chart.ledger, balance, other)
            found += more
    return balance, found


@inlined
def _next(beam: Beam, item: int) -> int:
    return NONE if item == NONE else as_int(beam.extensions[np.uint64(item)].next)


@shared
def walk(job: SearchJob, chart: Chart, rule: CubeRule) -> None:
    """Try the pairs of items, best first, while their upper bound stays above the threshold.

    Sparse features are costly, so they are scored only once a pair passes without them.
    """
    beam, left = chart.beam, rule.left
    sparse = math.nan if len(job.sparse.templates.records) and not rule.is_glue else 0.0
    while True:
        right = rule.right
        base = rule.upper_bound + priority_of(beam, left)
        if is_below_threshold(beam, base + priority_of(beam, right)):
            return
        while True:
            sparse = _try_pair(job, chart, rule, left, right, sparse)
            right = _next(beam, right)
            if right == NONE or is_below_threshold(beam, base + priority_of(beam, right)):
                break
        left = _next(beam, left)
        if left == NONE:
            return


@inlined
def combine_states(
    job: SearchJob, chart: Chart, symbols: Int32Array, left: int, right: int, completes: bool
) -> float:
    """Fill in the spare candidate's state and `chart.lm_scores`. Return the weighted headroom."""
    states, width, bonus = chart.beam.states, chart.width[0], 0.0
    new = chart.beam.candidate_states[np.uint64(spare_candidate(chart.beam))]
    one, other = states[np.uint64(max(left, 0))], states[np.uint64(max(right, 0))]
    for model in range(len(job.lms.models)):
        at = model * width
        score, headroom = join(job.lms, model, symbols, one[at:], other[at:], new[at:])
        if completes and job.limits.ends_sentence:
            score += end_sentence(job.lms, model, new[at:])
        chart.lm_scores[model] = score
        bonus += abs(job.weights.stateful[FIRST_LM + model]) * headroom
    return HEADROOM_SHARE * bonus


@inlined
def _try_pair(
    job: SearchJob, chart: Chart, rule: CubeRule, left: int, right: int, sparse: float
) -> float:
    """Return the score of the rule's sparse features, or NaN if it is still not known."""
    beam = chart.beam
    completes = rule.is_glue and rule.applied.end == len(job.source.positions)
    # Without a gap, a rule may fit the reference in several places.
    for ref_start in range(len(job.source.reference) + 1 if job.limits.forced else 1):
        ref_end = 0
        if job.limits.forced:
            ref_end = _fit_reference(job, beam, rule, left, right, ref_start)
        if ref_end == NONE:
            continue
        bonus = combine_states(job, chart, rule.symbols, left, right, completes)
        score = rule.score + _score_of(beam, left) + _score_of(beam, right)
        balance, found = combine_balances(chart, rule.number, left, right)
        score -= job.weights.stateful[LOST] * found
        key = add_number(add_number(EMPTY_HASH, balance), ref_start << 32 | ref_end)
        state = beam.candidate_states[np.uint64(spare_candidate(beam))]
        for model in range(len(job.lms.models)):
            score += job.weights.stateful[FIRST_LM + model] * chart.lm_scores[model]
        if math.isnan(sparse):
            if is_below_threshold(beam, score + bonus):
                continue
            sparse = sparse_score(job, rule.applied, rule.symbols, chart.atoms, False)
        score += sparse
        if is_below_threshold(beam, score + bonus):
            continue
        for model in range(len(job.lms.models)):
            key = add_state(key, state[model * chart.width[0] :])
        new = admit(job.limits, beam, score + bonus)
        new.score, new.priority, new.rule = score, score + bonus, rule.number
        new.key, new.cube_row = EMPTY_HASH if completes else key, _ONE_CUBE_ROW
        new.left, new.right, new.ref_start, new.ref_end = left, right, ref_start, ref_end
        new.start, new.end, new.group_end = rule.applied.start, rule.applied.end, rule.applied.end
        new.group_start, new.balance = NONE if rule.is_glue else rule.applied.start, balance
    return sparse


@inlined
def _fit_reference(
    job: SearchJob, beam: Beam, rule: CubeRule, left: int, right: int, at: int
) -> int:
    """Return where in the reference the rule ends if it begins `at`, or NONE."""
    reference = job.source.reference
    for symbol in rule.symbols:
        if symbol < 0:
            tail = beam.extensions[left if symbol == LEFT else right]
            if tail.ref_start != at:
                return NONE
            at = as_int(tail.ref_end)
        elif at < len(reference) and reference[at] == symbol:
            at += 1
        else:
            return NONE
    if rule.is_glue and rule.applied.end == len(job.source.positions):
        return at if at == len(reference) else NONE
    prefix = beam.status[0].prefix
    if rule.is_glue and rule.applied.end > prefix[0]:
        prefix[0], prefix[1] = rule.applied.end, at
    return at
