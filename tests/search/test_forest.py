"""Forest algorithms on random binary forests that no decoder built."""

from itertools import product

import numpy as np
import pytest

from hopefear.models.layout import RawWeights
from hopefear.search.envelopes import Envelopes
from hopefear.search.forest import EDGE, LEFT, NO_TAIL, NODE, RIGHT, RULE, Forest
from hopefear.search.kbest import KBest
from hopefear.search.linear_bleu import ngram_keys, with_gains
from hopefear.search.mbr import expected_bleu
from hopefear.search.pruning import edges_near_best, joined, subforest
from hopefear.text.store import Texts

WEIGHTS = RawWeights(np.array([1.0, -0.5]), np.array([0.7]))


def random_forest(seed, size=5):
    random = np.random.default_rng(seed)
    nodes, edges, rules, symbols = [], [], [], []
    for node in range(size):
        first = len(edges)
        for _ in range(random.integers(1, 4)):
            tails = random.integers(node, size=random.integers(3)).tolist() if node else []
            target = [*[LEFT, RIGHT][: len(tails)], *random.integers(3, size=random.integers(3))]
            rules.append((len(symbols), len(symbols) + len(target), -1))
            symbols += random.permutation(target).tolist()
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
        columns = np.append(forest.local[rule], forest.stateful[at])
        for parts in product(*(enumerated(forest, x) for x in (left, right) if x != NO_TAIL)):
            symbols = forest.symbols[slice(*forest.rules[rule].item()[:2])].tolist()
            words = tuple(w for x in symbols for w in ([x] if x >= 0 else parts[-1 - x][0]))
            found.append((words, columns + sum(raw for _, raw in parts)))
    return found


def listed(found):
    words = np.split(found.words.words, found.words.starts[1:-1])
    return [(tuple(output.tolist()), raw) for output, raw in zip(words, found.raw)]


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


@pytest.mark.parametrize("seed", range(40))
@pytest.mark.parametrize("reach", [np.inf, 1.3])
def test_the_envelope_is_that_of_all_derivations(seed, reach):
    forest, along = random_forest(seed), RawWeights(np.array([0.0, 1.0]), np.array([-2.0]))
    lines = forest.edge_scores(WEIGHTS), forest.edge_scores(along)
    lefts, _, found = Envelopes()(forest, 1, *lines, reach)
    every, ours = (
        np.array(raws) @ np.transpose([np.concatenate(WEIGHTS), np.concatenate(along)])
        for raws in ([raw for _, raw in enumerated(forest)], found.raw)
    )
    assert lefts[0] == -np.inf
    assert (np.diff(lefts) > 0).all()
    assert (np.diff(ours[:, 1]) > 0).all()
    # Both are convex, so if they agree at each breakpoint and far out, they agree everywhere.
    for step in np.clip([-1e4, *lefts[1:], *(lefts[1:] - 1e-6), 1e4], -reach, reach):
        segment = ours[lefts.searchsorted(step, "right") - 1]
        assert segment @ [1, step] == pytest.approx((every @ [1, step]).max())


@pytest.mark.parametrize("seed", range(20))
def test_pruning_keeps_what_is_near_the_best(seed):
    forest = random_forest(seed)
    kept = subforest(forest, edges_near_best(forest, forest.edge_scores(WEIGHTS), 1, 2.05))
    before, after = ({(x, score(raw)) for x, raw in enumerated(each)} for each in (forest, kept))
    best = max(value for _, value in before)
    assert {each for each in before if each[1] > best - 2.05} <= after <= before
    whole, goals = joined([forest, kept, forest])
    assert {(x, score(raw)) for x, raw in enumerated(whole, goals[1])} == after


@pytest.mark.parametrize("seed", range(30))
def test_linear_bleu_counts_ngrams_across_edges(seed):
    forest, thetas = random_forest(seed, 7), np.array([-1, 0.5, 0.7, 1.1, 1.9])
    reference = np.random.default_rng(seed).integers(3, size=25).astype(np.int32)
    ngrams = ngram_keys([reference[:10], reference[10:]])
    scores = with_gains(forest, forest.edge_scores(WEIGHTS), ngrams, thetas)
    best = KBest()(forest, scores, 1, distinct=True)
    text, *wanted = (
        "".join(map(str, x)) for x in (best.words.words, reference[:10], reference[10:])
    )
    gain = -len(text) + sum(
        thetas[n] * any(text[at : at + n] in each for each in wanted)
        for n in range(1, 5)
        for at in range(len(text) - n + 1)
    )
    assert scores[best.edges.words].sum() == pytest.approx(score(best.raw[0]) + gain)


@pytest.mark.parametrize("seed", range(12))
def test_expected_bleu_equals_enumeration(seed):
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
    starts = np.array([0, 1, 1 + len(texts)])
    found = expected_bleu(Texts.of(["a", *texts]), starts, np.append(900, scores))[1:]
    assert found == pytest.approx(expected / np.exp(scores - scores[0]).sum())
