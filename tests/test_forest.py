"""Forest algorithms on random binary forests that no decoder built."""

from itertools import product

import numpy as np
import pytest

from hopefear.models.layout import RawWeights
from hopefear.search.forest import EDGE, LEFT, NO_TAIL, NODE, RIGHT, RULE, Forest
from hopefear.search.kbest import KBest
from hopefear.search.mbr import least_risky
from hopefear.text.store import Texts

WEIGHTS = RawWeights(np.array([1.0, -0.5]), np.array([0.7]))


def random_forest(seed, size=5):
    random = np.random.default_rng(seed)
    nodes, edges, rules, symbols = [], [], [], []
    for node in range(size):
        first = len(edges)
        for _ in range(random.integers(1, 4)):
            tails = random.integers(node, size=random.integers(3)).tolist() if node else []
            own = [*[LEFT, RIGHT][: len(tails)], *random.integers(3, size=random.integers(3))]
            rules.append((len(symbols), len(symbols) + len(own), -1))
            symbols += random.permutation(own).tolist()
            edges.append((*[*tails, NO_TAIL, NO_TAIL][:2], len(edges), 0, 0))
        nodes.append((first, len(edges), 0, 0))
    # Whole numbers make ties.
    stateful, local = (random.integers(-3, 4, (len(edges), n)).astype(float) for n in (1, 2))
    nodes, edges, rules = (np.array(*x) for x in zip((nodes, edges, rules), (NODE, EDGE, RULE)))
    return Forest(nodes, edges, stateful, rules, local, np.array(symbols, np.int32))


def enumerated(forest, node=-1):
    """The words and raw features of every derivation."""
    found = []
    for at in range(*forest.nodes[node].item()[:2]):
        left, right, rule, _, _ = forest.edges[at].item()
        own = np.append(forest.local[rule], forest.stateful[at])
        for parts in product(*(enumerated(forest, x) for x in (left, right) if x != NO_TAIL)):
            symbols = forest.symbols[slice(*forest.rules[rule].item()[:2])].tolist()
            words = tuple(w for x in symbols for w in ([x] if x >= 0 else parts[-1 - x][0]))
            found.append((words, own + sum(raw for _, raw in parts)))
    return found


def listed(found):
    words = np.split(found.words.words, found.words.starts[1:-1])
    return [(tuple(own.tolist()), raw) for own, raw in zip(words, found.raw)]


def score(raw):
    return round(raw @ np.concatenate(WEIGHTS), 9)


@pytest.mark.parametrize("seed", range(40))
def test_k_best_equals_enumeration(seed):
    forest, k_best = random_forest(seed), KBest()
    naive, scores = enumerated(forest), forest.edge_scores(WEIGHTS)
    every = listed(k_best(forest, scores, len(naive) + 1, distinct=False))
    assert [score(raw) for _, raw in every] == sorted((score(x) for _, x in naive), reverse=True)
    assert sorted((x, tuple(raw)) for x, raw in every) == sorted(
        (x, tuple(raw)) for x, raw in naive
    )
    best = {words: score(raw) for words, raw in reversed(every)}
    distinct = listed(k_best(forest, scores, len(naive) + 1, distinct=True))
    assert [score(raw) for _, raw in distinct] == sorted(best.values(), reverse=True)
    assert {words: score(raw) for words, raw in distinct} == best
    assert score(k_best(forest, scores, 1, distinct=True).raw[0]) == max(best.values())


@pytest.mark.parametrize("seed", range(12))
def test_least_risk_equals_enumeration(seed):
    from sacrebleu import corpus_bleu

    forest = random_forest(seed + 100)
    found = listed(KBest()(forest, forest.edge_scores(WEIGHTS), 25, distinct=False))
    texts = [" ".join(["x", "y", "z", *map(str, words)]) for words, _ in found]
    scores = np.array([score(raw) for _, raw in found]) / 4
    bleu = {
        (x, y): corpus_bleu([x], [[y]], tokenize="none").score
        for x, y in product({*texts}, repeat=2)
    }
    expected = [np.exp(scores - scores[0]) @ [bleu[x, y] for y in texts] for x in texts]
    assert expected[least_risky(Texts.of(texts), scores)] == pytest.approx(max(expected))
