"""`tune`: from n-best lists and references to weights."""

from functools import partial
from typing import Any

from hopefear.api.inputs import References, load_references, paths_in
from hopefear.api.nbest_inputs import Nbest, WeightsLike, load_lists, load_weights
from hopefear.api.starting import Beginning, Fix, begin
from hopefear.arrays import Floats
from hopefear.errors import check_at_least, check_choice, warn
from hopefear.metrics.checks import warn_if_misaligned
from hopefear.metrics.metric import Metric
from hopefear.metrics.results import Score
from hopefear.nbest.pool import Pool
from hopefear.nbest.weight_files import write_weights
from hopefear.nbest.weights import match_names
from hopefear.parallel import Workers
from hopefear.report.tuning import Tuning
from hopefear.text.files import FilePath
from hopefear.text.output import check_writable
from hopefear.text.segments import pair_with_lists
from hopefear.tuners.envelope import PoolSpace
from hopefear.tuners.line_search import Smoothing
from hopefear.tuners.mert import MertSettings, mert


def tune(
    nbest: Nbest,
    references: References,
    *,
    output: FilePath | None = None,
    features: Any = None,
    format: str | None = None,
    keyed: bool | None = None,
    metric: str = "bleu",
    tokenize: str | None = None,
    method: str = "mert",
    init: WeightsLike | None = None,
    fix: Fix = (),
    restarts: int = 20,
    restart_from: str = "walk",
    directions: int | None = None,
    smooth: int = 0,
    smooth_by: str = "mean",
    seed: int = 0,
    threads: int | None = None,
    progress: bool = False,
) -> Tuning:
    """Learn the weights under which the lists' best candidates score best.

    Args:
        nbest: A path or several, which are pooled; a list of `|||` lines or of dictionaries; or,
            with `features`, a list of texts for each sentence.
        references: As for `score`, with `keyed`, `metric` and `tokenize`.
        output: Where to write the weights.
        features: Scores for texts in memory: an array with a row per candidate, an array per
            sentence, or a mapping from names to either.
        format: The files' format. By default, told from the content.
        method: The learner.
        init: Weights to start from, as for `rerank`.
        fix: Features to hold: `NAME` or `NAME=VALUE` strings, or a mapping from names to values.
        restarts: MERT's starting points beside the first.
        restart_from: `walk` draws a fifth of them uniformly and walks to the rest; `uniform`
            draws them all.
        directions: Random directions that MERT searches per round, beside the axes.
        smooth: Judge each plateau with this many neighbours on each side.
        smooth_by: Take their `mean` or their `min`.
        seed: The same seed gives the same weights, on any number of threads.
        threads: By default, every core.
        progress: Show long work on stderr.
    """
    check_choice("method", method, ["mert"])
    check_at_least("--seed", seed, 0)
    settings = MertSettings(restarts, restart_from, directions, Smoothing(smooth, smooth_by))
    workers = Workers(threads, progress)
    if output is not None:
        check_writable(output, paths_in(nbest, references, init))

    given = None if init is None else load_weights(init)
    lists = load_lists(nbest, features, format, workers)
    if given is not None:
        given, lists = match_names(given, lists)
    sets = load_references(references, len(lists.ids))
    paired = [pair_with_lists(each, lists.ids, lists.source, keyed) for each in sets]
    measure = Metric.named(metric, lists.texts, paired, tokenize)
    beginning = begin(lists, lists.features.spreads(lists.starts), given, fix)
    statistics = measure.statistics(lists.texts, lists.starts, workers)
    pool = Pool(lists.features, lists.starts, statistics, measure.scorer)
    baseline = pool.starts[:-1] if given is None else pool.choose(beginning.start.weights)
    warn_if_misaligned(measure, lists.texts.take(baseline))

    weights = beginning.start.weights
    if obstacle := _obstacle(pool, beginning):
        warn(f"tuning cannot distinguish the candidates: {obstacle}. The weights are not tuned")
    else:
        learnt = mert(partial(PoolSpace, pool), beginning.start, settings, seed, workers)
        weights = _on_the_right_scale(pool, beginning, learnt)
        if not beginning.start.size(weights):
            warn("no weights beat the order that the lists came in, so all are left at 0")

    chosen = pool.choose(weights)
    start, tuned, oracle = (
        Score.of(measure, statistics[rows])
        for rows in (baseline, chosen, pool.oracle([baseline, chosen]))
    )
    if given is None and pool.scorer.sign * (tuned.score - start.score) < 0:
        warn(
            "no weights were found that do as well as each list's first candidate; the lists "
            "seem to be ranked by a score that is not among their features"
        )
    result = Tuning(
        beginning.weights.updated(dict(zip(pool.features.names, weights.tolist()))),
        start,
        tuned,
        oracle,
        None if obstacle else method,
        len(statistics),
        lists.duplicates,
        beginning.untuned,
    )
    if output is not None:
        write_weights(result.weights, output)
    return result


def _obstacle(pool: Pool, beginning: Beginning) -> str | None:
    differences = pool.statistics[1:] != pool.statistics[:-1]
    differences[pool.starts[1:-1] - 1] = False
    if not differences.any():
        return "within each list, all have the same score under the metric"
    if not beginning.start.spreads.any():
        return "within each list, all have the same features"
    return None if len(beginning.start.free) else "every feature that varies is fixed"


def _on_the_right_scale(pool: Pool, beginning: Beginning, learnt: Floats) -> Floats:
    """Rescaling rounds, which can tip a near tie; the score counts for more than the scale."""
    rescaled = beginning.rescaled(learnt)
    return rescaled if pool.gain(rescaled) >= pool.gain(learnt) else learnt
