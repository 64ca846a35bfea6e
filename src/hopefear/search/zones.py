"""What zones and ordered words allow each decoder to do.

Every test here leaves a way to finish the sentence, so no hypothesis is a dead end.
"""

from hopefear.runtime.arrays import Record, Records
from hopefear.runtime.kernel import as_int, inlined, shared


@inlined
def zone_at(positions: Records, point: int) -> int:
    """The start of the innermost zone around the point before a word, or 0."""
    return as_int(positions[point].zone_start) if point < len(positions) else 0


@shared
def reach_of_phrase(positions: Records, hypothesis: Record, start: int, end: int) -> int:
    """How far a phrase commits the search to go before it returns to a gap. -1: it may not come.

    A jump stays within its zone, a zone's closing mark comes last, and ordered words come in order.
    """
    if zone_at(positions, start) != zone_at(positions, hypothesis.end):
        return -1
    reach, point = end, end
    while zone_at(positions, point) > start:
        reach, point = as_int(positions[point].zone_end), zone_at(positions, point) - 1
    closed_from, point = start, start
    while zone_at(positions, point) and positions[point].zone_end <= end:
        closed_from = zone_at(positions, point)
        point = closed_from - 1
    has_ordered = start > hypothesis.gap and _ordered_words(positions, start, reach) > 0
    for at in range(hypothesis.gap, start):
        is_left = not hypothesis.coverage >> (at - hypothesis.gap) & 1
        if is_left and (at >= closed_from or (has_ordered and positions[at].ordered)):
            return -1
    return reach


@shared
def allows_gaps(positions: Records, start: int, match: Record) -> bool:
    """A Hiero rule with gaps moves only whole zones, and all of its ordered words or none."""
    ordered = _ordered_words(positions, start, match.end)
    return (
        zone_at(positions, start) == zone_at(positions, match.end)
        and _may_move(positions, match.left_start, match.left_end, ordered)
        and _may_move(positions, match.right_start, match.right_end, ordered)
    )


@inlined
def _may_move(positions: Records, start: int, end: int, ordered: int) -> bool:
    within = _ordered_words(positions, start, end)
    return zone_at(positions, start) == zone_at(positions, end) and within in (0, ordered)


@inlined
def _ordered_words(positions: Records, start: int, end: int) -> int:
    count = 0
    for at in range(start, end):
        count += positions[at].ordered
    return count
