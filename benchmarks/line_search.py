"""The cost of one whole-line search as the pool grows, in sentences or in list length."""

from timeit import repeat

import numpy as np
from harness import heading, row

from hopefear.learners.envelope import PoolSpace
from hopefear.learners.line_search import best_step, error_surface
from hopefear.lists.features import Features
from hopefear.lists.pool import Pool
from hopefear.metrics.scores import BLEU, Scorer

WIDTH = 14
random = np.random.default_rng(0)


def milliseconds(sentences, size):
    count = sentences * size
    features = Features.of_columns(list(map(str, range(WIDTH))), random.normal(size=(WIDTH, count)))
    statistics = random.integers(5, 20, (count, 10), np.int32)
    space = PoolSpace(Pool(features, np.arange(0, count + 1, size), statistics, Scorer(BLEU)))

    def search_axes():
        weights = np.ones(WIDTH)
        for axis in np.eye(WIDTH):
            surface = error_surface(space.envelope(weights, axis), space.scorer, 1.0)
            weights = weights + best_step(surface, 1.0) * axis

    return 1000 * np.median(repeat(search_axes, number=1, repeat=9)) / WIDTH


heading("Sentences", "Candidates each", "Milliseconds", "Times the first")
times = {shape: milliseconds(*shape) for shape in [(1000, 100), (1000, 1000), (10_000, 100)]}
for shape, time in times.items():
    row(*shape, time, f"{time / times[1000, 100]:.1f}")
