"""From tokenised pairs to an untuned model."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from operator import call
from pathlib import Path

import numpy as np

from hopefear.errors import counted, note
from hopefear.models.alignment.aligner import align_directions
from hopefear.models.alignment.links import Links
from hopefear.models.foreign.moses_export import export_corpus
from hopefear.models.guesses import Guesser
from hopefear.models.lm.ngrams import Ngrams
from hopefear.models.lm.word_classes import word_classes
from hopefear.models.model import Model
from hopefear.models.word_groups import WordGroups, learn_word_groups
from hopefear.options.alignment import POSTERIOR, AlignerOptions
from hopefear.runtime import storage
from hopefear.runtime.arrays import Flags, Int32Array, places_in_rows, starts_of
from hopefear.runtime.parallel import Workers
from hopefear.text.vocabulary import Corpus
from hopefear.training.masking import with_masks_linked
from hopefear.training.material import PreparedCorpus
from hopefear.training.recipe import BILINGUAL_LM, CLASS_LM, GUESSES, LOST, POOLED
from hopefear.training.systems import Aligned, counting_lost_words, hiero_system, phrase_system
from hopefear.training.word_lists import WordLists
from hopefear.training.word_models import (
    BilingualModel,
    Named,
    further_models,
    of_classes,
    of_words,
)
from hopefear.tuning.work_folder import remembered

# The second leaves many words unlinked, and so allows five times as many phrase pairs.
_POOLED_THRESHOLDS = (0.2, 0.6)


@dataclass(frozen=True)
class Builder:
    material: PreparedCorpus
    aligning: AlignerOptions
    workers: Workers

    def build(
        self,
        for_rules: Flags,
        for_lms: Flags,
        checkpoint: Path,
        export: Path | None,
        quiet: bool = False,
    ) -> Model:
        """Learn rules from some pairs, and the language model of words from some.

        All usable pairs are aligned once, whichever models are built. `checkpoint` keeps the links.
        """
        material, recipe, workers = self.material, self.material.recipe, self.workers
        announce = str if quiet else note
        announce(f"training on {counted(int(for_rules.sum()), 'pair')}")
        lists = self._word_lists
        stored = storage.spilled(tuple(remembered(checkpoint, self._align)))
        alignments = [Links(*stored[at : at + 3]) for at in range(0, len(stored), 3)]
        if not (chosen := for_rules[material.usable]).all():
            alignments = [links.select(np.flatnonzero(chosen)) for links in alignments]
        source, target = corpus = material.pairs(np.flatnonzero(for_rules))
        is_same = np.array_equal(for_rules, for_lms)
        text = target if is_same else material.target.select(np.flatnonzero(for_lms))
        if entries := lists.new_entries(source.vocabulary, recipe.max_phrase_length or 0):
            source, target = (Corpus.joined(each) for each in zip(corpus, entries))
            alignments = [Links.joined([links, _fully_linked(*entries)]) for links in alignments]
        announce("estimating language models")
        parts = _Parts(material, source, target, alignments[0], text, self._further_models)
        parts.learn(workers)
        if export:
            arpas = [each.model.ngrams for each in parts.of_words]
            export_corpus(export, corpus, alignments[0], arpas, workers)
        models = [*parts.of_words, *parts.of_classes], parts.bilingual
        aligned = Aligned(source, target, alignments, parts.classes, lists, *models, material)
        announce("extracting rules")
        if recipe.model == "hiero":
            model = hiero_system(aligned, recipe, workers)
        else:
            model = phrase_system(aligned, recipe, export, workers)
        if parts.groups:
            model = counting_lost_words(model, parts.groups)
        if recipe.has(GUESSES):
            guesser = Guesser.of(source.vocabulary, _counts(source, alignments[0]))
            model = replace(model, guesser=guesser)
        return replace(
            model,
            source_text=material.source_text,
            target_text=material.target_text,
            scoring=material.scoring,
            languages=material.languages,
            protection=material.masker.protection,
        )

    @cached_property
    def _word_lists(self) -> WordLists:
        """As with the further models, their files may be pipes, which can be read only once."""
        return WordLists.of(self.material)

    @cached_property
    def _further_models(self) -> list[Ngrams]:
        return further_models(self.material, Workers(self.workers.threads))

    def _align(self) -> list[np.ndarray]:
        (rows,) = self.material.usable.nonzero()
        if self.material.links is not None:
            found = [self.material.links.select(rows)]
        else:
            sides = self.material.pairs(rows)
            both = align_directions(*sides, self.aligning, self.workers)
            found = [both.links(self.aligning.symmetrize, self.aligning.threshold, self.workers)]
            if self.material.recipe.has(POOLED):
                thresholds = _POOLED_THRESHOLDS[: 1 if self.material.prunes else 2]
                found += [both.links(POSTERIOR, x, self.workers) for x in thresholds]
            if self.material.is_masked:
                found = [with_masks_linked(links, *sides) for links in found]
        return [array for links in found for array in (links.sources, links.targets, links.starts)]


@dataclass
class _Parts:
    """What is learnt beside the rules. Each is one thread's work, so they run at once."""

    material: PreparedCorpus
    source: Corpus
    target: Corpus
    links: Links
    text: Corpus  # for the language model of words
    further_models: list[Ngrams]
    of_words: list[Named] = field(default_factory=list)
    classes: list[Int32Array] = field(default_factory=list)
    of_classes: list[Named] = field(default_factory=list)
    bilingual: BilingualModel | None = None
    groups: WordGroups | None = None

    def learn(self, workers: Workers) -> None:
        jobs = [self._learn_classes, self._learn_words, self._learn_groups, self._learn_bilingual]
        workers.map(call, jobs, "language models")

    def _learn_classes(self) -> None:
        recipe = self.material.recipe
        sides = [self.target] * recipe.has(CLASS_LM)
        sides = [self.source, self.target] if recipe.has("templates") else sides
        self.classes = [word_classes(side, recipe.classes, Workers(1)) for side in sides]
        if recipe.has(CLASS_LM):
            self.of_classes = [of_classes(self.target, self.classes[-1], self.material.prunes)]

    def _learn_words(self) -> None:
        self.of_words = of_words(self.material, self.text, self.further_models)

    def _learn_groups(self) -> None:
        if self.material.recipe.has(LOST):
            self.groups = learn_word_groups(self.source, self.target, self.links)

    def _learn_bilingual(self) -> None:
        if self.material.recipe.has(BILINGUAL_LM):
            self.bilingual = BilingualModel.of(self.source, self.target, self.links, self.material)


def _fully_linked(terms: Corpus, translations: Corpus) -> Links:
    """A dictionary's entries, each with all of its words linked."""
    widths = translations.sentences.lengths
    starts = starts_of(terms.sentences.lengths * widths)
    sources, targets = np.divmod(places_in_rows(starts), widths.repeat(np.diff(starts)))
    return Links(sources.astype(np.int32), targets.astype(np.int32), starts)


def _counts(source: Corpus, links: Links) -> Int32Array:
    """How many links each source word has."""
    words = source.sentences.words[source.sentences.starts[links.pairs] + links.sources]
    return np.bincount(words, minlength=len(source.vocabulary)).astype(np.int32)
