"""Plots of the error surface, exact and as minimum risk smooths it."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from hopefear.learners.line_search import error_surface
from hopefear.learners.risk import ExpectedGain
from hopefear.learners.start import Start
from hopefear.learners.swaps import space_of
from hopefear.lists.pool import Pool
from hopefear.lists.problem import KIND_LABELS
from hopefear.report.plots import RED, axes_for, check_winners, literal
from hopefear.runtime.arrays import Floats

# What is left of a plot once its scores are known. Any thread may find those.
Drawing = Callable[[Axes | None], Axes]

ALPHAS = (2.0, 8.0, 32.0)
# How far each weight moves, relative to the size of all the weights.
_REACH = 0.6
_SMOOTH_POINTS, _EXACT_POINTS = 13, 90


def plot_line(
    pool: Pool,
    weights: Any,
    feature: str | int,
    alphas: Sequence[float] = ALPHAS,
    ax: Axes | None = None,
) -> Axes:
    """The corpus score along one weight, beside the expected score at each alpha."""
    return line_drawing(pool, weights, feature, alphas)(ax)


def line_drawing(pool: Pool, weights: Any, feature: str | int, alphas: Sequence[float]) -> Drawing:
    start = Start.of(pool, weights)
    axis = pool.direction(feature)
    column = pool.column(feature)
    reach = _REACH * start.unit(start.weights, axis)
    here = start.weights[column]
    steps = np.linspace(-reach, reach, 3 * _SMOOTH_POINTS)
    envelope = space_of(pool).envelope(start.weights, axis, reach)
    edges, gains = error_surface(envelope, pool.scorer, reach)
    curves = {}
    for alpha in () if pool.ranks else alphas:
        expected = _expected_scores(pool, start, axis, axis)
        curves[f"α = {alpha:g}"] = [expected(step, 0, alpha) for step in steps]

    def draw(ax: Axes | None) -> Axes:
        ax, exact = axes_for(ax), pool.scorer.sign * gains
        ax.stairs(exact, here + edges, baseline=None, color="black", label="exact")
        for name, scores in curves.items():
            ax.plot(here + steps, scores, label=name)
        label = "score" if pool.ranks else KIND_LABELS[pool.scorer.kind]
        ax.axvline(here, color=RED, linewidth=0.8, linestyle=":")
        ax.set(xlabel=literal(pool.features.names[column]), ylabel=label)
        ax.legend(frameon=False)
        return ax

    return draw


def plot_plane(
    pool: Pool,
    weights: Any,
    features: Sequence[str | int],
    alpha: float | None = None,
    ax: Axes | None = None,
) -> Axes:
    """The corpus score over two weights, or the expected score at `alpha`. Lighter is better."""
    return plane_drawing(pool, weights, features, alpha)(ax)


def plane_drawing(
    pool: Pool, weights: Any, features: Sequence[str | int], alpha: float | None
) -> Drawing:
    start = Start.of(pool, weights)
    columns = list(map(pool.column, features))
    across, up = map(pool.direction, features)
    grid = np.linspace(-_REACH, _REACH, _EXACT_POINTS if alpha is None else _SMOOTH_POINTS)
    xs, ys = (grid * start.unit(start.weights, axis) for axis in (across, up))
    if alpha is None:
        space = space_of(pool)
        lines = (space.envelope(start.weights + y * up, across, xs[-1]) for y in ys)
        surfaces = (error_surface(each, pool.scorer, xs[-1]) for each in lines)
        scores = pool.scorer.sign * np.array([g[np.searchsorted(e[1:-1], xs)] for e, g in surfaces])
    else:
        expected = _expected_scores(pool, start, across, up)
        scores = np.array([[expected(x, y, alpha) for x in xs] for y in ys])
    x, y = start.weights[columns]
    # Colours are spent on the better half, where the detail matters.
    low, high = np.percentile(scores, [40, 100] if pool.scorer.sign > 0 else [0, 60])

    def draw(ax: Axes | None) -> Axes:
        ax = axes_for(ax)
        image = ax.imshow(
            scores,
            "viridis" if pool.scorer.sign > 0 else "viridis_r",
            aspect="auto",
            origin="lower",
            extent=(x + xs[0], x + xs[-1], y + ys[0], y + ys[-1]),
            interpolation="nearest" if alpha is None else "bicubic",
            interpolation_stage="data",
            vmin=low,
            vmax=high,
        )
        ax.figure.colorbar(image, ax=ax)
        ax.plot(x, y, "+", color=RED, markersize=10)
        xlabel, ylabel = (literal(pool.features.names[column]) for column in columns)
        ax.set(xlabel=xlabel, ylabel=ylabel, title="exact" if alpha is None else f"α = {alpha:g}")
        return ax

    return draw


def _expected_scores(
    pool: Pool, start: Start, across: Floats, up: Floats
) -> Callable[[float, float, float], float]:
    check_winners(pool)
    risk = ExpectedGain(pool, start, 1.0)
    basis = np.array([start.weights, across, up])
    scores = np.array([pool.features.scores(each) for each in basis])

    def expected(x: float, y: float, alpha: float) -> float:
        place = np.array([1, x, y])
        sharpness = alpha / (start.size(place @ basis) or 1.0)
        return pool.scorer.score(risk.expectation((sharpness * place) @ scores)[1])

    return expected
