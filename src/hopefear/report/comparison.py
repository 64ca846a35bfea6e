"""A comparison of systems as a terminal table, JSON and LaTeX."""

import re
from dataclasses import dataclass
from typing import Any

from hopefear.metrics.comparison import Figures, Test
from hopefear.report.terminal import printable, table

_LATEX_WORDS = {
    "\\": "textbackslash",
    "~": "textasciitilde",
    "^": "textasciicircum",
    "<": "textless",
    ">": "textgreater",
    "|": "textbar",
}


@dataclass(frozen=True)
class Comparison:
    systems: dict[str, dict[str, Figures]]  # by name and metric; the first is the baseline
    signatures: list[str]
    test: Test

    def as_dict(self) -> dict[str, Any]:
        """Each system has the first metric's figures at its top level too."""
        systems = [
            {
                "name": name,
                **next(iter(own.values()))._asdict(),
                "metrics": {metric: figures._asdict() for metric, figures in own.items()},
            }
            for name, own in self.systems.items()
        ]
        return {"systems": systems, "signatures": self.signatures, **vars(self.test)}

    def latex(self) -> str:
        header = [
            "Metric",
            "System",
            "Mean",
            "$s_\\mathrm{sel}$",
            "$s_\\mathrm{test}$",
            "$\\Delta$",
            "$p$",
        ]
        lines = [r"\begin{tabular}{llrrrrr}", r"\hline", " & ".join(header) + r" \\"]
        for row in self._rows():
            cells = [*map(_escaped, row[:2]), *(cell.replace("-", "--") for cell in row[2:])]
            lines += [r"\hline"] * bool(row[0]) + [" & ".join(cells) + r" \\"]
        return "\n".join([*lines, r"\hline", r"\end{tabular}"])

    def __str__(self) -> str:
        header = "metric", "system", "mean", "s_sel", "s_test", "difference", "p"
        test = "paired bootstrap" if self.test.test == "bootstrap" else "approximate randomisation"
        notes = [
            "s_sel: deviation over test sentences. s_test: over runs; n/a with one run.",
            f"p: against {printable(next(iter(self.systems)))}, by {test}, "
            f"{self.test.samples:,} samples.",
        ]
        return "\n".join([table([header, *self._rows()], "<<>>>>>"), "", *notes, *self.signatures])

    def _rows(self) -> list[list[str]]:
        return [
            [metric if at == 0 else "", name, *_cells(own[metric])]
            for metric in next(iter(self.systems.values()))
            for at, (name, own) in enumerate(self.systems.items())
        ]


def _cells(figures: Figures) -> list[str]:
    return [
        f"{figures.score:.2f}",
        f"{figures.s_sel:.2f}",
        "n/a" if figures.s_test is None else f"{figures.s_test:.2f}",
        "-" if figures.difference is None else f"{figures.difference:+.2f}",
        "-" if figures.p is None else f"{figures.p:.4f}",
    ]


def _escaped(text: str) -> str:
    def escape(found: re.Match[str]) -> str:
        return f"\\{_LATEX_WORDS[found[0]]}{{}}" if found[0] in _LATEX_WORDS else f"\\{found[0]}"

    return re.sub(r"[\\~^<>|&%$#_{}]", escape, printable(text))
