"""From a user's files to tokenised pairs that are fit to train on."""

from collections.abc import Sequence
from dataclasses import dataclass

from hopefear.errors import InputError, note
from hopefear.files.parallel_corpus import ParallelText
from hopefear.files.screening import usable_pairs
from hopefear.models.alignment.links import Links, read_pharaoh
from hopefear.runtime.arrays import Flags, Ints
from hopefear.runtime.parallel import Workers
from hopefear.text.preparation import Preparation
from hopefear.text.store import Texts
from hopefear.text.vocabulary import Corpus, split_tokens
from hopefear.training.recipe import Recipe

_SAMPLE_LINES = 1000
# Text is in characters already if this share of its tokens are single ones.
_SINGLE_CHARACTERS = 0.98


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

    @property
    def scoring(self) -> dict[str, str]:
        """The metric's options that suit a model of this text."""
        is_split = self.target_text.splitter.name == "none"
        metric = {"metric": "wer" if is_split else "cer"} if self.by_character else {}
        return ({"tokenize": "none"} if is_split else {}) | metric

    def pairs(self, rows: Ints) -> tuple[Corpus, Corpus]:
        """Some pairs, with vocabularies of only their words."""
        return self.source.select(rows), self.target.select(rows)


def prepare(pairs: ParallelText, recipe: Recipe, workers: Workers) -> PreparedCorpus:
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
    links = None
    if recipe.alignment is not None:
        if tokenize != "none":
            raise InputError("--alignment needs --tokenize none, since links count tokens")
        links = read_pharaoh(recipe.alignment, (source, target))
    sides = source_text, target_text, source, target
    return PreparedCorpus(recipe, by_character, *sides, links, usable, pairs.columns)


def _in_characters(texts: Texts) -> bool:
    tokens = split_tokens(texts.sample(_SAMPLE_LINES))[0]
    return sum(len(token) == 1 for token in tokens) >= _SINGLE_CHARACTERS * len(tokens)
