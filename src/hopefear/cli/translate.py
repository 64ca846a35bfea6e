"""Translate standard input, a sentence to a line."""

import sys
from argparse import ArgumentParser, BooleanOptionalAction
from dataclasses import replace
from pathlib import Path
from typing import Any

from hopefear.cli.options import add_cluster, add_search, add_threads, check_printing


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("model", type=Path, metavar="MODEL")
    add("-i", "--input", dest="source", metavar="FILE", help="read this instead")
    add("--weights", type=Path, help="in place of the model's own")
    add("--nbest", type=int, metavar="K", help="write `id ||| text ||| features ||| score` lines")
    add("--distinct", action=BooleanOptionalAction, help="list each text once (default)")
    add("--alignment", action="store_true", help="end each line with its word links")
    add("--tree", action="store_true", help="end each line with its derivation")
    add(
        "--sparse", nargs="?", const="", metavar="SETS", help="name sparse features in n-best lists"
    )
    add_search(parser)
    add_threads(parser)
    add_cluster(parser)


def run(source: str = "-", **options: Any) -> None:
    from hopefear.api.options import take
    from hopefear.api.surroundings import its_cluster, its_encoding
    from hopefear.api.translate import load
    from hopefear.models.folder import model_files
    from hopefear.report.translations import Output

    check_printing(options, source, model_files(options["model"]))
    templates = options.pop("sparse", None)
    output = replace(take(Output, options), sparse=templates is not None)
    with its_cluster(options), its_encoding(options):
        # A bar would be drawn through the translations.
        translator = load(**options, sparse=templates or (), progress=not sys.stdout.isatty())
        for text in translator.stream(source, output):
            sys.stdout.write(text)
            sys.stdout.flush()
