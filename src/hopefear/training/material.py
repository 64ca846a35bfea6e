"""From a user's files to tokenised pairs that are fit to train on."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from hopefear.errors import InputError, note
from hopefear.files.parallel_corpus import ParallelText
from hopefear.files.screening import usable_pairs
from hopefear.models.alignment.links import Links, read_pharaoh
from hopefear.models.model import masker_for
from hopefear.runtime.arrays import Flags, Ints
from hopefear.runtime.parallel import Workers
from hopefear.text.preparation import Preparation
from hopefear.text.protection.masking import Masker, Protection
from hopefear.text.protection.matching import learn_protection
from hopefear.text.store import Texts
from hopefear.text.vocabulary import Corpus, split_tokens
from hopefear.training.masking import masked_sides
from hopefear.training.recipe import Recipe

_SAMPLE_LINES, _PAIRS_SAMPLED = 1000, 20_000
_WORDS_WORTH_PRUNING = 2_000_000
# Text is in characters already if this share of its tokens are single ones.
_SINGLE_CHARACTERS = 0.98
_MOST_SYMBOLS, _MEAN_SYMBOL_LENGTH = 500, 2


@dataclass(frozen=True)
class PreparedCorpus:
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
    masker: Masker
    is_masked: bool

    @property
    def scoring(self) -> dict[str, str]:
        """The metric's options that suit a model of this text."""
        is_split = self.target_text.splitter.name == "none"
        metric = {"metric": "wer" if is_split else "cer"} if self.by_character else {}
        return ({"tokenize": "none"} if is_split else {}) | metric

    @property
    def prunes(self) -> bool:
        """Most of a large corpus's n-grams and phrase pairs are rare, and add little."""
        if self.recipe.prune is not None:
            return self.recipe.prune
        is_large = len(self.target.sentences.words) > _WORDS_WORTH_PRUNING
        return is_large and bool(self.recipe.features) and not self.by_character

    def pairs(self, rows: Ints) -> tuple[Corpus, Corpus]:
        """Some pairs, with vocabularies of only their words."""
        return self.source.select(rows), self.target.select(rows)


def prepare(
    pairs: ParallelText, recipe: Recipe, workers: Workers, as_format_1: bool = False
) -> PreparedCorpus:
    """Checkpoints of format 1 were made without masks, and from a source in lower case."""
    tokenize, by_character = recipe.tokenize, recipe.tokenize == "char"
    if by_character and _in_characters(pairs.source) and _in_characters(pairs.target):
        note(f"{pairs.name}: the text is split into characters already")
        tokenize = "none"
    source_text = Preparation.learn_source(pairs.source, tokenize)
    target_text = Preparation.learn(pairs.target, tokenize, workers, pairs.source)
    recipe = recipe.settled(by_character, _in_symbols(pairs.source), target_text.splitter.letters)
    if as_format_1:
        recipe, source_text = recipe.as_format_1(), replace(source_text, keeps_capitals=False)
    elif target_text.casing:
        target_text = replace(target_text, casing=replace(target_text.casing, fixes_opening=True))
    protection = Protection().with_patterns(recipe.protect)
    masker = masker_for(protection, source_text, target_text, pairs.columns)
    sources, targets = pairs.source, pairs.target
    if is_masked := not as_format_1 and masker.is_raw:
        sources, targets = pairs.tagged or (sources, targets)
        masker = replace(masker, words=_words_of(sources))
        sample = zip(sources.sample(_PAIRS_SAMPLED), targets.sample(_PAIRS_SAMPLED))
        masker = replace(masker, protection=learn_protection(masker, sample))
        sources, targets = masked_sides(masker, sources, targets, workers)
    source = Corpus.of(source_text.encode_source(sources, workers))
    target = Corpus.of(target_text.encode(targets, sources, workers))
    lengths = source.sentences.lengths, target.sentences.lengths
    usable = usable_pairs(*lengths, recipe.max_length or 0, pairs)
    links = None
    if recipe.alignment is not None:
        if tokenize != "none":
            raise InputError("--alignment needs --tokenize none, since links count tokens")
        links = read_pharaoh(recipe.alignment, (source, target))
    sides = source_text, target_text, source, target
    masking = masker, is_masked
    return PreparedCorpus(recipe, by_character, *sides, links, usable, pairs.columns, *masking)


def _words_of(texts: Texts) -> set[str]:
    """They serve only to tell an accelerator from an underscore in code."""
    text = " ".join(texts.sample(_PAIRS_SAMPLED)) if ord("_") in texts.array else ""
    return set(re.findall(r"\w+", text.lower()))


def _in_characters(texts: Texts) -> bool:
    tokens = split_tokens(texts.sample(_SAMPLE_LINES))[0]
    return sum(len(token) == 1 for token in tokens) >= _SINGLE_CHARACTERS * len(tokens)


def _in_symbols(texts: Texts) -> bool:
    tokens = list(split_tokens(texts.sample(_SAMPLE_LINES))[0])
    are_short = sum(map(len, tokens)) <= _MEAN_SYMBOL_LENGTH * len(tokens)
    return are_short and len(set(tokens)) <= _MOST_SYMBOLS
