"""Slow, obvious twins of the kernels, and random inputs for them."""

from collections import Counter
from fractions import Fraction
from itertools import combinations, pairwise

import numpy as np

import hopefear
from hopefear.lists.features import Features, sparse_of_entries
from hopefear.lists.pool import Pool
from hopefear.metrics.metric import Metric
from hopefear.options.scoring import ScoringOptions
from hopefear.runtime.arrays import starts_of
from hopefear.runtime.parallel import Workers
from hopefear.text.store import Texts


def sentence(random, longest=12, words="abcde", shortest=0):
    return " ".join(random.choice(list(words), random.integers(shortest, longest + 1)))


def tune(lists, **options):
    """Tune what `generate_lists` returns."""
    options = {"features": lists.features} | options
    return hopefear.tune(lists.candidates, lists.references, **options)


def features_of(table, dense):
    """Store the first `dense` columns of a (candidates, features) table densely."""
    rows, columns = np.nonzero(table[:, dense:])
    sparse = sparse_of_entries(rows, columns + dense, table[rows, columns + dense], len(table))
    names = [f"f{column}" for column in range(table.shape[1])]
    return Features(names, np.ascontiguousarray(table.T[:dense]), sparse)


def random_pool(random, metric="bleu", sentences=6, most=9, width=4, whole=True, dense=None):
    """Small whole-number features make ties, parallel lines and shared crossings common."""
    starts = starts_of(random.integers(1, most + 1, sentences))
    shape = starts[-1], width
    table = random.integers(-2, 3, shape).astype(float) if whole else random.normal(size=shape)
    texts = Texts.of(sentence(random, words="abc") for _ in table)
    references = [Texts.of(sentence(random, words="abc", shortest=4) for _ in range(sentences))]
    measure = Metric.of(ScoringOptions(metric=metric), texts, references)
    features = features_of(table, random.integers(width + 1) if dense is None else dense)
    statistics = measure.statistics(texts, starts, Workers(1))
    return Pool(features, starts, statistics, measure.scorer), table


def best_rows(scores, starts):
    return [max(range(a, b), key=scores.__getitem__) for a, b in pairwise(starts)]


def error_surface(pool, table, weights, direction):
    """Rerank, in exact arithmetic, between every two crossings of any two lines."""
    a, b = (
        [sum(Fraction(x) * Fraction(w) for x, w in zip(row, vector)) for row in table]
        for vector in (weights, direction)
    )
    pairs = (pair for ends in pairwise(pool.starts) for pair in combinations(range(*ends), 2))
    crossings = sorted({(a[i] - a[j]) / (b[j] - b[i]) for i, j in pairs if b[i] != b[j]})
    bounds = [crossings[0] - 1, *crossings, crossings[-1] + 1] if crossings else [0, 0]
    edges, gains = [], []
    for left, right in pairwise(bounds):
        step = Fraction(left + right) / 2
        rows = best_rows([x + step * y for x, y in zip(a, b)], pool.starts)
        gain = pool.scorer.gain(pool.totals(rows))
        if gains[-1:] != [gain]:
            edges.append(float(left))
            gains.append(gain)
    return [-np.inf, *edges[1:], np.inf], gains


def edit_distance(one, other):
    row = list(range(len(other) + 1))
    for count, item in enumerate(one, 1):
        above, row = row, [count]
        for at, wanted in enumerate(other):
            row.append(min(above[at] + (item != wanted), above[at + 1] + 1, row[at] + 1))
    return row[-1]


def bag_distance(one, other):
    return max(len(one), len(other)) - (Counter(one) & Counter(other)).total()
