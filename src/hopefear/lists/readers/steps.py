"""Fields with a list of scores for each candidate: one per step, per token or per model."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from hopefear.lists.columns import column_of, columns_of, entries_of
from hopefear.lists.names import column_names
from hopefear.lists.numbers import NUMBERS, is_usable
from hopefear.lists.reading import ReaderOptions

LISTS = (list, tuple, np.ndarray)
SCORE_HOLDERS = ("features", "scores")
# Where the choices of chat and of plain completions keep their tokens' log-probabilities.
_OF_TOKENS = ("logprobs.content", "logprobs.token_logprobs")
_SCORE_LIKE = re.compile("score|reward|prob|prm|confidence", re.IGNORECASE)
_PER_STEP = re.compile("step|token|prm", re.IGNORECASE)

Summary = Callable[[Sequence[float]], float]
Steps = dict[int, Any]  # by row


def _mean(steps: Sequence[float]) -> float:
    return sum(steps) / len(steps)


_SUMMARIES: dict[str, Summary] = {"sum": sum, "mean": _mean, "min": min, "last": lambda x: x[-1]}
_TOKEN_SUMMARIES: dict[str, Summary] = {"logprob.sum": sum, "logprob.mean": _mean, "tokens": len}


def with_lists_as_numbers(
    columns: dict[str, Any], count: int, reading: ReaderOptions
) -> dict[str, Any]:
    made: dict[str, Any] = {}
    for name, column in columns.items():
        found = _numbers_in(name, column, count, reading)
        if not (found and name in SCORE_HOLDERS):
            made[name] = column
        made |= {label: x for label, x in found.items() if label == name or label not in columns}
    return made


def _numbers_in(name: str, column: Any, count: int, reading: ReaderOptions) -> dict[str, Any]:
    steps = _lists_in(name, column)
    if not steps:
        return {}
    summaries = {f"{name}.{kind}": summary for kind, summary in _SUMMARIES.items()}
    if name in _OF_TOKENS:
        steps, summaries = {row: _token_scores(x) for row, x in steps.items()}, _TOKEN_SUMMARIES
    is_ragged = len(set(map(len, steps.values()))) > 1
    # Lists are read as they were when the weights were tuned, whatever their lengths are now.
    if named := {label: summary for label, summary in summaries.items() if reading.asks_for(label)}:
        return _summarised(steps, named, count)
    has_places = name == "features" or not is_ragged or reading.asks_for(f"{name}[0]")
    if name in SCORE_HOLDERS and has_places:
        return _by_position(name, steps, count)
    is_per_step = is_ragged or name in _OF_TOKENS or _PER_STEP.search(name)
    is_summarised = name in SCORE_HOLDERS or (is_per_step and not reading.weights)
    return _summarised(steps, summaries, count) if is_summarised else {}


def _lists_in(name: str, column: Any) -> Steps:
    """The lists of a field that holds nothing else, if its name is that of scores."""
    rows, values = entries_of(column)
    is_score_like = _SCORE_LIKE.search(name.rpartition(".")[2]) and "prompt" not in name
    if not (is_score_like or name in (*SCORE_HOLDERS, *_OF_TOKENS)) or not isinstance(values, list):
        return {}
    if not set(map(type, values)) <= {*LISTS, type(None)}:
        return {}
    return {row: value for row, value in zip(rows, values) if value is not None}


def _summarised(steps: Steps, summaries: Mapping[str, Summary], count: int) -> dict[str, Any]:
    kinds = {type(step) for each in steps.values() for step in each} - {type(None)}
    if not kinds or not all(issubclass(kind, NUMBERS) for kind in kinds):
        return {}
    usable = [list(map(float, x)) if _is_whole(x) else None for x in steps.values()]
    return {
        label: column_of(list(steps), [each and summary(each) for each in usable], count)
        for label, summary in summaries.items()
    }


def _token_scores(tokens: Sequence[Any]) -> list[Any]:
    scores = [each.get("logprob") if isinstance(each, Mapping) else each for each in tokens]
    # An echoed prompt's first token has no probability.
    return scores[1:] if scores[:1] == [None] else scores


def _is_whole(steps: Sequence[Any]) -> bool:
    """The sum of no steps would be 0, and a minimum would pass over NaN."""
    return len(steps) > 0 and all(map(is_usable, steps))


def _by_position(name: str, steps: Steps, count: int) -> dict[str, Any]:
    if len(widths := set(map(len, steps.values()))) == 1:
        places = zip(column_names(name, widths.pop()), zip(*steps.values()))
        return {label: column_of(list(steps), list(values), count) for label, values in places}
    records = (dict(zip(column_names(name, len(values)), values)) for values in steps.values())
    return columns_of(zip(steps, records), count)
