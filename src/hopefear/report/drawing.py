"""What all plots share."""

from matplotlib.axes import Axes

from hopefear.errors import printable

BLUE, GREEN, RED, GREY = "#2563a8", "#1b8a5a", "#c8442d", "#b4bac2"
_LONGEST_LABEL = 40


def axes_for(ax: Axes | None) -> Axes:
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def literal(name: str) -> str:
    """Keep Matplotlib from reading a user's name as a formula."""
    short = name if len(name) <= _LONGEST_LABEL else name[: _LONGEST_LABEL - 1] + "…"
    return printable(short).replace("$", r"\$")
