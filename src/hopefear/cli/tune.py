"""Learn weights from n-best lists and references."""

from argparse import ArgumentParser
from typing import Any

from hopefear.cli.options import add_json, add_lists, add_references, add_threads, print_json


def add_arguments(parser: ArgumentParser) -> None:
    add_lists(parser)
    add_references(parser)
    add = parser.add_argument
    add("-o", "--output", metavar="WEIGHTS", help="write `name value` lines, or .json or .ini")
    add("--method", help="mert (default)")
    add("--init", metavar="WEIGHTS", help="start here (default: as the lists are ranked)")
    add("--fix", action="append", metavar="NAME[=VALUE]", help="hold a weight; may be repeated")
    add("--seed", type=int, metavar="N", help="default: 0")
    add_threads(parser)
    add_json(parser)

    add = parser.add_argument_group("MERT").add_argument
    add("--restarts", type=int, metavar="N", help="further starting points (default: 20)")
    add("--restart-from", metavar="HOW", help="walk (default) or uniform")
    add("--directions", type=int, metavar="N", help="random directions per round (default: 2-6)")
    add("--smooth", type=int, metavar="K", help="judge plateaus with K neighbours on each side")
    add("--smooth-by", metavar="HOW", help="mean (default) or min")


def run(as_json: bool = False, **options: Any) -> None:
    from hopefear.api.tune import tune

    tuning = tune(**options, progress=True)
    if as_json:
        print_json(tuning.as_dict())
    else:
        print(tuning)
