"""The report: one HTML page that needs no network and runs no script."""

import base64
import io
import warnings
from collections.abc import Callable, Iterator
from difflib import SequenceMatcher
from functools import partial
from importlib.resources import files
from typing import Any, NamedTuple

import numpy as np
from jinja2 import Environment, StrictUndefined
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from hopefear.errors import counted
from hopefear.files.output import write_text
from hopefear.learners.importance import leading_features
from hopefear.metrics.gains import sentence_gains
from hopefear.options.types import FilePath
from hopefear.report.plots import (
    plot_candidates,
    plot_envelope,
    plot_history,
    plot_rounds,
    plot_weights,
)
from hopefear.report.rankings import changed_queries, plot_queries
from hopefear.report.summaries import setting_of
from hopefear.report.surfaces import ALPHAS, Drawing, line_drawing, plane_drawing
from hopefear.report.terminal import ratio
from hopefear.report.trees import plot_tree, readable
from hopefear.runtime.arrays import Floats, Ints
from hopefear.runtime.parallel import Workers
from hopefear.tuning.results import Tuning

_CHANGES_SHOWN = 6  # each way
_WORDS_SHOWN = 300
_ROWS_FOR_SURFACES = 250_000
_STYLE: Any = {
    "svg.fonttype": "none",
    "svg.hashsalt": "hopefear",
    "font.size": 9,
    "text.usetex": False,
}


class ChangedSentence(NamedTuple):
    id: str
    scores: list[float]  # of the sentence alone, before and after
    texts: list[list[tuple[str, bool]]]  # runs of words, and whether they differ
    references: list[str]


def write_report(tuning: Tuning, path: FilePath, workers: Workers) -> None:
    pool = tuning.pool
    weights = tuning.pool.vector(tuning.weights)
    chosen = pool.choose(weights)
    current = pool.totals(tuning.baseline) / pool.sentences
    before, after = (
        sentence_gains("document", pool.scorer, pool.statistics_of(each), current)
        for each in (tuning.baseline, chosen)
    )
    changes = changed_queries if pool.ranks else _changes
    order = np.argsort(before - after, kind="stable")
    better, worse = order[(after > before)[order]], order[(after < before)[order]][::-1]
    # A long list that tuning helped makes the clearest example.
    example = int(max(order[:20], key=np.diff(pool.starts).clip(max=50).__getitem__))
    stride = 1 + len(pool.features) // _ROWS_FOR_SURFACES
    surfaces = list(_surfaces(tuning, stride))
    with workers.beside() as begin:
        # Matplotlib serves one thread, so another finds the surfaces' scores meanwhile.
        drawings = [
            *_drawings(tuning, example),
            *((name, partial(_when_ready, begin(find)), size) for name, find, size in surfaces),
        ]
        pictures = {name: _picture(*how) for name, *how in workers.track(drawings, "drawing")}
    template = files(__package__).joinpath("page.html").read_text("utf-8")
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    page = environment.from_string(template).render(
        tuning=tuning,
        setting=setting_of(tuning),
        ratio=ratio,
        readable=readable,
        pictures=pictures,
        counts={"better": len(better), "worse": len(worse)},
        changes={
            "Improved most": changes(tuning, chosen, better[:_CHANGES_SHOWN]),
            "Worsened most": changes(tuning, chosen, worse[:_CHANGES_SHOWN]),
        },
        example=tuning.problem.lists.ids[example] if tuning.problem.lists else example,
        leading=pool.features.names[_leading(tuning)[0]],
        stride=stride,
        noun=pool.nouns[0],
        counted=counted,
    )
    write_text(path, page)


def _leading(tuning: Tuning) -> list[int]:
    """The two features with most influence."""
    pool = tuning.pool
    return list(map(int, leading_features(pool, pool.vector(tuning.weights))[:2]))


def _drawings(tuning: Tuning, example: int) -> Iterator[Any]:
    """Yield each picture's name, how to draw it, and its size in inches."""
    pool = tuning.pool
    weights = tuning.pool.vector(tuning.weights)
    leading = _leading(tuning)
    yield "weights", partial(plot_weights, tuning), (5.2, _height_for(weights))
    if tuning.example is not None:
        yield "tree", partial(plot_tree, tuning.example), (10.6, 3.2)
    if tuning.rounds:
        yield "rounds", partial(plot_rounds, tuning), (10.6, 2.6)
    elif not tuning.validates:
        yield "history", partial(plot_history, tuning), (5.2, 3.2)
    if pool.ranks:
        yield "queries", partial(plot_queries, tuning), (5.2, 3.2)
    else:
        yield "before", partial(plot_candidates, pool, tuning.start_weights, example), (5.2, 3)
        yield "after", partial(plot_candidates, pool, weights, example), (5.2, 3)
        yield "envelope", partial(plot_envelope, pool, weights, leading[0], example), (5.2, 3.2)


def _surfaces(tuning: Tuning, stride: int) -> Iterator[Any]:
    """The same, where a slow call must first find how to draw each."""
    pool = tuning.pool
    weights, leading = pool.vector(tuning.weights), _leading(tuning)
    sample = pool.take(np.arange(0, pool.sentences, stride)) if stride > 1 else pool
    line = partial(line_drawing, sample, weights, leading[0], ALPHAS)
    yield "line", line, (5.2, _height_for(weights))
    alphas = () if pool.ranks else ALPHAS
    for alpha in (None, *reversed(alphas)) if len(leading) == 2 else ():
        yield f"plane {alpha}", partial(plane_drawing, sample, weights, leading, alpha), (5.2, 3.4)


def _height_for(weights: Floats) -> float:
    return 1.2 + 0.17 * min(max(len(weights), 10), 25)


def _when_ready(drawing: Callable[[], Drawing], ax: Axes) -> Axes:
    return drawing()(ax)


def _picture(draw: Callable[..., object], size: tuple[float, float]) -> str:
    """Return an SVG as a data address. Inside an `img`, its ids and styles stay its own."""
    buffer = io.BytesIO()
    with rc_context(_STYLE), warnings.catch_warnings():
        # The browser's fonts draw the text, so glyphs that Matplotlib's lack do not matter.
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure(size, layout="constrained")
        draw(ax=figure.subplots())
        figure.savefig(buffer, format="svg", metadata=dict.fromkeys(["Date", "Creator"]))
    return "data:image/svg+xml;base64," + base64.b64encode(buffer.getvalue()).decode()


def _changes(tuning: Tuning, chosen: Ints, sentences: Ints) -> list[ChangedSentence]:
    lists, pool, changes = tuning.problem.lists, tuning.pool, []
    for sentence in sentences.tolist() if lists else ():
        assert lists
        rows = [tuning.baseline[sentence], chosen[sentence]]
        scores = [pool.scorer.score(pool.statistics[row]) for row in rows]
        marked = _marked(*(lists.texts[row].split()[:_WORDS_SHOWN] for row in rows))
        references = [x[sentence] for x in tuning.problem.references if x[sentence].strip()]
        changes.append(ChangedSentence(lists.ids[sentence], scores, marked, references))
    return changes


def _marked(old: list[str], new: list[str]) -> list[list[tuple[str, bool]]]:
    edits = SequenceMatcher(None, old, new, autojunk=False).get_opcodes()
    return [
        [(" ".join(old[a:b]), kind != "equal") for kind, a, b, _, _ in edits if a < b],
        [(" ".join(new[a:b]), kind != "equal") for kind, _, _, a, b in edits if a < b],
    ]
