"""chrF consensus on 1,000 lists of 100 against fastchrf and pairwise sacreBLEU, on one thread.

It needs `pip install fastchrf`. Each peer is timed on every tenth or hundredth list, and scaled up.
"""

import os

os.environ["RAYON_NUM_THREADS"] = "1"

from itertools import pairwise
from statistics import median
from time import perf_counter

import fastchrf
import numpy as np
import sacrebleu
from harness import heading, lists_of, parser, row

import hopefear

lists = lists_of(parser(__doc__).parse_args().data, "tatoeba")
exported = hopefear.export(lists.nbest[0])
edges = np.unique(np.array(exported.ids, int), return_index=True)[1]
texts = [exported[a:b][:100] for a, b in pairwise([*edges, len(exported)])]


def ours(sample):
    winners = hopefear.rerank(sample, {"consensus": 1}, add="consensus", threads=1)
    return [record["consensus"] for record in winners.records]


def best_mean(matrix):
    matrix = np.array(matrix)
    return ((matrix.sum(axis=1) - matrix.diagonal()) / (len(matrix) - 1)).max()


def by_fastchrf(sample):
    return list(map(best_mean, fastchrf.pairwise_chrf(sample, sample)))


def by_sacrebleu(sample):
    chrf = sacrebleu.CHRF()
    return [
        best_mean([[chrf.sentence_score(a, [b]).score for b in own] for a in own]) for own in sample
    ]


expected, seconds = np.array(ours(texts)), {}
for _ in range(3):
    for function, stride in ((ours, 1), (by_fastchrf, 10), (by_sacrebleu, 100)):
        began = perf_counter()
        found = function(texts[::stride])
        seconds.setdefault(function.__name__, []).append(stride * (perf_counter() - began))
        assert np.allclose(found, expected[::stride])
heading(f"{sum(len(own) ** 2 for own in texts):,} pairs", "Seconds", "Times ours")
for name, own in seconds.items():
    row(name.removeprefix("by_"), median(own), f"{median(own) / median(seconds['ours']):.1f}")
