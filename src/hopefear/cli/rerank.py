"""Print each sentence's best candidate under given weights."""

import sys
from argparse import ArgumentParser
from typing import Any

from hopefear.cli.options import add_lists, add_threads


def add_arguments(parser: ArgumentParser) -> None:
    add_lists(parser)
    parser.add_argument("--weights", required=True, help="as written by `tune`, Moses or cdec")
    parser.add_argument(
        "--output",
        choices=["text", "kaldi", "trn", "jsonl"],
        help="the text alone, `id text`, `text (id)` or JSON "
        "(default: text if the ids are line numbers, else kaldi)",
    )
    add_threads(parser)


def run(output: str | None = None, **options: Any) -> None:
    from hopefear.api.rerank import rerank
    from hopefear.report.winners import winner_lines

    winners = rerank(**options, progress=True)
    sys.stdout.write("".join(winner_lines(winners.ids, winners, output)))
