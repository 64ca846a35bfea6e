from itertools import pairwise

import numpy as np
import pytest

from hopefear.runtime.arrays import starts_of
from hopefear.runtime.grouping import group_items
from hopefear.runtime.hashing import GrowingIndex
from hopefear.runtime.sorting import top_rows


@pytest.mark.parametrize("depth", [1, 2, 7, 30, 1000])
def test_top_rows_are_those_of_a_stable_sort(depth):
    random = np.random.default_rng(depth)
    starts = starts_of([1, 2, 12, 13, 24, 25, 49, *random.integers(1, 300, 30)])
    scores = random.integers(0, 40, starts[-1]).astype(float)
    scores[random.random(len(scores)) < 0.2] = np.nan
    rows, bounds = top_rows(scores, starts, depth)
    for at, (first, end) in enumerate(pairwise(starts)):
        found = (row for row in range(first, end) if not np.isnan(scores[row]))
        assert (
            rows[bounds[at] : bounds[at + 1]].tolist()
            == sorted(found, key=lambda x: -scores[x])[:depth]
        )


def test_groups_keep_the_order_of_their_items():
    groups = np.random.default_rng(0).choice([0, 2, 3, 7], 200).astype(np.int32)
    starts, items = group_items(groups, 9)
    assert items.tolist() == groups.argsort(kind="stable").tolist()
    assert np.diff(starts).tolist() == np.bincount(groups, minlength=9).tolist()


def test_a_growing_index_numbers_keys_as_a_dictionary_does():
    random, index, numbers = np.random.default_rng(0), GrowingIndex(), {}
    known = random.integers(1, 2**64, 3000, np.uint64)
    for size in (0, 1, 5, 300, 2, 4000):
        keys, before = random.choice(known, size), len(numbers)
        found, firsts = index.add(keys)
        assert found.tolist() == [numbers.setdefault(x, len(numbers)) for x in keys.tolist()]
        assert keys[firsts].tolist() == list(numbers)[before:]
    assert index.rows_of(known).tolist() == [numbers.get(x, -1) for x in known.tolist()]
