"""Counting the words that must not vanish and did, over a whole sentence.

Each such word of the sentence gets a bit. The balance of a rule or an item has that bit in its low
half if it covers the word but lacks a translation, and in its high half if it has one to spare.
A loss is charged at once, and refunded if the two meet. So `nicht` may come from any rule.
"""

from typing import Annotated, NamedTuple

import numpy as np

from hopefear.models.layout import LOST
from hopefear.runtime.arrays import Floats, Int32Array, Ints, Record, Records
from hopefear.runtime.hashing import EMPTY_HASH, add_number, find_slot
from hopefear.runtime.kernel import as_int, inlined, shared
from hopefear.search.forest import GIVEN
from hopefear.search.job import SearchJob
from hopefear.search.sparse_features import Application

# In a sentence with more such words, distant ones share a bit.
_HALF = 31
_LOW = (1 << _HALF) - 1
_SLOT = np.dtype([("key", "u8"), ("bits", "i8")])
_SLOTS_PER_WORD = 6
_SOURCE = 1 << 32  # sets source words apart in the table


class Ledger(NamedTuple):
    bits: Ints  # per position; 0 if the word may vanish
    # A hash table: a source word's bit, or those of all that a word translates.
    slots: Annotated[Records, _SLOT]
    size: Ints  # (1,): the slots in use
    costs: Floats  # per bit
    balances: Ints  # per rule of the forest

    @classmethod
    def empty(cls, capacity: int) -> "Ledger":
        bits, balances = np.empty((2, capacity), np.int64)
        return cls(
            bits, np.empty(capacity, _SLOT), np.zeros(1, np.int64), np.empty(_HALF), balances
        )


@shared
def open_ledger(job: SearchJob, ledger: Ledger) -> bool:
    """False if there is no room."""
    positions, size, count = job.source.positions, 0, 0
    for position in positions:
        first, end = _group_of(job, position)
        size += _SLOTS_PER_WORD * (end - first)
    if max(size, len(positions)) > len(ledger.slots):
        return False
    ledger.size[0], slots = size, ledger.slots[:size]
    for slot in range(size):
        slots[slot].key = slots[slot].bits = 0
    for at in range(len(positions)):
        first, end = _group_of(job, positions[at])
        ledger.bits[at] = 0
        if first == end:
            continue
        own = _entry(slots, _SOURCE + positions[at].word)
        if not own.bits:
            place, cost = count % _HALF, job.word_groups.costs[positions[at].word]
            ledger.costs[place] = cost if count < _HALF else max(cost, ledger.costs[place])
            own.bits, count = 1 << place, count + 1
            for word in job.word_groups.translations.words[first:end]:
                _entry(slots, word).bits |= own.bits
        ledger.bits[at] = own.bits
    return True


@inlined
def _group_of(job: SearchJob, position: Record) -> tuple[int, int]:
    starts = job.word_groups.translations.starts
    if position.fixed or not 0 <= position.word < len(starts) - 1:
        return 0, 0
    return starts[position.word], starts[position.word + 1]


@inlined
def _entry(slots: Records, word: int) -> Record:
    key = add_number(EMPTY_HASH, word)
    entry = slots[find_slot(slots, key)]
    entry.key = key
    return entry


@inlined
def enter_rule(
    job: SearchJob, ledger: Ledger, rule: int, applied: Application, target: Int32Array
) -> float:
    """Record the balance of a rule of the forest, and return the score of what it loses."""
    ledger.balances[rule] = 0
    if not ledger.size[0] or applied.row == GIVEN:
        return 0.0
    needs = needs_two = has = has_two = 0
    for at in range(applied.start, applied.end):
        in_left_gap = applied.left_start <= at < applied.left_end
        if not (in_left_gap or applied.right_start <= at < applied.right_end):
            needs, needs_two = needs | ledger.bits[at], needs_two | needs & ledger.bits[at]
    slots = ledger.slots[: ledger.size[0]]
    for word in target:
        bits = slots[find_slot(slots, add_number(EMPTY_HASH, word))].bits
        has, has_two = has | bits, has_two | has & bits
    owed, spare = needs & ~has | needs_two & ~has_two, has & ~needs | has_two & ~needs_two
    ledger.balances[rule] = spare << _HALF | owed
    return float(job.weights.stateful[LOST] * cost_owed(ledger, owed))


@inlined
def settle(ledger: Ledger, one: int, other: int) -> tuple[int, float]:
    """Return the balance of two parts together, and the cost of the words that are found again."""
    found = (one >> _HALF & other) | (other >> _HALF & one)
    return (one | other) & ~(found << _HALF | found), cost_owed(ledger, found)


@inlined
def cost_owed(ledger: Ledger, balance: int) -> float:
    bits, place, cost = as_int(balance) & _LOW, 0, 0.0
    while bits:
        if bits & 1:
            cost += ledger.costs[np.uint64(place)]
        bits, place = bits >> 1, place + 1
    return cost
