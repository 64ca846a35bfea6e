"""`score`: one output against its references."""

from typing import Any

import numpy as np

from hopefear.api.inputs import Hypotheses, References, load_references, load_segments
from hopefear.api.options import check_all_taken, take
from hopefear.errors import note
from hopefear.metrics.metric import Scoring
from hopefear.metrics.results import Score
from hopefear.parallel import Workers
from hopefear.text.segments import pair_segments


def score(hypotheses: Hypotheses, references: References, **options: Any) -> Score:
    """Score hypotheses against references.

    Args:
        hypotheses: A path, a list of strings, or a mapping from ids to strings.
        references: One set in any of those forms, or a list of such sets.
        options: `metric`, `tokenize` and `keyed`; `threads` and `progress`.
    """
    scoring, workers = take(Scoring, options), take(Workers, options)
    check_all_taken(options)
    output = load_segments(hypotheses, "the hypotheses")
    sets = load_references(references, len(output.texts))
    texts, paired, ids = pair_segments(output, sets, scoring.keyed)
    if ids is not None and scoring.keyed is None and output.ids is None:
        note("each line's first word is taken for its id; --no-keyed scores it as text")
    metric = scoring.settle(texts, paired)
    return metric.score(metric.statistics(texts, np.arange(len(texts) + 1), workers))
