"""The n-gram models of a trained system: of words, of their classes, and of linked pairs."""

from typing import NamedTuple, Self

import numpy as np

from hopefear.errors import InputError
from hopefear.files.parallel_corpus import read_lines
from hopefear.models.alignment.links import Links
from hopefear.models.lm.arpa_reader import read_arpa
from hopefear.models.lm.bilingual import bilingual_tokens
from hopefear.models.lm.kneser_ney import estimate
from hopefear.models.lm.ngrams import Ngrams
from hopefear.models.model import WordModel
from hopefear.models.rules import LINK_BASE, Rules
from hopefear.runtime.arrays import Int32Array, Records
from hopefear.runtime.hashing import index_of, number_distinct, rows_in
from hopefear.runtime.parallel import Workers
from hopefear.text.protection.matching import masked_alone
from hopefear.text.store import Texts
from hopefear.text.vocabulary import Corpus, Sentences, Vocabulary
from hopefear.training.material import PreparedCorpus

_PRUNED_FROM = 3
_CLASS_ORDER, _BILINGUAL_ORDER, _BILINGUAL_CHARACTERS = 5, 3, 7


class Named(NamedTuple):
    name: str
    model: WordModel
    weight: float  # to start from


def further_models(material: PreparedCorpus, workers: Workers) -> list[Ngrams]:
    """One of all monolingual text, and one for each ARPA file."""
    recipe, order = material.recipe, material.recipe.order or 0
    found = []
    if recipe.monolingual:
        texts = [read_lines(each, "the monolingual text").trimmed(0) for each in recipe.monolingual]
        lines = Texts.joined(texts)
        if material.is_masked:
            lines = Texts.of(masked_alone(material.masker, lines))
        corpus = Corpus.of(material.target_text.encode(lines, None, workers))
        if not len(corpus.vocabulary):
            raise InputError("there are no words in the --monolingual text")
        found.append(estimate(corpus, order, workers, quiet=material.by_character))
    return [*found, *(read_arpa(path, workers) for path in recipe.lm)]


def of_words(material: PreparedCorpus, target: Corpus, further: list[Ngrams]) -> list[Named]:
    order = material.recipe.order or 0
    found = [_estimated(target, order, material.prunes, material.by_character), *further]
    share = 0.5 / len(found)
    return [Named(f"LM{at}", WordModel(x, x.vocabulary), share) for at, x in enumerate(found)]


def of_classes(target: Corpus, classes: Int32Array, prunes: bool) -> Named:
    sentences = target.sentences._replace(words=classes[target.sentences.words])
    ngrams, numbers = of_labels(sentences, _CLASS_ORDER, prunes)
    return Named("ClassLM0", WordModel(ngrams, target.vocabulary, numbers[classes]), 0.1)


class BilingualModel(NamedTuple):
    """Its tokens are target words together with their sources, so it reads rules and not words."""

    ngrams: Ngrams
    slots: Records  # an index of the tokens' keys
    words: Int32Array  # the n-gram model's for each row of that, and last for any other key

    @classmethod
    def of(cls, source: Corpus, target: Corpus, links: Links, material: PreparedCorpus) -> Self:
        sides = source.sentences, target.sentences
        keys = bilingual_tokens(*sides, links.starts, (links.sources, links.targets))
        labels, firsts = number_distinct(keys)
        order = _BILINGUAL_CHARACTERS if material.by_character else _BILINGUAL_ORDER
        tokens = target.sentences._replace(words=labels.astype(np.int32))
        ngrams, numbers = of_labels(tokens, order, material.prunes)
        return cls(ngrams, index_of(keys[firsts]), np.append(numbers, np.int32(-1)))

    def reading(self, rules: Rules) -> Named:
        ends = np.divmod(rules.links.words, np.int32(LINK_BASE))
        keys = bilingual_tokens(rules.sources, rules.targets, rules.links.starts, ends)
        stream = self.words[rows_in(self.slots, keys)]
        return Named("BilingualLM0", WordModel(self.ngrams, Vocabulary.of([]), None, stream), 0.1)


def of_labels(sentences: Sentences, order: int, prunes: bool = False) -> tuple[Ngrams, Int32Array]:
    """Also return the model's word for each label."""
    names = Vocabulary.of(map(str, range(sentences.words.max() + 1)))
    ngrams = _estimated(Corpus(names, sentences), order, prunes, quiet=True)
    return ngrams, ngrams.vocabulary.find(names.texts)


def _estimated(corpus: Corpus, order: int, prunes: bool, quiet: bool) -> Ngrams:
    return estimate(corpus, order, Workers(1), quiet=quiet, prune_from=_PRUNED_FROM * prunes)
