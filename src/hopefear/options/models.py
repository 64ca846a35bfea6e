"""The options of `lm` and `import`."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Annotated

from hopefear.options.declaring import PATH, PATHS, Arguments, Option
from hopefear.options.types import FilePath, Lines, WeightsLike

MAX_ORDER = 10
ORDER = Option("the order of n-grams", "N", least=1, most=MAX_ORDER)
OutputFile = Annotated[
    FilePath | None,
    Option(
        "where to write; compressed if its suffix says so",
        "FILE",
        usual="stdout",
        flags="-o --output",
    ),
]


@dataclass(frozen=True)
class LmArguments(Arguments):
    texts: Annotated[
        Sequence[Lines],
        Option("tokenised, one sentence per line; - for stdin", "TEXT", {"nargs": "+"}),
    ]
    _: KW_ONLY
    output: OutputFile = None
    order: Annotated[int, ORDER] = 5


@dataclass(frozen=True)
class ImportArguments(Arguments):
    config: Annotated[
        FilePath, Option("a moses.ini, cdec.ini or joshua.config", "CONFIG.ini", PATH)
    ]
    output: Annotated[FilePath, Option("the folder to write", "MODEL", PATH, flags="-o --output")]
    weights: Annotated[
        WeightsLike | None,
        Option("weights in place of the configuration's", cli=PATH, flags="--weights"),
    ] = None
    grammar: Annotated[
        FilePath | Sequence[FilePath],
        Option("for cdec: files, or folders of them", cli=PATHS, flags="--grammar"),
    ] = ()
