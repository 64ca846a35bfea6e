from collections import Counter
from itertools import combinations, pairwise, product
from math import log

import numpy as np
import pytest

from hopefear.models.lm import word_classes as module
from hopefear.models.lm.word_classes import word_classes
from hopefear.runtime.parallel import Workers
from hopefear.text.store import Texts
from hopefear.text.vocabulary import Corpus


def classes_of(lines, count):
    corpus = Corpus.of(Texts.of(lines))
    return dict(zip(corpus.vocabulary, word_classes(corpus, count, Workers(1)).tolist()))


def naive_likelihood(lines, classes):
    """The sum of ln p(class | previous class) + ln p(word | class)."""
    pairs = [pair for line in lines for pair in pairwise([None, *line.split(), None])]
    words = Counter(word for _, word in pairs)
    sizes = Counter(classes.get(word) for _, word in pairs)
    bigrams = Counter((classes.get(a), classes.get(b)) for a, b in pairs)
    return sum(
        log(bigrams[classes.get(a), classes.get(b)] / sizes[classes.get(a)])
        + log(words[b] / sizes[classes.get(b)])
        for a, b in pairs
    )


@pytest.mark.parametrize("table_size", [8, 1 << 20])
@pytest.mark.parametrize("seed", range(3))
def test_no_single_move_improves_the_likelihood(monkeypatch, seed, table_size):
    monkeypatch.setattr(module, "_LEAST_GAIN", 0)
    monkeypatch.setattr(module, "_TABLE_SIZE", table_size)
    random = np.random.default_rng(seed)
    lines = [" ".join(map(str, random.zipf(1.4, random.integers(9)) % 25)) for _ in range(60)]
    classes = classes_of(lines, 4)
    reached = naive_likelihood(lines, classes)
    for word, other in product(classes, range(4)):
        assert naive_likelihood(lines, classes | {word: other}) < reached + 1e-5


def test_no_class_mixes_parts_of_speech():
    parts = [("the", "a"), ("cat", "dog", "fox"), ("runs", "sleeps", "eats")]
    classes = classes_of([" ".join(words) for words in product(*parts)], 5)
    used = [{classes[word] for word in part} for part in parts]
    assert all(one.isdisjoint(other) for one, other in combinations(used, 2))


@pytest.mark.parametrize(
    ("lines", "count", "expected"), [(["a b"], 50, [0, 1]), (["a b"], 1, [0, 0]), ([""], 5, [])]
)
def test_few_words_or_classes(lines, count, expected):
    assert list(classes_of(lines, count).values()) == expected
