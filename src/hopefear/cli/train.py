"""Train and tune a translation model on a parallel corpus."""

from argparse import ArgumentParser, BooleanOptionalAction
from pathlib import Path
from typing import Any

from hopefear.cli.options import (
    add_cluster,
    add_columns,
    add_json,
    add_memory,
    add_search,
    add_threads,
    names,
    print_json,
)


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "source", type=Path, metavar="SRC", help="a sentence to a line; alone, a file of both sides"
    )
    add("target", nargs="?", metavar="TGT", help="their translations")
    add("-o", "--output", type=Path, required=True, metavar="MODEL", help="the folder to write")
    held_out: dict[str, Any] = {"nargs": "+", "type": Path, "metavar": ("SRC", "REF")}
    add("--dev", **held_out, help="sentences to tune on (default: hold some pairs out)")
    add("--test", **held_out, help="sentences to score once, at the end")
    add("--model", choices=["phrase", "hiero"], help="default: phrase")
    add("--tokenize", help="auto (default), none (for tokenised text), char, zh or ja")
    add("--report", type=Path, metavar="FILE.html", help="write a page about the tuning")
    add("--export", type=Path, metavar="DIR", help="write the tables in Moses' formats too")
    add_columns(parser)
    add_threads(parser)
    add_memory(parser)
    add_cluster(parser)
    add_json(parser)
    _add_model(parser)
    _add_tuning(parser)
    _add_sparse(parser)
    add_search(parser, glossary=False)


def _add_model(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("the model").add_argument
    several: dict[str, Any] = {"action": "extend", "nargs": "+", "type": Path}
    add("--monolingual", **several, metavar="TEXT", help="more text in the target language")
    add("--lm", **several, metavar="ARPA", help="further language models")
    add("--dictionary", type=Path, metavar="TSV", help="`term<TAB>translation` lines to favour")
    add(
        "--word-group",
        dest="word_groups",
        action="append",
        nargs=2,
        type=Path,
        metavar=("SRC_WORDS", "TGT_WORDS"),
        help="words whose counts should agree, such as negations; may be repeated",
    )
    add("--alignment", type=Path, metavar="PHARAOH", help="word links, in place of our own")
    add("--symmetrize", metavar="HOW", help="as for `align`")
    add(
        "--features",
        action="extend",
        type=names,
        metavar="A,B,...",
        help="moses or cdec (just their sets), default, or any of those that the manual lists",
    )
    add("--order", type=int, metavar="N", help="of n-grams (default: 5; for characters, 10)")
    add("--classes", type=int, metavar="N", help="of words (default: 100)")
    add("--drop-singletons", action="store_true", help="rules seen once, except for single words")
    add(
        "--samples", type=int, metavar="N", help="hiero: matches per rule (default: 300; 0 for all)"
    )
    add("--max-phrase-length", type=int, metavar="N", help="default: 7; for characters, 10")
    add("--max-length", type=int, metavar="N", help="skip pairs of more tokens (default: 150)")


def _add_tuning(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("tuning (`tune --model` has more settings)").add_argument
    add("--method", help="auto (default), any other of `tune`, maxvio or none")
    add("--metric", help="default: bleu; for characters, cer")
    add("--hold-out", type=int, metavar="N", help="pairs, without --dev (default: up to 1,000)")
    add("--init", type=Path, metavar="WEIGHTS", help="start here")
    add("--fix", action="append", metavar="NAME[=VALUE]", help="hold a weight; may be repeated")
    add("--rounds", type=int, metavar="N", help="the most times to optimise (default: 15)")
    add("--forests", action=BooleanOptionalAction, help="use whole forests (default: for mert)")
    add("--seed", type=int, metavar="N", help="default: 0")


def _add_sparse(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("sparse weights (--method maxvio)").add_argument
    add(
        "--update", help="max-violation (default), standard, skip-invalid, early, bold, local, risk"
    )
    add(
        "--sparse",
        metavar="SETS",
        help="default: rule,word-edges,word-pairs; other methods take it too",
    )
    add("--budget", type=int, metavar="N", help="of a word-edges template (default: 4)")
    add("--epochs", type=int, metavar="N", help="the most (default: 5)")
    add("--patience", type=int, metavar="N", help="epochs without a gain (default: 2)")
    add("--guard", help="jackknife (default), jackknife-rules, jackknife-lm, leave-one-out, none")
    add("--folds", type=int, metavar="N", help="of the jackknife (default: 10)")
    add("--step", type=float, help="for sparse weights (default: 0.01)")
    add("--dense-step", type=float, help="for dense ones (default: 0)")
    add("--minibatch", type=int, metavar="N", help="sentences per update (default: 64)")
    add("--adaptive", action=BooleanOptionalAction, help="shrink a feature's steps as they add up")
    add("--retune", action=BooleanOptionalAction, help="tune the dense weights again at the end")


def run(as_json: bool = False, **options: Any) -> None:
    from hopefear.api.train import train

    training = train(**options, progress=True)
    if as_json:
        print_json(training.as_dict())
    else:
        print(training)
