"""Input as decoders take it: known words, and given translations for some spans."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np

from hopefear.arrays import Bytes, Counts, Flags, Ints, Records, starts_of
from hopefear.kernel import inlined, kernel
from hopefear.models.guesses import Guesser
from hopefear.models.model import Model
from hopefear.search.glossary import Glossary, Match
from hopefear.search.settings import Search
from hopefear.text.store import Texts
from hopefear.text.vocabulary import UNKNOWN, Sentences, Vocabulary, split_tokens

MAX_LINE_BYTES = 1_000_000
POSITION = np.dtype(
    [
        ("word", "i4"),
        # The span from here that has a given translation. It is used if no rule covers the word.
        ("length", "i4"),
        ("first", "i4"),  # that translation's words
        ("last", "i4"),
        ("forced", "?"),  # no rule may cover the word
        ("wall", "?"),  # nothing after this word is translated before it
    ],
    align=True,
)
_SPACE, _LINE_FEED = b" \n"
_PUNCTUATION = Vocabulary.of([*',.!?:;"，。！？：；、', "&quot;"])


class Source(NamedTuple):
    positions: Records
    given: Counts  # target words


@dataclass(frozen=True)
class Sources:
    """Several sentences. Target words past the model's vocabulary are numbered on in `extra`."""

    lines: Texts
    originals: Texts  # each token as it was written
    original_starts: Ints
    origins: Ints  # the token at each position; an unknown one may have been split
    starts: Ints
    positions: Records
    given: Counts
    extra: Vocabulary
    model: Model
    unknown: int  # how many tokens the model has never seen

    @classmethod
    def of(
        cls, model: Model, lines: Texts, search: Search, glossary: Glossary | None = None
    ) -> "Sources":
        tokens, starts = split_tokens(model.source_text.encode_source(lines))
        copies = originals = split_tokens(model.source_text.originals(lines))[0]
        positions = np.zeros(len(tokens), POSITION)
        positions["word"], positions["length"] = model.source_vocabulary.find(tokens), 1
        positions["first"] = origins = np.arange(len(tokens))
        positions["last"] = positions["first"] + (not search.drop_unknown)
        if search.monotone_at_punctuation:
            positions["wall"] = _walls(tokens, starts)
        if glossary is not None:
            copies = _with_terms(glossary.matches(tokens, starts), positions, originals)
        given = model.target_vocabulary.find(copies)
        unknown = int(np.count_nonzero(positions["word"] == UNKNOWN))
        if model.guesser and search.guess_unknown:
            # A word that the target language has too is a name, and is better copied.
            foreign = given[: len(tokens)] == UNKNOWN
            positions, origins = _with_guesses(model.guesser, tokens, positions, foreign)
        (outside,) = (given == UNKNOWN).nonzero()
        extra, numbers = Vocabulary.numbering(copies.take(outside))
        given[outside] = len(model.target_vocabulary) + numbers
        return cls(
            lines,
            originals,
            starts,
            origins,
            origins.searchsorted(starts),
            positions,
            given,
            extra,
            model,
            unknown,
        )

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __iter__(self) -> Iterator[Source]:
        for start, end in pairwise(self.starts.tolist()):
            yield Source(self.positions[start:end], self.given)

    def tokens_of(self, sentence: int) -> list[int]:
        """The place in the input of the token at each position."""
        own = self.origins[self.starts[sentence] : self.starts[sentence + 1]]
        return list((own - self.original_starts[sentence]).tolist())

    def spelt(self, outputs: Sentences) -> Texts:
        """Write target words out, with spaces between them."""
        known, ends = self.model.target_vocabulary, np.empty(len(outputs.starts) - 1, np.int64)
        parts = (known.data, known.starts), (self.extra.data, self.extra.starts)
        data = np.empty(_spell(outputs, *parts, np.empty(0, np.uint8), ends), np.uint8)
        _spell(outputs, *parts, data, ends)
        return Texts(data.tobytes(), starts_of(np.diff(ends + 1, prepend=0))[:-1], ends)

    def finished(self, outputs: Sentences, sentences: Ints) -> Texts:
        """The outputs as people read them. `sentences` says which each translates."""
        return self.model.target_text.decode(self.spelt(outputs), self.lines.take(sentences))


def _with_guesses(
    guesser: Guesser, tokens: Texts, positions: Records, foreign: Flags
) -> tuple[Records, Ints]:
    (unknown,) = ((positions["word"] == UNKNOWN) & ~positions["forced"] & foreign).nonzero()
    readings = [own or [UNKNOWN] for own in guesser.readings(list(tokens.take(unknown)))]
    parts = np.ones(len(tokens), np.int64)
    parts[unknown] = list(map(len, readings))
    origins = np.arange(len(tokens)).repeat(parts)
    positions = positions[origins]
    positions["word"][np.isin(origins, unknown)] = list(chain(*readings))
    return positions, origins


def _with_terms(matches: Iterable[Match], positions: Records, copies: Texts) -> Texts:
    words: list[str] = []
    for start, end, target in matches:
        span, first = positions[start:end], len(copies) + len(words)
        span["forced"], span["length"] = True, 0
        span["length"][0], span["first"], span["last"] = end - start, first, first + len(target)
        words += target
    return Texts.joined([copies, Texts.of(words)])


def _walls(tokens: Texts, starts: Ints) -> np.ndarray:
    """As in Moses, a wall stands on each side of a mark, but not next to a sentence's ends."""
    lengths = np.diff(starts)
    places = np.arange(len(tokens)) - starts[:-1].repeat(lengths)
    marks = _PUNCTUATION.find(tokens) != UNKNOWN
    walls: np.ndarray = marks & (places > 0) & (places < lengths.repeat(lengths) - 1)
    walls[:-1] |= marks[1:] & (places[1:] > 1)
    return walls


@kernel
def _spell(
    outputs: Sentences,
    known: tuple[Bytes, Ints],
    extra: tuple[Bytes, Ints],
    data: Bytes,
    ends: Ints,
) -> int:
    """Write a line for each output, or if `data` is empty only count the bytes."""
    size, count = 0, len(known[1]) - 1
    for row in range(len(ends)):
        start = size
        for word in outputs.words[outputs.starts[row] : outputs.starts[row + 1]]:
            if word < count:
                size = _append(known[0][known[1][word] : known[1][word + 1]], data, size)
            else:
                bounds = extra[1][word - count :]
                size = _append(extra[0][bounds[0] : bounds[1]], data, size)
        ends[row] = max(start, size - 1)
        size = ends[row] + 1
        if len(data):
            data[ends[row]] = _LINE_FEED
    return size


@inlined
def _append(word: Bytes, data: Bytes, size: int) -> int:
    if len(data):
        for at in range(len(word)):
            data[size + at] = word[at]
        data[size + len(word)] = _SPACE
    return size + len(word) + 1
