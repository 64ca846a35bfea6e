"""The verbs on rankings: from runs and qrels to a problem, a listing, a score or a comparison."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from hopefear.api.verb import threads_of
from hopefear.errors import InputError, counted, listed, warn
from hopefear.files.grouping import group_label, group_values, numbered_groups
from hopefear.files.lines import is_path
from hopefear.learners.methods import check_ranks
from hopefear.lists.arrays import is_frame
from hopefear.lists.groups import may_group
from hopefear.lists.listing import Listing
from hopefear.lists.rankings.fusion import Fusion, rising
from hopefear.lists.rankings.judgements import Judged, Qrels
from hopefear.lists.rankings.mappings import is_by_query
from hopefear.lists.rankings.problem import ranking_problem
from hopefear.lists.rankings.ranking import check_fit, list_rankings, scores_named
from hopefear.lists.rankings.sources import Reader
from hopefear.lists.reading import ReaderOptions
from hopefear.lists.settings import recalled_options
from hopefear.lists.weights import Weights
from hopefear.metrics.comparison import Comparison, compare_measured
from hopefear.metrics.custom import Measured
from hopefear.metrics.ranking import (
    SCORER,
    USUAL_METRIC,
    RankingMetric,
    as_trec_eval_reads,
    value_statistics,
    values_of,
)
from hopefear.metrics.scores import Score
from hopefear.options.declaring import Arguments
from hopefear.options.scoring import (
    RANKING_METRICS,
    CompareArguments,
    ScoreArguments,
    SignificanceOptions,
)
from hopefear.options.tuning import TuneArguments
from hopefear.runtime.arrays import longest_row
from hopefear.runtime.parallel import Workers
from hopefear.tuning.learning import Request
from hopefear.tuning.results import Tuning
from hopefear.tuning.with_lists import tune_problem

_OF_TEXTS = (
    "per_sentence", "categorical", "add", "zero_if_absent", "source", "loss", "lowercase",
    "strip_punctuation", "spaces", "tokenize", "keyed", "sentence_gain",
)  # fmt: skip
_COMPARED = (USUAL_METRIC, "mrr", "map")


def tune_rankings(arguments: TuneArguments, request: Request, reading: ReaderOptions) -> Tuning:
    check_options(arguments)
    check_ranks(request.method, request.learner)
    metric = _metric(arguments.metric, arguments.min_relevance)
    gain, group, init = arguments.gain, arguments.group, request.init
    if not (gain is None or isinstance(gain, str)):
        raise InputError("for rankings, --gain names the field that holds the grades")
    reading = replace(reading, ignore=[*reading.ignore, *request.objective.fields], tunes=True)
    reader = Reader(reading, request.workers, gain)
    qrels = None if arguments.references is None else _qrels(arguments.references, reader)
    reader = replace(reader, keeps=lambda name: may_group(name) or name == str(group))
    judged = _chosen(Judged.read(arguments.nbest, qrels, reader, scores_named(init)), reading)
    kinds, source = judged.kinds, judged.lists.source
    fusion = Fusion.recalled(arguments, init, reading.normalize).settled(kinds, init is not None)
    may_turn = init is None and "distances" not in arguments.given
    problem, fusion = ranking_problem(judged, metric, fusion, may_turn, request.workers)
    del judged  # its scores are a second copy
    names = problem.pool.features.names
    if init is not None:
        init = init.updated({name: 0.0 for name in names if name not in init})
        check_fit(init, names, kinds, source, reader)
    fields = {name: getattr(reading, name) for name in ("id", "text") if getattr(reading, name)}
    fields |= {} if reading.fields is None else {"fields": list(reading.fields)}
    fields |= {"ignore": [gain]} if gain else {}
    settings = {**fields, **fusion.settings, "requires": list(names)}
    problem = replace(problem, pool=replace(problem.pool, settings=settings))
    return tune_problem(problem, init, request)


class Fuser(NamedTuple):
    """Weights for rankings, with how to read and fuse the runs that they apply to."""

    reader: Reader
    fusion: Fusion

    @classmethod
    def of(cls, arguments: Arguments, weights: Weights | None) -> "Fuser":
        check_options(arguments)
        reading = replace(recalled_options(arguments, weights), reranks=True)
        fusion = Fusion.recalled(arguments, weights, reading.normalize)
        return cls(Reader(reading, threads_of(arguments)), fusion)

    def rerank(self, runs: Any, top: int | None, layout: str | None = None) -> Listing:
        return list_rankings(runs, self.reader, self.fusion, top, layout)

    def rank(self, found: Any, top: int | None) -> Listing:
        """Take one query's records, or what each retriever found for it."""
        if is_path(found):
            raise InputError("`rank` takes a list from each retriever, by name, or records")
        if not (is_frame(found) or isinstance(found, Mapping)):
            found = list(found)
            if found and all(isinstance(each, list | tuple) for each in found):
                found = _by_position(found, scores_named(self.reader.reading.weights))
        if isinstance(found, Mapping):
            found = {name: _as_run(hits) for name, hits in found.items()}
        reading = replace(self.reader.reading, is_one_list=True)
        reader = Reader(reading, Workers(1))
        return list_rankings(found, reader, self.fusion, top, "jsonl")


def _by_position(lists: list[Any], names: list[str]) -> dict[str, Any]:
    """Lists without names are in the order of the weights."""
    if names and len(names) != len(lists):
        raise InputError(f"pass a list for each of {listed(names, 20)}, not {len(lists)}")
    return dict(zip(names or (f"run{at + 1}" for at in range(len(lists))), lists))


def _as_run(hits: Any) -> Any:
    if is_frame(hits):
        return hits
    if isinstance(hits, str) or not isinstance(hits, Iterable | None):
        raise InputError(f"what a retriever found must be a list, not {type(hits).__name__}")
    if hits is None or isinstance(hits, Mapping):
        return {"0": hits or {}}
    return {"0": list(hits.items() if hasattr(hits, "items") else hits)}


def score_run(arguments: ScoreArguments, workers: Workers) -> Score:
    check_options(arguments)
    metric = _metric(arguments.metric, arguments.min_relevance)
    reader = Reader(ReaderOptions(), workers, arguments.gain)
    qrels = _qrels(arguments.references, reader)
    source, (values,) = _values(arguments.hypotheses, qrels, [metric], reader)
    lacking = [key for key in qrels.numbers if key not in values]
    if lacking and not arguments.lenient:
        warn(
            f"{source} lacks {counted(len(lacking), 'query')} of {qrels.source} "
            f"({listed(lacking)}); as in trec_eval, the mean is over the other {len(values):,}. "
            "To count those as 0, pass --missing worst"
        )
    found = [*values.values(), *[0] * len(lacking) * arguments.lenient]
    return Score.of(metric.label, metric.signature, SCORER, value_statistics(np.array(found)))


def compare_runs(arguments: CompareArguments, names: Sequence[Any], workers: Workers) -> Comparison:
    """All systems are measured on the same queries: the judged ones that any of them has."""
    check_options(arguments)
    metrics = list(dict.fromkeys(_metric(x, arguments.min_relevance) for x in names or _COMPARED))
    reader = Reader(ReaderOptions(), workers, arguments.gain)
    qrels = _qrels(arguments.references, reader)
    systems = {name: _runs_of(given) for name, given in arguments.systems.items()}
    runs = [_values(run, qrels, metrics, reader) for each in systems.values() for run in each]
    answered = {key for _, values in runs for key in values[0]}
    ids = [key for key in qrels.numbers if arguments.lenient or key in answered]
    for source, values in () if arguments.lenient else runs:
        if lacking := [key for key in ids if key not in values[0]]:
            count = counted(len(lacking), "query")
            warn(f"{source} lacks {count} that others have ({listed(lacking)}), and scores 0 there")
    measured = []
    for at, metric in enumerate(metrics):
        table = np.array([values[at].get(key, 0) for key in ids for _, values in runs])
        measured.append(Measured(metric.label, metric.signature, SCORER, value_statistics(table)))
    group, test = arguments.group, arguments.part(SignificanceOptions)
    groups = None if group is None else numbered_groups(group_values(group, len(ids), ids))
    sizes = {name: len(each) for name, each in systems.items()}
    comparison = compare_measured(sizes, measured, {}, groups, group_label(group), test, workers)
    return replace(comparison, of_rankings=True)


def check_options(arguments: Arguments) -> None:
    arguments.refuse(_OF_TEXTS, "is for lists of texts, not for rankings")
    if "features" in arguments.given:
        raise InputError("for rankings, give further scores as another run, not with --feature")


def _metric(name: Any, least: float | None) -> RankingMetric:
    if (metric := RankingMetric.parse(name or USUAL_METRIC, least)) is None:
        raise InputError(
            f"{getattr(name, '__name__', name)} is no metric of rankings; choose from "
            f"{', '.join(RANKING_METRICS)}"
        )
    return metric


def _qrels(references: Any, reader: Reader) -> Qrels:
    """The runs' format says nothing of the qrels'."""
    reading = replace(reader.reading, format=None, fields=None, weights=None)
    return Qrels.read(references, replace(reader, reading=reading))


def _chosen(judged: Judged, reading: ReaderOptions) -> Judged:
    if reading.fields is None:
        return judged
    features = judged.lists.features
    if unknown := [name for name in reading.fields if name not in features.names]:
        known = listed(features.names, 20)
        raise InputError(f"{judged.lists.source} has no feature {listed(unknown)} among {known}")
    features = features.keeping(np.isin(list(features.names), list(reading.fields)))
    kinds = {name: judged.kinds[name] for name in features.names}
    return judged._replace(lists=replace(judged.lists, features=features), kinds=kinds)


def _runs_of(given: Any) -> list[Any]:
    """A system has one run, or a list of them."""
    is_several = isinstance(given, list | tuple) and not isinstance(given, Listing) and given
    if is_several and (
        is_path(given[0]) or not isinstance(given[0], Mapping) or is_by_query(given[0])
    ):
        return list(given)
    return [given]


def _values(
    run: Any, qrels: Qrels, metrics: Sequence[RankingMetric], reader: Reader
) -> tuple[str, list[dict[str, int]]]:
    """The run's name, and for each metric the value of each of its judged queries."""
    judged = Judged.read(run.as_run() if isinstance(run, Listing) else run, qrels, reader)
    lists, names = judged.lists, judged.lists.features.names
    if (name := "total" if "total" in names else names[0] if len(names) == 1 else None) is None:
        raise InputError(
            f"a run has one score, but {lists.source} has {listed(names, 20) or 'none'}; weigh "
            "them with `rerank` first"
        )
    if np.isnan(judged.grades).all():
        warn(judged.mismatch(lists.source))
    if name in judged.rising:
        warn(f"{rising(lists.source)}; if lower is better, negate them")
    scores = as_trec_eval_reads(lists.features.dense[names.index(name)])
    measures = ((judged.shares(x), x.measure(longest_row(lists.starts))) for x in metrics)
    values = (values_of(scores, shares, lists.starts, measure) for shares, measure in measures)
    return lists.source, [dict(zip(lists.ids, each.tolist())) for each in values]
