"""Sparse training on Tatoeba: the whole corpus against dense learners, and choices on 10,000 pairs.

The models have Moses' and cdec's dense features. Only `whole` scores the test set; its p is that of
no gain over forest MERT.
"""

from resource import RUSAGE_SELF, getrusage
from statistics import median
from time import process_time

from harness import SCRATCH, corpus_of, heading, parser, row
from outputs import bleu, share_not_below

import hopefear
from hopefear.training.maxvio.settings import UPDATES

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
add("--parts", nargs="+", default=["updates", "templates", "guards", "whole"])
add("--models", nargs="+", default=list(FEATURES), help="for `whole`")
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


def timed_output(lines, weights=None):
    """The translations, and the CPU seconds that they take."""
    translator = hopefear.load(model, weights=weights, threads=1)
    translator.translate(lines[0])
    began = process_time()
    return [each.text for each in translator.translate(lines)], process_time() - began


def whole():
    lines = corpus.test[0].read_text().splitlines()
    loop = {"model": model, "source": corpus.dev[0], "output": SCRATCH / "w", "rounds": 8}
    for kind in options.models:
        trained(kind, method="none")
        outputs, notes = {}, {}
        for name, settings in DENSE.items():
            tuning = hopefear.tune(
                None, corpus.dev[1:], threads=options.threads, **loop, **settings
            )
            outputs[name] = timed_output(lines, tuning.weights)
            notes[name] = [tuning.score, "", ""]
        plain = 10 * timed_output(pairs[0][::10], tuning.weights)[1]
        print(f"\n{kind}: decoding the corpus takes {plain:.0f} s, to judge by a tenth of it")
        for update in ("max-violation", "risk"):
            training = trained(kind, method="maxvio", update=update, epochs=3)
            outputs[update] = timed_output(lines)
            kept = len(hopefear.load(model).model.sparse or ())
            seconds = median(each.seconds for each in training.sparse.epochs)
            notes[update] = [training.tuning.score, f"{kept:,}", round(seconds)]
            print(
                training.sparse.reachability or "",
                [x.score for x in training.sparse.epochs],
                flush=True,
            )
        titles = "Tuning", "Sparse features", "Epoch, s", "Test", "p", "Translating, s"
        heading(kind, *titles)
        for name, (output, seconds) in outputs.items():
            p = share_not_below([outputs["forest MERT"][0]], [output], corpus.test[1:])
            row(name, *notes[name], bleu(output, corpus.test[1:]), f"{p:.3f}", seconds)
        print(f"\nPeak memory so far: {getrusage(RUSAGE_SELF).ru_maxrss / 1024:.0f} MB")


for part in (updates, templates, guards, whole):
    if part.__name__ in options.parts:
        part()
