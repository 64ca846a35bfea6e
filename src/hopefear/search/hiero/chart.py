"""The chart, and CKY+ without dotted items (Sennrich 2014): which rules match where."""

from typing import Annotated, NamedTuple

import numpy as np

from hopefear.models.grammar.settings import GAP
from hopefear.runtime.arrays import Floats, Int32Array, Ints, Record, Records
from hopefear.runtime.hashing import EMPTY_HASH, add_number, find_slot
from hopefear.runtime.kernel import as_int, inlined, shared
from hopefear.search.beam import NONE, Beam
from hopefear.search.heap import HEAP, sort_descending
from hopefear.search.job import SearchJob
from hopefear.search.lost_words import Ledger, open_ledger
from hopefear.search.rule_choice import choose_rules, headroom_of
from hopefear.search.sparse_features import Atoms

# A source side, or a prefix of one, that matches from the current start.
_MATCH = np.dtype(
    [
        ("key", "u8"),
        ("end", "i4"),
        ("left_start", "i4"),  # its gaps, which are empty if it lacks them
        ("left_end", "i4"),
        ("right_start", "i4"),
        ("right_end", "i4"),
        ("first", "i4"),  # its part of the ranking
        ("last", "i4"),
        ("next", "i4"),  # the next match with rules and the same end
    ],
    align=True,
)
_SIDE = np.dtype([("key", "u8"), ("first", "i4"), ("last", "i4")])
# A ranked row's score and its rule in the forest, which are set when the search first uses it.
_PREPARED = np.dtype([("score", "f8"), ("rule", "i8")])
_COUNTS = np.dtype([("sides", "i8"), ("slots", "i8"), ("ranked", "i8")])
_SIDES_PER_WORD = 128


class Chart(NamedTuple):
    beam: Beam
    cells: Int32Array  # see `items_of`
    glued: Int32Array  # the best item that covers the first n words, or NONE
    matches: Annotated[Records, _MATCH]
    by_end: Int32Array  # the first match of each length
    sides: Annotated[Records, _SIDE]  # a hash table of the source sides whose rules are ranked
    ranking: Annotated[Records, HEAP]  # each side's rows, by their upper bounds
    prepared: Annotated[Records, _PREPARED]
    corners: Annotated[Records, HEAP]  # a cell's cubes, by the upper bounds of their corners
    counts: Annotated[Records, _COUNTS]  # (1,)
    width: Ints  # (1,): of a state, per language model
    lm_scores: Floats  # of the latest rule that was tried
    atoms: Atoms
    ledger: Ledger

    @classmethod
    def empty(cls, capacity: int, models: int, width: int) -> "Chart":
        cells, glued, by_end = np.empty((3, capacity), np.int32)
        ranking, corners = np.empty((2, capacity), HEAP)
        return cls(
            Beam.empty(capacity, models * width),
            cells,
            glued,
            np.empty(capacity, _MATCH),
            by_end,
            np.empty(capacity, _SIDE),
            ranking,
            np.empty(capacity, _PREPARED),
            corners,
            np.zeros(1, _COUNTS),
            np.array([width]),
            np.empty(models),
            Atoms.empty(),
            Ledger.empty(capacity),
        )


@inlined
def cell_at(job: SearchJob, start: int, end: int) -> int:
    return start * job.limits.span + end - start - 1


@inlined
def items_of(job: SearchJob, chart: Chart, start: int, end: int) -> int:
    """The best item over a span, from which the rest are linked; or NONE."""
    return as_int(chart.cells[cell_at(job, start, end)]) if start < end else NONE


@inlined
def clear(job: SearchJob, chart: Chart) -> bool:
    """False if there is no room."""
    words, counts = len(job.source.positions), chart.counts[0]
    # Only as much of the hash table is cleared and used as the sentence is likely to need.
    wanted = (words + 1) * _SIDES_PER_WORD * (1 + (len(chart.sides) >> 16))
    counts.slots = min(wanted, len(chart.sides))
    counts.sides = counts.ranked = 0
    for slot in range(counts.slots):
        chart.sides[slot].key = 0
    return bool((words + 1) * job.limits.span < len(chart.cells)) and open_ledger(job, chart.ledger)


@shared
def find_matches(job: SearchJob, chart: Chart, start: int) -> bool:
    """List the rules that match from `start`, by their ends. False if there is no room.

    Cells with a later start are already filled. A gap at this start may still turn out empty.
    """
    positions, matches = job.source.positions, chart.matches
    limit = min(start + job.limits.span, len(positions))
    for length in range(limit - start + 1):
        chart.by_end[length] = NONE
    for at in range(start, limit):
        if positions[at].wall:
            limit = at + 1
            break
    root, done, count = matches[0], 0, 1
    root.key, root.end = EMPTY_HASH, start
    root.left_start = root.left_end = root.right_start = root.right_end = 0
    while done < count:
        match, done = matches[done], done + 1
        if match.end == limit:
            continue
        if count + limit - start + 1 > len(matches):
            return False
        for gaps in range(2):
            if match.right_end if gaps else positions[match.end].fixed:
                continue
            key = add_number(match.key, GAP if gaps else positions[match.end].word)
            slot = job.rules.slots[find_slot(job.rules.slots, key)]
            if not slot.key:
                continue
            ranked = _ranked(job, chart, slot)
            if not ranked.key:
                return False
            for end in range(match.end + 1, limit + 1 if gaps else match.end + 2):
                if not gaps or match.end == start or items_of(job, chart, match.end, end) != NONE:
                    matches[count] = match
                    _advance(chart, count, ranked, gaps == 1, start, end)
                    count += 1
    return True


@inlined
def _advance(
    chart: Chart, number: int, ranked: Record, over_gap: bool, start: int, end: int
) -> None:
    new = chart.matches[number]
    if over_gap and new.left_end:
        new.right_start, new.right_end = new.end, end
    elif over_gap:
        new.left_start, new.left_end = new.end, end
    new.key, new.end, new.first, new.last = ranked.key, end, ranked.first, ranked.last
    if new.first < new.last:
        new.next, chart.by_end[end - start] = chart.by_end[end - start], number


@inlined
def _ranked(job: SearchJob, chart: Chart, slot: Record) -> Record:
    """Return a source side's entry, with its rules ranked; or an empty one if there is no room."""
    counts = chart.counts[0]
    side = chart.sides[find_slot(chart.sides[: counts.slots], slot.key)]
    most = counts.ranked + min(slot.end - slot.first, job.limits.table)
    if side.key or 2 * counts.sides > counts.slots or most > len(chart.ranking):
        return side
    ranking = chart.ranking[counts.ranked :]
    chosen = choose_rules(job, slot.first, slot.end, ranking, True)
    for at in range(chosen):
        ranking[at].key += headroom_of(job, ranking[at].index)
        chart.prepared[counts.ranked + at].rule = NONE
    sort_descending(ranking, chosen)
    side.key, side.first, side.last = slot.key, counts.ranked, counts.ranked + chosen
    counts.sides, counts.ranked = counts.sides + 1, side.last
    return side
