"""The options of `lm` and `import`."""

from collections.abc import Sequence

from hopefear.options.declaring import PATH, PATHS, Arguments, Option, argument, option
from hopefear.options.types import FilePath, Lines, WeightsLike

MAX_ORDER = 10
ORDER = Option("the order of n-grams", "N", least=1, most=MAX_ORDER)
OUTPUT_FILE = Option(
    "where to write; compressed if its suffix says so", "FILE", usual="stdout", flags="-o --output"
)


class LmArguments(Arguments):
    texts: Sequence[Lines] = argument(
        "tokenised, one sentence per line; - for stdin", "TEXT", {"nargs": "+"}, kw_only=False
    )
    output: FilePath | None = option(None, OUTPUT_FILE)
    order: int = option(5, ORDER)


class ImportArguments(Arguments):
    config: FilePath = argument(
        "a moses.ini, cdec.ini or joshua.config", "CONFIG.ini", PATH, kw_only=False
    )
    output: FilePath = argument(
        "the folder to write", "MODEL", PATH, flags="-o --output", kw_only=False
    )
    weights: WeightsLike | None = argument(
        "weights in place of the configuration's",
        cli=PATH,
        flags="--weights",
        default=None,
        kw_only=False,
    )
    grammar: FilePath | Sequence[FilePath] = argument(
        "for cdec: files, or folders of them",
        cli=PATHS,
        flags="--grammar",
        default=(),
        kw_only=False,
    )
