"""A word model's results, as these fields give them."""

from dataclasses import replace

import numpy as np

from hopefear.metrics.metric import Metric
from hopefear.metrics.scores import Score
from hopefear.options.scoring import ScoringOptions
from hopefear.runtime.arrays import Flags
from hopefear.search.words.translator import WordTranslator
from hopefear.text.store import Texts
from hopefear.training.holding_out import HeldOut
from hopefear.training.results import Testing, WordErrors, WordResults
from hopefear.training.words.holding_out import by_word


def test_words(
    translator: WordTranslator, held: HeldOut, scoring: ScoringOptions, is_running: bool
) -> Testing:
    lists = translator.conversions(held.source.texts, held.source.source, 1, fills=False)
    words, rows = by_word(held, is_running)
    outputs, workers = [best.text for (best,) in lists], translator.workers
    texts, references = Texts.of(outputs).take(rows), [x.texts for x in words.references]
    is_seen = np.array([all(x.seen for x in lists[row][0].answers) for row in rows.tolist()])

    def scored(metric: str | None, among: Flags) -> Score:
        whole = Metric.of(replace(scoring, metric=metric or scoring.metric), texts, references)
        (chosen,) = among.nonzero()
        part = replace(whole, references=[each.take(chosen) for each in whole.references])
        return part.score(texts.take(chosen), workers)

    def errors(among: Flags) -> WordErrors | None:
        if not among.any():
            return None
        of_symbols = "wer" if translator.converter.decoder.orthography.target.spaced else "cer"
        wrong, symbols = (scored(metric, among).score for metric in ("ser", of_symbols))
        return WordErrors(int(among.sum()), wrong, symbols)

    every = np.ones_like(is_seen)
    results = WordResults(*map(errors, (every, is_seen, ~is_seen)))
    unseen = scored(None, ~is_seen) if results.seen and results.unseen else None
    unseen_rate = 100 * float((~is_seen).mean())
    return Testing(scored(None, every), unseen_rate, outputs, int(is_seen.sum()), unseen, results)
