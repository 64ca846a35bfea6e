"""Training on the whole corpus, against the dense weights that it starts from.

`xbleu` has the default dense features, and `maxvio` Moses' or cdec's. p is the paired
bootstrap's for no gain, with the runs pooled. `departures` and `reach` use no test set.
"""

from functools import cache
from time import process_time

import numpy as np
from harness import POOLS, SCRATCH, corpus_of, heading, parser, row, unpacked
from outputs import bleu, paired_bootstrap, share_not_below, spread, translated

import hopefear
from hopefear.metrics.scores import ERROR_RATE, Scorer

FEATURES = {"phrase": "moses", "hiero": "cdec"}
MEDIUM = ("bul", "dut", "fre", "hun", "kor")
# Each undoes one default of max-violation.
DEPARTURES = {
    "the defaults": {},
    "a step of 0.01": {"step": 0.01},
    "features seen once": {"min_count": 1},
    "features of single words": {"sparse": "rule,word-pairs,context,classes,orientation,bigrams"},
    "word edges, no classes or joins": {"sparse": "rule,word-edges,word-pairs"},
    "prefixes": {"prefixes": True},
    "whole stacks": {"same_words": False},
    "gold with any rule": {"limit_gold": False},
    "no margin": {"margin": 0},
    "dense steps": {"dense_step": 0.001},
}

arguments = parser(__doc__)
add = arguments.add_argument
add("--parts", nargs="+", default=["xbleu", "maxvio", "words", "departures", "reach"])
add("--corpora", nargs="+", default=POOLS)
add("--model", default="phrase", choices=FEATURES)
add("--seeds", type=int, default=3)
add("--threads", type=int)
options = arguments.parse_args()
model = SCRATCH / "model"


@cache
def corpus(name):
    return corpus_of(options.data, name)


def trained(name, **settings):
    usual = {"tokenize": "none", "model": options.model, "dev": corpus(name).dev}
    settings = usual | settings | {"output": model, "threads": options.threads}
    return hopefear.train(*corpus(name).train, **settings)


def timed(function, *given, **settings):
    began = process_time()
    return function(*given, **settings), process_time() - began


def against_dense(method, **settings):
    heading("Test BLEU", "Dense", method, "p", "Training, CPU s", "Translating, over dense")
    for name in options.corpora:
        source, *references = corpus(name).test
        outputs, seconds = ([], []), np.zeros((2, 2))
        for seed in range(options.seeds):
            for at, each in enumerate(["auto", method]):
                training = timed(trained, name, method=each, seed=seed, **settings)[1]
                output, translating = timed(translated, model, source, threads=1)
                outputs[at].append(output)
                seconds[at] += training / options.seeds, translating
        scores = (spread([bleu(x, references) for x in runs]) for runs in outputs)
        p = f"{share_not_below(*outputs, references):.3f}"
        row(name, *scores, p, round(seconds[1, 0]), seconds[1, 1] / seconds[0, 1])


def xbleu():
    against_dense("xbleu")


def maxvio():
    against_dense("maxvio", features=FEATURES[options.model])


def errors_in(language, method):
    parts = ("train", "dev", "test")
    train, dev, test = (unpacked(options.data / f"g2p/{language}.{x}.tsv.xz") for x in parts)
    settings = {"tokenize": "char", "method": method, "threads": options.threads}
    found = hopefear.train(train, dev=dev, test=test, output=model, **settings).test.translations
    answers = (line.split("\t")[1] for line in test.read_text("utf-8").splitlines())
    return np.array([[1, 1, x != y, 1] for x, y in zip(found, answers, strict=True)], np.int32)


def words():
    heading("% of test words wrong", *MEDIUM, "Mean", "p")
    methods = ("auto", "maxvio", "xbleu")
    errors = {method: [errors_in(x, method) for x in MEDIUM] for method in methods}
    for method, own in errors.items():
        pooled = map(np.concatenate, (errors["auto"], own))
        p = paired_bootstrap(Scorer(ERROR_RATE, sign=-1.0), *pooled)
        rates = [100 * each[:, 2].mean() for each in own]
        row(method, *rates, np.mean(rates), f"{p:.3f}")


def departures():
    """The development set is half of 6,000 held-out pairs, and the other half is scored."""
    for name in options.corpora:
        sides = [path.read_text("utf-8").splitlines() for path in corpus(name).train]
        dev, held, rest = ([x[part] for x in sides] for part in np.s_[:3000, 3000:6000, 6000:])
        usual = {"tokenize": "none", "model": options.model, "features": FEATURES[options.model]}
        usual |= {"dev": dev, "test": held, "output": model, "threads": options.threads}
        dense = hopefear.train(*rest, **usual).test.score.score
        heading(name, "Held-out BLEU, less the dense weights'")
        for title, settings in DEPARTURES.items():
            settings = {"method": "maxvio", "epochs": 1, "retune": False, **settings}
            row(title, hopefear.train(*rest, **usual, **settings).test.score.score - dense)


def reach():
    """The development set is as new to a model as a fold is."""
    systems = {
        "phrases": {"model": "phrase", "features": "moses"},
        "Hiero": {"model": "hiero", "features": "cdec"},
        "Hiero, loose": {"model": "hiero", "features": "cdec,loose"},
    }
    for name in options.corpora:
        heading(name, "% of pairs reached", "Their words")
        for title, settings in systems.items():
            trained(name, method="none", **settings)
            shares = hopefear.force(model, *corpus(name).dev[:2], threads=options.threads).shares()
            row(title, shares["sentences"], shares["words"])


for part in (xbleu, maxvio, words, departures, reach):
    if part.__name__ in options.parts:
        part()
