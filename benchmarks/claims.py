"""How often `auto` claims a gain, in 100 seeded trials on noise and 100 with 2 BLEU planted."""

import warnings

import numpy as np
from harness import heading, row

import hopefear

SIZE, WIDTH = 10, 5
warnings.simplefilter("ignore", hopefear.InputWarning)


def trial(seed, sentences, planted):
    """The start ranks by noise. A planted feature marks the best candidate of enough lists."""
    lists = hopefear.generate_lists(sentences, SIZE, seed)
    random = np.random.default_rng([seed, 1])
    features = random.normal(size=(sentences, SIZE, WIDTH))
    start = np.eye(WIDTH)[1]
    if planted:
        settings = {"features": features, "method": "mert", "restarts": 0}
        pool = hopefear.tune(lists.candidates, lists.references, **settings).pool
        rows, before = pool.choose(start), pool.score(start)
        best, features[..., 0] = pool.oracle([rows]), 0
        for sentence in random.permutation(sentences):
            if pool.scorer.gain(pool.totals(rows)) >= before + planted:
                break
            rows[sentence] = best[sentence]
            features[sentence, best[sentence] % SIZE, 0] = 1
    return hopefear.tune(
        lists.candidates, lists.references, features=features, init=start, seed=seed
    )


def diffuse_trial(seed, sentences, planted):
    """A mean gain with a deviation of 10 between candidates, and one weak feature throughout."""
    random = np.random.default_rng(seed)
    features = random.normal(size=(sentences, SIZE, WIDTH))
    # The highest of ten normal draws averages 1.539.
    gains = 40 + planted / 1.539 * features[..., 0] + 10 * random.normal(size=(sentences, SIZE))
    return hopefear.tune(hopefear.Pool.from_arrays(features, gains), seed=seed)


heading("Design", "Sentences", "Claims on noise", "Claims with 2 points planted")
for name, design in (
    ("marked candidates, BLEU", trial),
    ("one weak feature, mean gain", diffuse_trial),
):
    for sentences in (300, 1000):
        claims = (
            sum(design(seed, sentences, x).significant for seed in range(100)) for x in (0, 2)
        )
        row(name, sentences, *claims)
