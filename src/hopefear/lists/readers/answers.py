"""What the interfaces of language models write: batch output and conversations."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

_NUMBERED = re.compile(r"(\D*)(\d{1,18})")


def failure_of(record: Mapping[str, Any]) -> str | None:
    """Why a line of OpenAI's or vLLM's batch output has no answers, if it is such a line."""
    if "custom_id" not in record:
        return None
    response, error = record.get("response"), record.get("error")
    status, body = _item(response, "status_code"), _item(response, "body")
    if status or body:
        has_failed = status not in (None, 200) or not body or _item(body, "choices") == []
        has_failed |= bool(error or _item(body, "error")) and not _item(body, "choices")
    else:
        has_failed = response is None and ("response" in record or isinstance(error, Mapping))
    if not has_failed:
        return None
    error = error or _item(body, "error")
    error = _item(error, "error") or error
    return str(_item(error, "message") or error or f"status {status}, without an answer")


def _item(value: Any, key: str) -> Any:
    return value.get(key) if isinstance(value, Mapping) else None


def request_numbers(ids: Sequence[str]) -> list[int] | None:
    """The numbers in ids such as `request-7`, which tell the order of a batch's requests."""
    matches = [match for match in map(_NUMBERED.fullmatch, ids) if match]
    is_numbered = len(matches) == len(ids) and len({match[1] for match in matches}) == 1
    return [int(match[2]) for match in matches] if is_numbered else None


def is_conversation(items: Any) -> bool:
    """Whether these are the turns of one conversation, rather than candidates."""
    if not (len(items) and _item(items[0], "role")):
        return False
    return any(_item(each, "role") != "assistant" for each in items)


def reply_in(items: Any) -> Any:
    """The model's message at the end of a conversation, or None."""
    is_reply = len(items) and _item(items[-1], "role") == "assistant"
    return items[-1].get("content") if is_reply else None
