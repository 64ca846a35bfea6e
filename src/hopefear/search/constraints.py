"""What the search for one sentence must obey."""

from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from hopefear.text.protection.masks import Span
from hopefear.text.protection.pairs import partners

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
    # Each is an opening and a closing token, whose translations enclose those of the tokens between
    # them. They must nest. A rule may cover one of the two with its neighbours.
    zones: Sequence[tuple[int, int]] = ()
    ordered: Sequence[int] = ()  # tokens that are translated in this order, which is the source's


@dataclass(frozen=True)
class SourceSentence:
    line: str
    tokens: list[str]  # as the model looks them up
    originals: list[str]  # the same tokens, as they were written
    protected: Mapping[int, Span]  # what the masks among them stand for
    in_capitals: bool = False  # it was, and its tokens are in lower case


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
    target = next((part.target for part in parts if part.target is not None), None)
    zones = [zone for part in parts for zone in part.zones]
    return Constraints(spans, walls, target, zones, [at for part in parts for at in part.ordered])


def punctuation_walls(sentences: Sequence[SourceSentence]) -> Iterator[Constraints]:
    """As in Moses, a wall stands on each side of a mark, but not right after the first token."""
    for sentence in sentences:
        marks = [at for at, token in enumerate(sentence.tokens) if token in _PUNCTUATION]
        yield Constraints(walls=[wall for at in marks for wall in (at, at + 1) if wall > 1])


def protection(
    learnt: Container[str], sentences: Sequence[SourceSentence]
) -> Iterator[Constraints]:
    """Every rule writes the masks that it reads, so those that a model has `learnt` stay free."""
    for sentence in sentences:
        places, spans = list(sentence.protected), list(sentence.protected.values())
        barriers = [at for at, span in zip(places, spans) if span.is_barrier]
        unknown = [at for at in places if sentence.tokens[at] not in learnt]
        fixed = sorted({*barriers, *unknown})
        yield Constraints(
            [FixedSpan(at, at + 1, [sentence.originals[at]]) for at in fixed],
            walls=[wall for at in barriers for wall in (at, at + 1)],
            zones=[(places[first], places[last]) for first, last in partners(spans)],
            ordered=[at for at, span in zip(places, spans) if span.is_ordered],
        )
