"""A derivation, drawn as a tree over its output."""

from collections.abc import Sequence

from matplotlib.axes import Axes

from hopefear.report.plots import BLUE, GREY, axes_for, literal
from hopefear.search.traces import Tree
from hopefear.search.translations import Translation
from hopefear.text.preparation.notation import JOINER


def plot_tree(translation: Translation, ax: Axes | None = None) -> Axes:
    """Each rule is labelled with its source side, in which X stands for another rule."""
    ax = axes_for(ax)
    _, height = _draw(ax, translation.tree, translation, "S")
    ax.set(xlim=(-0.7, len(translation.tokens) - 0.3), ylim=(-0.4, height + 0.4))
    ax.set_axis_off()
    return ax


def readable(tokens: str) -> str:
    """Drop the marks that record spacing, which few fonts have."""
    return " ".join(tokens.replace(JOINER, "").split())


def _draw(ax: Axes, tree: Tree, translation: Translation, label: str) -> tuple[float, int]:
    ends = []
    for child in tree.children:
        if not isinstance(child, Tree):
            _write(ax, child, 0, translation.tokens[child], "black")
            ends.append((float(child), 0))
        elif child.children:
            side = _source_side(child, translation.source_tokens)
            ends.append(_draw(ax, child, translation, side))
    x = sum(x for x, _ in ends) / max(len(ends), 1)
    y = 1 + max((y for _, y in ends), default=0)
    for end in ends:
        ax.plot([x, end[0]], [y, end[1]], color=GREY, linewidth=1)
    _write(ax, x, y, label, BLUE)
    return x, y


def _source_side(tree: Tree, tokens: Sequence[str]) -> str:
    symbols = {at: tokens[at] for at in range(tree.start, tree.end)}
    for gap in (child for child in tree.children if isinstance(child, Tree)):
        symbols |= dict.fromkeys(range(gap.start, gap.end), "") | {gap.start: "X"}
    return " ".join(filter(None, symbols.values()))


def _write(ax: Axes, x: float, y: float, text: str, colour: str) -> None:
    box = {"facecolor": "white", "edgecolor": "none", "pad": 1.5}
    ax.text(x, y, literal(readable(text)), color=colour, ha="center", va="center", bbox=box)
