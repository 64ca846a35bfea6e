"""List a model's weights: the dense ones, then the heaviest sparse ones."""

import sys
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from hopefear.cli.options import check_printing


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="MODEL")
    parser.add_argument("--top", type=int, metavar="N", help="default: 30; 0 for all")
    parser.add_argument("--match", metavar="TEXT", help="only sparse ones whose names hold this")


def run(model: Path, top: int = 30, **options: Any) -> None:
    from hopefear.api.translate import load
    from hopefear.lists.weight_files import weight_lines
    from hopefear.models.folder import model_files

    check_printing(options, model_files(model))
    sys.stdout.write(weight_lines(load(model).all_weights(top or None, **options)))
