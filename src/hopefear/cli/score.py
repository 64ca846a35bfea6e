"""Score an output against references."""

from argparse import ArgumentParser
from typing import Any

from hopefear.cli.options import add_json, add_references, add_threads, check_printing, print_json


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("hypotheses", metavar="HYP", help="one line per sentence; - for stdin")
    add_references(parser)
    add_threads(parser)
    add_json(parser)


def run(as_json: bool = False, **options: Any) -> None:
    from hopefear.api.score import score
    from hopefear.report.terminal import score_line

    check_printing(options)
    result = score(**options, progress=True)
    if as_json:
        print_json(vars(result))
    else:
        print(score_line(result))
