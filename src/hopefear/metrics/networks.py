"""Texts with optional words and alternations, and their alignment as by `sclite -D`.

The costs and the order of preference are sclite's, since ties decide the reference's length.
"""

from itertools import chain
from typing import Annotated, NamedTuple

import numpy as np

from hopefear.files.trn import NULL_WORD, has_markup, split_markup
from hopefear.runtime.arrays import (
    Hashes,
    Int32Array,
    Int32Matrix,
    Ints,
    SingleMatrix,
    Singles,
    longest_row,
    starts_of,
)
from hopefear.runtime.kernel import inlined, kernel
from hopefear.text.store import Texts
from hopefear.text.tokenizers import Tokenizer

# The kinds of arc, and the cost of leaving each out.
_WORD, _OPTIONAL, _NULL = range(3)
_GAP_COSTS = np.array([3, 2, 0.001], np.float32)
_SUBSTITUTION_COST, _UNREACHED = np.float32(4), np.float32(np.inf)
_CORRECT, _SUBSTITUTED, _DELETED, _INSERTED = range(4)
_SPACE = 0  # as a token's hash

_Arc = tuple[int, int, list[int]]  # a token's hash, its kind and the arcs that it may follow
# Each cell's least cost, and its counts of each edit.
_Table = tuple[SingleMatrix, Annotated[Int32Array, 3]]


class Networks(NamedTuple):
    """Text t owns arcs starts[t]:starts[t + 1], of which the first and last are only its ends.

    Arc a may follow each arc a - steps[s], for s in step_starts[a]:step_starts[a + 1].
    """

    keys: Hashes
    kinds: Ints
    starts: Ints
    steps: Ints
    step_starts: Ints

    @classmethod
    def of(cls, texts: Texts, tokenizer: Tokenizer) -> "Networks":
        if not has_markup(texts):
            keys, starts = tokenizer(texts)
            if tokenizer.count_spaces:
                keys = np.where(keys == tokenizer(Texts.of(["a a"])).keys[1], _SPACE, keys)
            keys = np.insert(keys, np.repeat(starts, 2)[1:-1], 0)
            steps = np.ones(len(keys), np.int64)
            starts = starts + 2 * np.arange(len(starts))
            return cls(keys, np.full_like(steps, _WORD), starts, steps, starts_of(steps))
        # A candidate may have a brace that never closes, which is then no markup.
        parts = [split_markup(text) or [(False, x) for x in text.split()] for text in texts]
        words = list(dict.fromkeys(word for each in parts for _, word in each))
        keys, starts = tokenizer(Texts.of(x[1:-1] if _is_optional(x) else x for x in words))
        tokens = dict(zip(words, (each.tolist() for each in np.split(keys, starts[1:-1]))))
        networks = [_arcs(each, tokens, tokenizer.count_spaces) for each in parts]
        arcs = list(chain(*networks))
        back = [at - x for each in networks for at, arc in enumerate(each) for x in arc[2]]
        return cls(
            np.array([key for key, _, _ in arcs], np.uint64),
            np.array([kind for _, kind, _ in arcs], np.int64),
            starts_of(list(map(len, networks))),
            np.array(back, np.int64),
            starts_of([len(before) for _, _, before in arcs]),
        )


def _is_optional(word: str) -> bool:
    return len(word) > 2 and word[0] == "(" and word[-1] == ")"


def _arcs(parts: list[tuple[bool, str]], tokens: dict[str, list[int]], spaces: bool) -> list[_Arc]:
    arcs: list[_Arc] = [(0, _NULL, [])]

    def added(key: int, kind: int, before: list[int]) -> list[int]:
        arcs.append((key, kind, before))
        return [len(arcs) - 1]

    def spelt(word: str, kind: int, before: list[int]) -> list[int]:
        for key in tokens[word]:
            before = added(key, kind, before)
        return before

    last, is_empty = [0], False
    alternations: list[tuple[list[int], list[int]]] = []  # the arcs before each, and its last ones
    for is_mark, part in parts:
        if is_mark and part == "{":
            alternations.append((last, []))
        elif is_mark:
            before, ends = alternations[-1]
            ends += [] if is_empty else last
            last = before if part == "/" else list(dict.fromkeys(alternations.pop()[1])) or before
        elif part == NULL_WORD or not tokens[part]:
            last = last if spaces else added(0, _NULL, last)
        elif spaces:
            # A space comes only between words, so an optional word is passed by with its space.
            passing = last if _is_optional(part) else []
            if after_words := [arc for arc in last if arc]:
                last = added(_SPACE, _WORD, after_words) + [0] * (0 in last)
            last = spelt(part, _WORD, last) + passing
        else:
            last = spelt(part, _OPTIONAL if _is_optional(part) else _WORD, last)
        is_empty = is_mark and part != "}"
    added(0, _NULL, last)
    return arcs


def align(hypotheses: Networks, references: Networks, rows: Ints) -> Int32Array:
    """Count each hypothesis's correct, substituted, deleted and inserted tokens."""
    # Only as many of the table's rows are kept as an arc looks back.
    shape = int(references.steps.max()) + 1, longest_row(hypotheses.starts)
    counts = np.zeros((len(rows), 4), np.int32)
    table = np.empty(shape, np.float32), np.empty((*shape, 4), np.int32)
    _align(hypotheses, references, rows, table, counts)
    return counts


@kernel
def _align(
    ours: Networks, theirs: Networks, rows: Ints, table: _Table, counts: Int32Matrix
) -> None:
    costs, tallies = table
    kept = len(costs)
    for text in range(len(rows)):
        first, last = ours.starts[text], ours.starts[text + 1] - 1
        top, bottom = theirs.starts[rows[text]], theirs.starts[rows[text] + 1] - 1
        for a in range(top, bottom):
            for b in range(first, last):
                # The start costs nothing. Of equal steps, a pair comes first and a deletion last.
                cost, row, column, edit = np.float32(0), -1, -1, -1
                if a > top or b > first:
                    cost = _UNREACHED
                if a > top and b > first and theirs.kinds[a] != _NULL and ours.kinds[b] != _NULL:
                    cost, row, column = _cheapest_pair(theirs, a, ours, b, first, costs)
                    edit = _CORRECT if theirs.keys[a] == ours.keys[b] else _SUBSTITUTED
                    if edit == _SUBSTITUTED:
                        cost += _SUBSTITUTION_COST
                if b > first:
                    gap, before = _cheapest(ours, b, first, costs[a % kept])
                    gap += _GAP_COSTS[ours.kinds[b]]
                    if gap < cost:
                        cost, row, column = gap, a % kept, before
                        edit = _edit_of_gap(ours.kinds[b], _INSERTED)
                if a > top:
                    gap, before = _cheapest(theirs, a, 0, costs[:, b - first])
                    gap += _GAP_COSTS[theirs.kinds[a]]
                    if gap < cost:
                        cost, row, column = gap, before, b - first
                        edit = _edit_of_gap(theirs.kinds[a], _DELETED)
                costs[a % kept, b - first] = cost
                for kind in range(4):
                    so_far = tallies[row, column, kind] if row >= 0 else 0
                    tallies[a % kept, b - first, kind] = so_far + (kind == edit)
        _, row, column = _cheapest_pair(theirs, bottom, ours, last, first, costs)
        for kind in range(4):
            counts[text, kind] = tallies[row, column, kind]


@inlined
def _cheapest(networks: Networks, arc: int, first: int, costs: Singles) -> tuple[np.float32, int]:
    """The least cost of the arcs that `arc` may follow, and its place in `costs`."""
    least, best = _UNREACHED, 0
    for step in range(networks.step_starts[arc], networks.step_starts[arc + 1]):
        place = (arc - networks.steps[step] - first) % len(costs)
        if costs[place] < least:
            least, best = costs[place], place
    return least, best


@inlined
def _cheapest_pair(
    theirs: Networks, a: int, ours: Networks, b: int, first: int, costs: Singles
) -> tuple[np.float32, int, int]:
    least, best_row, best_column = _UNREACHED, 0, 0
    for step in range(theirs.step_starts[a], theirs.step_starts[a + 1]):
        row = (a - theirs.steps[step]) % len(costs)
        cost, column = _cheapest(ours, b, first, costs[row])
        if cost < least:
            least, best_row, best_column = cost, row, column
    return least, best_row, best_column


@inlined
def _edit_of_gap(kind: int, edit: int) -> int:
    """An optional word that is left out counts as correct, and a null word not at all."""
    return edit if kind == _WORD else _CORRECT if kind == _OPTIONAL else -1
