"""Hopkins and May's test: recover hidden weights from 500 lists of 100, as dimensions grow."""

from argparse import ArgumentParser

import numpy as np
from harness import heading, row
from matplotlib import pyplot

import hopefear

options = ArgumentParser(description=__doc__)
options.add_argument("--plot", help="where to save the plot")
arguments = options.parse_args()
WIDTHS = (10, 30, 100, 300, 1000)
# Restarts change little here, and would take MERT an hour.
METHODS = {"pro": {}, "mira": {}, "mert": {"restarts": 0}}


def cosines(width, noise, seed):
    random = np.random.default_rng(seed)
    features, truth = random.uniform(0, 500, (500, 100, width)), random.uniform(-1, 1, width)
    gains = features @ truth
    if noise:
        features += random.normal(0, noise, features.shape)
    pool = hopefear.Pool.from_arrays(features, gains)
    for method, settings in METHODS.items():
        tuning = hopefear.tune(pool, method=method, init=np.zeros(width), seed=seed, **settings)
        found = pool.vector(tuning.weights)
        yield found @ truth / np.linalg.norm(found) / np.linalg.norm(truth)


figure, axes = pyplot.subplots(1, 2, figsize=(9, 3.2), sharey=True, layout="constrained")
for ax, noise in zip(axes, (0, 500)):
    table = np.mean(
        [[list(cosines(width, noise, seed)) for width in WIDTHS] for seed in range(3)], 0
    )
    heading(f"Cosine, noise {noise}", *WIDTHS)
    for method, own in zip(METHODS, table.T):
        row(method, *(f"{each:.3f}" for each in own))
        ax.plot(WIDTHS, own, marker="o", label=method)
    ax.set(xscale="log", xlabel="features", title=f"noise of deviation {noise}", ylim=(0, 1.02))
axes[0].set(ylabel="cosine with the hidden weights")
axes[0].legend(frameon=False)
if arguments.plot:
    figure.savefig(arguments.plot, dpi=100)
