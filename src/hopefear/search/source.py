"""Input as decoders take it: word ids, with each sentence's constraints laid out in arrays."""

from collections.abc import Iterator, Sequence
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
    read_only,
    split_rows,
    starts_of,
)
from hopefear.search.constraints import (
    Constrainer,
    Constraints,
    SourceSentence,
    merged,
    punctuation_walls,
)
from hopefear.search.job import POSITION, Source
from hopefear.search.speller import Speller
from hopefear.text.store import Texts
from hopefear.text.vocabulary import UNKNOWN, Sentences, Vocabulary, split_tokens

MAX_LINE_BYTES = 1_000_000
_SHARD_BYTES = 4000


@dataclass(frozen=True)
class Sources:
    """Several sentences, with all that decoding them needs and that no weight changes."""

    originals: Texts  # each token as it was written
    original_starts: Ints
    origins: Ints  # the token at each position; an unknown one may have been split
    starts: Ints
    positions: Records
    given: Int32Array
    references: Sentences  # each sentence's required target, or no words
    forced: Flags  # whether it must produce that target
    speller: Speller
    unknown: int  # how many tokens the model has never seen
    left_out: int | None = None  # the pair of a Hiero model's corpus that this one sentence is

    @classmethod
    def of(
        cls,
        model: Model,
        lines: Texts,
        search: SearchOptions,
        constrainers: Sequence[Constrainer] = (),
    ) -> "Sources":
        """Where `constrainers` conflict, the earlier one wins."""
        tokens, starts = split_tokens(model.source_text.encode_source(lines))
        originals = split_tokens(model.source_text.originals(lines))[0]
        if search.monotone_at_punctuation and model.kind == "phrase":
            constrainers = [*constrainers, punctuation_walls]
        constraints = _constraints(constrainers, lines, tokens, originals, starts)
        positions = _positions(model, tokens, search)
        origins = np.arange(len(tokens))
        unknown = int(np.count_nonzero(positions["word"] == UNKNOWN))
        span_words = _mark_constraints(constraints, positions, starts)
        targets = [each.target or () for each in constraints]
        copies = Texts.joined([originals, Texts.of(chain(span_words, *targets))])
        given = model.target_vocabulary.find(copies)
        if model.guesser and search.guess_unknown:
            # A word that is also in the target vocabulary is probably a name, so it is copied.
            foreign = given[: len(tokens)] == UNKNOWN
            positions, origins = _with_guesses(model.guesser, tokens, positions, foreign)
        (outside,) = (given == UNKNOWN).nonzero()
        extra, numbers = Vocabulary.numbering(copies.take(outside))
        given[outside] = len(model.target_vocabulary) + numbers
        bounds = starts_of(list(map(len, targets)))
        references = read_only(Sentences(given[len(given) - bounds[-1] :], bounds))
        forced = np.array([each.target is not None for each in constraints], np.bool_)
        split = origins.searchsorted(starts)
        arrays = starts, origins, split, positions, read_only(given), references, forced
        # Sparse weights are large, and would travel to a cluster with every shard.
        model = model if model.sparse is None else replace(model, sparse=None)
        return cls(originals, *arrays, Speller(model, extra, lines), unknown)

    @property
    def rules(self) -> RuleTable:
        """Cached by hand: before Python 3.12, `cached_property` locks out other threads."""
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
        spans = zip(pairwise(self.starts.tolist()), pairwise(bounds.tolist()))
        for (start, end), (low, high) in spans:
            yield Source(self.positions[start:end], self.given, words[low:high])

    def unforced(self) -> "Sources":
        """A copy whose targets are only references, which the search need not produce."""
        return replace(self, forced=np.zeros_like(self.forced))

    def tokens_of(self, sentence: int) -> list[int]:
        """The place in the input of the token at each position."""
        origins = self.origins[self.starts[sentence] : self.starts[sentence + 1]]
        return list((origins - self.original_starts[sentence]).tolist())


def cut_into_shards(lines: Texts) -> list[slice]:
    return split_rows(starts_of(lines.sizes + 1), _SHARD_BYTES)


def token_lists(tokens: Texts, starts: Ints) -> list[list[str]]:
    words = list(tokens)
    return [words[first:end] for first, end in pairwise(starts.tolist())]


def check_lengths(lines: Texts, name: str, first_line: int) -> None:
    if lines.sizes.max(initial=0) > MAX_LINE_BYTES:
        problem = f"longer than the limit of {MAX_LINE_BYTES:,} bytes; split it"
        raise line_error(name, first_line + int(lines.sizes.argmax()), problem)


def _positions(model: Model, tokens: Texts, search: SearchOptions) -> Records:
    positions = np.zeros(len(tokens), POSITION)
    positions["word"], positions["length"] = model.source_vocabulary.find(tokens), 1
    positions["first"] = np.arange(len(tokens))
    positions["last"] = positions["first"] + (not search.drop_unknown)
    if model.kind == "hiero":
        positions["characters"] = list(map(len, tokens))
        positions["pass_through"] = search.pass_through and not search.drop_unknown
    return positions


def _with_guesses(
    guesser: Guesser, tokens: Texts, positions: Records, foreign: Flags
) -> tuple[Records, Ints]:
    (unknown,) = ((positions["word"] == UNKNOWN) & ~positions["fixed"] & foreign).nonzero()
    readings = [words or [UNKNOWN] for words in guesser.readings(list(tokens.take(unknown)))]
    parts = np.ones(len(tokens), np.int64)
    parts[unknown] = list(map(len, readings))
    origins = np.arange(len(tokens)).repeat(parts)
    positions = positions[origins]
    positions["word"][np.isin(origins, unknown)] = list(chain(*readings))
    return positions, origins


def _constraints(
    constrainers: Sequence[Constrainer], lines: Texts, tokens: Texts, originals: Texts, starts: Ints
) -> list[Constraints]:
    if not constrainers:
        return [Constraints()] * len(lines)
    forms = token_lists(tokens, starts), token_lists(originals, starts)
    sentences = list(map(SourceSentence, lines, *forms))
    found = zip(sentences, *(constrainer(sentences) for constrainer in constrainers), strict=True)
    return [merged(sentence, parts) for sentence, *parts in found]


def _mark_constraints(
    constraints: Sequence[Constraints], positions: Records, starts: Ints
) -> list[str]:
    """Return the fixed spans' target words, which follow the copies in `Sources.given`."""
    words: list[str] = []
    for (spans, walls, _), offset in zip(constraints, starts.tolist()):
        for wall in walls:
            positions["wall"][offset + wall - 1] = True
        for start, end, target in spans:
            span, first = positions[offset + start : offset + end], len(positions) + len(words)
            span["fixed"], span["length"] = True, 0
            span["length"][0], span["first"], span["last"] = end - start, first, first + len(target)
            words += target
    return words
