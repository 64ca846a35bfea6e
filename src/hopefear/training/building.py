"""From tokenised pairs to an untuned model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from hopefear.arrays import Counts, Ints, starts_of
from hopefear.errors import counted, note
from hopefear.models.alignment.aligner import align_directions
from hopefear.models.alignment.links import Links
from hopefear.models.alignment.settings import POSTERIOR, Aligning
from hopefear.models.guesses import Guesser
from hopefear.models.layout import LN_10, Feature
from hopefear.models.model import Model, build_model
from hopefear.models.moses_export import export_tables
from hopefear.models.moses_system import PENALTIES
from hopefear.models.phrases.extraction import extract_phrases
from hopefear.models.phrases.settings import FEATURES, Extracting
from hopefear.models.rules import Rules
from hopefear.models.token_lines import joined_corpus
from hopefear.models.word_classes import word_classes
from hopefear.nbest.names import column_names
from hopefear.nbest.weights import Weights
from hopefear.parallel import Workers
from hopefear.text.vocabulary import Corpus
from hopefear.training import word_models
from hopefear.training.material import Material
from hopefear.training.recipe import BILINGUAL_LM, CLASS_LM, GUESSES, POOLED, SMOOTHED, UNSEEN
from hopefear.training.word_lists import WordLists
from hopefear.training.word_models import Named
from hopefear.training.work_folder import remembered

_PENALTY_WEIGHTS = {"UnknownWordPenalty": 1.0, "WordPenalty": -1.0, "PhrasePenalty": 0.2}
_MOST_TRANSLATIONS = 100
_REORDERING_PRIOR = 4.0
_POOLED_THRESHOLDS = (0.2, 0.6)


@dataclass(frozen=True)
class Builder:
    material: Material
    aligning: Aligning
    workers: Workers

    def build(self, rows: Ints, checkpoint: Path, export: Path | None) -> Model:
        """Learn from these pairs. `checkpoint` keeps their alignments."""
        material, recipe, workers = self.material, self.material.recipe, self.workers
        source, target = corpus = material.pairs(rows)
        lists = WordLists.of(material)
        note(f"training on {counted(len(rows), 'pair')}")
        stored = remembered(checkpoint, lambda: self._align(source, target, rows))
        alignments = [Links(*stored[at : at + 3]) for at in range(0, len(stored), 3)]
        if entries := lists.new_entries(source.vocabulary, recipe.max_phrase_length or 0):
            source, target = (joined_corpus(each) for each in zip(corpus, entries))
            alignments = [_with_entries(links, *entries) for links in alignments]
        sides = [target] * recipe.has(CLASS_LM) if not recipe.has("templates") else [source, target]
        classes = workers.map(self._classes, sides, "finding word classes")
        rules = self._phrases(source, target, alignments, classes, lists)
        note(f"{counted(len(rules), 'phrase pair')}; estimating language models")
        models = word_models.of_words(material, corpus[1], workers)
        if export:
            export_tables(
                export, rules, [x.model.ngrams for x in models], corpus, alignments[0], workers
            )
        if recipe.has(CLASS_LM):
            models.append(word_models.of_classes(target, classes[-1], workers))
        if recipe.has(BILINGUAL_LM):
            pairs, by_character = (source, target), material.by_character
            models.append(
                word_models.of_linked_pairs(pairs, alignments[0], rules, by_character, workers)
            )
        model = build_model(rules, [each.model for each in models], *self._features(rules, models))
        guesser = (
            Guesser.of(source.vocabulary, _counts(source, rules)) if recipe.has(GUESSES) else None
        )
        scoring = {"tokenize": "none"} if material.target_text.splitter.name == "none" else {}
        return replace(
            model,
            search={"monotone": True} if material.by_character else {},
            source_text=material.source_text,
            target_text=material.target_text,
            scoring=scoring
            | ({"metric": "wer" if scoring else "cer"} if material.by_character else {}),
            guesser=guesser,
        )

    def _align(self, source: Corpus, target: Corpus, rows: Ints) -> list[np.ndarray]:
        if self.material.links is not None:
            found = [self.material.links.select(rows)]
        else:
            settings, last = self.aligning, [*self.aligning.passes][-1]
            both = align_directions(source, target, settings, self.workers, [last])[last]
            found = [both.links(settings.symmetrize, settings.threshold)]
            if self.material.recipe.has(POOLED):
                found += [both.links(POSTERIOR, threshold) for threshold in _POOLED_THRESHOLDS]
        return [array for links in found for array in (links.sources, links.targets, links.starts)]

    def _classes(self, corpus: Corpus) -> Counts:
        return word_classes(corpus, self.material.recipe.classes, Workers(1))

    def _phrases(
        self,
        source: Corpus,
        target: Corpus,
        alignments: list[Links],
        classes: list[Counts],
        lists: WordLists,
    ) -> Rules:
        recipe, reorders = self.material.recipe, not self.material.by_character
        settings = Extracting(
            recipe.max_phrase_length or 0,
            tuple(filter(recipe.has, FEATURES)),
            reorders,
            _REORDERING_PRIOR * recipe.has(SMOOTHED),
            _MOST_TRANSLATIONS if recipe.features else None,
        )
        both = (classes[0], classes[1]) if len(classes) == 2 else None
        rules = extract_phrases(source, target, alignments, settings, self.workers, both)
        if not lists.names:
            return rules
        annotations = lists.annotations(source.vocabulary, target.vocabulary)
        extra = annotations.scores(rules.sources, rules.targets, lists.dictionary is not None)
        return replace(
            rules, names=[*rules.names, *lists.names], scores=np.hstack([rules.scores, extra])
        )

    def _features(self, rules: Rules, models: Sequence[Named]) -> tuple[list[Feature], Weights]:
        """Moses' features start at its usual weights."""
        penalties = _PENALTY_WEIGHTS | ({} if self.material.by_character else {"Distortion": 0.3})
        start = {
            Feature(f"{name}0", PENALTIES[name][0], scale=PENALTIES[name][1]): weight
            for name, weight in penalties.items()
        }
        for at, name in enumerate(rules.names):
            start[Feature(name, "score", at)] = 0.2 * name.startswith("TranslationModel")
        for at, name in enumerate(column_names("LexicalReordering0", rules.reordering.shape[1])):
            start[Feature(name, "reordering", at)] = 0.3
        for at, each in enumerate(models):
            start[Feature(each.name, "language model", at, LN_10)] = each.weight
        if self.material.recipe.has(UNSEEN):
            start[Feature("UnseenWords0", "unseen")] = 0.0
        weights = {feature.name: weight for feature, weight in start.items()}
        return list(start), Weights(weights, frozen=frozenset(["UnknownWordPenalty0"]))


def _with_entries(links: Links, terms: Corpus, translations: Corpus) -> Links:
    """Add a dictionary's entries, each with all of its words linked."""
    widths = translations.sentences.lengths
    starts = starts_of(terms.sentences.lengths * widths)
    sizes = np.diff(starts)
    places = np.arange(starts[-1]) - starts[:-1].repeat(sizes)
    sources, targets = (x.astype(np.int32) for x in np.divmod(places, widths.repeat(sizes)))
    ends = np.append(links.sources, sources), np.append(links.targets, targets)
    return Links(*ends, np.append(links.starts, links.starts[-1] + starts[1:]))


def _counts(source: Corpus, rules: Rules) -> Counts:
    """How often each source word occurs, or 0 if no rule translates it alone."""
    counts = np.bincount(source.sentences.words, minlength=len(source.vocabulary))
    alone = rules.sources.words[rules.sources.starts[:-1][rules.sources.lengths == 1]]
    return (counts * (np.bincount(alone, minlength=len(counts)) > 0)).astype(np.int32)
