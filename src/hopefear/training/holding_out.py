"""What to tune on, and what the model that is tuned must not have learnt from."""

from typing import NamedTuple

import numpy as np

from hopefear.errors import InputError, counted, note, warn
from hopefear.files.parallel_corpus import ParallelText
from hopefear.files.screening import repeat_counts, same_pairs
from hopefear.files.segments import Segments
from hopefear.runtime.arrays import Flags, Ints
from hopefear.text.vocabulary import split_tokens
from hopefear.training.material import PreparedCorpus

_MOST_HELD_OUT, _FEWEST_HELD_OUT, _PAIRS_PER_HELD_OUT = 1000, 20, 10
# A development set can spare this share of its sentences, if so many remain. That saves building
# a second model.
_FEW_REPEATS, _ENOUGH_TO_TUNE = 0.2, 200
# In a list of running words, this share of the sources are one word, of at most so many characters;
_SINGLE_WORDS, _LONGEST_WORD = 0.9, 20
# this share of the pairs are repeats; and some word is frequent, unlike in a lexicon given twice.
_MANY_REPEATS, _FREQUENT = 0.1, 5


class HeldOut(NamedTuple):
    source: Segments
    references: list[Segments]

    @property
    def size(self) -> int:
        return len(self.source.texts)

    def take(self, rows: Ints) -> "HeldOut":
        sides = [Segments(x.source, x.texts.take(rows)) for x in (self.source, *self.references)]
        return HeldOut(sides[0], sides[1:])

    def repeats(self, pairs: ParallelText, usable: Flags) -> tuple[Flags, Flags]:
        """Mark the usable pairs that are among these sentences, and those sentences."""
        return same_pairs(pairs, usable, self.source.texts, [x.texts for x in self.references])


class Split(NamedTuple):
    held: HeldOut | None  # None: nothing is tuned
    rows: Flags  # the pairs that the model in tuning may learn from


def is_running_words(pairs: ParallelText, material: PreparedCorpus) -> bool:
    """Whether the pairs are a text's words, one to a line, so that new text repeats them too."""
    (rows,) = material.usable.nonzero()
    tokens = material.source.sentences.lengths[rows]
    is_word = tokens <= (_LONGEST_WORD if material.by_character else 1)
    if is_word.mean() < _SINGLE_WORDS:
        return False
    if material.source_text.splitter.name == "char":
        is_word &= np.diff(split_tokens(pairs.source.take(rows))[1]) == 1
    has_repeats = repeat_as_in_text(repeat_counts(pairs.take(rows)))
    return bool(has_repeats and is_word.mean() >= _SINGLE_WORDS)


def repeat_as_in_text(counts: Ints) -> bool:
    """`counts` are those of the distinct pairs."""
    return bool(len(counts) <= (1 - _MANY_REPEATS) * counts.sum() and counts.max() >= _FREQUENT)


def split_for_tuning(
    pairs: ParallelText, material: PreparedCorpus, dev: HeldOut | None, seed: int, as_format_1: bool
) -> Split:
    """A checkpoint of format 1 has a model that lacks every repeat of a held-out pair."""
    keeps_repeats = not as_format_1 and is_running_words(pairs, material)
    if dev is None:
        return _drawn(pairs, material, seed, keeps_repeats)
    in_training, in_dev = dev.repeats(pairs, material.usable)
    if keeps_repeats or not in_dev.any():
        return Split(dev, material.usable)
    can_spare = in_dev.mean() <= _FEW_REPEATS and (~in_dev).sum() >= _ENOUGH_TO_TUNE
    if can_spare and not as_format_1:
        return Split(dev.take(np.flatnonzero(~in_dev)), material.usable)
    if not (left := material.usable & ~in_training).any():
        raise InputError(f"every pair of {pairs.name} is held out; give --dev other sentences")
    return Split(dev, left)


def announce(
    split: Split, pairs: ParallelText, material: PreparedCorpus, dev: HeldOut | None
) -> None:
    left_out = int(material.usable.sum() - split.rows.sum())
    if split.held is None:
        is_asked = material.recipe.hold_out == 0
        cause = "--hold-out is 0" if is_asked else "too few distinct pairs to hold any out"
        note(f"{cause}, so the weights are not tuned; see --dev")
    elif dev is None:
        note(f"holding out {counted(split.held.size, 'pair')} to tune on")
    elif left_out or split.held.size < dev.size:
        repeats = int(dev.repeats(pairs, material.usable)[1].sum())
        remedy = f"a model without {counted(left_out, 'such line')}" if left_out else "the rest"
        warn(
            f"{repeats:,} of {counted(dev.size, 'development pair')} also occur in {pairs.name}; "
            f"tuning uses {remedy}"
        )


def _drawn(pairs: ParallelText, material: PreparedCorpus, seed: int, keeps_repeats: bool) -> Split:
    (rows,) = material.usable.nonzero()
    count = material.recipe.hold_out
    if count is None:
        count = min(len(rows) // _PAIRS_PER_HELD_OUT, _MOST_HELD_OUT)
        count *= count >= _FEWEST_HELD_OUT
    elif count >= len(rows):
        raise InputError(f"--hold-out {count} leaves none of the {counted(len(rows), 'pair')}")
    chosen = np.sort(np.random.default_rng(seed).choice(rows, count, replace=False))
    source, target = (Segments(pairs.name, x.take(chosen)) for x in (pairs.source, pairs.target))
    held, left = HeldOut(source, [target]), material.usable.copy()
    left[chosen if keeps_repeats else held.repeats(pairs, material.usable)[0]] = False
    if not count or 2 * left.sum() < len(rows) - count:
        return Split(None, material.usable)
    return Split(held, left)
