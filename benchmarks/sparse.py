"""Sparse training on Tatoeba: the whole corpus against dense learners, and choices on 10,000 pairs.

The models have Moses' and cdec's dense features. Only `whole` scores the test set; its p is that of
no gain over forest MERT.
"""

from dataclasses import replace
from resource import RUSAGE_SELF, getrusage
from statistics import median
from time import perf_counter

from harness import SCRATCH, corpus_of, heading, parser, row
from outputs import bleu, share_not_below, translated

import hopefear
from hopefear.training.maxvio.updates import UPDATES

FEATURES = {"phrase": "moses", "hiero": "cdec"}
DENSE = {
    "n-best MERT": {"method": "mert", "forests": False},
    "forest MERT": {"method": "mert"},
    "PRO": {"method": "pro"},
    "auto": {},
}
TEMPLATES = ["rule", "word-pairs", "word-edges", "rule,word-pairs"]

arguments = parser(__doc__)
add = arguments.add_argument
add("--parts", nargs="+", default=["updates", "templates", "guards", "whole", "speed"])
add("--models", nargs="+", default=list(FEATURES), help="for `whole` and `speed`")
add("--threads", type=int)
options = arguments.parse_args()
corpus = corpus_of(options.data, "tatoeba")
model = SCRATCH / "model"
pairs = [path.read_text().splitlines() for path in corpus.train]


def trained(kind, count=None, **settings):
    settings |= {"model": kind, "features": FEATURES[kind], "tokenize": "none", "rounds": 8}
    sides = (side[:count] for side in pairs)
    return hopefear.train(*sides, output=model, dev=corpus.dev, threads=options.threads, **settings)


def by_epoch(title, kind="phrase", epochs=5, **settings):
    training = trained(
        kind, 10_000, method="maxvio", epochs=epochs, patience=epochs, retune=False, **settings
    )
    own = training.sparse.epochs
    invalid = 100 * sum(x.invalid for x in own) / max(sum(x.updates for x in own), 1)
    scores = ", ".join(f"{x.score:.2f}" for x in own)
    row(title, training.tuning.score, scores, f"{invalid:.0f}%", f"{own[-1].features:,}")


def small(title):
    heading(title, "Dense", "Development BLEU by epoch", "Invalid updates", "Features")


def updates():
    small("Update")
    for update in UPDATES:
        by_epoch(update, update=update)


def templates():
    small("Templates")
    for sparse in TEMPLATES:
        by_epoch(sparse, sparse=sparse)


def guards():
    small("Guard")
    by_epoch("none", epochs=2, guard="none")
    by_epoch("none, without singletons", epochs=2, guard="none", drop_singletons=True)
    for guard in ("jackknife-rules", "jackknife-lm"):
        by_epoch(guard, epochs=2, guard=guard)
    for guard in ("leave-one-out", "jackknife"):
        by_epoch(f"Hiero, {guard}", "hiero", epochs=2, guard=guard)


def whole():
    loop = {"model": model, "source": corpus.dev[0], "output": SCRATCH / "w", "rounds": 8}
    loop["threads"] = options.threads
    for kind in options.models:
        trained(kind, method="none")
        results = {}
        for name, settings in DENSE.items():
            tuning = hopefear.tune(None, corpus.dev[1:], **loop, **settings)
            results[name] = tuning.score, 0, translated(model, corpus.test[0], tuning.weights)
        for update in ("max-violation", "risk"):
            training = trained(kind, method="maxvio", update=update, epochs=3)
            kept = len(hopefear.load(model).model.sparse or ())
            results[update] = training.tuning.score, kept, translated(model, corpus.test[0])
            print(training.sparse.reachability or "")
        heading(kind, "Tuning", "Sparse features", "Test", "p")
        for name, (score, kept, output) in results.items():
            p = share_not_below([results["forest MERT"][2]], [output], corpus.test[1:])
            row(name, score, f"{kept:,}", bleu(output, corpus.test[1:]), f"{p:.3f}")


def seconds_for(translator, lines):
    began = perf_counter()
    translator.translate(lines)
    return perf_counter() - began


def speed():
    lines = corpus.dev[0].read_text().splitlines()
    heading("Model", "Epoch, s", "Decoding the corpus, s", "Sparse over dense time", "Peak MB")
    for kind in options.models:
        (epoch,) = trained(kind, method="maxvio", epochs=1, folds=3, retune=False).sparse.epochs
        sparse = hopefear.load(model, threads=options.threads)
        dense = hopefear.Translator(replace(sparse.model, sparse=None), sparse.workers)
        ratio = median(seconds_for(sparse, lines) / seconds_for(dense, lines) for _ in range(3))
        plain = 10 * seconds_for(dense, pairs[0][::10])
        row(kind, epoch.seconds, plain, ratio, getrusage(RUSAGE_SELF).ru_maxrss // 1024)


for part in (updates, templates, guards, whole, speed):
    if part.__name__ in options.parts:
        part()
