"""Sentence error rate by iteration of GIS and of L-BFGS, on the spelling lists."""

from harness import heading, parser, row
from matplotlib import pyplot

import hopefear

options = parser(__doc__)
options.add_argument("--plot", help="where to save the plot")
arguments = options.parse_args()
folder = arguments.data / "spelling"
shown = (1, 10, 100, 1000, 4000)

figure, ax = pyplot.subplots(figsize=(5.5, 3.2), layout="constrained")
heading("Sentence error after iteration", 0, *shown)
for solver in ("gis", "lbfgs"):
    lists = folder / "run1.best100.out.gz", folder / "dev.norm.xz"
    tuning = hopefear.tune(*lists, metric="ser", method="maxent", solver=solver, l2=0,
                             sentence_gain="sentence", init=folder / "run1.dense")  # fmt: skip
    errors = tuning.history
    row(solver, *(errors[min(at, len(errors) - 1)] for at in (0, *shown)))
    ax.plot(range(1, len(errors)), errors[1:], label=solver)
ax.axhline(errors[0], color="grey", linestyle=":", label="start")
ax.set(xscale="log", xlabel="iteration", ylabel="sentence error rate")
ax.legend(frameon=False)
if arguments.plot:
    figure.savefig(arguments.plot, dpi=100)
