"""Filling a cell by cube pruning: rules, times the items of one gap, times those of the other."""

import math
from typing import NamedTuple

import numpy as np

from hopefear.models.layout import FIRST_LM, SPARSE
from hopefear.runtime.arrays import Floats, Int32Array
from hopefear.runtime.hashing import EMPTY_HASH, add_number
from hopefear.runtime.kernel import as_int, inlined, shared
from hopefear.search.beam import NONE, Beam, admit, is_below_floor, spare_cell
from hopefear.search.forest import LEFT
from hopefear.search.hiero.chart import Chart
from hopefear.search.hiero.fragments import add_state, end_sentence, join
from hopefear.search.job import Job
from hopefear.search.rule_choice import HOPEFULNESS
from hopefear.search.sparse_features import Application, sparse_score

_ANY_KIND = np.uint64(1)


class Layer(NamedTuple):
    """One rule of a cube."""

    rule: int
    score: float  # of all that needs no state, but for sparse features
    estimate: float  # that, plus what its words may add
    use: Application
    left: int  # the best item of each gap, or NONE
    right: int
    is_glue: bool


@inlined
def outlook_of(beam: Beam, item: int) -> float:
    return 0.0 if item == NONE else float(beam.extensions[np.uint64(item)].outlook)


@inlined
def _score_of(beam: Beam, item: int) -> float:
    return 0.0 if item == NONE else float(beam.extensions[np.uint64(item)].score)


@inlined
def _next(beam: Beam, item: int) -> int:
    return NONE if item == NONE else as_int(beam.extensions[np.uint64(item)].next)


@shared
def walk(job: Job, chart: Chart, layer: Layer, symbols: Int32Array, raw: Floats) -> None:
    """Try the pairs of items, from the best, while their estimate stays above the floor.

    Sparse features are dear, so they are scored only once a pair passes without them.
    """
    beam, left = chart.beam, layer.left
    sparse = math.nan if len(job.sparse.templates) and not layer.is_glue else 0.0
    while True:
        right = layer.right
        base = layer.estimate + outlook_of(beam, left)
        if is_below_floor(beam, base + outlook_of(beam, right)):
            return
        while True:
            sparse = _try(job, chart, layer, symbols, left, right, raw, sparse)
            right = _next(beam, right)
            if right == NONE or is_below_floor(beam, base + outlook_of(beam, right)):
                break
        left = _next(beam, left)
        if left == NONE:
            return


@inlined
def combine_states(
    job: Job, chart: Chart, symbols: Int32Array, left: int, right: int, completes: bool, raw: Floats
) -> float:
    """Fill in the spare cell's state and each language model's raw score. Return the hope."""
    states, width, hope = chart.beam.states, chart.width[0], 0.0
    new = chart.beam.cell_states[np.uint64(spare_cell(chart.beam))]
    one, other = states[np.uint64(max(left, 0))], states[np.uint64(max(right, 0))]
    for model in range(len(job.lms.models)):
        at = model * width
        score, headroom = join(job.lms, model, symbols, one[at:], other[at:], new[at:])
        if completes and job.limits.ends:
            score += end_sentence(job.lms, model, new[at:])
        raw[FIRST_LM + model] = score
        hope += abs(job.weights.stateful[FIRST_LM + model]) * headroom
    return HOPEFULNESS * hope


@inlined
def _try(
    job: Job,
    chart: Chart,
    layer: Layer,
    symbols: Int32Array,
    left: int,
    right: int,
    raw: Floats,
    sparse: float,
) -> float:
    """Return the score of the layer's sparse features, or NaN if it is still not known."""
    beam = chart.beam
    completes = layer.is_glue and layer.use.end == len(job.source.positions)
    # Without a gap, a rule may fit the reference in several places.
    for low in range(len(job.source.reference) + 1 if job.limits.forced else 1):
        high = _fit(job, beam, layer, symbols, left, right, low) if job.limits.forced else 0
        if high == NONE:
            continue
        hope = combine_states(job, chart, symbols, left, right, completes, raw)
        score = layer.score + _score_of(beam, left) + _score_of(beam, right)
        key = add_number(EMPTY_HASH, low << 32 | high)
        state = beam.cell_states[np.uint64(spare_cell(beam))]
        for model in range(len(job.lms.models)):
            score += job.weights.stateful[FIRST_LM + model] * raw[FIRST_LM + model]
        if math.isnan(sparse):
            if is_below_floor(beam, score + hope):
                continue
            sparse = job.weights.stateful[SPARSE] * sparse_score(
                job, layer.use, symbols, chart.atoms
            )
        score += sparse
        if is_below_floor(beam, score + hope):
            continue
        for model in range(len(job.lms.models)):
            key = add_state(key, state[model * chart.width[0] :])
        cell = admit(job.limits, beam, score + hope)
        cell.score, cell.outlook, cell.rule = score, score + hope, layer.rule
        cell.key, cell.kind = EMPTY_HASH if completes else key, _ANY_KIND
        cell.left, cell.right, cell.low, cell.high = left, right, low, high
        cell.start, cell.end, cell.to_word = layer.use.start, layer.use.end, layer.use.end
        cell.from_word = NONE if layer.is_glue else layer.use.start
    return sparse


@inlined
def _fit(
    job: Job, beam: Beam, layer: Layer, symbols: Int32Array, left: int, right: int, low: int
) -> int:
    """Return where in the reference the rule ends if it begins at `low`, or NONE."""
    reference, at = job.source.reference, low
    for symbol in symbols:
        if symbol < 0:
            tail = beam.extensions[left if symbol == LEFT else right]
            if tail.low != at:
                return NONE
            at = as_int(tail.high)
        elif at < len(reference) and reference[at] == symbol:
            at += 1
        else:
            return NONE
    if layer.is_glue and layer.use.end == len(job.source.positions):
        return at if at == len(reference) else NONE
    prefix = beam.tally[0].prefix
    if layer.is_glue and layer.use.end > prefix[0]:
        prefix[0], prefix[1] = layer.use.end, at
    return at
