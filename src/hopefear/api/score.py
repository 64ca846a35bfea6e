"""`score`: one output against its references."""

from typing import Any

import numpy as np

from hopefear.api.inputs import (
    Hypotheses,
    References,
    check_row_orders,
    load_output,
    load_references,
)
from hopefear.api.options import check_all_taken, take
from hopefear.api.surroundings import its_encoding, within
from hopefear.files.pairing import pair_segments
from hopefear.metrics.checks import warn_if_conventions_differ
from hopefear.metrics.custom import Measured
from hopefear.metrics.metric import Scoring
from hopefear.metrics.results import Score
from hopefear.runtime.parallel import Workers


@within(its_encoding)
def score(hypotheses: Hypotheses, references: References, **options: Any) -> Score:
    """Score hypotheses against references.

    Args:
        hypotheses: A path, a list of strings, or a mapping from ids to strings.
        references: One set in any of those forms, or a list of such sets.
        options: `metric`, `tokenize`, `lowercase`, `strip_punctuation`, `spaces`, `missing` and
            `keyed`, as on the command line; `threads`; and `progress`, to show long work.
            `metric` may be a function of a text and its reference, whose mean is the score.
    """
    function = options.pop("metric") if callable(options.get("metric")) else None
    scoring, workers = take(Scoring, options), take(Workers, options)
    check_all_taken(options)
    check_row_orders(hypotheses, references)
    output = load_output(hypotheses, scoring.keyed)
    sets = load_references(references, len(output.texts), scoring.keyed)
    (texts,), paired = pair_segments([output], sets, scoring.keyed, scoring.missing == "worst")
    if function:
        return Score.of(*Measured.by_function(function, texts, np.arange(len(texts) + 1), paired))
    metric = scoring.settle(texts, paired)
    warn_if_conventions_differ(metric, texts)
    return metric.score(texts, workers)
