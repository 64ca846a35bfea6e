"""JSON records, and the usual names of their fields."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import chain
from typing import Any

from hopefear.errors import InputError, line_error, quoted
from hopefear.files.lines import Block, filled_lines, peeked

# In order of preference, and compared without case, punctuation or a plural's ending.
ID_FIELDS = (
    "sentence_id", "sent_id", "segment_id", "seg_id", "utterance_id", "utt_id", "source_id",
    "src_id", "prompt_id", "question_id", "problem_id", "task_id", "qid", "custom_id", "id",
    "sid", "uid", "utt", "utterance", "key", "sentence", "segment",
)  # fmt: skip
TEXT_FIELDS = (
    "hypothesis", "hyp", "candidate", "prediction", "pred_text", "generated_text",
    "translation_text", "summary_text", "text", "translation", "transcript", "output", "response",
    "completion", "generation", "answer", "nbest", "beam", "sample", "choice", "message.content",
    "content", "sequence", "sentence",
)  # fmt: skip
QUERY_FIELDS = (
    "query_id", "qid", "topic_id", "topic", "question_id", "search_id", "query", "question",
    *ID_FIELDS,
)  # fmt: skip
DOCUMENT_FIELDS = (
    "doc_id", "document_id", "docno", "did", "corpus_id", "passage_id", "pid", "chunk_id",
    "product_id", "item_id", "hit.id", "document", "doc", "url",
)  # fmt: skip
REFERENCE_FIELDS = ("reference", "ref", "target", "ground_truth", "gold", "text", "transcript")
# In a file that is given as the references, these hold them too.
RIGHT_ANSWER_FIELDS = (
    *REFERENCE_FIELDS[:-2], "gold_answer", "reference_answer", "correct_answer", "answer",
    "solution", *REFERENCE_FIELDS[-2:],
)  # fmt: skip

Record = dict[str, Any]
Batch = tuple[Sequence[int], Sequence[Any]]  # each value's line or row, and the values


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
    return chain.from_iterable(zip(*batch) for batch in json_batches(blocks))


def json_batches(blocks: Iterator[Block]) -> Iterator[Batch]:
    """Yield the values of JSON lines a block at a time, or the one value of a whole document."""
    first, blocks = peeked(blocks)
    if is_json_lines(first):
        yield from map(json_lines_of, blocks)
    else:
        text = Block.joined(first.source, blocks).data.decode().rstrip()
        yield [first.first_line], [parse_json(first.source, first.first_line, text)]


def is_json_lines(sample: Block) -> bool:
    try:
        json.loads(next(filled_lines([sample]))[1])
    except (ValueError, RecursionError):
        return False
    return True


def json_lines_of(block: Block) -> Batch:
    import msgspec

    lines = block.data[:-1].replace(b"\n", b"\n,")
    count = len(lines) - len(block.data) + 2
    values: list[Any] = []
    # One call for a whole block is twice as fast. No string can span the line feeds.
    for decode in (msgspec.json.decode, json.loads):  # only the slower takes Python's NaN
        with suppress(msgspec.DecodeError, ValueError, RecursionError):
            values = values or decode(b"[%b]" % lines)
    if len(values) == count:
        return range(block.first_line, block.first_line + count), values
    filled = dict(filled_lines([block]))
    return list(filled), [parse_json(block.source, *each) for each in filled.items()]


def parse_json(source: str, number: int, text: str) -> Any:
    """The text opens on line `number`."""
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        line = number + getattr(error, "lineno", 1) - 1
        raise line_error(source, line, f"not JSON: {getattr(error, 'msg', error)}") from None


def not_an_object(source: str, line: int, value: Any) -> InputError:
    return line_error(source, line, f"expected a JSON object but found {quoted(str(value))}")
