"""Each learner in the loop, on both decoders: Tatoeba, three seeds, at most eight rounds.

The models have Moses' and cdec's features. Times are CPU seconds on one thread.
"""

from statistics import mean
from time import process_time

from harness import SCRATCH, corpus_of, heading, parser, row
from outputs import bleu, spread, translated

import hopefear

LEARNERS = {
    "auto": {},
    "n-best MERT": {"method": "mert", "forests": False},
    "forest MERT": {"method": "mert"},
    "PRO": {"method": "pro"},
    "risk": {"method": "risk"},
    "MIRA (hope-fear)": {"method": "mira"},
    "MIRA on forests": {"method": "mira", "forests": True},
    "hope": {"method": "mira", "update": "hope"},
    "fear": {"method": "mira", "update": "fear"},
}
FEATURES = {"phrase": "moses", "hiero": "cdec"}

arguments = parser(__doc__)
arguments.add_argument("--models", nargs="+", default=list(FEATURES))
options = arguments.parse_args()
corpus = corpus_of(options.data, "tatoeba")

for kind in options.models:
    model = SCRATCH / kind
    settings = {"model": kind, "features": FEATURES[kind], "tokenize": "none", "method": "none"}
    hopefear.train(*corpus.train, output=model, threads=1, **settings)
    heading(kind, "Seconds", "Iterations", "Tuning BLEU", "Test BLEU")
    loop = {"model": model, "source": corpus.dev[0], "output": SCRATCH / "w", "threads": 1}
    for name, settings in LEARNERS.items():
        runs = []
        for seed in (1, 2, 3):
            began = process_time()
            tuning = hopefear.tune(None, corpus.dev[1:], rounds=8, seed=seed, **loop, **settings)
            seconds = process_time() - began
            score = bleu(translated(model, corpus.test[0], tuning.weights, 1), corpus.test[1:])
            runs.append((seconds, len(tuning.history), tuning.score, score))
        seconds, iterations, tuned, tested = zip(*runs)
        row(name, f"{mean(seconds):.1f}", f"{mean(iterations):.1f}", spread(tuned), spread(tested))
