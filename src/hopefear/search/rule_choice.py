"""Choosing a source side's best rules, and copying them into a forest."""

from typing import NamedTuple

from hopefear.arrays import Counts, Floats, Records
from hopefear.kernel import as_int, inlined
from hopefear.models.language_model import token_of
from hopefear.models.layout import COUNTS, FIRST_LM, GLUE, RULES, UNKNOWN_WORDS, WORDS, RawWeights
from hopefear.models.model import Tables
from hopefear.search.forest import Forest
from hopefear.search.heap import heapify, sift_down

# Rows for rules that are not in the table.
COPIED, GIVEN, STRUCTURAL = -1, -2, -3
# How far search expects a rule's words to get, from their score without context toward their best
# in any. At 1 it would skip nothing that belongs in the beam; this skips little, at half the cost.
HOPEFULNESS = 1 / 3


class Limits(NamedTuple):
    pops: int
    beam: float  # in units of the model score
    table: int
    phrase: int
    jump: int
    whole: bool  # keep the edges that lose when their heads recombine


@inlined
def choose_rules(
    tables: Tables, weights: RawWeights, first: int, end: int, limit: int, heap: Records
) -> int:
    """Leave in `heap`, in no order, the rows that score best without context."""
    rules, count = tables.rules, min(end - first, limit)
    of_scores = weights.local[COUNTS + len(tables.lms.models) :]
    for row in range(first, end):
        words = rules.targets.starts[row + 1] - rules.targets.starts[row]
        score = words * weights.local[WORDS]
        for column in range(len(of_scores)):
            score += rules.scores[row, column] * of_scores[column]
        for model in range(rules.estimates.shape[1]):
            score += rules.estimates[row, model] * weights.stateful[FIRST_LM + model]
        if row - first < count:
            heap[row - first].key, heap[row - first].which = score, row
            if row - first + 1 == count:
                heapify(heap, count)
        elif score > heap[0].key:
            sift_down(heap, count, 0, score, row)
    return as_int(count)


@inlined
def describe_rule(tables: Tables, row: int, symbols: Counts, local: Floats) -> None:
    """Fill in a rule's raw local columns."""
    lms, words = tables.lms, 0
    for column in range(len(local)):
        local[column] = 0
    for symbol in symbols:
        if symbol >= 0:
            words += 1
            for model in range(len(lms.models)):
                local[COUNTS + model] += token_of(lms, model, symbol) == lms.models[model].unseen
    local[RULES], local[WORDS], local[UNKNOWN_WORDS] = row != STRUCTURAL, words, row == COPIED
    local[GLUE] = 0
    if row >= 0:
        for column in range(tables.rules.scores.shape[1]):
            local[COUNTS + len(lms.models) + column] = tables.rules.scores[row, column]


@inlined
def next_symbol(forest: Forest, rule: int) -> int:
    return as_int(forest.rules[rule - 1].last) if rule else 0
