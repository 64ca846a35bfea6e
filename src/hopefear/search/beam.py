"""What both decoders do with a group of competing items: prune, recombine and link them.

A group is a stack or a cell of the chart. While it is open, extensions compete for places above
its floor: the best total less the beam, or the pop limit's place in the ranking if that is higher.
"""

from typing import NamedTuple

import numpy as np

from hopefear.runtime.arrays import Int32Array, Record, Records
from hopefear.runtime.hashing import find_slot
from hopefear.runtime.kernel import as_int, inlined, shared
from hopefear.search.forest import NO_TAIL, Forest
from hopefear.search.heap import HEAP, heapify, sift_down, sort_descending
from hopefear.search.job import BEST_OF_GROUPS, EVERY_ITEM, WHOLE, Limits

NONE = -1
_REACHED = -2
# A rule applied to earlier items. The best of those with one key is an item, and a forest's node.
EXTENSION = np.dtype(
    [
        ("score", "f8"),
        ("outlook", "f8"),  # that, plus what its state promises
        ("key", "u8"),  # a hash of its state
        ("kind", "u8"),  # items of one kind extend alike, so they make one side of a cube
        ("window", "i8"),  # phrases: bit i is set if word gap + i is covered
        ("gap", "i4"),  # phrases: the first word not covered
        ("start", "i4"),  # the rule's span
        ("end", "i4"),
        ("from_word", "i4"),  # the group, as a forest's nodes give it
        ("to_word", "i4"),
        ("low", "i4"),  # the part of the reference that it yields, in forced decoding
        ("high", "i4"),
        ("rule", "i4"),
        ("left", "i4"),
        ("right", "i4"),
        ("rival", "i4"),  # the next that recombined with it
        ("next", "i4"),  # the next item of its kind
        ("node", "i4"),
    ],
    align=True,
)
_KIND = np.dtype([("first", "i4"), ("last", "i4")])
_SLOT = np.dtype([("key", "u8"), ("which", "i8")])
_TALLY = np.dtype(
    [
        ("floor", "f8"),
        ("cells", "i8"),
        ("extensions", "i8"),
        ("kinds", "i8"),
        ("rules", "i8"),  # in the forest
        ("prefix", "i8", 2),  # the most source words found to yield an opening of the reference
        ("pruned", "?"),
    ],
    align=True,
)


class Beam(NamedTuple):
    extensions: Records
    states: Int32Array  # a row for each
    kinds: Records  # in order of their groups, and then of their best items
    cells: Records  # the extensions that compete for the open group
    cell_states: Int32Array
    heap: Records  # their totals
    slots: Records
    origins: Int32Array  # the extension behind each edge of the forest
    tally: Records  # (1,)

    @classmethod
    def empty(cls, capacity: int, state: int) -> "Beam":
        extensions, cells = np.empty((2, capacity), EXTENSION)
        states, cell_states = np.empty((2, capacity, state), np.int32)
        tables = np.empty(capacity, HEAP), np.empty(4 * capacity, _SLOT)
        kinds = np.empty(capacity, _KIND)
        origins = np.empty(capacity, np.int32)
        tally = np.zeros(1, _TALLY)
        return cls(extensions, states, kinds, cells, cell_states, *tables, origins, tally)


@inlined
def begin(beam: Beam) -> None:
    """Make the item that every derivation opens with. Its rule is 0, and its state the caller's."""
    first, tally = beam.extensions[0], beam.tally[0]
    first.score = first.outlook = first.window = first.gap = first.end = first.rule = 0
    first.from_word = first.to_word = first.low = first.high = 0
    first.start = first.left = first.right = first.rival = first.next = first.node = NONE
    beam.kinds[0].first = tally.prefix[0] = tally.prefix[1] = 0
    tally.extensions, tally.kinds, tally.pruned = 1, 1, False


@inlined
def open_group(beam: Beam) -> None:
    beam.tally[0].floor, beam.tally[0].cells = -np.inf, 0


@inlined
def is_below_floor(beam: Beam, total: float) -> bool:
    tally = beam.tally[0]
    if total < tally.floor:
        tally.pruned = True
        return True
    return False


@inlined
def spare_cell(beam: Beam) -> int:
    """Where to work out an extension's state, before it has earned a cell."""
    return as_int(beam.tally[0].cells)


@inlined
def admit(limits: Limits, beam: Beam, total: float) -> Record:
    """Return a cell for an extension that is above the floor, and raise the floor."""
    tally, heap = beam.tally[0], beam.heap
    cell = tally.cells
    room = min(limits.pops, len(heap) - 1)
    if cell < room:
        heap[cell].key, heap[cell].which = total, cell
        tally.cells += 1
        if tally.cells == room:
            heapify(heap, room)
    else:
        cell, tally.pruned = heap[0].which, True
        sift_down(heap, room, 0, total, cell)
        for column in range(beam.cell_states.shape[1]):
            beam.cell_states[cell, column] = beam.cell_states[room, column]
    lowest = heap[0].key if tally.cells == room else -np.inf
    tally.floor = max(tally.floor, total - limits.beam, lowest)
    return beam.cells[cell]


@shared
def close_group(limits: Limits, beam: Beam) -> bool:
    """Take in the cells from the best down, recombining equal states. False if there is no room."""
    tally, heap, count = beam.tally[0], beam.heap, 0
    if tally.extensions + tally.cells + 1 >= len(beam.extensions):
        return False
    for at in range(tally.cells):
        heap[count].key, heap[count].which = heap[at].key, heap[at].which
        count += heap[at].key >= tally.floor
    tally.pruned |= count < tally.cells
    sort_descending(heap, count)
    slots, highest = beam.slots[: 4 * count], tally.extensions
    for at in range(len(slots)):
        slots[at].key = 0
    for at in range(count):
        cell, state = beam.cells[heap[at].which], beam.cell_states[heap[at].which]
        slot = slots[find_slot(slots, cell.key)]
        new = tally.extensions
        rival = slot.which if slot.key else NONE
        if rival != NONE and limits.keep != WHOLE:
            continue
        cell.rival = cell.next = cell.node = NONE
        beam.extensions[new], slot.key, slot.which = cell, cell.key, new
        tally.extensions += 1
        if rival != NONE:
            beam.extensions[rival].rival = new
            continue
        for column in range(len(state)):
            beam.states[new, column] = state[column]
        beam.extensions[new].node = _REACHED if limits.keep == EVERY_ITEM else NONE
        _join_kind(beam, slots[find_slot(slots, cell.kind)], cell.kind, new)
        highest = new if cell.score > beam.extensions[highest].score else highest
    if count and limits.keep == BEST_OF_GROUPS:
        beam.extensions[highest].node = _REACHED
    return True


@inlined
def _join_kind(beam: Beam, slot: Record, key: np.uint64, item: int) -> None:
    if slot.key:
        beam.extensions[beam.kinds[slot.which].last].next = item
    else:
        slot.key, slot.which = key, beam.tally[0].kinds
        beam.kinds[slot.which].first = item
        beam.tally[0].kinds += 1
    beam.kinds[slot.which].last = item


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
            at = extensions[at].rival
    nodes = edges = 0
    for head in range(goal + 1):
        if extensions[head].node != _REACHED:
            continue
        node, at = forest.nodes[nodes], head
        node.first = edges
        node.start, node.end = extensions[head].from_word, extensions[head].to_word
        while at != NONE:
            own, edge = extensions[at], forest.edges[edges]
            edge.left = NO_TAIL if own.left == NONE else extensions[own.left].node
            edge.right = NO_TAIL if own.right == NONE else extensions[own.right].node
            edge.rule, edge.start, edge.end = own.rule, max(own.start, 0), own.end
            for column in range(forest.stateful.shape[1]):
                forest.stateful[edges, column] = 0
            beam.origins[edges], at, edges = at, own.rival, edges + 1
        extensions[head].node, node.last, nodes = nodes, edges, nodes + 1
    return nodes
