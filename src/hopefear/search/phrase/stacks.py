"""Stack decoding with cube pruning.

Stack n holds the hypotheses that cover n words. A cube is a group of hypotheses with the same
coverage and last position, times a span's options. Both are sorted, so a cube is walked from its
corner only while a hopeful estimate of the score stays above the stack's floor. That is the best
total less the beam, or the pop limit's place in the ranking if that is higher.
"""

from typing import NamedTuple

import numpy as np

from hopefear.arrays import Counts, Floats, Record, Records
from hopefear.hashing import EMPTY_HASH, add_number, combine, find_slot
from hopefear.kernel import as_int, inlined, kernel
from hopefear.models.language_model import LanguageModels
from hopefear.models.layout import FIRST_LM, JUMP
from hopefear.models.rules import DISCONTINUOUS, MONOTONE, SWAP
from hopefear.search.heap import HEAP, heapify, sift_down, sort_descending
from hopefear.search.phrase.features import orientation_of, score_phrase
from hopefear.search.phrase.options import Options, future_of, span_at
from hopefear.search.rule_choice import Limits
from hopefear.search.workspace import FULL

NONE = -1
# An extension of a hypothesis by an option. The best of those with one state is a hypothesis.
EXTENSION = np.dtype(
    [
        ("score", "f8"),
        ("outlook", "f8"),  # that, plus the most that its own reordering score can yet add
        ("window", "i8"),  # bit i is set if word gap + i is covered
        ("gap", "i4"),  # the first word not covered
        ("start", "i4"),
        ("end", "i4"),
        ("option", "i4"),
        ("tail", "i4"),
        ("rival", "i4"),  # the next that recombined with it
        ("next", "i4"),  # the next hypothesis of its group
        ("number", "i4"),  # in the forest
    ],
    align=True,
)
_GROUP = np.dtype([("first", "i4"), ("last", "i4")])
_SLOT = np.dtype([("key", "u8"), ("which", "i8")])
_TALLY = np.dtype(
    [
        ("floor", "f8"),
        ("cells", "i8"),
        ("extensions", "i8"),
        ("groups", "i8"),
        ("pruned", "?"),
    ],
    align=True,
)


class Stacks(NamedTuple):
    extensions: Records
    states: Counts  # (extensions, language models)
    groups: Records
    group_starts: Counts  # stack n owns groups group_starts[n]:group_starts[n + 1]
    cells: Records  # the extensions that compete for the open stack
    cell_states: Counts
    heap: Records  # their totals
    slots: Records
    tally: Records  # (1,)

    @classmethod
    def empty(cls, capacity: int, language_models: int) -> "Stacks":
        extensions, cells = np.empty((2, capacity), EXTENSION)
        states, cell_states = np.empty((2, capacity, language_models), np.int32)
        groups, starts = np.empty(capacity, _GROUP), np.empty(capacity, np.int32)
        tables = np.empty(capacity, HEAP), np.empty(4 * capacity, _SLOT), np.zeros(1, _TALLY)
        return cls(extensions, states, groups, starts, cells, cell_states, *tables)


class _Cube(NamedTuple):
    start: int
    end: int
    gap: int
    window: int
    jump: float  # the score of getting there
    future: float
    completes: bool


@kernel
def search(
    lms: LanguageModels,
    weights: Floats,
    limits: Limits,
    positions: Records,
    own: Options,
    stacks: Stacks,
) -> int:
    """Return the hypothesis that covers everything. `weights` are the stateful ones."""
    words, tally = len(positions), stacks.tally[0]
    if words + 2 > len(stacks.group_starts):
        return FULL
    _open(lms, stacks)
    goal = 0
    for covered in range(1, words + 1):
        tally.floor, tally.cells = -np.inf, 0
        longest, rank, busy = min(limits.phrase, covered), 0, True
        # The best group of each earlier stack goes first, which raises the floor early.
        while busy:
            busy = False
            for length in range(1, longest + 1):
                group = stacks.group_starts[covered - length] + rank
                if group < stacks.group_starts[covered - length + 1]:
                    first, completes, busy = stacks.groups[group].first, covered == words, True
                    _extend(lms, weights, limits, positions, own, stacks, first, length, completes)
            rank += 1
        goal = tally.extensions
        if goal + tally.cells + 1 >= len(stacks.extensions):
            return FULL
        _close_stack(limits, own, stacks, covered == words)
        stacks.group_starts[covered + 1] = tally.groups
    return as_int(goal)


@inlined
def _open(lms: LanguageModels, stacks: Stacks) -> None:
    first, tally = stacks.extensions[0], stacks.tally[0]
    first.score = first.outlook = first.window = first.gap = first.end = first.option = 0
    first.start = first.tail = first.rival = first.next = NONE
    for model in range(len(lms.models)):
        stacks.states[0, model] = lms.models[model].begin
    stacks.groups[0].first, stacks.group_starts[0], stacks.group_starts[1] = 0, 0, 1
    tally.extensions, tally.groups, tally.pruned = 1, 1, False


@inlined
def _extend(
    lms: LanguageModels,
    weights: Floats,
    limits: Limits,
    positions: Records,
    own: Options,
    stacks: Stacks,
    first: int,
    length: int,
    completes: bool,
) -> None:
    """Walk the cubes of a group and each span of this length that may come next."""
    best, words = stacks.extensions[np.uint64(first)], len(positions)
    reach = min(best.gap + max(limits.jump, length), words)
    for start in range(best.gap, reach - length + 1):
        end, offset = start + length, start - best.gap
        if offset and (length >= limits.jump or _has_wall(positions, best.gap, end - 1)):
            break
        span, taken = span_at(own, start, length), (1 << min(length, 63)) - 1 << offset
        if span.first == span.last or best.window & taken or abs(start - best.end) > limits.jump:
            continue
        gap, window = as_int(best.gap), best.window | taken
        if not offset:
            gap, window = end, best.window >> min(length, 63)
            while window & 1:
                gap, window = gap + 1, window >> 1
        future = _future(own, words, gap, window, end, min(weights[JUMP], 0.0))
        cube = _Cube(
            start, end, gap, window, weights[JUMP] * abs(start - best.end), future, completes
        )
        _walk(
            lms,
            weights,
            limits,
            own,
            stacks,
            first,
            cube,
            own.ranking[span.first : span.last],
            words,
        )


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
def _is_free(gap: int, window: int, word: int, words: int) -> bool:
    return gap <= word < words and not window >> min(word - gap, 63) & 1


@inlined
def _walk(
    lms: LanguageModels,
    weights: Floats,
    limits: Limits,
    own: Options,
    stacks: Stacks,
    first: int,
    cube: _Cube,
    ranking: Records,
    words: int,
) -> None:
    tally, tail = stacks.tally[0], as_int(first)
    ahead = cube.jump + cube.future
    may_go_on = _is_free(cube.gap, cube.window, cube.end, words)
    may_swap = _is_free(cube.gap, cube.window, cube.start - 1, words)
    while tail != NONE:
        last = stacks.extensions[np.uint64(tail)]
        if last.outlook + ahead + ranking[0].key < tally.floor:
            tally.pruned = True
            return
        orientation = orientation_of(last.start, last.end, cube.start, cube.end)
        base = last.score + own.options[np.uint64(last.option)].after[orientation]
        for rank in range(len(ranking)):
            if base + ahead + ranking[rank].key < tally.floor:
                tally.pruned = True
                break
            option = own.options[np.uint64(ranking[rank].which)]
            after = option.after[DISCONTINUOUS]
            after = max(after, option.after[MONOTONE]) if may_go_on else after
            after = max(after, option.after[SWAP]) if may_swap else after
            after = 0.0 if cube.completes else after
            score = base + option.before[orientation]
            if score + option.hope + after + ahead < tally.floor:
                tally.pruned = True
                continue
            # The place after the last cell is scratch, until the extension has earned one.
            spare = np.uint64(min(tally.cells, len(stacks.cells) - 1))
            score += option.score + cube.jump
            for model in range(len(lms.models)):
                state, scored = (
                    stacks.states[np.uint64(tail), model],
                    own.words[model, option.first : option.last],
                )
                value, stacks.cell_states[spare, model] = score_phrase(
                    lms, model, state, scored, cube.completes
                )
                score += weights[FIRST_LM + model] * value
            if score + after + cube.future < tally.floor:
                tally.pruned = True
                continue
            cell = stacks.cells[_admit(limits, stacks, score + after + cube.future)]
            cell.score, cell.outlook, cell.option, cell.tail = (
                score,
                score + after,
                ranking[rank].which,
                tail,
            )
            cell.start, cell.end, cell.gap, cell.window = (
                cube.start,
                cube.end,
                cube.gap,
                cube.window,
            )
        tail = as_int(last.next)


@inlined
def _admit(limits: Limits, stacks: Stacks, total: float) -> int:
    """Return a cell for an extension that is above the floor, and raise the floor."""
    tally, heap = stacks.tally[0], stacks.heap
    cell, room = tally.cells, min(limits.pops, len(heap) - 1)
    if cell < room:
        heap[cell].key, heap[cell].which = total, cell
        tally.cells += 1
        if tally.cells == room:
            heapify(heap, room)
    else:
        cell, tally.pruned = heap[0].which, True
        sift_down(heap, room, 0, total, cell)
        for model in range(stacks.cell_states.shape[1]):
            stacks.cell_states[cell, model] = stacks.cell_states[room, model]
    tally.floor = max(
        tally.floor, total - limits.beam, heap[0].key if tally.cells == room else -np.inf
    )
    return as_int(cell)


@inlined
def _close_stack(limits: Limits, own: Options, stacks: Stacks, completes: bool) -> None:
    """Take in the cells from the best down, recombining those with equal states."""
    tally, heap, count = stacks.tally[0], stacks.heap, 0
    for at in range(tally.cells):
        heap[count].key, heap[count].which = heap[at].key, heap[at].which
        count += heap[at].key >= tally.floor
    tally.pruned |= count < tally.cells
    sort_descending(heap, count)
    slots = stacks.slots[: 4 * count]
    for at in range(len(slots)):
        slots[at].key = 0
    for at in range(count):
        cell, states = stacks.cells[heap[at].which], stacks.cell_states[heap[at].which]
        group_key = add_number(
            add_number(EMPTY_HASH, cell.window), as_int(cell.gap) << 32 | cell.end
        )
        key = EMPTY_HASH if completes else _state_key(group_key, own, cell, states)
        slot, new = slots[find_slot(slots, key)], tally.extensions
        if slot.key and not limits.whole:
            continue
        stacks.extensions[new] = cell
        tally.extensions += 1
        if slot.key:
            stacks.extensions[slot.which].rival = new
        else:
            for model in range(len(states)):
                stacks.states[new, model] = states[model]
        is_rival, slot.key, slot.which = slot.key != 0, key, new
        stacks.extensions[new].rival = stacks.extensions[new].next = NONE
        if not is_rival:
            _join_group(stacks, slots[find_slot(slots, group_key)], group_key, new)


@inlined
def _state_key(group_key: np.uint64, own: Options, cell: Record, states: Counts) -> np.uint64:
    may_swap = _is_free(cell.gap, cell.window, cell.start - 1, cell.start)
    key = add_number(group_key, cell.start if may_swap else NONE)
    key = combine(key, own.options[cell.option].afterwards)
    for state in states:
        key = add_number(key, state)
    return key


@inlined
def _join_group(stacks: Stacks, slot: Record, key: np.uint64, hypothesis: int) -> None:
    if slot.key:
        stacks.extensions[stacks.groups[slot.which].last].next = hypothesis
    else:
        slot.key, slot.which = key, stacks.tally[0].groups
        stacks.groups[slot.which].first = hypothesis
        stacks.tally[0].groups += 1
    stacks.groups[slot.which].last = hypothesis
