"""Signs that references do not match the output, in their order or their conventions."""

from dataclasses import replace

import numpy as np

from hopefear.arrays import Floats
from hopefear.errors import warn
from hopefear.metrics.metric import METRICS, Metric
from hopefear.parallel import Workers
from hopefear.text.store import Texts
from hopefear.text.tokenizers import Tokenizer, suited_tokenizer

_SAMPLE = 200
_FEWEST_SENTENCES = 4
# Output in the right order scores several times as high as output against strangers' references.
_ABOVE_CHANCE = 1.2


def warn_if_misaligned(metric: Metric, hypotheses: Texts) -> None:
    """Compare chrF in place with chrF against the references of other sentences."""
    count = len(hypotheses)
    if count < _FEWEST_SENTENCES:
        return
    rows = np.arange(0, count, 1 + count // _SAMPLE)
    chrf = replace(metric, definition=METRICS["chrf"], tokenizer=Tokenizer("char", lowercase=True))

    def sentence_scores(shift: int) -> Floats:
        shifted = replace(
            chrf, references=[each.take((rows + shift) % count) for each in chrf.references]
        )
        statistics = shifted.statistics(hypotheses.take(rows), np.arange(len(rows) + 1), Workers(1))
        return chrf.scorer.gains(statistics)

    in_place, later, earlier, far = map(sentence_scores, (0, 1, -1, count // 2))
    # A lost or added line spoils only what follows it, so the last quarter is judged as well.
    for part in [slice(None)] + [slice(-len(rows) // 4, None)] * (len(rows) >= 40):
        own = in_place[part].mean()
        for direction, scores in (("next", later), ("previous", earlier)):
            if scores[part].mean() > _ABOVE_CHANCE * own:
                warn(
                    "the references may not line up with the candidates: many sentences fit the "
                    f"{direction} reference better than their own; look for a lost or added line"
                )
                return
    # Where many references are the same, or short labels, strangers fit as a matter of course.
    varied = 2 * len(set(metric.references[0].take(rows))) > len(rows)
    if varied and in_place.mean() <= min(_ABOVE_CHANCE * far.mean(), 50):
        warn(
            "the references may not line up with the candidates: other sentences' references "
            "fit about as well; check the files and their order"
        )


def warn_if_conventions_differ(metric: Metric, hypotheses: Texts) -> None:
    rows = slice(None, None, 1 + len(hypotheses) // _SAMPLE)
    ours, theirs = (" ".join(each.take(rows)) for each in (hypotheses, metric.references[0]))
    cases = [
        (text.islower(), text.isupper()) for text in (ours, theirs) if text.lower() != text.upper()
    ]
    if not metric.tokenizer.lowercase and len(set(cases)) > 1:
        warn(
            "the output and the references differ in case, which counts as errors; see --lowercase"
        )
    unspaced = suited_tokenizer(metric.references[0]) != "13a"
    if unspaced and metric.label in ("WER", "mWER", "PER") and metric.tokenizer.name == "none":
        warn(
            f"the references' script has no spaces between words, so CER suits it "
            f"better than {metric.label}; see --metric cer"
        )
