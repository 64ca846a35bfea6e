"""A user's dictionary and word groups, in a model's tokens."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from hopefear.errors import warn
from hopefear.files.parallel_corpus import read_lines
from hopefear.files.term_files import read_terms
from hopefear.models.annotations import Annotations
from hopefear.runtime.arrays import Flags, owners_of
from hopefear.text.store import Texts
from hopefear.text.vocabulary import UNKNOWN, Corpus, Sentences, Vocabulary
from hopefear.training.material import PreparedCorpus


@dataclass(frozen=True)
class WordLists:
    dictionary: tuple[Corpus, Corpus] | None
    groups: dict[str, tuple[Texts, Texts]]

    @classmethod
    def of(cls, material: PreparedCorpus) -> Self:
        def encoded(sources: Texts, targets: Texts) -> tuple[Texts, Texts]:
            looked_up = material.source_text.encode_source(sources)
            return looked_up, material.target_text.encode_terms(targets)

        recipe, dictionary, groups = material.recipe, None, {}
        if recipe.dictionary is not None:
            terms = read_terms(recipe.dictionary, "the dictionary", None, material.languages)
            sides = encoded(Texts.of(x.source for x in terms), Texts.of(x.target for x in terms))
            source, target = map(Corpus.of, sides)
            (rows,) = np.minimum(source.sentences.lengths, target.sentences.lengths).nonzero()
            dictionary = source.select(rows), target.select(rows)
        for at, files in enumerate(recipe.word_groups):
            one, other = (read_lines(each, "words") for each in files)
            stem = "".join(filter(str.isalnum, Path(one.source).name.split(".")[0].title()))
            words = (Corpus.of(x).vocabulary.texts for x in encoded(one.texts, other.texts))
            groups[f"Group{stem}{at}"] = next(words), next(words)
        return cls(dictionary, groups)

    @property
    def names(self) -> list[str]:
        return ["Dictionary0"] * (self.dictionary is not None) + list(self.groups)

    def new_entries(self, source: Vocabulary, longest: int) -> tuple[Corpus, Corpus] | None:
        """The entries with a word that the corpus lacks, which are worth learning as pairs."""
        if self.dictionary is None:
            return None
        terms, translations = self.dictionary
        is_new = ~_is_known(_in(terms, source))
        fits = np.maximum(terms.sentences.lengths, translations.sentences.lengths) <= longest
        (rows,) = (is_new & fits).nonzero()
        return terms.select(rows), translations.select(rows)

    def annotations(self, source: Vocabulary, target: Vocabulary) -> Annotations:
        entries = None
        if self.dictionary is not None:
            terms, translations = (_in(*each) for each in zip(self.dictionary, (source, target)))
            (rows,) = (_is_known(terms) & _is_known(translations)).nonzero()
            entries = terms.select(rows), translations.select(rows)
        groups = [
            (_members(name, words[0], source), _members(name, words[1], target))
            for name, words in self.groups.items()
        ]
        return Annotations.of(entries, groups)


def _in(corpus: Corpus, vocabulary: Vocabulary) -> Sentences:
    numbers = vocabulary.find(corpus.vocabulary.texts)
    return corpus.sentences._replace(words=numbers[corpus.sentences.words])


def _is_known(phrases: Sentences) -> Flags:
    unknown = owners_of(phrases.starts)[phrases.words == UNKNOWN]
    return np.asarray(np.bincount(unknown, minlength=len(phrases.starts) - 1) == 0)


def _members(name: str, words: Texts, vocabulary: Vocabulary) -> Flags:
    members: Flags = np.isin(np.arange(len(vocabulary)), vocabulary.find(words))
    if not members.any():
        warn(f"{name}: the corpus has no word of one list; give the source words first")
    return members
