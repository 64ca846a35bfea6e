"""Input as decoders take it: word ids, with each sentence's constraints laid out in arrays."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, compress, pairwise
from typing import Any

import numpy as np

from hopefear.errors import line_error
from hopefear.models.model import Model
from hopefear.models.phrases.settings import OMITTED
from hopefear.models.rule_table import RuleTable
from hopefear.options.search import SearchOptions
from hopefear.runtime.arrays import (
    Flags,
    Int32Array,
    Ints,
    Records,
    split_rows,
    starts_of,
)
from hopefear.search.constraints import (
    Constrainer,
    protection,
    punctuation_walls,
)
from hopefear.search.job import POSITION, Source
from hopefear.search.marking import constraints_of, mark_constraints, mark_zones
from hopefear.search.speller import Speller, numbered
from hopefear.search.tokens import Tokens, masked_lines
from hopefear.text.preparation.notation import escaped
from hopefear.text.protection.masking import Masked
from hopefear.text.protection.masks import MASKS
from hopefear.text.store import Texts
from hopefear.text.vocabulary import UNKNOWN, Sentences

MAX_LINE_BYTES = 1_000_000
_SHARD_BYTES, _LARGEST_SHARD, _FEWEST_GROWN = 4000, 16_000, 16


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
    has_structure: Flags  # whether it has zones or ordered words
    speller: Speller
    is_unknown: Flags  # of each token: whether the model has never seen it
    is_mask: Flags
    guessed: Flags  # the tokens that were read as others
    lines: Ints  # each sentence's line; one with matches from the memory comes twice
    left_out: int | None = None  # the pair of a Hiero model's corpus that this one sentence is

    @classmethod
    def of(
        cls,
        model: Model,
        lines: Texts,
        search: SearchOptions,
        constrainers: Sequence[Constrainer] = (),
        masked: Sequence[Masked] | None = None,
    ) -> "Sources":
        """Where `constrainers` conflict, the earlier one wins. `masked` stand for the lines."""
        masked = masked_lines(model, lines) if masked is None else masked
        text = Tokens.of(model, lines, masked)
        tokens, originals, starts = text.tokens, text.originals, text.starts
        if any(each.spans for each in masked):
            constrainers = [*constrainers, partial(protection, _learnt_masks(model))]
        if search.monotone_at_punctuation and model.kind == "phrase":
            constrainers = [*constrainers, punctuation_walls]
        constraints = constraints_of(constrainers, text)
        positions = _positions(model, text, search)
        origins, guessed = np.arange(len(tokens)), np.zeros(len(tokens), np.bool_)
        is_unknown = (positions["word"] == UNKNOWN) & ~text.is_mask
        span_words = mark_constraints(constraints, positions, starts)
        targets = [each.target or () for each in constraints]
        copies = Texts.joined([originals, Texts.of(chain(span_words, *targets))])
        given, extra = numbered(model, copies)
        if model.guesser and search.guess_unknown:
            # A word that is also in the target vocabulary is probably a name, so it is copied.
            foreign = given[: len(tokens)] >= len(model.target_vocabulary)
            positions, origins, guessed = _with_guesses(model, text, positions, foreign)
        bounds = starts_of(list(map(len, targets)))
        references = Sentences(given[len(given) - bounds[-1] :], bounds)
        forced = np.array([each.target is not None for each in constraints], np.bool_)
        has_structure = np.array([bool(x.zones or x.ordered) for x in constraints], np.bool_)
        mark_zones(constraints, positions, origins, starts)
        split = origins.searchsorted(starts)
        arrays = starts, origins, split, positions, given, references
        # These are large, and would travel to a cluster with every shard.
        if model.sparse is not None or model.memory is not None:
            model = replace(model, sparse=None, memory=None)
        speller, rows = Speller(model, extra, text.lines, masked), np.arange(len(text.lines))
        flags = forced, has_structure
        return cls(originals, *arrays, *flags, speller, is_unknown, text.is_mask, guessed, rows)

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
            positions = self.positions[start:end]
            yield Source(positions, self.given, words[low:high], positions)

    def part(self, rows: slice) -> "Sources":
        """Some consecutive sentences, which share the given words with the rest."""
        sentences = np.arange(len(self))[rows]
        bounds = slice(sentences[0], sentences[-1] + 2)
        original_starts, starts = self.original_starts[bounds], self.starts[bounds]
        tokens, places = (slice(each[0], each[-1]) for each in (original_starts, starts))
        lines, masked = self.speller.lines.take(rows), self.speller.masked[rows]
        return replace(
            self,
            originals=self.originals.take(tokens),
            original_starts=original_starts - tokens.start,
            origins=self.origins[places] - tokens.start,
            starts=starts - places.start,
            positions=self.positions[places],
            references=self.references.select(sentences),
            forced=self.forced[rows],
            has_structure=self.has_structure[rows],
            speller=replace(self.speller, lines=lines, masked=masked),
            is_unknown=self.is_unknown[tokens],
            is_mask=self.is_mask[tokens],
            guessed=self.guessed[tokens],
            lines=self.lines[rows],
        )

    def unforced(self) -> "Sources":
        """A copy whose targets are only references, which the search need not produce."""
        return replace(self, forced=np.zeros_like(self.forced))

    def tokens_of(self, sentence: int) -> list[int]:
        """The place in the input of the token at each position."""
        origins = self.origins[self.starts[sentence] : self.starts[sentence + 1]]
        return list((origins - self.original_starts[sentence]).tolist())


def cut_into_shards(lines: Texts, may_grow: bool = False) -> list[slice]:
    """Shards that `may_grow` do so in a long text, since each has its words prepared anew."""
    starts = starts_of(lines.sizes + 1)
    size = min(int(starts[-1]) // _FEWEST_GROWN, _LARGEST_SHARD) if may_grow else 0
    return split_rows(starts, max(size, _SHARD_BYTES))


def check_lengths(lines: Texts, name: str, first_line: int) -> None:
    if lines.sizes.max(initial=0) > MAX_LINE_BYTES:
        problem = f"longer than the limit of {MAX_LINE_BYTES:,} bytes; split it"
        raise line_error(name, first_line + int(lines.sizes.argmax()), problem)


def _learnt_masks(model: Model) -> set[str]:
    names = [escaped(mask) for mask in MASKS.values()] if model.masker.is_raw else []
    return set(compress(names, model.source_vocabulary.find(Texts.of(names)) != UNKNOWN))


def _positions(model: Model, text: Tokens, search: SearchOptions) -> Records:
    tokens = text.tokens
    positions = np.zeros(len(tokens), POSITION)
    positions["word"], positions["length"] = model.source_vocabulary.find(tokens), 1
    if model.source_text.keeps_capitals:
        (unknown,) = (positions["word"] == UNKNOWN).nonzero()
        recased = Texts.of(map(str.swapcase, tokens.take(unknown)))
        positions["word"][unknown] = model.source_vocabulary.find(recased)
    positions["first"] = np.arange(len(tokens))
    positions["last"] = positions["first"] + (text.is_mask | (not search.drop_unknown))
    if OMITTED in model.layout.names:  # so that no line, link or quotation comes out empty
        positions["kept"][text.longest_between_marks()] = True
    if model.kind == "hiero":
        positions["characters"] = list(map(len, tokens))
        positions["pass_through"] = search.pass_through and not search.drop_unknown
    return positions


def _with_guesses(
    model: Model, text: Tokens, positions: Records, foreign: Flags
) -> tuple[Records, Ints, Flags]:
    """Return the new positions, the token at each, and which tokens were guessed."""
    assert model.guesser
    (unknown,) = ((positions["word"] == UNKNOWN) & ~positions["fixed"] & foreign).nonzero()
    words, written = list(text.tokens.take(unknown)), list(text.originals.take(unknown))
    readings = model.guesser.readings(words, written, model.protection.capitalises_nouns)
    guessed, parts = np.zeros(len(positions), np.bool_), np.ones(len(positions), np.int64)
    guessed[unknown], parts[unknown] = list(map(bool, readings)), [len(x) or 1 for x in readings]
    origins = np.arange(len(positions)).repeat(parts)
    positions = positions[origins]
    positions["word"][guessed[origins]] = list(chain(*readings))
    return positions, origins, guessed
