"""Find which references a model can produce; those that it cannot may be misaligned."""

import sys
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from hopefear.cli.options import (
    add_columns,
    add_json,
    add_search,
    add_threads,
    check_printing,
    print_json,
)


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="MODEL")
    parser.add_argument("source", type=Path, metavar="SRC", help="alone, a file of both sides")
    parser.add_argument("target", nargs="?", metavar="TGT", help="their translations")
    add_columns(parser)
    add_threads(parser)
    add_json(parser)
    add_search(parser, glossary=False)


def run(as_json: bool = False, **options: Any) -> None:
    from hopefear.api.force import force
    from hopefear.models.folder import model_files

    check_printing(options, model_files(options["model"]))
    forced = force(**options, progress=True)
    if as_json:
        print_json(forced.as_dict())
    else:
        sys.stdout.write(forced.lines())
        print(forced, file=sys.stderr)
