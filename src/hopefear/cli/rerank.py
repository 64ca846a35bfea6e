"""Print each sentence's best candidate under given weights."""

import sys
from argparse import ArgumentParser
from typing import Any

from hopefear.cli.options import (
    add_features,
    add_layout,
    add_lists,
    add_missing,
    add_threads,
    check_printing,
)


def add_arguments(parser: ArgumentParser) -> None:
    add_lists(parser)
    parser.add_argument("--weights", required=True, help="as written by `tune`, Moses or cdec")
    add_layout(parser, default="text if the ids count up, else kaldi")
    add_features(parser)
    add_missing(parser)
    add_threads(parser)


def run(output: str | None = None, **options: Any) -> None:
    from hopefear.api.rerank import rerank

    check_printing(options)
    sys.stdout.write(rerank(**options, progress=True).formatted(output))
