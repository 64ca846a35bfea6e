"""Stack decoding with cube pruning.

Stack n holds the hypotheses that cover n words. A cube is the hypotheses with one coverage and
last position, times a span's options. Both are sorted, so a cube is walked from its corner only
while a hopeful estimate of the score stays above the stack's floor.
"""

from typing import NamedTuple

import numpy as np

from hopefear.models.layout import FIRST_LM, JUMP
from hopefear.models.rules import DISCONTINUOUS, MONOTONE, SWAP
from hopefear.runtime.arrays import Int32Array, Record, Records
from hopefear.runtime.hashing import EMPTY_HASH, add_number, combine
from hopefear.runtime.kernel import as_int, inlined, shared
from hopefear.search.beam import (
    NONE,
    Beam,
    admit,
    begin,
    close_group,
    is_below_floor,
    open_group,
    spare_cell,
)
from hopefear.search.job import Job
from hopefear.search.phrase.features import orientation_of, score_phrase
from hopefear.search.phrase.options import Options, future_of, span_at
from hopefear.search.workspace import FULL, UNREACHABLE


class Stacks(NamedTuple):
    options: Options
    symbols: Int32Array  # the forest's
    beam: Beam  # a state has a column per language model
    starts: Int32Array  # stack n owns the beam's kinds starts[n]:starts[n + 1]


class _Cube(NamedTuple):
    start: int
    end: int
    gap: int
    window: int
    covered: int
    jump: float  # the score of getting there
    future: float


@shared
def search(job: Job, stacks: Stacks) -> int:
    """Return the hypothesis that covers everything."""
    words = len(job.source.positions)
    beam = stacks.beam
    starts = stacks.starts
    if words + 2 > len(starts):
        return FULL
    begin(beam)
    for model in range(len(job.lms.models)):
        beam.states[0, model] = job.lms.models[model].begin
    starts[0], starts[1], beam.tally[0].pruned = 0, 1, stacks.options.pruned[0]
    for covered in range(1, words + 1):
        open_group(beam)
        rank, busy = 0, True
        # The best of each earlier stack go first, which raises the floor early.
        while busy:
            busy = False
            for earlier in range(covered - 1, max(covered - job.limits.span, 0) - 1, -1):
                if starts[earlier] + rank < starts[earlier + 1]:
                    _extend(job, stacks, beam.kinds[starts[earlier] + rank].first, covered)
                    busy = True
            rank += 1
        if not close_group(job.limits, beam):
            return FULL
        starts[covered + 1] = beam.tally[0].kinds
    return (
        as_int(beam.kinds[starts[words]].first)
        if starts[words] < starts[words + 1]
        else UNREACHABLE
    )


@inlined
def _extend(job: Job, stacks: Stacks, first: int, covered: int) -> None:
    """Walk the cubes of some hypotheses and each span that would put them in this stack."""
    best = stacks.beam.extensions[np.uint64(first)]
    limit = job.limits.jump
    per_jump = job.weights.stateful[JUMP]
    words = len(job.source.positions)
    length = covered - best.to_word
    for start in range(best.gap, min(best.gap + max(limit, length), words) - length + 1):
        end, offset = start + length, start - best.gap
        if offset and _has_wall(job.source.positions, best.gap, end - 1):
            break
        span = span_at(stacks.options, start, length)
        taken = (1 << min(length, 63)) - 1 << offset
        if span.first == span.last or best.window & taken or abs(start - best.end) > limit:
            continue
        gap, window = as_int(best.gap), best.window | taken
        if not offset:
            gap, window = end, best.window >> min(length, 63)
            while window & 1:
                gap, window = gap + 1, window >> 1
        future = 0.0
        if not job.limits.forced:
            future = _future(stacks.options, words, gap, window, end, min(per_jump, 0.0))
        cube = _Cube(start, end, gap, window, covered, per_jump * abs(start - best.end), future)
        _walk(job, stacks, first, cube, stacks.options.ranking[span.first : span.last])


@inlined
def _has_wall(positions: Records, start: int, end: int) -> bool:
    found = False
    for at in range(start, end):
        found |= positions[np.uint64(at)].wall
    return found


@inlined
def _future(own: Options, words: int, gap: int, window: int, end: int, per_jump: float) -> float:
    """Estimate the score of what is left, with the jumps that it forces (Moore and Quirk 2007)."""
    if gap == words:
        return 0.0
    future, hole, at = per_jump * abs(end - gap), gap, gap
    while window:
        if window & 1:
            future += future_of(own, hole, at, words) + per_jump
            hole = at + 1
        at, window = at + 1, window >> 1
    return future + future_of(own, hole, words, words)


@inlined
def _is_free(cube: _Cube, word: int, words: int) -> bool:
    return cube.gap <= word < words and not cube.window >> min(word - cube.gap, 63) & 1


@inlined
def _walk(job: Job, stacks: Stacks, first: int, cube: _Cube, ranking: Records) -> None:
    own = stacks.options
    beam = stacks.beam
    words = len(job.source.positions)
    tail = first
    ahead, completes = cube.jump + cube.future, cube.gap == words
    may_go_on, may_swap = _is_free(cube, cube.end, words), _is_free(cube, cube.start - 1, words)
    while tail != NONE:
        last = beam.extensions[np.uint64(tail)]
        if is_below_floor(beam, last.outlook + ahead + ranking[0].key):
            return
        orientation = orientation_of(last.start, last.end, cube.start, cube.end)
        base = last.score + own.options[np.uint64(last.rule)].after[orientation]
        for rank in range(len(ranking)):
            if is_below_floor(beam, base + ahead + ranking[rank].key):
                break
            option = own.options[np.uint64(ranking[rank].which)]
            after = option.after[DISCONTINUOUS]
            after = max(after, option.after[MONOTONE]) if may_go_on else after
            after = max(after, option.after[SWAP]) if may_swap else after
            after = 0.0 if completes else after
            score = base + option.before[orientation]
            if is_below_floor(beam, score + option.hope + after + ahead):
                continue
            if job.limits.forced and not _follows_reference(job, stacks, last.high, option, cube):
                continue
            state = beam.cell_states[np.uint64(spare_cell(beam))]
            score += option.score + cube.jump
            for model in range(len(state)):
                before = beam.states[np.uint64(tail), model]
                scored = own.words[model, option.first : option.last]
                value, state[model] = score_phrase(
                    job.lms, model, before, scored, completes and job.limits.ends
                )
                score += job.weights.stateful[FIRST_LM + model] * value
            if is_below_floor(beam, score + after + cube.future):
                continue
            cell = admit(job.limits, beam, score + after + cube.future)
            cell.score, cell.outlook, cell.rule = score, score + after, ranking[rank].which
            cell.left, cell.right = tail, NONE
            cell.high = last.high + option.last - option.first if job.limits.forced else 0
            _place(cell, cube, completes, may_swap, option.afterwards, state)
        tail = as_int(last.next)


@inlined
def _place(
    cell: Record,
    cube: _Cube,
    completes: bool,
    may_swap: bool,
    afterwards: np.uint64,
    state: Int32Array,
) -> None:
    cell.start, cell.end, cell.gap, cell.window = cube.start, cube.end, cube.gap, cube.window
    cell.from_word = cell.to_word = cube.covered
    cell.kind = add_number(add_number(EMPTY_HASH, cube.window), cube.gap << 32 | cube.end)
    key = add_number(cell.kind, (cube.start if may_swap else NONE) << 32 | cell.high)
    for number in state:
        key = add_number(key, number)
    cell.key = EMPTY_HASH if completes else combine(key, afterwards)


@inlined
def _follows_reference(job: Job, stacks: Stacks, done: int, option: Record, cube: _Cube) -> bool:
    rest, prefix = job.source.reference[done:], stacks.beam.tally[0].prefix
    if option.last - option.first > len(rest):
        return False
    for at in range(option.last - option.first):
        if stacks.symbols[option.first + at] != rest[at]:
            return False
    if cube.gap == len(job.source.positions):
        return bool(option.last - option.first == len(rest))
    if not cube.window and cube.gap > prefix[0]:
        prefix[0], prefix[1] = cube.gap, done + option.last - option.first
    return True
