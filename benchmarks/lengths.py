"""Nakov et al.'s (2012) experiment in the full loop: which objectives make output too short.

Without --model, it trains one with Moses' features on Fisher, which has four references.
"""

from math import inf
from pathlib import Path

import numpy as np
from harness import SCRATCH, corpus_of, heading, parser, row
from matplotlib import pyplot
from outputs import translated

import hopefear

SAMPLINGS = ["select-all", "random-accept", "select-all-random-accept"]
GAINS = ["lin-och", "unsmoothed", "grounded", "smoothed-bp", "grounded-smoothed-bp"]
GAINS += ["scaled", "unclipped", "scaled-unclipped"]
BY_SENTENCE = {"sentence_gain": "plus-one"}
# Without its guard on lengths, as in the paper. The guard would hide what sampling does.
PRO = BY_SENTENCE | {"method": "pro", "max_length_difference": inf}
LEARNERS = {
    "MERT, corpus": {"method": "mert", "forests": False},
    "MERT, sentence": BY_SENTENCE | {"method": "mert"},
    "MIRA, corpus": {"method": "mira"},
    "MIRA, sentence": BY_SENTENCE | {"method": "mira"},
    "PRO, corpus": PRO | {"sentence_gain": "document"},
    "PRO, sentence": PRO,
    **{f"PRO, {name}": PRO | {"sampling": name} for name in SAMPLINGS},
    **{f"PRO, {name}": PRO | {"sentence_gain": name} for name in GAINS},
    "PRO, sentence, guarded": BY_SENTENCE | {"method": "pro"},
    "PRO, default": {"method": "pro"},
    "auto": {},
}

arguments = parser(__doc__)
add = arguments.add_argument
add("--model", type=Path, help="any model of ours; it needs --dev and --test")
add("--dev", type=Path, nargs="+", help="a source and its references")
add("--test", type=Path, nargs="+", help="likewise")
add("--references", type=int, nargs="+", help="how many to use; by default one, and then all")
add("--learners", nargs="+", choices=LEARNERS, default=list(LEARNERS), metavar="ROW")
add("--seeds", type=int, default=3)
add("--rounds", type=int, default=6)
add("--plot", type=Path, help="where to save the plot")
options = arguments.parse_args()
model, dev, test = options.model, options.dev, options.test
if model is None:
    train, dev, test = corpus_of(options.data, "fisher")
    model = SCRATCH / "model"
    hopefear.train(*train, output=model, tokenize="none", method="none", features="moses")
counts = options.references or sorted({1, len(dev) - 1})


def scores(settings, count, seed):
    """BLEU and the length ratio, on the tuning set and on the test set."""
    loop = {"model": model, "source": dev[0], "output": SCRATCH / "w", "rounds": options.rounds}
    weights = hopefear.tune(None, dev[1 : 1 + count], **loop, **settings, seed=seed).weights
    found = (
        hopefear.score(translated(model, source, weights), references[:count], tokenize="none")
        for source, *references in (dev, test)
    )
    return [(each.score, each.length_ratio) for each in found]


titles = [f"{part}, {count} ref." for count in counts for part in ("tuning", "test")]
heading("BLEU (length ratio)", *titles)
table = []
for name in options.learners:
    runs = [
        [each for count in counts for each in scores(LEARNERS[name], count, seed)]
        for seed in range(options.seeds)
    ]
    table.append(np.mean(runs, axis=0))
    cells = zip(table[-1], np.std(runs, axis=0))
    row(name, *(f"{bleu:.2f} ± {spread:.2f} ({ratio:.3f})" for (bleu, ratio), (spread, _) in cells))

if options.plot:
    figure, axes = pyplot.subplots(
        1, 2 * len(counts), figsize=(11, 4.6), sharey=True, layout="constrained"
    )
    for at, (title, column) in enumerate(zip(titles, zip(*table))):
        ratio, bleu = axes[at - at % 2 :][:2]
        ratio.plot([each[1] for each in column], options.learners, "o", label=title)
        bleu.plot([each[0] for each in column], options.learners, "o")
        ratio.set(xlabel="length ratio")
        bleu.set(xlabel="BLEU")
    for ax in axes:
        ax.grid(axis="y", color="0.9")
    for ax in axes[::2]:
        ax.axvline(1, color="0.6", linewidth=1)
        ax.legend(frameon=False, loc="lower left", bbox_to_anchor=(0, 1))
    axes[0].invert_yaxis()
    figure.savefig(options.plot, dpi=100)
