"""Input as decoders take it: known words, and given translations for some spans."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain, pairwise
from typing import Any

import numpy as np

from hopefear.errors import line_error
from hopefear.models.guesses import Guesser
from hopefear.models.model import Model
from hopefear.models.rule_table import RuleTable
from hopefear.options.search import SearchOptions
from hopefear.runtime.arrays import (
    Flags,
    Int32Array,
    Ints,
    Records,
    places_in_rows,
    read_only,
    split_rows,
    starts_of,
)
from hopefear.search.glossary import Glossary, Match
from hopefear.search.job import POSITION, Source
from hopefear.search.speller import Speller
from hopefear.text.store import Texts
from hopefear.text.vocabulary import UNKNOWN, Sentences, Vocabulary, split_tokens

MAX_LINE_BYTES = 1_000_000
_SHARD_BYTES = 4000
_PUNCTUATION = [*',.!?:;"，。！？：；、', "&quot;"]


@dataclass(frozen=True)
class Sources:
    """Several sentences, with all that decoding them needs and that no weight changes."""

    originals: Texts  # each token as it was written
    original_starts: Ints
    origins: Ints  # the token at each position; an unknown one may have been split
    starts: Ints
    positions: Records
    given: Int32Array
    references: Sentences  # for forced decoding, or else empty
    speller: Speller
    unknown: int  # how many tokens the model has never seen
    left_out: int | None = None  # the pair of a Hiero model's corpus that this one sentence is

    @classmethod
    def of(
        cls,
        model: Model,
        lines: Texts,
        search: SearchOptions,
        glossary: Glossary | None = None,
        references: Texts | None = None,
    ) -> "Sources":
        tokens, starts = split_tokens(model.source_text.encode_source(lines))
        copies = originals = split_tokens(model.source_text.originals(lines))[0]
        positions = _positions(model, tokens, starts, search)
        origins = np.arange(len(tokens))
        unknown = int(np.count_nonzero(positions["word"] == UNKNOWN))
        if glossary is not None:
            copies = _with_terms(glossary.matches(tokens, originals, starts), positions, originals)
        wanted = Sentences(np.empty(0, np.int32), np.zeros(len(starts), np.int64))
        if references is not None:
            words, bounds = split_tokens(model.target_text.encode(references, lines))
            copies = Texts.joined([copies, words])
            wanted = wanted._replace(starts=bounds)
        given = model.target_vocabulary.find(copies)
        if model.guesser and search.guess_unknown:
            # A word that the target language has too is a name, and is better copied.
            foreign = given[: len(tokens)] == UNKNOWN
            positions, origins = _with_guesses(model.guesser, tokens, positions, foreign)
        (outside,) = (given == UNKNOWN).nonzero()
        extra, numbers = Vocabulary.numbering(copies.take(outside))
        given[outside] = len(model.target_vocabulary) + numbers
        wanted = wanted._replace(words=given[len(given) - wanted.starts[-1] :])
        split = origins.searchsorted(starts)
        arrays = starts, origins, split, positions, read_only(given), read_only(wanted)
        # Sparse weights are large, and would travel to a cluster with every shard.
        model = model if model.sparse is None else replace(model, sparse=None)
        return cls(originals, *arrays, Speller(model, extra, lines), unknown)

    @property
    def rules(self) -> RuleTable:
        """Found once. Before Python 3.12, `cached_property` would make threads take turns."""
        if "_rules" not in vars(self):
            words = Sentences(self.positions["word"].copy(), self.starts)
            vars(self)["_rules"] = self.speller.model.rules_for(words, self.left_out)
        rules: RuleTable = vars(self)["_rules"]
        return rules

    def __getstate__(self) -> dict[str, Any]:
        """A Hiero model's rules are quicker to find again than to send."""
        return {name: value for name, value in vars(self).items() if name != "_rules"}

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __iter__(self) -> Iterator[Source]:
        words, bounds = self.references
        for (start, end), (low, high) in zip(
            pairwise(self.starts.tolist()), pairwise(bounds.tolist())
        ):
            yield Source(self.positions[start:end], self.given, words[low:high])

    def tokens_of(self, sentence: int) -> list[int]:
        """The place in the input of the token at each position."""
        own = self.origins[self.starts[sentence] : self.starts[sentence + 1]]
        return list((own - self.original_starts[sentence]).tolist())


def cut_into_shards(lines: Texts) -> list[slice]:
    return split_rows(starts_of(lines.sizes + 1), _SHARD_BYTES)


def check_lengths(lines: Texts, name: str, first_line: int) -> None:
    if lines.sizes.max(initial=0) > MAX_LINE_BYTES:
        problem = f"longer than the limit of {MAX_LINE_BYTES:,} bytes; split it"
        raise line_error(name, first_line + int(lines.sizes.argmax()), problem)


def _positions(model: Model, tokens: Texts, starts: Ints, search: SearchOptions) -> Records:
    positions = np.zeros(len(tokens), POSITION)
    positions["word"], positions["length"] = model.source_vocabulary.find(tokens), 1
    positions["first"] = np.arange(len(tokens))
    positions["last"] = positions["first"] + (not search.drop_unknown)
    if model.kind == "hiero":
        positions["characters"] = list(map(len, tokens))
        positions["passes"] = search.pass_through and not search.drop_unknown
    if search.monotone_at_punctuation:
        positions["wall"] = _walls(tokens, starts)
    return positions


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
        span = positions[start:end]
        first = len(copies) + len(words)
        span["forced"], span["length"] = True, 0
        span["length"][0], span["first"], span["last"] = end - start, first, first + len(target)
        words += target
    return Texts.joined([copies, Texts.of(words)])


def _walls(tokens: Texts, starts: Ints) -> np.ndarray:
    """As in Moses, a wall stands on each side of a mark, but not next to a sentence's ends."""
    lengths = np.diff(starts)
    places = places_in_rows(starts)
    marks = Vocabulary.of(_PUNCTUATION).find(tokens) != UNKNOWN
    walls: np.ndarray = marks & (places > 0) & (places < lengths.repeat(lengths) - 1)
    walls[:-1] |= marks[1:] & (places[1:] > 1)
    return walls
