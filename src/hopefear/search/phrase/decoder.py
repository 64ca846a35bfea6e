"""From a sentence to its forest, with a phrase-based model: stack decoding with cube pruning.

Stack n holds the hypotheses that cover n words. A cube is the hypotheses with one coverage and
last position, times a span's options. Both are sorted, so a cube is walked from its corner only
while an upper bound on the score stays above the stack's threshold.
"""

from typing import NamedTuple

import numpy as np

from hopefear.models.layout import FIRST_LM, JUMP, LOST, SPARSE
from hopefear.models.lm.automaton import LanguageModels
from hopefear.models.rules import DISCONTINUOUS, MONOTONE, SWAP
from hopefear.models.sparse_templates import BIGRAM, BIGRAM_FAMILY
from hopefear.runtime.arrays import Int32Array, Record, Records
from hopefear.runtime.hashing import EMPTY_HASH, add_number, combine
from hopefear.runtime.kernel import as_int, frequent, inlined, prefetch, shared
from hopefear.search.beam import (
    NONE,
    Beam,
    admit,
    begin,
    close_group,
    is_below_threshold,
    link_forest,
    open_group,
    spare_candidate,
)
from hopefear.search.forest import Forest
from hopefear.search.job import BEST, FULL, UNREACHABLE, SearchJob
from hopefear.search.lost_words import cost_owed, settle
from hopefear.search.phrase.features import bigram_sum, replay, score_phrase
from hopefear.search.phrase.options import TranslationOptions, collect_options, future_of, span_at
from hopefear.search.phrase.sparse_options import add_sparse_scores
from hopefear.search.sparse_features import has_kinds, orientation_of
from hopefear.search.zones import reach_of_phrase


class Stacks(NamedTuple):
    options: TranslationOptions
    symbols: Int32Array  # the forest's
    beam: Beam  # a state has a column per language model
    starts: Int32Array  # stack n owns the beam's cube rows starts[n]:starts[n + 1]


class _Cube(NamedTuple):
    start: int
    end: int
    gap: int
    coverage: int
    covered: int
    completes: bool  # nothing is left to cover
    jump: float  # the distortion score
    future: float


def new_buffers(lms: LanguageModels, forest: Forest) -> Stacks:
    capacity, models = len(forest.edges), len(lms.models)
    options, beam = TranslationOptions.empty(capacity, models), Beam.empty(capacity, models)
    return Stacks(options, forest.symbols, beam, np.empty(capacity, np.int32))


def decode(job: SearchJob, stacks: Stacks, forest: Forest) -> int:
    """Return the number of nodes, or FULL or UNREACHABLE."""
    if (rules := collect_options(job, stacks.options, forest)) == FULL:
        return FULL
    if len(job.sparse.templates.records):
        add_sparse_scores(job, stacks.options, forest)
    return _build_forest(job, stacks, rules, forest)


@frequent
def _build_forest(job: SearchJob, stacks: Stacks, rules: int, forest: Forest) -> int:
    stacks.beam.status[0].rules = rules
    goal = _search(job, stacks)
    if goal < 0:
        return goal
    nodes = link_forest(stacks.beam, goal, forest)
    for edge in range(1, forest.nodes[nodes - 1].last):
        replay(job, stacks.options, stacks.beam, forest, edge)
    return nodes


@shared
def _search(job: SearchJob, stacks: Stacks) -> int:
    """Return the hypothesis that covers everything."""
    words = len(job.source.positions)
    beam = stacks.beam
    starts = stacks.starts
    if words + 2 > len(starts):
        return FULL
    begin(beam)
    for model in range(len(job.lms.models)):
        beam.states[0, model] = job.lms.models[model].begin
    starts[0], starts[1], beam.status[0].pruned = 0, 1, stacks.options.pruned[0]
    for covered in range(1, words + 1):
        open_group(beam)
        rank, has_more = 0, True
        # The best of each earlier stack go first, which raises the threshold early.
        while has_more:
            has_more = False
            for earlier in range(covered - 1, max(covered - job.limits.span, 0) - 1, -1):
                if starts[earlier] + rank < starts[earlier + 1]:
                    _extend(job, stacks, beam.cube_rows[starts[earlier] + rank].first, covered)
                    has_more = True
            rank += 1
        if not close_group(job.limits, beam):
            return FULL
        starts[covered + 1] = beam.status[0].cube_rows
    if starts[words] == starts[words + 1]:
        return UNREACHABLE
    return as_int(beam.cube_rows[starts[words]].first)


@inlined
def _extend(job: SearchJob, stacks: Stacks, first: int, covered: int) -> None:
    """Walk the cube of a row of hypotheses with each span that takes them to this stack."""
    best = stacks.beam.extensions[np.uint64(first)]
    limit = job.limits.jump
    per_jump = job.weights.stateful[JUMP]
    words = len(job.source.positions)
    length = covered - best.group_end
    for start in range(best.gap, min(best.gap + max(limit, length), words) - length + 1):
        end, offset = start + length, start - best.gap
        if offset and _has_wall(job.source.positions, best.gap, end - 1):
            break
        span = span_at(stacks.options, start, length)
        taken = (1 << min(length, 63)) - 1 << offset
        if span.first == span.last or best.coverage & taken or abs(start - best.end) > limit:
            continue
        if job.limits.has_structure:
            reach = reach_of_phrase(job.source.positions, best, start, end)
            if reach < 0 or (offset and reach > best.gap + limit):
                continue
            if offset and _has_wall(job.source.positions, best.gap, reach - 1):
                continue
        gap, coverage = as_int(best.gap), best.coverage | taken
        if not offset:
            gap, coverage = end, best.coverage >> min(length, 63)
            while coverage & 1:
                gap, coverage = gap + 1, coverage >> 1
        future = 0.0
        if not job.limits.forced:
            future = _future(stacks.options, words, gap, coverage, end, min(per_jump, 0.0))
        jump = per_jump * abs(start - best.end)
        cube = _Cube(start, end, gap, coverage, covered, gap == words, jump, future)
        _walk(job, stacks, first, cube, stacks.options.ranking[span.first : span.last])


@inlined
def _has_wall(positions: Records, start: int, end: int) -> bool:
    found = False
    for at in range(start, end):
        found |= positions[np.uint64(at)].wall
    return found


@inlined
def _future(
    options: TranslationOptions, words: int, gap: int, coverage: int, end: int, per_jump: float
) -> float:
    """Estimate the score of what is left, with the jumps that it forces (Moore and Quirk 2007)."""
    if gap == words:
        return 0.0
    future, uncovered, at = per_jump * abs(end - gap), gap, gap
    while coverage:
        if coverage & 1:
            future += future_of(options, uncovered, at, words) + per_jump
            uncovered = at + 1
        at, coverage = at + 1, coverage >> 1
    return future + future_of(options, uncovered, words, words)


@inlined
def _is_free(cube: _Cube, word: int, words: int) -> bool:
    return cube.gap <= word < words and not cube.coverage >> min(word - cube.gap, 63) & 1


@inlined
def _walk(job: SearchJob, stacks: Stacks, first: int, cube: _Cube, ranking: Records) -> None:
    options = stacks.options
    beam = stacks.beam
    words = len(job.source.positions)
    tail = first
    per_loss = job.weights.stateful[LOST]
    has_bigrams = has_kinds(job.sparse, BIGRAM, BIGRAM)
    # Many hypotheses differ only in their last phrase's reordering scores. For the best
    # derivation, each orientation needs only the one that is best in it.
    compares = job.limits.keep == BEST and not has_bigrams
    jump_and_future = cube.jump + cube.future
    ends_sentence = cube.completes and job.limits.ends_sentence
    may_follow, may_swap = _is_free(cube, cube.end, words), _is_free(cube, cube.start - 1, words)
    while tail != NONE:
        last = beam.extensions[np.uint64(tail)]
        if is_below_threshold(beam, last.priority + jump_and_future + ranking[0].key):
            return
        orientation = orientation_of(last.start, last.end, cube.start, cube.end)
        if last.beaten >> orientation & 1:
            tail = as_int(last.next)
            continue
        base = last.score + options.records[np.uint64(last.rule)].after[orientation]
        refund = max(-per_loss * cost_owed(options.ledger, last.balance), 0.0)
        hope = base + jump_and_future + refund
        for rank in range(len(ranking)):
            if is_below_threshold(beam, hope + ranking[rank].key):
                break
            option = options.records[np.uint64(ranking[rank].index)]
            after = option.after[DISCONTINUOUS]
            after = max(after, option.after[MONOTONE]) if may_follow else after
            after = max(after, option.after[SWAP]) if may_swap else after
            after = 0.0 if cube.completes else after
            balance = options.ledger.balances[np.uint64(ranking[rank].index)]
            balance, found = settle(options.ledger, last.balance, balance)
            score = base + option.before[orientation] - per_loss * found
            if is_below_threshold(beam, score + option.upper_bound + after + jump_and_future):
                continue
            if job.limits.forced and not _fits_reference(job, stacks, last.ref_end, option, cube):
                continue
            state = beam.candidate_states[np.uint64(spare_candidate(beam))]
            score += option.score + cube.jump
            unscored = option.upper_bound - option.score
            for model in range(len(state)):
                before = beam.states[np.uint64(tail), model]
                scored = options.words[model, option.first : option.last]
                value, state[model] = score_phrase(job.lms, model, before, scored, ends_sentence)
                score += job.weights.stateful[FIRST_LM + model] * value
                unscored -= options.lm_bounds[np.uint64(ranking[rank].index), model]
                if is_below_threshold(beam, score + unscored + after + cube.future):
                    score = -np.inf
                    break
            if score == -np.inf:
                continue
            if has_bigrams:
                value = bigram_sum(job, options, last.rule, ranking[rank].index, orientation)
                score += job.weights.stateful[SPARSE + BIGRAM_FAMILY] * value
                if is_below_threshold(beam, score + after + cube.future):
                    continue
            new = admit(job.limits, beam, score + after + cube.future)
            for number in state:
                prefetch(job.lms.states, number)
            new.score, new.priority, new.rule = score, score + after, ranking[rank].index
            new.left, new.right, new.balance = tail, NONE, balance
            new.ref_end = last.ref_end + option.last - option.first if job.limits.forced else 0
            _set_state(new, cube, may_swap, EMPTY_HASH if compares else option.after_hash, state)
            if compares and not cube.completes:
                _set_outlook(new, option, may_follow, may_swap)
        tail = as_int(last.next)


@inlined
def _set_state(
    new: Record, cube: _Cube, may_swap: bool, after_hash: np.uint64, state: Int32Array
) -> None:
    new.start, new.end, new.gap, new.coverage = cube.start, cube.end, cube.gap, cube.coverage
    new.group_start = new.group_end = cube.covered
    new.cube_row = add_number(add_number(EMPTY_HASH, cube.coverage), cube.gap << 32 | cube.end)
    key = add_number(new.cube_row, (cube.start if may_swap else NONE) << 32 | new.ref_end)
    key = add_number(key, new.balance)
    for number in state:
        key = add_number(key, number)
    new.key = EMPTY_HASH if cube.completes else combine(key, after_hash)


@inlined
def _set_outlook(new: Record, option: Record, may_follow: bool, may_swap: bool) -> None:
    new.outlook[DISCONTINUOUS] = new.score + option.after[DISCONTINUOUS]
    new.outlook[MONOTONE] = new.score + option.after[MONOTONE] if may_follow else -np.inf
    new.outlook[SWAP] = new.score + option.after[SWAP] if may_swap else -np.inf


@inlined
def _fits_reference(job: SearchJob, stacks: Stacks, done: int, option: Record, cube: _Cube) -> bool:
    rest, prefix = job.source.reference[done:], stacks.beam.status[0].prefix
    if option.last - option.first > len(rest):
        return False
    for at in range(option.last - option.first):
        if stacks.symbols[option.first + at] != rest[at]:
            return False
    if cube.completes:
        return bool(option.last - option.first == len(rest))
    if not cube.coverage and cube.gap > prefix[0]:
        prefix[0], prefix[1] = cube.gap, done + option.last - option.first
    return True
