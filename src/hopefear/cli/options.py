"""Options that several commands share."""

import json
import sys
from argparse import Action, ArgumentParser, ArgumentTypeError, BooleanOptionalAction, Namespace
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from runpy import run_path
from typing import Any

_METRICS = "bleu, chrf, ter, wer, mwer, cer, per, ser or FILE.py:FUNCTION"
_FILE_OPTIONS = (
    *("nbest", "hypotheses", "references", "features"),
    *("source", "target", "weights", "glossary"),
)


def add_lists(parser: ArgumentParser, required: bool = True) -> None:
    parser.add_argument(
        "nbest",
        nargs="+" if required else "*",
        type=Path,
        metavar="NBEST",
        help="n-best files or folders; several are pooled",
    )
    add = parser.add_argument_group(
        "reading the lists (default: told from the content)"
    ).add_argument
    add(
        "--format",
        help="moses, cdec, joshua, zmert, marian, fairseq, espnet, kaldi, "
        "ctranslate2, opennmt, json, nemo, tsv, csv or parquet",
    )
    add("--id", metavar="FIELD", help="the field that holds the sentence id")
    add("--text", metavar="FIELD", help="the field that holds the candidate's text")
    add("--per-sentence", type=int, metavar="K", help="rows have no ids, and K in turn share one")


def add_features(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("features").add_argument
    add(
        "--features",
        dest="fields",
        action="extend",
        type=names,
        metavar="A,B,...",
        help="the fields to use as features (default: every numeric one)",
    )
    add(
        "--feature",
        dest="features",
        action=_NamedFile,
        metavar="NAME=FILE",
        help="join scores: one per line of `export`, `id rank score` lines, or an ARPA model's",
    )
    add(
        "--zero-if-absent",
        action="extend",
        type=names,
        metavar="A,B*,...",
        help="sparse features, which are 0 and not missing where a candidate leaves them out",
    )
    add(
        "--add",
        action="extend",
        type=names,
        metavar="FEATURE",
        help="derive words, chars, rank, consensus, or FEATURE/words to a tuned power",
    )


def add_references(
    parser: ArgumentParser, required: bool = True, several_metrics: bool = False
) -> None:
    add = parser.add_argument_group("scoring").add_argument
    add(
        "--ref",
        dest="references",
        action="extend",
        nargs="+",
        type=Path,
        required=required,
        metavar="REF",
        help="references, one per sentence: a file for each set, or a field of the lists",
    )
    if several_metrics:
        add(
            "--metric",
            dest="metrics",
            action="extend",
            type=lambda text: list(map(_metric, names(text))),
            metavar="A,B,...",
            help=f"any of {_METRICS} (default: the first three)",
        )
    else:
        usual = "bleu; to tune speech output, wer"
        add("--metric", type=_metric, help=f"one of {_METRICS} (default: {usual})")
    add("--tokenize", help="none (for tokenised text), 13a, intl, zh or char (default: what suits)")
    add("--lowercase", action="store_true", help="ignore case")
    add(
        "--strip-punctuation",
        action="store_true",
        help="put spaces for punctuation, except within words and numbers",
    )
    add(
        "--spaces",
        action=BooleanOptionalAction,
        help="whether CER counts spaces (default: unless the script has none)",
    )
    add(
        "--keyed",
        action=BooleanOptionalAction,
        help="whether lines have ids (default: told from the content, where that is certain)",
    )
    add_missing(parser)


def add_missing(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--missing",
        choices=["error", "worst"],
        help="a missing score or sentence is an error (default), or the worst there is",
    )


def add_layout(parser: ArgumentParser, default: str) -> None:
    parser.add_argument(
        "--output",
        choices=["text", "kaldi", "trn", "jsonl"],
        help=f"the text alone, `id text`, `text (id)` or JSON (default: {default})",
    )


def add_search(parser: ArgumentParser, glossary: bool = True) -> None:
    add = parser.add_argument_group("decoding (default: the model's own settings)").add_argument
    add("--pop-limit", type=int, metavar="N", help="the search's effort (usually 400)")
    add("--beam", type=float, help="relative to the weights' size (default: by the pop limit)")
    add("--table-limit", type=int, metavar="N", help="translations per phrase; 0 for all")
    add("--phrase-limit", type=int, metavar="N", help="the most source words in a phrase")
    add("--distortion-limit", type=int, metavar="N", help="the longest jump; -1 for the most")
    add("--span-limit", type=int, metavar="N", help="the most source words under a Hiero rule")
    flag = partial(add, action=BooleanOptionalAction)
    flag("--monotone", help="never reorder")
    flag("--monotone-at-punctuation", help="never reorder across punctuation")
    flag("--drop-unknown", help="leave unknown words out, rather than copy them")
    flag("--pass-through", help="let a Hiero model copy known words too")
    flag("--guess-unknown", help="read unknown words as compounds or inflections of known ones")
    flag("--mbr", help="choose the translation of least expected loss, not the likeliest")
    if glossary:
        add("--glossary", type=Path, metavar="TSV", help="`term<TAB>translation` lines to obey")
        add(
            "--columns",
            type=names,
            metavar="SRC,TGT",
            help="the glossary's (default: the model's languages)",
        )


def add_columns(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--columns",
        type=names,
        metavar="SRC,TGT",
        help="in a file of both sides: their columns, fields or languages, by name or number",
    )


def add_encoding(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--encoding",
        action="append",
        metavar="[FILE=]NAME",
        help="of one input file, or of all (default: UTF-8, or UTF-16 by its byte-order mark)",
    )


def add_threads(parser: ArgumentParser) -> None:
    parser.add_argument("--threads", type=int, metavar="N", help="default: every core")


def add_memory(parser: ArgumentParser) -> None:
    parser.add_argument("--memory", metavar="SIZE", help="go to disk to stay within (default: 3G)")


def add_cluster(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("a Dask cluster (default: threads alone)").add_argument
    add("--scheduler", metavar="ADDRESS", help="of a running cluster, on a network that you trust")
    add("--workers", type=int, metavar="N", help="start so many here, each with --threads, or one")


def add_json(parser: ArgumentParser) -> None:
    parser.add_argument("--json", dest="as_json", action="store_true", help="print one JSON object")


def print_json(value: Any) -> None:
    print(json.dumps(value, ensure_ascii=False))


def names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def scripts_in(arguments: Iterable[str]) -> list[Path]:
    """The files of metrics such as `near.py:near`."""
    metrics = (name for each in arguments for name in names(each.removeprefix("--metric=")))
    return [Path(path) for name in metrics if (path := name.rpartition(":")[0]).endswith(".py")]


def check_printing(options: dict[str, Any], *inputs: object) -> None:
    """For a command that only prints: standard output must be none of the files that it reads."""
    from hopefear.files.clashes import check_outputs

    check_outputs([*inputs, *map(options.get, _FILE_OPTIONS)])


def _metric(text: str) -> Any:
    """A name, or the user's own function."""
    path, _, name = text.rpartition(":")
    if not path.endswith(".py"):
        return text
    if not Path(path).is_file():
        raise ArgumentTypeError(f"there is no file {path}")
    # As when Python runs the file, it may import its neighbours.
    sys.path.insert(0, str(Path(path).absolute().parent))
    if not callable(function := run_path(path).get(name)):
        raise ArgumentTypeError(f"{path} defines no function {name}")
    return function


class _NamedFile(Action):
    def __call__(self, parser: ArgumentParser, found: Namespace, value: Any, _: Any = None) -> None:
        name, _, path = value.partition("=")
        files = vars(found).setdefault(self.dest, {})
        if not name or not path or name in files:
            parser.error(f"--feature takes NAME=FILE, with a new name each time, not {value}")
        files[name] = Path(path)
