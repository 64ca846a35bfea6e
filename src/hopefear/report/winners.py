"""The layouts in which `rerank` writes its choices."""

import json
from collections.abc import Sequence

from hopefear.errors import InputError, quoted
from hopefear.text.segments import are_numbers


def winner_lines(ids: Sequence[str], texts: Sequence[str], layout: str | None) -> list[str]:
    layout = layout or _usual_layout(ids)
    pairs = list(zip(ids, texts))
    if layout == "jsonl":
        return [
            json.dumps({"id": key, "text": text}, ensure_ascii=False) + "\n" for key, text in pairs
        ]
    for key, text in pairs:
        if "\n" in text.strip():
            raise InputError(f"the winner for id {key} has several lines; use --output jsonl")
        if layout != "text" and len(key.split()) > 1:
            raise InputError(f"id {quoted(key)} has spaces; use --output jsonl or --output text")
    line = {"text": "{1}\n", "kaldi": "{0} {1}\n", "trn": "{1} ({0})\n"}[layout]
    return [line.format(key, text.strip()) for key, text in pairs]


def _usual_layout(ids: Sequence[str]) -> str:
    if not are_numbers(ids):
        return "kaldi"
    for expected, key in enumerate(ids, int(ids[0])):
        if int(key) != expected:
            raise InputError(
                f"the lists have no candidates for id {expected}, so the lines after it would be "
                "out of step; use --output kaldi to print ids, or --output text to go on"
            )
    return "text"
