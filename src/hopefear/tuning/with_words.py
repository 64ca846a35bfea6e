"""Tuning a model of single words, whose candidates do not depend on its weights."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from hopefear.errors import InputError
from hopefear.files.segments import Segments
from hopefear.models.words.transducer import SEEN
from hopefear.runtime.arrays import owners_of, starts_of
from hopefear.search.words.conversions import Conversion
from hopefear.search.words.translator import WordTranslator
from hopefear.text.store import Texts
from hopefear.tuning.fixed_lists import tune_fixed_lists
from hopefear.tuning.loop_tuner import LoopTuner
from hopefear.tuning.results import Tuning


def tune_words(
    tuner: LoopTuner, folds: Iterable[tuple[WordTranslator, Segments]], sets: list[Segments]
) -> Tuning:
    """Each fold is a model and words that it has not seen. `sets` are for all of them in turn."""
    if tuner.options.forests:
        raise InputError("a model of single words has no --forests")
    size = tuner.options.nbest_size
    folds = list(folds)
    lists = [
        _rivals(found)
        for translator, words in folds
        for found in translator.conversions(words.texts, words.source, size, fills=False)
    ]
    rows = [each for found in lists for each in found]
    texts, values = Texts.of(x.text for x in rows), np.array([x.features for x in rows])
    names, owners = folds[0][0].names, owners_of(starts_of([*map(len, lists)]))
    columns = {name: column for name, column in zip(names, values.T) if name != SEEN}
    tuning = tune_fixed_lists(tuner, owners, texts, columns, sets)
    longest = max(lists[:20], key=len)
    best = max(longest, key=lambda x: np.dot(x.features, tuning.weights.vector(names)))
    return replace(tuning, example=best.translation(names))


def _rivals(found: list[Conversion]) -> list[Conversion]:
    """No weights can make a rarer answer of the table win, so it is no candidate."""
    counts = [[answer.seen for answer in each.answers] for each in found]
    return [each for each, seen in zip(found, counts) if seen == counts[0]]
