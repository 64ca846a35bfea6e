"""The rules, features and first weights of each kind of model."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hopefear.lists.names import column_names
from hopefear.lists.weights import Weights
from hopefear.models.alignment.links import Links
from hopefear.models.foreign import cdec
from hopefear.models.foreign.moses import PENALTIES
from hopefear.models.foreign.moses_export import export_tables
from hopefear.models.grammar.extraction import extract_rules
from hopefear.models.grammar.index import index_corpus
from hopefear.models.grammar.settings import FEATURES as GRAMMAR_FEATURES
from hopefear.models.grammar.settings import GrammarSettings
from hopefear.models.layout import LN_10, Feature
from hopefear.models.model import Model, build_model
from hopefear.models.phrases.extraction import extract_phrases
from hopefear.models.phrases.settings import FEATURES as PHRASE_FEATURES
from hopefear.models.phrases.settings import OMITTED, PIECE_COUNT, PhraseSettings
from hopefear.models.word_groups import WordGroups
from hopefear.options.search import SearchOptions
from hopefear.runtime.arrays import Int32Array
from hopefear.runtime.parallel import Workers
from hopefear.text.vocabulary import Corpus
from hopefear.training.material import PreparedCorpus
from hopefear.training.recipe import LOOSE, SMOOTHED, UNSEEN, Recipe
from hopefear.training.word_lists import WordLists
from hopefear.training.word_models import BilingualModel, Named

_MOSES_PENALTIES = {"UnknownWordPenalty": 1.0, "WordPenalty": -1.0, "PhrasePenalty": 0.2}
# Language models favour short output, so untuned omissions would be made far too often.
_SCORE_WEIGHTS = {"TranslationModel0": 0.2, OMITTED: -2.0, PIECE_COUNT: 0.5}
_MOST_PHRASES, _MOST_RULES = 100, 30  # for one source side
# Pairs seen once are most of a table. These seldom match again, or have unlinked edges.
_LONGEST_SINGLETON, _WORDS_FOR_TIGHT_EDGES = 3, 1_000_000
# A common phrase, such as the full stop, has once stood beside every unlinked word. Those pairs
# let a word bonus add the language model's favourite words to any sentence.
_FILLER_SHARE = 0.01
# Long sentences fill every stack, and what a larger one adds hardly ever wins.
_LONG_SENTENCE, _POPS_IF_LONG = 20, 100
_SHARE_OF_JUMPS, _LONGEST_JUMP = 0.9, 12
_REORDERING_PRIOR = 4.0
_HIERO_WEIGHTS = {
    "EgivenFCoherent": -0.6,
    "SampleCountF": -0.1,
    "CountEF": 0.3,
    "MaxLexFgivenE": -0.4,
    "MaxLexEgivenF": -0.3,
    "IsSingletonFE": -0.2,
    "WordPenalty": -2.0,
    "PassThrough": -1.5,
    "LanguageModel_OOV": -1.0,
}
# The weight is not tuned, since a metric takes a lost "not" for one word like any other.
_LOST_WORDS, _LOST_WEIGHT = Feature("LostWords0", "lost"), -4.0
_SENTENCES_SAMPLED = 10


class Aligned(NamedTuple):
    source: Corpus
    target: Corpus
    alignments: list[Links]
    classes: list[Int32Array]  # for both sides, or for the target, or none
    lists: WordLists
    word_models: list[Named]
    bilingual: BilingualModel | None
    material: PreparedCorpus


def phrase_system(aligned: Aligned, recipe: Recipe, export: Path | None, workers: Workers) -> Model:
    """Moses' features start at its usual weights."""
    source, target, alignments, classes, lists, models, bilingual, material = aligned
    by_character = material.by_character
    drops_rare = bool(recipe.features) and not by_character
    words = len(target.sentences.words) * drops_rare
    longest_singleton = _LONGEST_SINGLETON if drops_rare else None
    settings = PhraseSettings(
        recipe.max_phrase_length or 0,
        tuple(filter(recipe.has, PHRASE_FEATURES)),
        reordering=not by_character,
        reordering_prior=_REORDERING_PRIOR * recipe.has(SMOOTHED),
        max_translations=_MOST_PHRASES if recipe.features else None,
        max_singleton_length=1 if recipe.drop_singletons else longest_singleton,
        max_singleton_edges=1 if words > _WORDS_FOR_TIGHT_EDGES else None,
        min_votes=len(alignments) if material.prunes else 1,
        min_filler_share=_FILLER_SHARE * drops_rare,
    )
    both = (classes[0], classes[1]) if len(classes) == 2 else None
    rules = extract_phrases(source, target, alignments, settings, workers, both)
    if lists.names:
        rules = lists.annotations(source.vocabulary, target.vocabulary).added_to(rules)
        rules = replace(rules, names=[*rules.names, *lists.names])
    if export:
        export_tables(export, rules, workers)
    if bilingual:
        models = [*models, bilingual.reading(rules)]
    penalties = _MOSES_PENALTIES | ({} if by_character else {"Distortion": 0.3})
    start = {
        Feature(f"{name}0", PENALTIES[name][0], scale=PENALTIES[name][1]): weight
        for name, weight in penalties.items()
    }
    for at, name in enumerate(rules.names):
        start[Feature(name, "score", at)] = _SCORE_WEIGHTS.get(name.partition("[")[0], 0.0)
    for at, name in enumerate(column_names("LexicalReordering0", rules.reordering.shape[1])):
        start[Feature(name, "reordering", at)] = 0.3
    for at, each in enumerate(models):
        start[Feature(each.name, "language model", at, LN_10)] = each.weight
    if recipe.has(UNSEEN):
        start[Feature("UnseenWords0", "unseen")] = 0.0
    weights = Weights({x.name: start[x] for x in start}, frozen=frozenset(["UnknownWordPenalty0"]))
    model = build_model(rules, [each.model for each in models], list(start), weights, workers)
    model = replace(model, tables=model.tables.for_phrases())
    return replace(model, search=_search_for(aligned, recipe))


def _search_for(aligned: Aligned, recipe: Recipe) -> dict[str, int]:
    """The options in which a corpus calls for other defaults."""
    if aligned.material.by_character:
        return {"monotone": True}
    search = {}
    if aligned.source.sentences.lengths.mean() > _LONG_SENTENCE:
        search["pop_limit"] = _POPS_IF_LONG
    usual_jump = min(aligned.alignments[0].jump_that_covers(_SHARE_OF_JUMPS), _LONGEST_JUMP)
    if recipe.features and usual_jump > SearchOptions.distortion_limit:
        search["distortion_limit"] = usual_jump
    return search


def hiero_system(aligned: Aligned, recipe: Recipe, workers: Workers) -> Model:
    source, target, alignments, _, lists, models, *_ = aligned
    settings = GrammarSettings(
        samples=recipe.samples,
        loose=recipe.has(LOOSE),
        drop_singletons=recipe.drop_singletons,
        max_translations=_MOST_RULES if recipe.features else None,
        features=tuple(filter(recipe.has, GRAMMAR_FEATURES)),
    )
    index = index_corpus(*_repeated(source, target, alignments), settings, workers)
    annotations = lists.annotations(source.vocabulary, target.vocabulary) if lists.names else None
    # Some rules show how far each score spreads.
    stride = 1 + len(source) // _SENTENCES_SAMPLED
    sample = source.sentences.select(np.arange(0, len(source), stride))
    rules = extract_rules(index, sample, settings).rules(source.vocabulary, target.vocabulary)
    rules = annotations.added_to(rules) if annotations else rules
    features = [Feature(name, "score", at) for at, name in enumerate([*rules.names, *lists.names])]
    features += [cdec.WORD_PENALTY, *cdec.STRUCTURE]
    features += [*cdec.PASS_THROUGHS, Feature("LanguageModel_OOV", "unseen")]
    weights = {each.name: _HIERO_WEIGHTS.get(each.name, 0.0) for each in features}
    for at, each in enumerate(models):
        features.append(Feature(each.name if at else "LanguageModel", "language model", at))
        weights[features[-1].name] = 2 * each.weight
    model = build_model(rules, [each.model for each in models], features, Weights(weights), workers)
    search = {"pop_limit": 30, "table_limit": _MOST_RULES}
    return replace(
        model,
        kind="hiero",
        search=search,
        corpus=index,
        annotations=annotations,
        extraction=asdict(settings),
    )


def counting_lost_words(model: Model, groups: WordGroups) -> Model:
    weights = model.weights.updated({_LOST_WORDS.name: _LOST_WEIGHT})
    weights = replace(weights, frozen=weights.frozen | {_LOST_WORDS.name})
    features = [*model.features, _LOST_WORDS]
    return replace(model, word_groups=groups, features=features, weights=weights)


def _repeated(
    source: Corpus, target: Corpus, alignments: list[Links]
) -> tuple[Corpus, Corpus, Links]:
    """Pool alignments by giving the corpus once for each."""
    rows = np.tile(np.arange(len(source)), len(alignments))
    source, target = (replace(x, sentences=x.sentences.select(rows)) for x in (source, target))
    return source, target, Links.joined(alignments)
