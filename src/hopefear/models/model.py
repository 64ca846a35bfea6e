"""A translation model: everything that a decoder needs."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from hopefear.lists.weights import Weights
from hopefear.models.annotations import Annotations
from hopefear.models.grammar.extraction import extract_leaving_out, extract_rules
from hopefear.models.grammar.index import CorpusIndex
from hopefear.models.grammar.settings import GrammarSettings
from hopefear.models.guesses import Guesser
from hopefear.models.layout import Feature, Layout
from hopefear.models.lm.automaton import LanguageModels, build_language_models, tokens_from
from hopefear.models.lm.ngrams import UNSEEN, Ngrams
from hopefear.models.memory import Memory
from hopefear.models.neural.stored import Networks
from hopefear.models.rule_table import RuleTable, build_rule_table
from hopefear.models.rules import Rules
from hopefear.models.sparse_templates import FAMILIES, family_of
from hopefear.models.sparse_weights import (
    SLOT,
    SparseFeatures,
    SparseWeights,
    WordClasses,
    Wording,
    compiled_templates,
)
from hopefear.models.word_groups import WordGroups
from hopefear.models.words.transducer import Transducer
from hopefear.runtime.arrays import Int32Array, Singles
from hopefear.runtime.parallel import Workers
from hopefear.text.letter_case import has_dotted_i
from hopefear.text.preparation import Preparation
from hopefear.text.protection.masking import Masker, Protection
from hopefear.text.vocabulary import Sentences, Vocabulary

# Typical differences between competing translations of a phrase, in raw units.
_SPREADS = {
    "rules": 0.5,
    "glue": 0.5,
    "words": 0.7,
    "jump": 1.0,
    "reordering": 0.7,
    "language model": 1.5,
}
_ONE_THREAD = Workers(1)
_RULES_SAMPLED, _BYTES_SAMPLED = 100_000, 50_000


class Tables(NamedTuple):
    """What kernels read."""

    rules: RuleTable
    lms: LanguageModels

    def for_phrases(self) -> "Tables":
        """Without what only Hiero's search reads, once the rules have their estimates."""
        unused = {name: getattr(self.lms, name)[:0].copy() for name in ("ceilings", "depths")}
        return self._replace(lms=self.lms._replace(**unused))


@dataclass(frozen=True)
class Model:
    kind: str  # phrase, hiero or words
    source_vocabulary: Vocabulary
    target_vocabulary: Vocabulary
    tables: Tables
    features: Sequence[Feature]
    weights: Weights
    search: Mapping[str, Any] = field(default_factory=dict)  # the decoder's default options
    source_text: Preparation = field(default_factory=Preparation)
    target_text: Preparation = field(default_factory=Preparation)
    scoring: Mapping[str, Any] = field(default_factory=dict)  # the metric's default options
    languages: Sequence[str] = ()  # what the corpus called its two sides
    protection: Protection = field(default_factory=Protection)
    memory: Memory | None = None
    guesser: Guesser | None = None
    sparse: SparseWeights | None = None
    word_classes: WordClasses | None = None  # those that sparse features name
    word_groups: WordGroups | None = None
    networks: Networks | None = None
    # With these, a Hiero model extracts the rules for each input, and its table is only a sample.
    corpus: CorpusIndex | None = None
    annotations: Annotations | None = None
    extraction: Mapping[str, Any] = field(default_factory=dict)  # `GrammarSettings`
    # A model of single words has these in place of rules, tokenisers and casing.
    transducer: Transducer | None = None
    orthography: Mapping[str, Any] = field(default_factory=dict)  # `Orthography`

    @cached_property
    def layout(self) -> Layout:
        return Layout(self.features, self.tables.rules.scores.shape[1], len(self.tables.lms.models))

    @cached_property
    def masker(self) -> Masker:
        masker = masker_for(self.protection, self.source_text, self.target_text, self.languages)
        source, target = map(_has_dotted_i, (self.source_vocabulary, self.target_vocabulary))
        return replace(masker, dotted_i=(source, target), words=self.source_vocabulary)

    def protecting(self, patterns: str | Sequence[str]) -> "Model":
        """With further patterns of the user's."""
        return replace(self, protection=self.protection.with_patterns(patterns))

    def with_sparse(self, sparse: SparseWeights | None) -> "Model":
        """Each family's weighted sum is one more feature, whose own weight starts at 1."""
        if sparse is None:
            return self
        families = sorted(set(map(family_of, sparse.table.template_names)))
        new = [Feature(FAMILIES[x], "sparse", x) for x in families]
        new = [each for each in new if each.name not in self.layout.names]
        weights = self.weights.updated({each.name: 1.0 for each in new}) if new else self.weights
        return replace(self, sparse=sparse, features=[*self.features, *new], weights=weights)

    def with_sparse_of(self, other: "Model") -> "Model":
        """With another model's sparse weights, and the word classes that they name."""
        classes = other.word_classes
        moved = classes and classes.moved(other.vocabularies, self.vocabularies)
        return replace(self.with_sparse(other.sparse), word_classes=moved)

    @property
    def vocabularies(self) -> tuple[Vocabulary, Vocabulary]:
        return self.source_vocabulary, self.target_vocabulary

    @property
    def sparse_features(self) -> SparseFeatures:
        table = None if self.sparse is None else self.sparse.table
        classes = self.word_classes or np.empty((2, 0), np.int32)
        sides = (Wording(x.spellings, y) for x, y in zip(self.vocabularies, classes))
        templates = compiled_templates(*table.template_names if table else ())
        slots = table.slots if table else np.zeros(1, SLOT)
        return SparseFeatures(slots, templates, *sides)

    def rules_for(self, sentences: Sentences, left_out: int | None = None) -> RuleTable:
        """With `left_out`, the one sentence is that pair of the corpus, which does not count."""
        if self.corpus is None:
            return self.tables.rules
        settings = GrammarSettings(**self.extraction)
        if left_out is None:
            grammar = extract_rules(self.corpus, sentences, settings)
        else:
            grammar = extract_leaving_out(self.corpus, left_out, settings)
        rules = grammar.rules(self.source_vocabulary, self.target_vocabulary)
        if self.annotations is not None:
            rules = self.annotations.added_to(rules)
        return build_rule_table(rules, self.tables.lms)


class WordModel(NamedTuple):
    """An n-gram model of the target words, or of labels for them such as classes."""

    ngrams: Ngrams
    words: Vocabulary
    labels: Int32Array | None = None  # the n-gram model's id for each word; None: the same
    stream: Int32Array | None = None  # or else its id for each target symbol of the rules


def build_model(
    rules: Rules,
    word_models: Sequence[WordModel],
    features: Sequence[Feature],
    weights: Weights,
    workers: Workers = _ONE_THREAD,
) -> Model:
    # A copied word may be one that only a language model knows.
    vocabularies = [rules.target_vocabulary, *(each.words for each in word_models)]
    vocabulary, (_, *moves) = Vocabulary.merging(vocabularies)
    labels = np.full((len(word_models), len(vocabulary)), -1, np.int32)
    for row, move, each in zip(labels, moves, word_models):
        row[move] = np.arange(len(move)) if each.labels is None else each.labels
    carried = {at: each.stream for at, each in enumerate(word_models) if each.stream is not None}
    streams = [[*carried].index(at) if at in carried else -1 for at in range(len(word_models))]
    lms = build_language_models([each.ngrams for each in word_models], labels, streams)
    firsts = lms.models["unseen"] - UNSEEN
    tokens = [tokens_from(firsts[at], stream) for at, stream in carried.items()]
    table = build_rule_table(rules, lms, tokens, workers, _merits(rules, features, weights))
    features = [each._replace(spread=each.spread or _spread(each, table)) for each in features]
    tables = Tables(table, lms)
    weights = replace(weights, config="")
    return Model("phrase", rules.source_vocabulary, vocabulary, tables, features, weights)


def _merits(rules: Rules, features: Sequence[Feature], weights: Weights) -> Singles:
    vector = np.zeros(rules.scores.shape[1], np.float32)
    for each in features:
        if each.kind == "score":
            vector[each.place] += each.scale * weights.get(each.name, 0.0)
    return np.asarray(rules.scores @ vector)


def masker_for(
    protection: Protection, source: Preparation, target: Preparation, languages: Sequence[str]
) -> Masker:
    language = re.split("[-_]", "".join(languages[:1]))[0].lower()
    return Masker(protection, source.splitter.name, language, target.splitter.name == "spaced")


def _has_dotted_i(vocabulary: Vocabulary) -> bool:
    return has_dotted_i(vocabulary.data[:_BYTES_SAMPLED].tobytes().decode(errors="ignore"))


def _spread(feature: Feature, table: RuleTable) -> float:
    if feature.kind != "score" or not len(table.scores):
        return abs(feature.scale) * _SPREADS.get(feature.kind, 0.0)
    sample = table.scores[:: 1 + len(table.scores) // _RULES_SAMPLED, feature.place]
    # Quantiles, so that the floor of -100 for a zero probability does not count.
    low, high = np.quantile(sample, [0.16, 0.84]).tolist()
    return abs(feature.scale) * float(high - low) / 4
