"""From a user's files to tokenised pairs that are fit to train on."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hopefear.arrays import Flags, Ints
from hopefear.errors import InputError, counted, note
from hopefear.models.alignment.links import Links
from hopefear.models.alignment.pharaoh import read_pharaoh
from hopefear.parallel import Workers
from hopefear.text.parallel_corpus import ParallelText
from hopefear.text.preparation import Preparation
from hopefear.text.screening import leaked_pairs, same_pairs, usable_pairs
from hopefear.text.segments import Segments
from hopefear.text.store import Texts
from hopefear.text.vocabulary import Corpus, split_tokens
from hopefear.training.recipe import Recipe

_MOST_HELD_OUT, _FEWEST_HELD_OUT, _PAIRS_PER_HELD_OUT = 1000, 20, 10
_SAMPLE_LINES = 1000
# Text is in characters already if this share of its tokens are single ones.
_SINGLE_CHARACTERS = 0.98


class HeldOut(NamedTuple):
    source: Segments
    references: list[Segments]


@dataclass(frozen=True)
class Material:
    """Both corpora have a row for each of the user's pairs, usable or not."""

    recipe: Recipe  # with its defaults settled
    by_character: bool
    source_text: Preparation
    target_text: Preparation
    source: Corpus
    target: Corpus
    links: Links | None  # the user's
    usable: Flags
    languages: Sequence[str]

    @property
    def scoring(self) -> dict[str, str]:
        """The metric's options that suit a model of this text."""
        is_split = self.target_text.splitter.name == "none"
        metric = {"metric": "wer" if is_split else "cer"} if self.by_character else {}
        return ({"tokenize": "none"} if is_split else {}) | metric

    def pairs(self, rows: Ints) -> tuple[Corpus, Corpus]:
        """Some pairs, with vocabularies of only their words."""
        return self.source.select(rows), self.target.select(rows)


def prepare(
    pairs: ParallelText, held_out: dict[str, HeldOut], recipe: Recipe, workers: Workers
) -> Material:
    """`held_out` has the sets that must not be trained on, by their role."""
    tokenize, by_character = recipe.tokenize, recipe.tokenize == "char"
    if by_character and _in_characters(pairs.source) and _in_characters(pairs.target):
        note(f"{pairs.name}: the text is split into characters already")
        tokenize = "none"
    recipe = recipe.settled(by_character)
    source_text = Preparation.learn_source(pairs.source, tokenize)
    target_text = Preparation.learn(pairs.target, tokenize, workers, pairs.source)
    source = Corpus.of(source_text.encode_source(pairs.source, workers))
    target = Corpus.of(target_text.encode(pairs.target, pairs.source, workers))
    lengths = source.sentences.lengths, target.sentences.lengths
    usable = usable_pairs(*lengths, recipe.max_length or 0, pairs)
    for role, (own, references) in held_out.items():
        usable &= ~leaked_pairs(pairs, own.texts, [each.texts for each in references], role)
    if not usable.any():
        raise InputError(f"every pair of {pairs.name} is held out; give --dev other sentences")
    links = None
    if recipe.alignment is not None:
        if tokenize != "none":
            raise InputError("--alignment needs --tokenize none, since links count tokens")
        links = read_pharaoh(recipe.alignment, (source, target))
    sides = source_text, target_text, source, target
    return Material(recipe, by_character, *sides, links, usable, pairs.columns)


def hold_out(pairs: ParallelText, material: Material, seed: int) -> tuple[HeldOut | None, Flags]:
    """Draw pairs to tune on. Also return those that are left, less any repeats of the drawn."""
    (rows,) = material.usable.nonzero()
    count = material.recipe.hold_out
    if count is None:
        count = min(len(rows) // _PAIRS_PER_HELD_OUT, _MOST_HELD_OUT)
        count *= count >= _FEWEST_HELD_OUT
    elif count >= len(rows):
        raise InputError(f"--hold-out {count} leaves none of the {counted(len(rows), 'pair')}")
    drawn = pairs.take(np.sort(np.random.default_rng(seed).choice(rows, count, replace=False)))
    left = material.usable & ~same_pairs(pairs, drawn.source, [drawn.target])[0]
    if not count or 2 * left.sum() < len(rows) - count:
        note("too few distinct pairs to hold any out, so the weights are not tuned; see --dev")
        return None, material.usable
    note(f"holding out {counted(count, 'pair')} to tune on")
    source, target = (Segments(pairs.name, side) for side in (drawn.source, drawn.target))
    return HeldOut(source, [target]), left


def _in_characters(texts: Texts) -> bool:
    tokens = split_tokens(texts.take(slice(None, None, 1 + len(texts) // _SAMPLE_LINES)))[0]
    return sum(len(token) == 1 for token in tokens) >= _SINGLE_CHARACTERS * len(tokens)
