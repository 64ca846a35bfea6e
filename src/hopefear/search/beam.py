"""What both decoders do with a group of competing items: prune, recombine and link them.

A group is a stack or a cell of the chart. While it is open, it admits candidates above its
threshold: the best total less the beam or, once the pop limit is reached, the worst total kept.
"""

from typing import Annotated, NamedTuple

import numpy as np

from hopefear.models.rules import ORIENTATIONS
from hopefear.runtime.arrays import Int32Array, Int32Matrix, Record, Records
from hopefear.runtime.hashing import find_slot
from hopefear.runtime.kernel import as_int, inlined, shared
from hopefear.search.forest import NO_TAIL, Forest
from hopefear.search.heap import HEAP, heapify, sift_down, sort_descending
from hopefear.search.job import BEST_OF_GROUPS, EVERY_ITEM, WHOLE, SearchLimits

NONE = -1
_REACHED = -2
_ALL_ORIENTATIONS = (1 << ORIENTATIONS) - 1
# A rule applied to earlier items. The best of those with one key is an item: a node of the forest.
EXTENSION = np.dtype(
    [
        ("score", "f8"),
        ("priority", "f8"),  # the score, plus an estimate of what its state will add
        # Phrases: its score once the next phrase has each orientation, if its key ignores that.
        ("outlook", "f8", ORIENTATIONS),
        ("key", "u8"),  # a hash of its state
        ("cube_row", "u8"),  # a hash; items that share it extend alike, as one side of a cube
        ("coverage", "i8"),  # phrases: bit i is set if word gap + i is covered
        ("balance", "i8"),  # see `lost_words`
        ("gap", "i4"),  # phrases: the first word not covered
        ("start", "i4"),  # the rule's span
        ("end", "i4"),
        ("group_start", "i4"),  # the group, as a forest's nodes give it
        ("group_end", "i4"),
        ("ref_start", "i4"),  # the part of the reference that it yields, in forced decoding
        ("ref_end", "i4"),
        ("rule", "i4"),
        ("left", "i4"),
        ("right", "i4"),
        ("recombined", "i4"),  # the next extension with the same key
        ("next", "i4"),  # the next item of its cube row
        ("node", "i4"),
        ("beaten", "i4"),  # a bit for each orientation in which an item with its key is better
    ],
    align=True,
)
_CUBE_ROW = np.dtype([("first", "i4"), ("last", "i4")])
_SLOT = np.dtype([("key", "u8"), ("index", "i8")])
_STATUS = np.dtype(
    [
        ("threshold", "f8"),
        ("candidates", "i8"),
        ("extensions", "i8"),
        ("cube_rows", "i8"),
        ("rules", "i8"),  # in the forest
        ("prefix", "i8", 2),  # lengths of the longest source and reference prefixes reached
        ("pruned", "?"),
    ],
    align=True,
)


class Beam(NamedTuple):
    extensions: Annotated[Records, EXTENSION]
    states: Int32Matrix  # a row for each extension
    # In order of their groups, and then of their best items.
    cube_rows: Annotated[Records, _CUBE_ROW]
    candidates: Annotated[Records, EXTENSION]  # the extensions that compete in the open group
    candidate_states: Int32Matrix
    heap: Annotated[Records, HEAP]  # the candidates' totals
    slots: Annotated[Records, _SLOT]  # a hash table of the open group's keys and cube rows
    origins: Int32Array  # the extension behind each edge of the forest
    status: Annotated[Records, _STATUS]  # (1,)

    @classmethod
    def empty(cls, capacity: int, state: int) -> "Beam":
        extensions, candidates = np.empty((2, capacity), EXTENSION)
        states, candidate_states = np.empty((2, capacity, state), np.int32)
        tables = np.empty(capacity, HEAP), np.empty(4 * capacity, _SLOT)
        cube_rows = np.empty(capacity, _CUBE_ROW)
        origins = np.empty(capacity, np.int32)
        status = np.zeros(1, _STATUS)
        return cls(
            extensions, states, cube_rows, candidates, candidate_states, *tables, origins, status
        )


@inlined
def begin(beam: Beam) -> None:
    """Make the initial item, whose rule is 0. The caller sets its state."""
    first, status = beam.extensions[0], beam.status[0]
    first.score = first.priority = first.coverage = first.gap = first.end = first.rule = 0
    first.group_start = first.group_end = first.ref_start = first.ref_end = first.balance = 0
    first.beaten = 0
    first.start = first.left = first.right = first.recombined = first.next = first.node = NONE
    beam.cube_rows[0].first = status.prefix[0] = status.prefix[1] = 0
    status.extensions, status.cube_rows, status.pruned = 1, 1, False


@inlined
def open_group(beam: Beam) -> None:
    beam.status[0].threshold, beam.status[0].candidates = -np.inf, 0


@inlined
def is_below_threshold(beam: Beam, total: float) -> bool:
    status = beam.status[0]
    if total < status.threshold:
        status.pruned = True
        return True
    return False


@inlined
def spare_candidate(beam: Beam) -> int:
    """The row in which to compute a candidate's state before it is admitted."""
    return as_int(beam.status[0].candidates)


@inlined
def admit(limits: SearchLimits, beam: Beam, total: float) -> Record:
    """Return the record for a candidate above the threshold, and raise the threshold."""
    status, heap = beam.status[0], beam.heap
    candidate = status.candidates
    capacity = min(limits.pop_limit, len(heap) - 1)
    if candidate < capacity:
        heap[candidate].key, heap[candidate].index = total, candidate
        status.candidates += 1
        if status.candidates == capacity:
            heapify(heap, capacity)
    else:
        candidate, status.pruned = heap[0].index, True
        sift_down(heap, capacity, 0, total, candidate)
        for column in range(beam.candidate_states.shape[1]):
            beam.candidate_states[candidate, column] = beam.candidate_states[capacity, column]
    lowest = heap[0].key if status.candidates == capacity else -np.inf
    status.threshold = max(status.threshold, total - limits.beam, lowest)
    new = beam.candidates[candidate]
    for orientation in range(ORIENTATIONS):
        new.outlook[orientation] = -np.inf
    return new


@shared
def close_group(limits: SearchLimits, beam: Beam) -> bool:
    """Add the candidates best first, recombining equal states. False if there is no room."""
    status, heap, count = beam.status[0], beam.heap, 0
    if status.extensions + status.candidates + 1 >= len(beam.extensions):
        return False
    for at in range(status.candidates):
        heap[count].key, heap[count].index = heap[at].key, heap[at].index
        count += heap[at].key >= status.threshold
    status.pruned |= count < status.candidates
    sort_descending(heap, count)
    slots, best = beam.slots[: 4 * count], status.extensions
    for at in range(len(slots)):
        slots[at].key = 0
    for at in range(count):
        candidate, state = beam.candidates[heap[at].index], beam.candidate_states[heap[at].index]
        slot = slots[find_slot(slots, candidate.key)]
        new = status.extensions
        recombined = slot.index if slot.key else NONE
        candidate.beaten = 0
        if recombined != NONE and limits.keep != WHOLE:
            candidate.beaten, recombined = _compare(candidate, beam.extensions[recombined]), NONE
            if candidate.beaten == _ALL_ORIENTATIONS:
                continue
        else:
            slot.key, slot.index = candidate.key, new
        candidate.recombined = candidate.next = candidate.node = NONE
        beam.extensions[new] = candidate
        status.extensions += 1
        if recombined != NONE:
            beam.extensions[recombined].recombined = new
            continue
        for column in range(len(state)):
            beam.states[new, column] = state[column]
        beam.extensions[new].node = _REACHED if limits.keep == EVERY_ITEM else NONE
        _join_cube_row(beam, slots[find_slot(slots, candidate.cube_row)], candidate.cube_row, new)
        best = new if candidate.score > beam.extensions[best].score else best
    if count and limits.keep == BEST_OF_GROUPS:
        beam.extensions[best].node = _REACHED
    return True


@inlined
def _compare(candidate: Record, first: Record) -> int:
    """Return where the candidate is beaten. The first item of a key keeps the best outlooks."""
    beaten = 0
    for orientation in range(ORIENTATIONS):
        beaten |= (candidate.outlook[orientation] <= first.outlook[orientation]) << orientation
        first.outlook[orientation] = max(first.outlook[orientation], candidate.outlook[orientation])
    return beaten


@inlined
def _join_cube_row(beam: Beam, slot: Record, key: np.uint64, item: int) -> None:
    if slot.key:
        beam.extensions[beam.cube_rows[slot.index].last].next = item
    else:
        slot.key, slot.index = key, beam.status[0].cube_rows
        beam.cube_rows[slot.index].first = item
        beam.status[0].cube_rows += 1
    beam.cube_rows[slot.index].last = item


@shared
def link_forest(beam: Beam, goal: int, forest: Forest) -> int:
    """Write the nodes and edges that lead to the goal, or were marked. Return how many nodes."""
    extensions = beam.extensions
    extensions[goal].node = _REACHED
    for head in range(goal, 0, -1):
        at = head if extensions[head].node == _REACHED else NONE
        while at != NONE:
            for tail in (extensions[at].left, extensions[at].right):
                if tail != NONE:
                    extensions[tail].node = _REACHED
            at = extensions[at].recombined
    nodes = edges = 0
    for head in range(goal + 1):
        if extensions[head].node != _REACHED:
            continue
        node, at = forest.nodes[nodes], head
        node.first = edges
        node.start, node.end = extensions[head].group_start, extensions[head].group_end
        while at != NONE:
            extension, edge = extensions[at], forest.edges[edges]
            edge.left = NO_TAIL if extension.left == NONE else extensions[extension.left].node
            edge.right = NO_TAIL if extension.right == NONE else extensions[extension.right].node
            edge.rule, edge.start, edge.end = extension.rule, max(extension.start, 0), extension.end
            for column in range(forest.stateful.shape[1]):
                forest.stateful[edges, column] = 0
            beam.origins[edges], at, edges = at, extension.recombined, edges + 1
        extensions[head].node, node.last, nodes = nodes, edges, nodes + 1
    return nodes
