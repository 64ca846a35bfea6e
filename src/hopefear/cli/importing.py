"""Make a model folder from the text files of a Moses, cdec or Joshua system."""

from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from hopefear.cli.options import add_threads


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("config", type=Path, metavar="CONFIG.ini")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="MODEL")
    parser.add_argument("--weights", type=Path, help="in place of the configuration's")
    parser.add_argument(
        "--grammar",
        action="extend",
        nargs="+",
        type=Path,
        help="for cdec: files, or folders of them",
    )
    add_threads(parser)


def run(**options: Any) -> None:
    from hopefear.api.importing import import_system

    import_system(**options, progress=True)
