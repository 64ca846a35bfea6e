"""Och and Ney's (2002) table on Multi30k, and Nakov et al.'s (2012) length experiment on Fisher."""

from pathlib import Path

from harness import SCRATCH, corpus_of, heading, parser, row

import hopefear

CHANNEL = ["LM0", "AlignmentTemplate0[0]", "TranslationModel0[1]", "Distortion0"]
ADDED = {"word penalty": "WordPenalty0", "class LM": "ClassLM0", "dictionary": "Dictionary0"}
METRICS = ["ser", "wer", "per", "mwer", "bleu"]
GAINS = ["plus-one", "grounded", "smoothed-bp", "grounded-smoothed-bp", "scaled-unclipped"]

arguments = parser(__doc__)
arguments.add_argument("--dictionary", type=Path, help="German and English terms, lower-cased TSV")
options = arguments.parse_args()


def scored(model, corpus, weights, metric, references=slice(1, None)):
    lines = corpus.test[0].read_text().splitlines()
    output = [each.text for each in hopefear.load(model, weights=weights).translate(lines)]
    return [
        hopefear.score(output, corpus.test[references], metric=x, tokenize="none") for x in metric
    ]


def tuned(model, corpus, references=slice(1, None), **settings):
    settings |= {
        "model": model,
        "source": corpus.dev[0],
        "output": SCRATCH / "weights",
        "rounds": 5,
    }
    return hopefear.tune(None, corpus.dev[references], **settings).weights


def table():
    corpus, model = corpus_of(options.data, "multi30k"), SCRATCH / "templates"
    settings = {"features": "moses,templates,class-lm", "dictionary": options.dictionary}
    hopefear.train(*corpus.train, output=model, tokenize="none", method="none", **settings)
    names = hopefear.load(model).weights
    ones = {name: float(name in [*CHANNEL, "UnknownWordPenalty0"]) for name in names}
    heading("Test set", "Learner", "SER", "WER", "PER", "mWER", "BLEU")
    row("all weights 1", "", *(each.score for each in scored(model, corpus, ones, METRICS)))
    for method in ("maxent", "auto"):
        free, weights = list(CHANNEL), ones
        for title, name in {"trained": "LM0", **{f"+ {x}": y for x, y in ADDED.items()}}.items():
            if name in names:
                free.append(name)
                fixed = [name for name in names if name not in free]
                weights = tuned(model, corpus, method=method, init=weights, fix=fixed)
                row(title, method, *(x.score for x in scored(model, corpus, weights, METRICS)))


def lengths():
    corpus, model = corpus_of(options.data, "fisher"), SCRATCH / "fisher"
    hopefear.train(*corpus.train, output=model, tokenize="none", method="none", features="moses")
    heading("Test BLEU (length ratio)", "One reference", "Four references")
    learners = {f"PRO, {gain}": {"method": "pro", "sentence_gain": gain} for gain in GAINS}
    for title, settings in (learners | {"PRO": {"method": "pro"}, "auto": {}}).items():
        cells = []
        for references in (slice(1, 2), slice(1, None)):
            weights = tuned(model, corpus, references, **settings)
            (score,) = scored(model, corpus, weights, ["bleu"], references)
            cells.append(f"{score.score:.2f} ({score.length_ratio:.3f})")
        row(title, *cells)


table()
lengths()
