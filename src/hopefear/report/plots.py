"""Plots of weights, progress and single sentences. Each draws on `ax`, or on new axes."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from hopefear.errors import InputError, printable
from hopefear.learners.envelope import PoolSpace
from hopefear.learners.start import Start
from hopefear.lists.pool import Pool
from hopefear.lists.problem import KIND_LABELS
from hopefear.tuning.results import Tuning

_WEIGHTS_SHOWN = 25
_LINES_SHOWN = 300
BLUE, GREEN, RED, GREY = "#2563a8", "#1b8a5a", "#c8442d", "#b4bac2"
_LONGEST_LABEL = 40


def plot_weights(tuning: Tuning, ax: Axes | None = None) -> Axes:
    """Each weight times its feature's spread: its influence within a list."""
    ax, pool = axes_for(ax), tuning.pool
    start = Start.of(pool, tuning.start_weights)
    before = start.sized(start.weights, 1) * pool.spreads
    after = start.sized(pool.vector(tuning.weights), 1) * pool.spreads
    shown = np.argsort(np.abs(after), kind="stable")[-_WEIGHTS_SHOWN:]
    places = np.arange(len(shown))
    ax.barh(places, after[shown], color=BLUE, label="tuned")
    ax.plot(before[shown], places, "o", color="black", markerfacecolor="white", label="start")
    ax.set_yticks(places, [literal(pool.features.names[column]) for column in shown])
    ax.axvline(0, color="black", linewidth=0.6)
    ax.set(xlabel="weight × spread (relative)")
    ax.legend(frameon=False)
    return ax


def plot_history(tuning: Tuning, ax: Axes | None = None) -> Axes:
    """The tuning score at the start and after each of the learner's steps."""
    ax = axes_for(ax)
    ax.plot(tuning.history, marker=".", label=tuning.method)
    ax.set(xlabel="step", ylabel=literal(tuning.tuned.metric))
    return ax


def plot_rounds(tuning: Tuning, ax: Axes | None = None) -> Axes:
    """The score and the length ratio of a decoder's output in each iteration of the loop."""
    ax = axes_for(ax)
    numbers = range(1, len(tuning.rounds) + 1)
    ax.plot(numbers, [each.score for each in tuning.rounds], marker="o", color=BLUE)
    ax.set(xlabel="iteration", xticks=numbers[:: 1 + len(numbers) // 20])
    ax.set_ylabel(literal(tuning.tuned.metric), color=BLUE)
    if tuning.tuned.length_ratio is not None:
        ratios = np.array([each.length_ratio for each in tuning.rounds], np.float64)
        other = ax.twinx()
        other.plot(numbers, ratios, marker=".", linestyle="--", color=RED)
        other.set_ylabel("length ratio", color=RED)
        other.spines["top"].set_visible(False)
    return ax


def plot_candidates(pool: Pool, weights: Any, sentence: int, ax: Axes | None = None) -> Axes:
    """One sentence's candidates, by model score and metric, with the hope and the fear marked."""
    check_winners(pool)
    ax = axes_for(ax)
    one_list = pool.take(np.array([sentence]))
    scores = one_list.features.scores(pool.vector(weights))
    gains = one_list.scorer.gains(one_list.statistics)
    values = one_list.scorer.sign * gains
    ax.scatter(scores, values, s=12, color=GREY, linewidths=0)
    score, gain = (each / (each.std() or 1) for each in (scores, gains))
    for name, merits, marker, colour in [
        ("chosen", score, "o", BLUE),
        ("hope", score + gain, "^", GREEN),
        ("fear", score - gain, "v", RED),
    ]:
        row = merits.argmax()
        size = 170 if name == "chosen" else 55
        face = "none" if name == "chosen" else colour
        point = scores[row], values[row]
        ax.scatter(*point, size, marker=marker, ec=colour, fc=face, lw=1.5, label=name)
    ax.set(xlabel="model score", ylabel=f"sentence {KIND_LABELS[pool.scorer.kind]}")
    ax.legend(frameon=False, ncols=3, loc="lower center", bbox_to_anchor=(0.5, 1), columnspacing=1)
    return ax


def plot_envelope(
    pool: Pool, weights: Any, direction: Any, sentence: int, ax: Axes | None = None
) -> Axes:
    """One sentence's candidates as lines along `direction`, under their upper envelope."""
    check_winners(pool)
    ax = axes_for(ax)
    one_list = pool.take(np.array([sentence]))
    start = Start.of(pool, weights)
    along = pool.direction(direction)
    reach = start.unit(start.weights, along)
    lefts, rows, *_ = PoolSpace(one_list).envelope(start.weights, along, reach)
    # Scores relative to the present winner keep the picture level.
    heights, slopes = one_list.features.scores(start.weights), one_list.features.scores(along)
    heights, slopes = (each - each[heights.argmax()] for each in (heights, slopes))
    ends = np.array([-reach, reach])
    edges = np.append(lefts, np.inf).clip(-reach, reach)
    near = np.argsort(-heights)[:_LINES_SHOWN]
    ax.plot(ends, heights[near] + ends[:, None] * slopes[near], color=GREY, linewidth=0.4)
    values = one_list.scorer.sign * one_list.scorer.gains(one_list.statistics[rows])
    for row, value, steps in zip(rows, values, np.column_stack([edges[:-1], edges[1:]])):
        ax.plot(steps, heights[row] + steps * slopes[row], linewidth=2.5, label=f"{value:.3g}")
    top = float((heights + ends[:, None] * slopes).max()) or float(heights.std()) or 1.0
    ax.set(xlabel="step", ylabel="model score, less the winner's")
    ax.set(xlim=ends, ylim=(-top, 1.1 * top))
    title = KIND_LABELS[pool.scorer.kind]
    ax.legend(title=title, frameon=False, loc="upper left", bbox_to_anchor=(1, 1))
    return ax


def check_winners(pool: Pool) -> None:
    if pool.ranks:
        raise InputError("this plot shows which candidate wins, and the pool holds rankings")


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
