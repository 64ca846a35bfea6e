"""Sparse training on Tatoeba: the whole corpus against dense learners, and choices on 10,000 pairs.

The models have Moses' and cdec's dense features. Only `whole` scores the test set.
"""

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


def timed_output(weights=None):
    """The test output, and the CPU seconds that it takes."""
    translator = hopefear.load(model, weights=weights, threads=1)
    lines = corpus.test[0].read_text().splitlines()
    translator.translate(lines[0])
    began = process_time()
    return [each.text for each in translator.translate(lines)], process_time() - began


def whole():
    for kind in options.models:
        trained(kind, method="none")
        loop = {
            "model": model,
            "source": corpus.dev[0],
            "output": SCRATCH / "w",
            "threads": options.threads,
        }
        outputs, notes = {}, {}
        for name, settings in DENSE.items():
            outputs[name] = timed_output(
                hopefear.tune(None, corpus.dev[1:], rounds=8, **loop, **settings).weights
            )
        for update in ("max-violation", "risk"):
            sparse = trained(kind, method="maxvio", update=update).sparse
            outputs[update], kept = timed_output(), hopefear.load(model).model.sparse
            seconds = median(each.seconds for each in sparse.epochs)
            notes[update] = (
                f"{len(kept or ()):,} features; {len(sparse.epochs)} epochs of {seconds:.0f} s"
            )
            if sparse.reachability:
                print(f"\n{kind}\n{sparse.reachability}")
        heading(kind, "Test BLEU", "p of no gain over forest MERT", "Seconds to translate", "")
        for name, (lines, seconds) in outputs.items():
            p = share_not_below([outputs["forest MERT"][0]], [lines], corpus.test[1:])
            row(name, bleu(lines, corpus.test[1:]), f"{p:.3f}", seconds, notes.get(name, ""))


for part in (updates, templates, guards, whole):
    if part.__name__ in options.parts:
        part()
