"""Plain-text tables for the terminal."""

from collections.abc import Sequence

from hopefear.errors import counted, printable
from hopefear.metrics.ranking import RankingMetric
from hopefear.metrics.scores import Score


def score_line(score: Score) -> str:
    is_ranking = RankingMetric.parse(score.metric) and score.signature.startswith(score.metric)
    size = counted(score.sentences, "query") if is_ranking else f"length ratio {ratio(score)}"
    parts = f"{score.metric} {score.rounded}", edits(score), size
    return "  ".join([*filter(None, parts), score.signature])


def edits(score: Score) -> str:
    if score.edits is None:
        return ""
    *kinds, words = (counted(count, name[:-1]) for name, count in score.edits.items())
    return f"{', '.join(kinds)} in {words}"


def ratio(score: Score) -> str:
    return "-" if score.length_ratio is None else f"{score.length_ratio:.3f}"


def table(rows: Sequence[Sequence[str]], alignments: str) -> str:
    """`alignments` has a `<` or `>` for each column."""
    shown = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*shown)]
    lines = (
        "  ".join(f"{cell:{side}{width}}" for cell, side, width in zip(row, alignments, widths))
        for row in shown
    )
    return "\n".join(line.rstrip() for line in lines)
