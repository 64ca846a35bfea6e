"""Test whether systems differ, over one or more runs of each."""

from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from hopefear.cli.options import add_json, add_references, add_threads, check_printing, print_json
from hopefear.errors import InputError


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--system",
        dest="systems",
        action="append",
        required=True,
        metavar="NAME=RUN1,RUN2,...",
        help="a system's outputs, one per optimiser run; the first system is the baseline",
    )
    add_references(parser, several_metrics=True)
    add("--test", help="randomization (default) or bootstrap")
    add("--samples", type=int, metavar="N", help="default: 10000")
    add("--seed", type=int, metavar="N", help="default: 0")
    add("--latex", action="store_true", help="print a LaTeX table")
    add_json(parser)
    add_threads(parser)


def run(systems: list[str], as_json: bool = False, latex: bool = False, **options: Any) -> None:
    from hopefear.api.compare import compare

    runs: dict[str, list[Path]] = {}
    for system in systems:
        name, named, files = system.partition("=")
        if name in runs:
            raise InputError(f"two systems are named {name}; list all its runs as {name}=RUN1,RUN2")
        runs[name] = [Path(file) for file in (files if named else name).split(",")]
    check_printing(options, runs)
    comparison = compare(runs, **options, progress=True)
    if as_json:
        print_json(comparison.as_dict())
    else:
        print(comparison.latex() if latex else comparison)
