"""`score`: one output against its references."""

import numpy as np

from hopefear.api.inputs import Hypotheses, References, load_references, load_segments
from hopefear.errors import InputError, note
from hopefear.metrics.metric import Metric
from hopefear.metrics.results import Score
from hopefear.parallel import Workers
from hopefear.text.segments import pair_segments


def score(
    hypotheses: Hypotheses,
    references: References,
    *,
    metric: str = "bleu",
    tokenize: str | None = None,
    keyed: bool | None = None,
    threads: int | None = None,
    progress: bool = False,
) -> Score:
    """Score hypotheses against references.

    Args:
        hypotheses: A path, a list of strings, or a mapping from ids to strings.
        references: One set in any of those forms, or a list of such sets.
        metric: bleu, chrf, ter, wer, mwer, cer, per or ser.
        tokenize: none, 13a, intl, zh or char. By default, what suits the metric and the script.
        keyed: Whether lines open with an id. By default, told from the content.
        threads: By default, every core.
        progress: Show long work on stderr.
    """
    workers = Workers(threads, progress)
    output = load_segments(hypotheses, "the hypotheses")
    sets = load_references(references, len(output.texts))
    texts, paired, ids = pair_segments(output, sets, keyed)
    if not len(texts):
        raise InputError(f"{output.source} is empty")
    if ids is not None and keyed is None and output.ids is None:
        note("each line's first word is taken for its id; --no-keyed scores it as text")
    measure = Metric.named(metric, texts, paired, tokenize)
    statistics = measure.statistics(texts, np.arange(len(texts) + 1), workers)
    return Score.of(measure, statistics)
