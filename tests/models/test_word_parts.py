"""The kernels of a model of single words, against naive twins."""

from collections import defaultdict
from itertools import pairwise, product
from math import inf, prod

import numpy as np
import pytest
from samples import made_up_words, pronounced

from hopefear.models.alignment import monotone
from hopefear.models.lm.querying import scores_of
from hopefear.models.words import context
from hopefear.runtime.parallel import Workers
from hopefear.search.words.paths import Beam, best_paths
from hopefear.text.vocabulary import Sentences
from hopefear.training.recipe import Recipe
from hopefear.training.words.building import WordBuilder
from hopefear.training.words.word_list import WordList


def rows_of(sentences):
    return [tuple(sentences.words[a:b].tolist()) for a, b in pairwise(sentences.starts)]


def naive_alignments(word, target):
    longest = max(3, -(-2 * len(target) // len(word)))
    for lengths in product(range(longest + 1), repeat=len(word)):
        if sum(lengths) == len(target):
            spans = pairwise(np.cumsum([0, *lengths]))
            yield [(letter, target[a:b]) for letter, (a, b) in zip(word, spans)]


def test_alignment_is_em_over_every_way_to_cut_the_target(monkeypatch):
    monkeypatch.setattr(monotone, "_FIRST_SLOTS", 8)
    random = np.random.default_rng(0)
    words, targets = (
        [tuple(random.integers(3, size=random.integers(1, most)).tolist()) for _ in range(40)]
        for most in (5, 7)
    )
    table = defaultdict(lambda: 1.0, {(0, (0,)): monotone._SAME_SYMBOL_BONUS})

    def weight(pairs):
        return prod(table[x] * (1 if x[1] else monotone._SILENCE_PENALTY) for x in pairs)

    ways = [list(naive_alignments(*pair)) for pair in zip(words, targets)]
    for _ in range(monotone._ITERATIONS):
        counts, totals = defaultdict(float), defaultdict(float)
        for each in ways:
            weights = np.array(list(map(weight, each)))
            for pairs, share in zip(each, weights / weights.sum()):
                for pair in pairs:
                    counts[pair] += share
                    totals[pair[0]] += share
        table = {pair: count / totals[pair[0]] for pair, count in counts.items()}
    letters, same = Sentences.of(words), np.array([0, -1, -1], np.int32)
    lengths = monotone.chunk_lengths(letters, Sentences.of(targets), same)
    for found, each in zip(rows_of(letters._replace(words=lengths)), ways):
        (chosen,) = (pairs for pairs in each if tuple(len(x) for _, x in pairs) == found)
        assert weight(chosen) == pytest.approx(max(map(weight, each)))


@pytest.fixture(scope="module")
def model():
    words = made_up_words(150)
    # Wrong pairs give each letter several graphones.
    targets = [pronounced(x if at % 50 else words[at - 1]) for at, x in enumerate(words)]
    pairs = WordList.of(words, targets)
    return WordBuilder(pairs.orthography, Recipe(), 0, Workers(1)).build(pairs)


@pytest.fixture(scope="module")
def words(model):
    """With the unknown letter, and an empty word."""
    random, letters = np.random.default_rng(1), len(model.source_vocabulary) + 1
    return [random.integers(letters, size=at % 4).tolist() for at in range(24)]


def every_path(model, word):
    starts = model.transducer.graphones.starts
    paths = list(product(*(range(starts[x], starts[x + 1]) for x in word)))
    return dict(zip(paths, scores_of(model.tables.lms, 0, Sentences.of(paths))))


def written(model, path):
    graphones = model.transducer.graphones
    return graphones.symbols.select(graphones.chunks[list(path)].astype(np.int64)).words.tolist()


def searched(model, words, beam, targets=None):
    parts = model.tables.lms, model.transducer.graphones
    paths, starts, _ = best_paths(*parts, Sentences.of(words), beam, targets)
    return [rows_of(paths)[a:b] for a, b in pairwise(starts)]


def test_a_wide_beam_finds_every_path_in_order(model, words):
    for word, found in zip(words, searched(model, words, Beam(5000, inf))):
        scores = every_path(model, word)
        assert [scores[x] for x in found] == pytest.approx(sorted(scores.values(), reverse=True))


def test_a_narrow_beam_keeps_to_its_size_and_margin(model, words):
    lists = searched(model, words, Beam(3, 1.0))
    assert {len(found) for found in lists} == {1, 2, 3}
    for word, found in zip(words, lists):
        scores = every_path(model, word)
        assert 0 <= scores[found[0]] - scores[found[-1]] <= 1


def test_a_forced_search_finds_just_the_paths_of_its_target(model, words):
    targets = [written(model, max(every_path(model, word))) for word in words]
    targets[::5] = [[0] * 30 for _ in targets[::5]]
    lists = searched(model, words, Beam(5000, inf), Sentences.of(targets))
    for word, target, found in zip(words, targets, lists):
        assert set(found) == {x for x in every_path(model, word) if written(model, x) == target}


def test_context_scores_are_a_distribution_however_the_paths_are_grouped(model, words):
    parts = model.transducer.context, model.transducer.graphones
    lists = [list(every_path(model, word)) for word in words]
    for paths in lists:
        np.random.default_rng(0).shuffle(paths)
    paths = Sentences.of([path for each in lists for path in each])
    starts = np.cumsum([0, *map(len, lists)])
    scores = context.context_scores(*parts, paths, starts)
    assert np.add.reduceat(np.exp(scores), starts[:-1]) == pytest.approx(1, abs=1e-3)
    assert (scores == context.context_scores(*parts, paths, np.arange(starts[-1] + 1))).all()


def test_the_context_model_learns_what_only_later_letters_tell(model):
    """A t is silent only at the end of a word."""
    graphones, letters = model.transducer.graphones, list(model.source_vocabulary)
    symbols = list(model.target_vocabulary)
    for word in ("balot", "balota"):
        scores = every_path(model, list(map(letters.index, word)))
        paths = sorted(scores, key=scores.get)[-200:]
        found = context.context_scores(
            model.transducer.context, graphones, Sentences.of(paths), np.array([0, len(paths)])
        )
        best = written(model, paths[found.argmax()])
        assert " ".join(symbols[x] for x in best) == pronounced(word)
