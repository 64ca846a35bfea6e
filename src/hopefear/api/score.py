"""`score`: one output against its references."""

import numpy as np

from hopefear.api.inputs import check_row_orders, load_output, load_references, scoring_of
from hopefear.api.verb import threads_of, verb
from hopefear.files.pairing import pair_segments
from hopefear.lists.rankings.recognising import are_rankings
from hopefear.metrics.conventions import warn_if_conventions_differ
from hopefear.metrics.custom import Measured
from hopefear.metrics.metric import Metric
from hopefear.metrics.scores import Score
from hopefear.options.scoring import ScoreArguments


@verb(ScoreArguments)
def score(arguments: ScoreArguments) -> Score:
    """Score hypotheses against references.

    `hypotheses` is a path, a list of strings, or a mapping from ids to strings. `references` is
    one set in any of those forms, or a list of such sets. `metric` may be a function of a text and
    its reference, whose mean is the score. For a ranking, `hypotheses` is a run and `references`
    are qrels, as for `tune`.
    """
    if are_rankings(arguments, arguments.hypotheses, [arguments.metric]):
        from hopefear.api.rankings import score_run

        return score_run(arguments, threads_of(arguments))
    arguments.refuse(["gain"], "goes with a metric of rankings, such as ndcg@10")
    scoring, keyed = scoring_of(arguments), arguments.keyed
    check_row_orders(arguments.hypotheses, arguments.references)
    output = load_output(arguments.hypotheses, keyed, "the hypotheses")
    sets = load_references(arguments.references, len(output.texts), keyed)
    (texts,), paired, _ = pair_segments([output], sets, keyed, arguments.lenient)
    if callable(arguments.metric):
        starts = np.arange(len(texts) + 1)
        return Score.of(*Measured.by_function(arguments.metric, texts, starts, paired))
    metric = Metric.of(scoring, texts, paired)
    warn_if_conventions_differ(metric, texts)
    return metric.score(texts, threads_of(arguments))
