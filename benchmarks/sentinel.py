"""Each learner's Multi30k test BLEU over ten seeds, with one sentinel among the tuning scores."""

from dataclasses import replace
from statistics import mean

import numpy as np
from harness import heading, lists_of, parser, row

import hopefear
from hopefear.learners.methods import METHODS

SENTINELS = [None, -1e9, -9999]
data = parser(__doc__).parse_args().data
dev, test = (
    hopefear.tune(x.nbest, x.references, tokenize="none", method="mert", restarts=0).pool
    for x in (lists_of(data, "multi30k"), lists_of(data, "multi30k", "test"))
)
start = hopefear.read_weights(lists_of(data, "multi30k").start)


def test_bleu(method, sentinel, seed):
    dense = dev.features.dense.copy()
    if sentinel:
        dense[dev.column("LM0"), np.random.default_rng(seed).integers(dense.shape[1])] = sentinel
    pool = replace(dev, features=replace(dev.features, dense=dense))
    return test.score(hopefear.tune(pool, method=method, init=start, seed=seed).weights)


heading("Method", "Clean", *(f"LM0= {each:g}" for each in SENTINELS[1:]))
for method in METHODS:
    row(method, *(mean(test_bleu(method, x, seed) for seed in range(10)) for x in SENTINELS))
