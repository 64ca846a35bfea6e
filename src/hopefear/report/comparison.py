"""A comparison of systems as a terminal table and as LaTeX."""

import re

from hopefear.errors import printable
from hopefear.metrics.comparison import Comparison
from hopefear.metrics.runs import Figures
from hopefear.report.terminal import table

_LATEX_WORDS = {
    "\\": "textbackslash",
    "~": "textasciitilde",
    "^": "textasciicircum",
    "<": "textless",
    ">": "textgreater",
    "|": "textbar",
}


def comparison_in_latex(comparison: Comparison) -> str:
    deviations = "$s_\\mathrm{sel}$", "$s_\\mathrm{test}$"
    header = ["Metric", "System", "Mean", *deviations, "$\\Delta$", "$p$"]
    lines = [r"\begin{tabular}{llrrrrr}", r"\hline", " & ".join(header) + r" \\"]
    for row in _rows(comparison):
        cells = [*map(_escaped, row[:2]), *(cell.replace("-", "--") for cell in row[2:])]
        lines += [r"\hline"] * bool(row[0]) + [" & ".join(cells) + r" \\"]
    return "\n".join([*lines, r"\hline", r"\end{tabular}"])


def comparison_table(comparison: Comparison) -> str:
    header = "metric", "system", "mean", "s_sel", "s_test", "difference", "p"
    is_bootstrap = comparison.test.test == "bootstrap"
    test = "paired bootstrap" if is_bootstrap else "approximate randomisation"
    units = "queries" if comparison.of_rankings else "test sentences"
    if comparison.grouped_by:
        units = f"{comparison.groups:,} groups by {printable(comparison.grouped_by)}"
    notes = [
        f"s_sel: deviation over {units}. s_test: over runs; n/a with one run.",
        f"p: against {printable(next(iter(comparison.systems)))}, by {test}, "
        f"{comparison.test.samples:,} samples.",
    ]
    figures = table([header, *_rows(comparison)], "<<>>>>>")
    return "\n".join([figures, "", *notes, *comparison.signatures])


def _rows(comparison: Comparison) -> list[list[str]]:
    digits = 4 if comparison.of_rankings else 2
    return [
        [metric if at == 0 else "", name, *_cells(by_metric[metric], digits)]
        for metric in next(iter(comparison.systems.values()))
        for at, (name, by_metric) in enumerate(comparison.systems.items())
    ]


def _cells(figures: Figures, digits: int) -> list[str]:
    return [
        f"{figures.score:.{digits}f}",
        f"{figures.s_sel:.{digits}f}",
        "n/a" if figures.s_test is None else f"{figures.s_test:.{digits}f}",
        "-" if figures.difference is None else f"{figures.difference:+.{digits}f}",
        "-" if figures.p is None else f"{figures.p:.4f}",
    ]


def _escaped(text: str) -> str:
    def escape(found: re.Match[str]) -> str:
        return f"\\{_LATEX_WORDS[found[0]]}{{}}" if found[0] in _LATEX_WORDS else f"\\{found[0]}"

    return re.sub(r"[\\~^<>|&%$#_{}]", escape, printable(text))
