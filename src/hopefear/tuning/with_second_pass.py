"""Tuning a model's second pass, once its first is settled."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from hopefear.errors import note
from hopefear.files.segments import Segments
from hopefear.options.tuning import BoundOptions, ByFeature
from hopefear.runtime.arrays import owners_of, starts_of
from hopefear.search.second_pass import sentences, words
from hopefear.search.second_pass.weights import DECODER
from hopefear.search.source import Sources
from hopefear.search.translations import Wanted
from hopefear.search.translator import Translator
from hopefear.search.words.translator import WordTranslator
from hopefear.text.store import Texts
from hopefear.tuning.fixed_lists import tune_fixed_lists
from hopefear.tuning.loop_tuner import LoopTuner
from hopefear.tuning.results import Tuning
from hopefear.tuning.with_words import tune_words

_ROUNDS = 2


def tune_second_pass(
    tuner: LoopTuner, translator: Translator, lines: Segments, sets: list[Segments]
) -> Tuning:
    """The result has the second pass's weights alone. It never ends below the first pass."""
    assert translator.second_pass is not None
    note("tuning the second pass")
    start = translator.second_pass.weights
    request = tuner.request._replace(limits=limits_on(tuner.request.limits, start, True))
    tuner = LoopTuner(request, start, replace(tuner.options, forests=False))
    if isinstance(translator, WordTranslator):
        options = replace(tuner.options, nbest_size=words.CANDIDATES)
        tuning = tune_words(replace(tuner, options=options), [(translator, lines)], sets)
    else:
        tuning = _on_sentences(tuner, translator, lines, sets)
    weights = replace(tuning.weights, settings=start.settings)
    first_pass = weights.updated({name: float(name == DECODER) for name in weights})
    pool = tuning.pool
    before = tuning.problem.detailed_score(pool.choose(first_pass.vector(pool.features.names)))
    note(f"{before.metric}: {before.rounded} from the first pass, {tuning.tuned.rounded} from both")
    if before.gain > tuning.tuned.gain and not tuning.doubt and request.limits == BoundOptions():
        verdict = "The second pass does not help, so it keeps the decoder's order."
        return replace(tuning, weights=first_pass, tuned=before, verdict=verdict, gain=None)
    return replace(tuning, weights=weights)


def _on_sentences(
    tuner: LoopTuner, translator: Translator, lines: Segments, sets: list[Segments]
) -> Tuning:
    def of_shard(sources: Sources, _: int) -> tuple[Any, ...]:
        batch = translator.translated(sources, Wanted(sentences.CANDIDATES, is_list=True))
        batch = batch.take(np.flatnonzero(batch.tiers == 0))
        return batch.texts, np.diff(batch.starts), batch.features

    texts, sizes, values = zip(*translator.map(of_shard, lines.texts, lines.source))
    owners = owners_of(starts_of(np.concatenate(sizes)))
    columns = dict(zip(translator.names, np.concatenate(values).T))
    return tune_fixed_lists(tuner, owners, Texts.joined(texts), columns, sets, _ROUNDS)


def limits_on(limits: BoundOptions, names: Collection[str], are_kept: bool) -> BoundOptions:
    """The limits on these features, or those on all others."""

    def is_kept(name: str) -> bool:
        return (name in names or name.rpartition("=")[0] in names) == are_kept

    def kept(given: ByFeature) -> ByFeature:
        if isinstance(given, Mapping):
            return {name: value for name, value in given.items() if is_kept(name)} or ()
        return tuple(filter(is_kept, [given] if isinstance(given, str) else given))

    return BoundOptions(**{name: kept(given) for name, given in vars(limits).items()})
