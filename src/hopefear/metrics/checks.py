"""Signs that references do not match the output, in their order or their conventions."""

from dataclasses import replace

import numpy as np

from hopefear.errors import warn
from hopefear.metrics.conventions import differences
from hopefear.metrics.metric import METRICS, Metric
from hopefear.runtime.arrays import Floats
from hopefear.runtime.parallel import Workers
from hopefear.text.store import Texts
from hopefear.text.tokenizers import Tokenizer

_SAMPLE = 200
_FEWEST_SENTENCES = 4
# Output in the right order scores several times as high as output against unrelated references.
_ABOVE_CHANCE = 1.2


def warn_if_misaligned(metric: Metric, hypotheses: Texts) -> None:
    """Compare chrF in place with chrF against the references of other sentences."""
    count = len(hypotheses)
    if count < _FEWEST_SENTENCES:
        return
    rows = np.arange(0, count, 1 + count // _SAMPLE)
    chrf = replace(metric, definition=METRICS["chrf"], tokenizer=Tokenizer("char", lowercase=True))

    def sentence_scores(shift: int) -> Floats:
        shifted_rows = (rows + shift) % count
        shifted = replace(chrf, references=[each.take(shifted_rows) for each in chrf.references])
        statistics = shifted.statistics(hypotheses.take(rows), np.arange(len(rows) + 1), Workers(1))
        return chrf.scorer.gains(statistics)

    in_place, later, earlier, far = map(sentence_scores, (0, 1, -1, count // 2))
    # A lost or added line spoils only what follows it, so the last quarter is judged as well.
    for part in [slice(None)] + [slice(-len(rows) // 4, None)] * (len(rows) >= 40):
        usual = in_place[part].mean()
        for direction, scores in (("next", later), ("previous", earlier)):
            if scores[part].mean() > _ABOVE_CHANCE * usual:
                warn(
                    "the references may not line up with the candidates: many sentences fit the "
                    f"{direction} reference better than their own; look for a lost or added line"
                )
                return
    # Where many references are the same, or short labels, unrelated ones fit well too.
    varied = 2 * len(set(metric.references[0].take(rows))) > len(rows)
    if varied and in_place.mean() <= min(_ABOVE_CHANCE * far.mean(), 50):
        warn(
            "the references may not line up with the candidates: other sentences' references "
            "fit about as well; check the files and their order"
        )


def warn_if_conventions_differ(metric: Metric, hypotheses: Texts) -> None:
    for message in differences(metric, hypotheses).values():
        warn(message)
