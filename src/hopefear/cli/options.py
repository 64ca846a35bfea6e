"""Options that several commands share."""

import json
from argparse import Action, ArgumentParser, BooleanOptionalAction, Namespace
from pathlib import Path
from typing import Any

_METRICS = "bleu, chrf, ter, wer, mwer, cer, per, ser"


def add_lists(parser: ArgumentParser) -> None:
    parser.add_argument(
        "nbest",
        nargs="+",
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
        "json, nemo, tsv, csv or parquet",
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
        type=_names,
        metavar="A,B,...",
        help="the fields to use as features (default: every numeric one)",
    )
    add(
        "--feature",
        dest="features",
        action=_NamedFile,
        metavar="NAME=FILE",
        help="join scores: one per line of `export`, or `id rank score` lines",
    )
    add(
        "--add",
        action="extend",
        type=_names,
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
        help="references, one per sentence; name a file for each set",
    )
    if several_metrics:
        add(
            "--metric",
            dest="metrics",
            action="extend",
            type=_names,
            metavar="A,B,...",
            help=f"any of {_METRICS} (default: the first three)",
        )
    else:
        add("--metric", help=f"one of {_METRICS} (default: bleu; to tune speech output, wer)")
    add("--tokenize", help="none (for tokenised text), 13a, intl, zh or char (default: what suits)")
    add("--lowercase", action="store_true", help="ignore case")
    add("--strip-punctuation", action="store_true", help="ignore punctuation")
    add(
        "--spaces",
        action=BooleanOptionalAction,
        help="whether CER counts spaces (default: unless the script has none)",
    )
    add(
        "--keyed",
        action=BooleanOptionalAction,
        help="whether lines have ids (default: told from the content)",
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


def add_threads(parser: ArgumentParser) -> None:
    parser.add_argument("--threads", type=int, metavar="N", help="default: every core")


def add_json(parser: ArgumentParser) -> None:
    parser.add_argument("--json", dest="as_json", action="store_true", help="print one JSON object")


def print_json(value: Any) -> None:
    print(json.dumps(value, ensure_ascii=False))


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


class _NamedFile(Action):
    def __call__(self, parser: ArgumentParser, found: Namespace, value: Any, _: Any = None) -> None:
        name, _, path = value.partition("=")
        files = vars(found).setdefault(self.dest, {})
        if not name or not path or name in files:
            parser.error(f"--feature takes NAME=FILE, with a new name each time, not {value}")
        files[name] = Path(path)
