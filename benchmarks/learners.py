"""Every learner by seed, on the tuning and test lists of three pools, beside Moses' learners."""

import json
from pathlib import Path
from statistics import mean, stdev

import moses
from harness import POOLS, heading, lists_of, parser, row, run
from matplotlib import pyplot
from outputs import paired_bootstrap

import hopefear

METHODS = ["auto", "mert", "mira", "pro", "risk", "perceptron", "maxent"]
SEEDS = range(1, 6)

options = parser(__doc__)
options.add_argument("--moses", type=Path, help="the folder with Moses' programs")
options.add_argument("--keep", type=Path, help="a JSON file that keeps Moses' weights between runs")
options.add_argument("--plot", type=Path, help="where to save the plot")
arguments = options.parse_args()


def load(lists):
    settings = {"tokenize": "none", "method": "mert", "restarts": 0, "init": lists.start}
    return hopefear.tune(lists.nbest, lists.references, **settings).pool


def moses_weights(name, lists):
    kept = (
        json.loads(arguments.keep.read_text()) if arguments.keep and arguments.keep.exists() else {}
    )
    if name not in kept and arguments.moses:
        folder, kept[name] = arguments.moses.resolve(), {}
        run(moses.extractor(folder, lists))
        for learner in (moses.mert, moses.kbmira):
            runs = (run(learner(folder, lists, seed)) for seed in SEEDS)
            kept[name][f"Moses {learner.__name__}"] = [moses.weights() for _ in runs]
        if arguments.keep:
            arguments.keep.write_text(json.dumps(kept))
    return kept.get(name, {})


def p_worse(pool, ours, theirs):
    """The paired bootstrap's share of samples in which ours is not below theirs, runs pooled."""
    pooled = [
        sum(pool.statistics[pool.choose(pool.vector(w))] for w in runs) for runs in (ours, theirs)
    ]
    return paired_bootstrap(pool.scorer, *pooled)


scores, tests = {}, {}
for name in POOLS:
    lists = lists_of(arguments.data, name)
    dev, test = load(lists), load(lists_of(arguments.data, name, "test"))
    start = hopefear.read_weights(lists.start)
    peers = {"start": [start] * len(SEEDS), **moses_weights(name, lists)}
    ours = {
        method: [hopefear.tune(dev, method=method, init=start, seed=seed).weights for seed in SEEDS]
        for method in METHODS
    }
    for method, runs in (peers | ours).items():
        scores.setdefault(method, {})[name] = [list(map(pool.score, runs)) for pool in (dev, test)]
    for peer, runs in peers.items():
        tests.setdefault(peer, []).append(p_worse(test, ours["auto"], runs))

heading("Tuning / test BLEU", *POOLS, "Mean test", "Mean deviation")
for method, own in scores.items():
    cells = [
        f"{mean(dev):.2f} / {mean(test):.2f} ± {stdev(test):.2f}" for dev, test in own.values()
    ]
    held_out = [test for _, test in own.values()]
    row(method, *cells, mean(map(mean, held_out)), f"{mean(map(stdev, held_out)):.3f}")
heading("Share of resamples where `auto` is not below", *POOLS)
for peer, shares in tests.items():
    row(peer, *shares)

if arguments.plot:
    figure, axes = pyplot.subplots(1, 3, figsize=(11, 3.6), layout="constrained")
    for ax, name in zip(axes, POOLS):
        for method, own in scores.items():
            marker = "x" if method.startswith("Moses") else "s" if method == "start" else "o"
            ax.scatter(*own[name], s=22, marker=marker, label=method)
        ax.set(title=name, xlabel="tuning BLEU", ylabel="test BLEU")
    figure.legend(*ax.get_legend_handles_labels(), loc="outside right center", frameon=False)
    figure.savefig(arguments.plot, dpi=100)
