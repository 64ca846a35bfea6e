"""The parts of the report that show how each query's ranking changed."""

from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes

from hopefear.lists.rankings.problem import SHOWN, RankingProblem
from hopefear.metrics.ranking import ONE
from hopefear.report.plots import GREEN, RED, axes_for, literal
from hopefear.runtime.arrays import Floats, Ints
from hopefear.runtime.sorting import top_rows
from hopefear.tuning.results import Tuning


class ChangedQuery(NamedTuple):
    id: str
    scores: list[float]  # before and after
    tops: list[list[tuple[str, float | None]]]  # the leading documents, with their grades


def plot_queries(tuning: Tuning, ax: Axes | None = None) -> Axes:
    """What each query gained or lost, from the most to the least."""
    ax, pool = axes_for(ax), tuning.pool
    changes = np.sort(pool.choose(pool.vector(tuning.weights)) - tuning.baseline)[::-1] / ONE
    ax.stairs(changes.clip(min=0), fill=True, color=GREEN)
    ax.stairs(changes.clip(max=0), fill=True, color=RED)
    ax.axhline(0, color="black", linewidth=0.6)
    ax.set(xlabel="queries", ylabel=f"change in {literal(tuning.tuned.metric)}")
    return ax


def changed_queries(tuning: Tuning, chosen: Ints, queries: Ints) -> list[ChangedQuery]:
    problem, pool = tuning.problem, tuning.pool
    assert isinstance(problem, RankingProblem)
    lists = problem.lists
    assert lists

    def top_under(weights: Floats) -> tuple[Ints, Ints]:
        return top_rows(pool.features.scores(weights), pool.starts, SHOWN)

    def documents(query: int, rows: Ints, starts: Ints) -> list[tuple[str, float | None]]:
        rows = rows[starts[query] : starts[query + 1]]
        names, grades = lists.pooled.texts.take(lists.origins[rows]), problem.grades[rows].tolist()
        return [(name, None if grade != grade else grade) for name, grade in zip(names, grades)]

    is_fused = np.array_equal(tuning.baseline, problem.fused)
    before = problem.fused_top if is_fused else top_under(tuning.start_weights)
    after = top_under(pool.vector(tuning.weights))
    return [
        ChangedQuery(
            lists.ids[query],
            [tuning.baseline[query] / ONE, chosen[query] / ONE],
            [documents(query, *before), documents(query, *after)],
        )
        for query in queries.tolist()
    ]
