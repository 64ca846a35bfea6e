"""The networks' parts, against plain ways to compute the same."""

from collections import Counter
from itertools import product

import numpy as np
import pytest

pytest.importorskip("torch", reason="needs the neural extra")

import torch

from hopefear.models.neural.prefixes import best_outputs, score_outputs
from hopefear.models.neural.seq2seq import Seq2Seq, Shape, padded
from hopefear.models.neural.subwords import EDGE, UNKNOWN, learn_subwords
from hopefear.text.vocabulary import Sentences

SHAPE = Shape(pieces=9, written=5, width=16)


@pytest.fixture
def network():
    torch.manual_seed(0)
    with torch.no_grad():
        yield Seq2Seq(SHAPE, pace=1.3)


def plain_score(network, source, output):
    """One pair alone, through PyTorch's own LSTMs, as in training."""
    output = [piece if piece < SHAPE.written else UNKNOWN for piece in output]
    states = network(*(padded(Sentences.of([side]), "cpu") for side in (source, output)))
    table = network.logits(states).log_softmax(-1)
    return sum(table[at, piece].item() for at, piece in enumerate([*output, EDGE]))


def random_sentences(random, count, shortest, pieces):
    return [random.integers(2, pieces, random.integers(shortest, 6)).tolist() for _ in range(count)]


def test_shared_prefixes_in_a_batch_score_as_each_pair_alone(network):
    random = np.random.default_rng(0)
    sources, outputs = random_sentences(random, 6, 1, 9), random_sentences(random, 80, 0, 6)
    owners = np.sort(random.integers(6, size=80))
    memory = network.encode(padded(Sentences.of(sources), "cpu"))
    expected = [plain_score(network, sources[at], output) for at, output in zip(owners, outputs)]
    found = score_outputs(network, memory, Sentences.of(outputs), owners)
    assert found == pytest.approx(expected, abs=1e-4)


def plain_beam_search(network, source, beam, longest):
    def score(prefix):
        states = network(*(padded(Sentences.of([side]), "cpu") for side in (source, prefix)))
        return network.logits(states).log_softmax(-1)[range(len(prefix)), prefix].sum().item()

    alive, ended = [[]], []
    while alive:
        longer = [[*prefix, piece] for prefix, piece in product(alive, range(EDGE, SHAPE.written))]
        best = sorted(longer, key=score, reverse=True)[: beam - len(ended)]
        ended += [each[:-1] for each in best if each[-1] == EDGE]
        alive = [each for each in best if each[-1] != EDGE and len(each) <= longest]
    return ended


@pytest.mark.parametrize("beam", [1, 3, 7])
def test_beam_search_in_a_batch_finds_what_it_does_alone(network, beam):
    network.embedding.weight *= 0.3  # or it would only repeat the edge
    network.bias[EDGE] = 0.5
    sources, longest = random_sentences(np.random.default_rng(1), 6, 1, 9), np.arange(1, 7)
    memory = network.encode(padded(Sentences.of(sources), "cpu"))
    expected = [plain_beam_search(network, x, beam, most) for x, most in zip(sources, longest)]
    assert best_outputs(network, memory, beam, longest) == expected
    assert beam < 7 or any(len(output) > 1 for outputs in expected for output in outputs)


@pytest.mark.parametrize("merges", [0, 5, 500])
def test_subwords_give_back_the_tokens(merges):
    target = ["house", "houses", "￭.", "▁number1", "▁", "a\xa0b", "\U00100003", "x" * 300, "ax"]
    subwords, written = learn_subwords(Counter(["房子", "haus"]), Counter(target), merges)
    pieces, foreign, unseen = subwords.encode([target, ["房子"], ["ÿ", "▁code1"]])
    assert subwords.decode(pieces) == target
    assert EDGE < min(pieces) <= max(pieces) < written <= max(foreign) < subwords.size
    assert unseen[-2:] == [UNKNOWN, UNKNOWN]
    assert len(subwords.encode([["▁number1"]])[0]) == 1
