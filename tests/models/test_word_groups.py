from collections import Counter
from itertools import product

import numpy as np
import pytest

from hopefear.models.alignment.links import read_pharaoh
from hopefear.models.word_groups import learn_word_groups
from hopefear.text.store import Texts
from hopefear.text.vocabulary import Corpus


def learnt(rows):
    source, target = (Corpus.of(Texts.of(row[side] for row in rows)) for side in (0, 1))
    (words, starts), costs = learn_word_groups(source, target, read_pharaoh([x[2] for x in rows]))
    names = np.array(list(target.vocabulary))[words]
    groups = zip(source.vocabulary, np.split(names, starts[1:-1]), costs.tolist())
    return {word: (set(group.tolist()), cost) for word, group, cost in groups if len(group)}


def naive(rows):
    pairs = [(source.split(), target.split(), links.split()) for source, target, links in rows]
    linked = Counter(
        (source[int(x.split("-")[0])], target[int(x.split("-")[1])])
        for source, target, links in pairs
        for x in links
    )
    frequencies = Counter(word for _, target, _ in pairs for word in target)
    groups = {}
    for word in {word for word, _ in linked}:
        targets = [target for source, target, _ in pairs if word in source]
        needed = np.array([source.count(word) for source, _, _ in pairs if word in source])
        total, taken = needed.sum(), {}
        counts = {x: np.array([target.count(x) for target in targets]) for x in frequencies}
        excess = {x: counts[x].sum() - frequencies[x] / len(pairs) * total for x in counts}
        for other in sorted(counts, key=excess.get, reverse=True):
            alone = np.minimum(needed, counts[other])
            if 10 * linked[word, other] >= 2 * counts[other].sum() < 4 * alone.sum():
                needed, taken[other] = needed - alone, alone.sum()
        vanishes = 1 - sum(times for times in taken.values() if times > 1) / (total + 1)
        by_chance = np.exp(-sum(map(frequencies.get, taken)) / len(pairs))
        if (cost := min((0.2 - vanishes / by_chance) / 0.1, 1)) > 0:
            groups[word] = set(taken), pytest.approx(cost, abs=1e-6)
    return groups


@pytest.mark.parametrize("seed", range(3))
def test_groups_equal_their_definition(seed):
    random, rows = np.random.default_rng(seed), []
    for _ in range(300):
        source = random.integers(12, size=random.integers(1, 6))
        target = [
            f"t{x + 12 * random.integers(3)}" if random.random() > x / 50 else "_" for x in source
        ]
        cells = product(range(len(source)), repeat=2)
        links = [f"{i}-{j}" for i, j in cells if random.random() < (0.8 if i == j else 0.05)]
        rows.append((" ".join(f"s{x}" for x in source), " ".join(target), " ".join(links)))
    expected = naive(rows)
    assert any(cost.expected < 1 for _, cost in expected.values())
    assert learnt(rows) == expected


def test_alternatives_join_a_group_but_companions_and_stray_copies_do_not():
    rows = [("cannot", "kann nicht", "0-0 0-1")] * 20 + [("cannot", "nicht", "0-0")] * 5
    rows += [("cannot", "kann keine", "0-0 0-1")] * 3 + [("cannot", "cannot", "0-0")]
    rows += [("git", "git", "0-0")] * 9 + [("rare", "selten", "0-0")]
    rows += [("do", "tun", "0-0")] * 6 + [("do", "es", "")] * 4 + [("", "", "")] * 200
    assert {word: group for word, (group, _) in learnt(rows).items()} == {
        "cannot": {"nicht", "keine"},
        "git": {"git"},
    }
