"""Align the words of a tokenised parallel corpus, and write Pharaoh links."""

import sys
from argparse import ArgumentParser, BooleanOptionalAction
from typing import Any

from hopefear.cli.options import add_columns, add_threads


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("source", nargs="?", metavar="SRC", help="alone, a file of both sides; - for stdin")
    add("target", nargs="?", metavar="TGT", help="the translation of each line of SRC")
    add("-o", "--output", metavar="FILE", help="compressed if its suffix says so (default: stdout)")
    add("--max-length", type=int, metavar="N", help="skip pairs with more tokens (default: 1000)")
    add_columns(parser)
    add_threads(parser)

    add = parser.add_argument_group("joining the two directions").add_argument
    add(
        "--symmetrize",
        metavar="HOW",
        help="grow-diag-final-and (default), grow-diag-final, grow-diag, grow, intersection, "
        "union or posterior; forward or reverse for one direction alone",
    )
    add("--threshold", type=float, metavar="P", help="for posterior (default: 0.45)")
    add("--forward", metavar="FILE", help="do not train, but join these links with --reverse")
    add("--reverse", metavar="FILE", help="in which each source word has at most one link")

    add = parser.add_argument_group("the models").add_argument
    for model, passes in (("model1", 2), ("diagonal", 1), ("hmm", 3)):
        add(f"--{model}-passes", type=int, metavar="N", help=f"of EM (default: {passes})")
    add("--stem", type=int, metavar="N", help="characters kept of a word; 0 for all (default: 4)")
    add("--lowercase", action=BooleanOptionalAction, help="ignore case (default: yes)")
    add("--agreement", action=BooleanOptionalAction, help="train the HMMs jointly (default: yes)")
    for name, meaning in (
        ("null", "the probability of no link (default: 0.15)"),
        ("smoothing", "added to every count of a word pair (default: 0.001)"),
        ("sparsity", "counts much smaller than this fade away (default: 0.3)"),
        ("same-spelling", "added to the count of a word with itself (default: 1)"),
        ("jump-prior", "the weight of all words' jumps against a word's own (default: 20)"),
    ):
        add(f"--{name}", type=float, metavar="X", help=meaning)


def run(**options: Any) -> None:
    from hopefear.api.align import align
    from hopefear.models.alignment.pharaoh import pharaoh_blocks

    links = align(**options, progress=True)
    if "output" not in options:
        sys.stdout.buffer.writelines(pharaoh_blocks(links))
