"""List every candidate for an outside scorer, in the order that --feature expects."""

import sys
from argparse import ArgumentParser
from typing import Any

from hopefear.cli.options import add_layout, add_lists, add_threads, check_printing


def add_arguments(parser: ArgumentParser) -> None:
    add_lists(parser)
    add_layout(parser, default="text")
    add_threads(parser)


def run(output: str = "text", **options: Any) -> None:
    from hopefear.api.export import export

    check_printing(options)
    sys.stdout.write(export(**options, progress=True).formatted(output))
