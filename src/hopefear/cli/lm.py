"""Estimate a Kneser-Ney language model and write it as ARPA."""

import sys
from argparse import ArgumentParser
from typing import Any

from hopefear.cli.options import add_threads


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("texts", nargs="+", metavar="TEXT", help="tokenised, one sentence per line; - for stdin")
    add("-o", "--output", metavar="FILE", help="compressed if its suffix says so (default: stdout)")
    add("--order", type=int, metavar="N", help="1 to 10 (default: 5)")
    add_threads(parser)


def run(texts: list[str], **options: Any) -> None:
    from hopefear.api.lm import lm
    from hopefear.models.lm.arpa_writer import arpa_blocks
    from hopefear.runtime.parallel import Workers

    ngrams = lm(*texts, **options, progress=True)
    if "output" not in options:
        sys.stdout.buffer.writelines(arpa_blocks(ngrams, Workers(options.get("threads"))))
