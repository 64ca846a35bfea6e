"""Learn weights from references and n-best lists, a model or any decoder."""

from argparse import ArgumentParser, BooleanOptionalAction
from pathlib import Path
from typing import Any

from hopefear.cli.options import (
    add_cluster,
    add_features,
    add_json,
    add_lists,
    add_memory,
    add_references,
    add_search,
    add_threads,
    print_json,
)


def add_arguments(parser: ArgumentParser) -> None:
    add_lists(parser, required=False)
    add_references(parser, required=False)
    add_features(parser)
    add = parser.add_argument
    add("--gain", metavar="FIELD", help="in place of references, a field to maximise")
    add("--loss", metavar="FIELD", help="or one to minimise")
    add("-o", "--output", metavar="WEIGHTS", help="write `name value` lines, or .json or .ini")
    add("--method", help="auto (default), mert, pro, mira, risk, perceptron or maxent")
    add("--init", metavar="WEIGHTS", help="start here (default: as the lists are ranked)")
    add("--fix", action="append", metavar="NAME[=VALUE]", help="hold a weight; may be repeated")
    add("--bound", action="append", metavar="NAME=LOW:HIGH", help="either end may be left out")
    add("--sign", action="append", metavar="NAME=+|-", help="keep a weight on one side of 0")
    add(
        "--group",
        metavar="FIELD",
        help="keep a speaker in one fold: a field, an `id group` file, `prefix` of the id, "
        "or `none` (default: a field such as `speaker`)",
    )
    add("--seed", type=int, metavar="N", help="default: 0")
    add("--report", metavar="FILE.html", help="write a page of scores, plots and changes")
    add_threads(parser)
    add_memory(parser)
    add_cluster(parser)
    add_json(parser)

    _add_loop(parser)
    add_search(parser)
    _add_settings(parser)


def _add_loop(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("decoding in a loop, in place of NBEST").add_argument
    add("--model", type=Path, help="a model folder; without -o, its weights are replaced")
    add("--source", type=Path, metavar="SRC", help="the text that the references translate")
    add("--decoder", metavar="CMD", help="a shell command with {weights} and {nbest}")
    add("--rounds", type=int, metavar="N", help="the most times to optimise (default: 15)")
    add("--nbest-size", type=int, metavar="K", help="candidates per round; {size} (default: 100)")
    add("--interpolation", type=float, metavar="SHARE", help="of a round's answer (default: 0.7)")
    add("--forests", action=BooleanOptionalAction, help="use whole forests (default: for mert)")
    add("--sparse", metavar="SETS", help="tune sparse features too: rule, word-pairs, word-edges")
    add("--work-dir", type=Path, metavar="D", help="keeps rounds (for --decoder: WEIGHTS.work)")
    add("--timeout", type=float, metavar="SECONDS", help="for each run of --decoder")


def _add_settings(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("settings of the methods").add_argument
    add("--folds", type=int, metavar="N", help="auto: folds of cross-validation (default: 5)")
    add("--repeats", type=int, metavar="N", help="auto: of cross-validation (default: 1 to 4)")
    add(
        "--restarts",
        type=int,
        metavar="N",
        help="mert: further starting points (default: 20; 4 on forests)",
    )
    add("--restart-from", metavar="HOW", help="mert: walk (default) or uniform")
    add("--directions", type=int, metavar="N", help="mert: random directions per round")
    add("--smooth", type=int, metavar="K", help="mert: judge plateaus with K neighbours each side")
    add("--smooth-by", metavar="HOW", help="mert: mean (default) or min")
    add("--alpha", type=float, help="risk: a fixed sharpness (default: annealed from 2 to 32)")
    add(
        "--sampling",
        metavar="HOW",
        help="pro: top (default), select-all, random-accept or select-all-random-accept",
    )
    add(
        "--max-length-difference",
        type=float,
        metavar="WORDS",
        help="pro: within a pair (default: 10; inf lifts the guard)",
    )
    add("--update", metavar="LOSS", help="mira: hope-fear (default), hope, fear or hinge")
    add("--step", type=float, help="mira, perceptron: the size of an update")
    add("--solver", help="maxent: lbfgs (default) or gis")
    add("--pseudo-references", metavar="HOW", help="maxent: nearest (default) or each")
    add("--l2", type=float, help="pro, maxent, risk: the strength of the prior")
    add("--iterations", type=int, metavar="N", help="the most steps or passes (not auto, mert)")
    add(
        "--sentence-gain",
        metavar="GAIN",
        help="optimise a gain per sentence: document, sentence, lin-och, plus-one, "
        "unsmoothed, grounded, smoothed-bp, grounded-smoothed-bp, scaled, unclipped or "
        "scaled-unclipped",
    )


def run(as_json: bool = False, **options: Any) -> None:
    from hopefear.api.tune import tune

    tuning = tune(**options, progress=True)
    if as_json:
        print_json(tuning.as_dict())
    else:
        print(tuning)
