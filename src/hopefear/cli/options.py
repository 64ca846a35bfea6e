"""Options that several commands share."""

import json
from argparse import ArgumentParser, BooleanOptionalAction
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
    parser.add_argument(
        "--format",
        help="moses, cdec, joshua, zmert, marian, fairseq, espnet, kaldi, jsonl, tsv or csv "
        "(default: told from the content)",
    )


def add_references(parser: ArgumentParser, several_metrics: bool = False) -> None:
    parser.add_argument(
        "--ref",
        dest="references",
        action="extend",
        nargs="+",
        type=Path,
        required=True,
        metavar="REF",
        help="references, one line per sentence; name a file for each set",
    )
    parser.add_argument(
        "--keyed",
        action=BooleanOptionalAction,
        help="whether lines are `id text` (default: told from the content)",
    )
    if several_metrics:
        parser.add_argument(
            "--metric",
            dest="metrics",
            metavar="METRIC",
            action="extend",
            nargs="+",
            help=f"any of {_METRICS} (default: the first three)",
        )
    else:
        parser.add_argument("--metric", help=f"one of {_METRICS} (default: bleu)")
    parser.add_argument(
        "--tokenize",
        help="none (for tokenised text), 13a, intl, zh or char "
        "(default: what suits the metric and the script)",
    )


def add_threads(parser: ArgumentParser) -> None:
    parser.add_argument("--threads", type=int, metavar="N", help="default: every core")


def add_json(parser: ArgumentParser) -> None:
    parser.add_argument("--json", dest="as_json", action="store_true", help="print one JSON object")


def print_json(value: Any) -> None:
    print(json.dumps(value, ensure_ascii=False))
