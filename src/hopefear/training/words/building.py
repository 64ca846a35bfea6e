"""From a word list to an untuned model."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from itertools import chain
from operator import call
from typing import Any

import numpy as np

from hopefear.errors import InputError
from hopefear.files.parallel_corpus import read_lines
from hopefear.lists.weights import Weights
from hopefear.models.alignment.monotone import LONGEST_WORD, chunk_lengths
from hopefear.models.layout import Feature
from hopefear.models.lm.arpa_reader import read_arpa
from hopefear.models.lm.automaton import LanguageModels, build_language_models
from hopefear.models.lm.kneser_ney import estimate
from hopefear.models.lm.ngrams import Ngrams
from hopefear.models.lm.word_classes import word_classes
from hopefear.models.model import Model, Tables
from hopefear.models.rule_table import build_rule_table
from hopefear.models.rules import Rules
from hopefear.models.words import transducer as names
from hopefear.models.words.context import CLASS_COUNTS, train_context_model
from hopefear.models.words.graphones import graphones_of
from hopefear.models.words.transducer import Transducer, WordCounts
from hopefear.runtime.arrays import Int32Array
from hopefear.runtime.parallel import Workers
from hopefear.text.orthography import Orthography, Script, clean
from hopefear.text.protection.masking import Protection
from hopefear.text.vocabulary import Corpus, Sentences, Vocabulary
from hopefear.training.recipe import Recipe
from hopefear.training.word_models import of_labels
from hopefear.training.words.word_list import WordList

_JOINT_ORDER, _SHORT_ORDER, _SYMBOL_ORDER = 8, 3, 6
# With these weights, scores differ about as log probabilities do.
_START_FOR_PHONES = {
    names.JOINT: 0.1,
    names.JOINT_BACKWARDS: 0.2,
    names.JOINT_SHORT: 0.05,
    "LM0": 0.07,
    names.CONTEXT: 0.17,
    names.CONTEXT_BACKWARDS: 0.3,
    names.LENGTH: 0.2,
    names.KNOWN: 0.2,
    names.SEEN: 100.0,
}
_START_FOR_LETTERS = _START_FOR_PHONES | {
    names.JOINT_BACKWARDS: 0.3,
    names.JOINT_SHORT: -0.05,
    "LM0": 0.3,
    names.CONTEXT: 0.15,
    names.CONTEXT_BACKWARDS: 0.2,
    names.LENGTH: 0.4,
    names.KNOWN: 1.6,
    names.KNOWN_FREQUENCY: 0.4,
    names.UNCHANGED: 0.5,
    names.CHANGES: -0.05,
    names.SAME_END: 0.7,
}
_FURTHER_MODEL = 0.2
_LISTED = {names.LISTED: 2.0, names.LISTED_FREQUENCY: 0.2}
_ONE_THREAD = Workers(1)


@dataclass(frozen=True)
class WordBuilder:
    orthography: Orthography
    recipe: Recipe
    seed: int
    workers: Workers

    def build(self, pairs: WordList) -> Model:
        source, target = self.orthography.source, self.orthography.target
        # New words are like rare ones, so each distinct pair counts once.
        spelt = [(source.symbols(x), target.symbols(y)) for x, y in pairs.words]
        if not (spelt := [pair for pair in spelt if max(map(len, pair)) <= LONGEST_WORD]):
            raise InputError("the corpus has no pair of single words to learn from")
        words, targets = map(corpus_of, zip(*spelt))
        same = targets.vocabulary.find(words.vocabulary.texts)
        lengths = chunk_lengths(words.sentences, targets.sentences, same)
        graphones, paths = graphones_of(words.sentences, targets.sentences, lengths, same)
        backwards, classes = paths.backwards(), _classes(words)
        seeds = np.random.default_rng(self.seed).spawn(2)
        known = Counter[str]()
        for (_, answer), times in pairs.words.items():
            known[target.joined(target.symbols(answer))] += times
        jobs: list[Callable[[], Any]] = [
            lambda: train_context_model(graphones, classes, paths, seeds[0]),
            lambda: train_context_model(graphones, classes, backwards, seeds[1]),
            lambda: self._language_models(paths, targets.vocabulary, known),
        ]
        one_way, other_way, lms = self.workers.map(call, jobs, "training")
        listed = WordCounts.of(self._listed) if self.recipe.monolingual else None
        parts = Transducer(
            graphones, one_way, other_way, pairs.table(), WordCounts.of(known), listed
        )
        of_symbols = [f"LM{at}" for at in range(len(lms.models) - len(names.GRAPHONE_MODELS))]
        ngrams = [*names.GRAPHONE_MODELS, *of_symbols]
        usual = _START_FOR_PHONES if target.spaced else _START_FOR_LETTERS
        start = dict.fromkeys(ngrams, _FURTHER_MODEL) | usual | (_LISTED if listed else {})
        features = [Feature(name, "language model", at) for at, name in enumerate(ngrams)]
        features += [Feature(name, "whole word") for name in start if name not in ngrams]
        sides = words.vocabulary, targets.vocabulary
        return Model(
            "words",
            *sides,
            Tables(build_rule_table(_no_rules(*sides), lms), lms),
            features,
            Weights(start, frozen=frozenset([names.SEEN])),
            scoring={"metric": "ser", "tokenize": "none"},
            protection=Protection().with_patterns(self.recipe.protect),
            transducer=parts,
            orthography=asdict(self.orthography),
        )

    def _language_models(
        self, paths: Sentences, symbols: Vocabulary, targets: Iterable[str]
    ) -> LanguageModels:
        """Those that `GRAPHONE_MODELS` names, then those of target symbols."""
        order = self.recipe.order or _JOINT_ORDER
        kinds = (paths, order), (paths.backwards(), order), (paths, min(order, _SHORT_ORDER))
        found = [of_labels(*kind) for kind in kinds]
        for ngrams in [_of_spellings(targets, self.orthography.target), *self._further_models]:
            found.append((ngrams, ngrams.vocabulary.find(symbols.texts)))
        labels = np.full((len(found), max(len(x) for _, x in found)), -1, np.int32)
        for row, (_, numbers) in zip(labels, found):
            row[: len(numbers)] = numbers
        return build_language_models([ngrams for ngrams, _ in found], labels, [-1] * len(found))

    @cached_property
    def _further_models(self) -> list[Ngrams]:
        target = self.orthography.target
        found = [_of_spellings(self._listed, target)] if self.recipe.monolingual else []
        return [*found, *(read_arpa(path, _ONE_THREAD) for path in self.recipe.lm)]

    @cached_property
    def _listed(self) -> Counter[str]:
        """The words of the monolingual text. Of phones, each line is one."""
        target, counts = self.orthography.target, Counter[str]()
        lines = (
            x
            for each in self.recipe.monolingual
            for x in read_lines(each, "the monolingual text").texts
        )
        runs = Counter(lines if target.spaced else chain.from_iterable(map(str.split, lines)))
        for run, times in runs.items():
            for word in [run] if target.spaced else self.orthography.pieces(clean(run))[1::2]:
                counts[target.joined(target.symbols(word))] += times
        del counts[""]
        if not counts:
            raise InputError("there are no words in the --monolingual text")
        return counts


def corpus_of(words: Sequence[Sequence[str]]) -> Corpus:
    numbers = {symbol: at for at, symbol in enumerate(dict.fromkeys(chain.from_iterable(words)))}
    return Corpus(
        Vocabulary.of(numbers), Sentences.of([[*map(numbers.__getitem__, x)] for x in words])
    )


def _of_spellings(words: Iterable[str], script: Script) -> Ngrams:
    corpus = corpus_of([x.split() if script.spaced else x for x in words])
    return estimate(corpus, _SYMBOL_ORDER, _ONE_THREAD, quiet=True)


def _classes(words: Corpus) -> Int32Array:
    """The unknown letter, which is the last, has a class of its own."""
    rows = [np.append(word_classes(words, count, _ONE_THREAD), count) for count in CLASS_COUNTS]
    return np.array(rows, np.int32)


def _no_rules(letters: Vocabulary, symbols: Vocabulary) -> Rules:
    none, scores = Sentences.of([]), np.empty((0, 0), np.float32)
    return Rules(letters, symbols, none, none, none, [], scores, scores)
