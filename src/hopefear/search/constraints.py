"""What the search for one sentence must obey."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

_PUNCTUATION = {*',.!?:;"，。！？：；、', "&quot;"}


class FixedSpan(NamedTuple):
    """Source tokens start:end are translated as `target`, and no rule covers any of them."""

    start: int
    end: int
    target: Sequence[str]  # tokens, which the model need not know


class Constraints(NamedTuple):
    spans: Sequence[FixedSpan] = ()
    # Nothing is reordered across a wall, which stands before the token of that number. As in Moses,
    # one phrase may cover both sides of it. A Hiero rule may not.
    walls: Sequence[int] = ()
    target: Sequence[str] | None = None  # the tokens of the whole output


@dataclass(frozen=True)
class SourceSentence:
    line: str
    tokens: list[str]  # as the model looks them up
    originals: list[str]  # the same tokens, as they were written


# Gives the constraints of each sentence in a batch.
Constrainer = Callable[[Sequence[SourceSentence]], Iterable[Constraints]]


def merged(sentence: SourceSentence, parts: Sequence[Constraints]) -> Constraints:
    """Where spans overlap, or there are several targets, the first is kept."""
    spans, free = [], set(range(len(sentence.tokens)))
    for span in (span for part in parts for span in part.spans):
        if not 0 <= span.start < span.end <= len(sentence.tokens):
            raise ValueError(f"{span} is not a span of {sentence.tokens}")
        if free.issuperset(covered := range(span.start, span.end)):
            spans.append(span)
            free.difference_update(covered)
    walls = [wall for part in parts for wall in part.walls if 0 < wall < len(sentence.tokens)]
    return Constraints(spans, walls, next((x.target for x in parts if x.target is not None), None))


def punctuation_walls(sentences: Sequence[SourceSentence]) -> Iterator[Constraints]:
    """As in Moses, a wall stands on each side of a mark, but not right after the first token."""
    for sentence in sentences:
        marks = [at for at, token in enumerate(sentence.tokens) if token in _PUNCTUATION]
        yield Constraints(walls=[wall for at in marks for wall in (at, at + 1) if wall > 1])
