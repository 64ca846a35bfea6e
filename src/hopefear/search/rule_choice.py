"""Choosing a source side's best rules, and copying them into a forest."""

import math

import numpy as np

from hopefear.models.layout import COUNTS, FIRST_LM, GLUE, RULES, UNKNOWN_WORDS, WORDS
from hopefear.models.lm.automaton import token_of
from hopefear.runtime.arrays import Floats, Int32Array, Records, Singles
from hopefear.runtime.kernel import as_int, inlined
from hopefear.search.forest import COPIED, GLUED, START, Forest, dot
from hopefear.search.heap import heapify, sift_down
from hopefear.search.job import SearchJob

# Headroom is how much higher words could score in the best context than in none. Upper bounds count
# this share of it. At 1 they would be true bounds; a third loses little and halves the cost.
HEADROOM_SHARE = 1 / 3
_LENGTH_CLASS_RATIO = 1.6  # cdec's


@inlined
def choose_rules(job: SearchJob, first: int, end: int, heap: Records, has_gaps: bool) -> int:
    """Leave in `heap`, in no order, the rows that score best without context. Return how many."""
    rules = job.rules
    weights = job.weights
    capacity = min(end - first, job.limits.table)
    count = 0
    # A rule that does not fit the reference still takes its place within a table limit.
    skips_misfits = job.limits.forced and capacity == end - first
    score_weights = weights.local[COUNTS + len(job.lms.models) :]
    for row in range(first, end):
        low, high = rules.targets.starts[np.uint64(row)], rules.targets.starts[np.uint64(row + 1)]
        if skips_misfits and not _occurs(rules.targets.words[low:high], job.source.reference):
            continue
        words = high - low
        for at in range(low, high if has_gaps else low):
            words -= rules.targets.words[np.uint64(at)] < 0
        score = weights.local[RULES] + weights.local[WORDS] * words
        score += _dot_in_fours(rules.scores[np.uint64(row)], score_weights)
        for model in range(rules.estimates.shape[1]):
            score += rules.estimates[np.uint64(row), model] * weights.stateful[FIRST_LM + model]
        if count < capacity:
            heap[count].key, heap[count].index, count = score, row, count + 1
            if count == capacity:
                heapify(heap, count)
        elif score > heap[0].key:
            sift_down(heap, count, 0, score, row)
    return count


@inlined
def _dot_in_fours(values: Singles, weights: Floats) -> float:
    """The compiler may not reorder a sum, and in a plain loop each term waits for the last."""
    total = 0.0
    for four in range(len(values) >> 2):
        at = 4 * four
        one = values[at] * weights[at] + values[at + 1] * weights[at + 1]
        total += one + (values[at + 2] * weights[at + 2] + values[at + 3] * weights[at + 3])
    for at in range(len(values) & ~3, len(values)):
        total += values[at] * weights[at]
    return total


@inlined
def _occurs(target: Int32Array, reference: Int32Array) -> bool:
    """Whether the reference has the rule's words, in order."""
    at = 0
    for symbol in target:
        while symbol >= 0 and at < len(reference) and reference[at] != symbol:
            at += 1
        at += symbol >= 0
    return at <= len(reference)


@inlined
def headroom_of(job: SearchJob, row: int) -> float:
    """How much a good context is expected to add to a rule's score, at most."""
    headroom = 0.0
    for model in range(len(job.lms.models)):
        headroom += headroom_in(job, model, row)
    return headroom


@inlined
def headroom_in(job: SearchJob, model: int, row: int) -> float:
    if row < 0:
        return 0.0
    weight = abs(job.weights.stateful[FIRST_LM + model])
    return float(HEADROOM_SHARE * weight * job.rules.headroom[np.uint64(row), model])


@inlined
def next_symbol(forest: Forest, rule: int) -> int:
    return as_int(forest.rules[rule - 1].last) if rule else 0


@inlined
def add_rule(
    job: SearchJob, forest: Forest, at: int, row: int, tails: int, target: Int32Array, position: int
) -> float:
    """Make rule `at` of the forest, and return its rule-local score.

    Its first symbols are its `tails`. `position` is that of the word, if it is a copy.
    """
    rule, local, lms = forest.rules[at], forest.local[at], job.lms
    rule.first, rule.row = next_symbol(forest, at), row
    rule.last = rule.first + tails + len(target)
    for tail in range(tails):
        forest.symbols[rule.first + tail] = -1 - tail
    for column in range(len(local)):
        local[column] = 0
    for place in range(len(target)):
        symbol = forest.symbols[rule.first + tails + place] = target[place]
        if symbol >= 0:
            local[WORDS] += 1
            for model in range(len(lms.models)):
                local[COUNTS + model] += token_of(lms, model, symbol) == lms.models[model].unseen
    local[RULES], local[GLUE] = row != START and row != GLUED, row == GLUED
    scores = COUNTS + len(lms.models)
    lengths = scores + job.rules.scores.shape[1]
    for column in range(scores, lengths if row >= 0 else scores):
        local[column] = job.rules.scores[row, column - scores]
    if row == COPIED:
        local[UNKNOWN_WORDS] = 1
        if lengths < len(local):
            size = math.log(job.source.positions[position].characters)
            local[min(lengths + int(size / math.log(_LENGTH_CLASS_RATIO)), len(local) - 1)] = 1
    return dot(local, job.weights.local)
