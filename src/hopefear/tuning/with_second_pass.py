"""Tuning a model's second pass, once its first is settled."""

from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np

from hopefear.errors import note
from hopefear.files.segments import Segments
from hopefear.options.tuning import BoundOptions, ByFeature, LoopOptions
from hopefear.runtime.arrays import Floats, Ints, owners_of, starts_of
from hopefear.search.second_pass import sentences, words
from hopefear.search.second_pass.weights import in_decoders_order
from hopefear.search.source import Sources
from hopefear.search.translations import Wanted, first_pass
from hopefear.search.translator import Translator
from hopefear.search.words.translator import WordTranslator
from hopefear.text.store import Texts
from hopefear.tuning.fixed_lists import tune_fixed_lists
from hopefear.tuning.learning import Request
from hopefear.tuning.loop_tuner import LoopTuner
from hopefear.tuning.results import Tuning
from hopefear.tuning.with_words import tune_words

_ROUNDS, _WITH_PROPOSALS = 2, 2 * sentences.CANDIDATES


def tune_second_pass(
    request: Request, translator: Translator, lines: Segments, sets: list[Segments]
) -> Tuning:
    """The result has the second pass's weights alone, and is set against the first pass."""
    assert translator.second_pass is not None
    note("tuning the second pass")
    start = translator.second_pass.weights
    request = request._replace(limits=limits_on(request.limits, start, True))
    tuner = LoopTuner(
        request, start, LoopOptions(nbest_size=words.CANDIDATES), in_decoders_order(start)
    )
    if isinstance(translator, WordTranslator):
        tuning = tune_words(tuner, [(translator, lines)], sets)
    else:
        tuning = _on_sentences(tuner, translator, lines, sets)
    return replace(tuning, weights=replace(tuning.weights, settings=start.settings))


def _on_sentences(
    tuner: LoopTuner, translator: Translator, lines: Segments, sets: list[Segments]
) -> Tuning:
    def of_shard(sources: Sources, _: int) -> tuple[Texts, Ints, Floats]:
        assert translator.second_pass is not None
        batch = first_pass(translator.decoding, sources, Wanted(sentences.CANDIDATES))
        batch = sentences.rescored(translator.second_pass, batch, _WITH_PROPOSALS)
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

    if not names:
        return BoundOptions() if are_kept else limits
    return BoundOptions(**{name: kept(given) for name, given in vars(limits).items()})
