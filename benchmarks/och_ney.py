"""Och and Ney's (2002) table: the noisy channel, and each feature added to it."""

from pathlib import Path

from harness import SCRATCH, corpus_of, heading, parser, row
from outputs import translated

import hopefear

CHANNEL = ["LM0", "AlignmentTemplate0[0]", "TranslationModel0[1]", "Distortion0"]
ADDED = {"word penalty": "WordPenalty0", "class LM": "ClassLM0", "dictionary": "Dictionary0"}
METRICS = ["ser", "wer", "per", "mwer", "bleu"]

arguments = parser(__doc__)
arguments.add_argument("--dictionary", type=Path, help="terms in both languages, lower-cased TSV")
arguments.add_argument("--corpus", default="multi30k", help="fisher has four references")
arguments.add_argument("--learners", nargs="+", default=["maxent", "auto"])
options = arguments.parse_args()
corpus = corpus_of(options.data, options.corpus)
model = SCRATCH / "model"


def scores(weights):
    output = translated(model, corpus.test[0], weights)
    found = [hopefear.score(output, corpus.test[1:], metric=x, tokenize="none") for x in METRICS]
    return *(each.score for each in found), f"{found[-1].length_ratio:.3f}"


settings = {"features": "moses,templates,class-lm", "dictionary": options.dictionary}
hopefear.train(*corpus.train, output=model, tokenize="none", method="none", **settings)
names = hopefear.load(model).weights
ones = {name: float(name in [*CHANNEL, "UnknownWordPenalty0"]) for name in names}
loop = {"model": model, "source": corpus.dev[0], "output": SCRATCH / "w", "rounds": 5}
heading("Test set", "Learner", "SER", "WER", "PER", "mWER", "BLEU", "Length ratio")
row("all weights 1", "", *scores(ones))
for method in options.learners:
    free, weights = list(CHANNEL), ones
    for title, name in {"trained": "LM0", **{f"+ {x}": y for x, y in ADDED.items()}}.items():
        if name in names:
            free.append(name)
            settings = {
                "method": method,
                "init": weights,
                "fix": [x for x in names if x not in free],
            }
            weights = hopefear.tune(None, corpus.dev[1:], **loop, **settings).weights
            row(title, method, *scores(weights))
