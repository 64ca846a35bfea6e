"""JSON records, and the usual names of their fields."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import Any

from hopefear.errors import InputError, line_error, quoted
from hopefear.text.files import Block, filled_lines, peeked

# In order of preference, and compared without case, punctuation or a plural's ending.
ID_FIELDS = (
    "sentence_id", "sent_id", "segment_id", "seg_id", "utterance_id", "utt_id", "source_id",
    "src_id", "prompt_id", "question_id", "problem_id", "task_id", "qid", "id", "sid", "uid",
    "utt", "utterance", "key", "sentence", "segment",
)  # fmt: skip
TEXT_FIELDS = (
    "hypothesis", "hyp", "candidate", "prediction", "pred_text", "text", "translation",
    "transcript", "output", "response", "completion", "generation", "answer", "nbest", "beam",
    "sample", "choice", "message.content", "content", "sentence",
)  # fmt: skip
REFERENCE_FIELDS = ("reference", "ref", "target", "ground_truth", "gold", "text", "transcript")

Record = dict[str, Any]


def find_field(names: Iterable[str], wanted: Sequence[str]) -> str | None:
    simplified = {_simplified(name): name for name in sorted(names, key=len, reverse=True)}
    return next((simplified[key] for key in map(_simplified, wanted) if key in simplified), None)


def is_one_of(name: str, wanted: Sequence[str]) -> bool:
    return _simplified(name) in _all_simplified(wanted)


@lru_cache
def _all_simplified(names: Sequence[str]) -> frozenset[str]:
    return frozenset(map(_simplified, names))


@lru_cache(4096)
def _simplified(name: str) -> str:
    return re.sub(r"[\s_.-]|s$", "", name.lower().replace("hypotheses", "hypothesis"))


def is_json(sample: Block) -> bool:
    return bool(re.match(rb'\s*(\[\s*)*\{\s*"', sample.data))


def json_records(blocks: Iterator[Block]) -> Iterator[tuple[int, Any]]:
    """Yield the values of JSON lines, or the one of a whole document, each with its first line."""
    first, blocks = peeked(blocks)
    lines = filled_lines(blocks)
    number, line = next(lines)
    try:
        value = json.loads(line)
    except (ValueError, RecursionError):
        rows = {number: line, **dict(lines)}
        value = parse_json(
            first.source, 1, "\n".join(rows.get(at + 1, "") for at in range(max(rows)))
        )
    yield number, value
    for number, line in lines:
        yield number, parse_json(first.source, number, line)


def parse_json(source: str, number: int, text: str) -> Any:
    """The text opens on line `number`."""
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        line = number + getattr(error, "lineno", 1) - 1
        raise line_error(source, line, f"not JSON: {getattr(error, 'msg', error)}") from None


def not_an_object(source: str, line: int, value: Any) -> InputError:
    return line_error(source, line, f"expected a JSON object but found {quoted(str(value))}")
