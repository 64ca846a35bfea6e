"""`score` and `compare` on runs, against trec_eval."""

import lzma

import numpy as np
import pytest
import pytrec_eval
from runs import ORACLE, by_trec_eval, made_up, qrels_lines, run_lines

import hopefear
from hopefear import InputError, InputWarning


@pytest.mark.parametrize("metric", ORACLE)
@pytest.mark.parametrize("digits", [0, 6])
def test_metrics_equal_trec_eval_s(metric, digits):
    runs, qrels = made_up(digits, digits=digits)
    qrels["1"] = dict.fromkeys(qrels["1"], 0)
    found = hopefear.score(runs["bm25"], qrels, metric=metric)
    assert found.score == pytest.approx(by_trec_eval(runs["bm25"], qrels, metric), abs=1e-12)
    strict = hopefear.score(runs["bm25"], qrels, metric=metric, min_relevance=2).score
    assert strict == pytest.approx(by_trec_eval(runs["bm25"], qrels, metric, relevance_level=2))


def test_ties_break_by_falling_bytes_and_in_single_precision():
    names = ["a", "b", "ab", "é", "z", "Z", "10", "9", "x" * 40 + "1", "x" * 40 + "2", "x" * 7]
    run = {"q": {name: 1 + at % 3 * 1e-9 for at, name in enumerate(names)}}
    for name in names:
        qrels = {"q": {name: 1}}
        assert hopefear.score(run, qrels, metric="mrr").score == pytest.approx(
            by_trec_eval(run, qrels, "mrr")
        )


def test_real_runs(data):
    folder = data / "ranking/robust03"
    with lzma.open(folder / "qrels.xz", "rt") as file:
        qrels = pytrec_eval.parse_qrel(file)
    for path in folder.glob("*.run.xz"):
        with lzma.open(path, "rt") as file:
            run = pytrec_eval.parse_run(file)
        metrics = ["ndcg@10", "mrr", "map", "precision@5", "recall@7"]
        compared = hopefear.compare({"a": path}, folder / "qrels.xz", metrics=metrics, samples=2)
        found = [each.score for each in compared.systems["a"].values()]
        assert found == pytest.approx([by_trec_eval(run, qrels, x) for x in metrics], abs=1e-12)


def test_other_tools_names_and_a_cut_reciprocal_rank():
    run, qrels = {"q": {"a": 3, "b": 2, "c": 1}}, {"q": {"c": 1}}
    names = ["MRR@2", "RR@3", "recip_rank", "P_5", "ndcg_cut.3", "hit_rate@2", "R@3"]
    scores = [hopefear.score(run, qrels, metric=name).score for name in names]
    assert scores == pytest.approx([0, 1 / 3, 1 / 3, 0.2, 0.5, 0, 1])
    for name in ("precision", "ndcg@0"):
        with pytest.raises(InputError, match="needs a depth"):
            hopefear.score(run, qrels, metric=name)


def test_queries_on_one_side_only(cli, write):
    write("run", "1 Q0 a 1 2.0 x", "9 Q0 a 1 2.0 x")
    write("qrels", "1 0 a 1", "2 0 b 1")
    printed = cli("score run --ref qrels")
    assert printed.out.startswith("nDCG@10 1.0000  1 query ")
    assert "1 query without judgements left out: 9" in printed.err
    assert "warning: run lacks 1 query of qrels (2)" in printed.err
    assert cli("score run --ref qrels --missing worst --json").json["score"] == 0.5
    write("other", "001 0 a 1")
    cli("score run --ref other").fails_naming("no query of run is judged in other", "'1'", "'001'")
    write("other", "1 0 doc_a 1")
    assert "no document of run is judged in other" in cli("score run --ref other").err


def test_compare(cli, write):
    runs, qrels = made_up()
    write("qrels", *qrels_lines(qrels))
    for name, run in runs.items():
        write(name, *run_lines(run))
    command = "compare --ref qrels --system bm25 --system dense --system same=bm25 --samples 500"
    bm25, dense, same = cli(f"{command} --json").json["systems"]
    assert list(bm25["metrics"]) == ["nDCG@10", "MRR", "MAP"]
    assert dense["metrics"]["MAP"]["score"] == pytest.approx(
        by_trec_eval(runs["dense"], qrels, "map")
    )
    assert (dense["p"] < 0.01, same["p"]) == (True, 1)
    assert f"{dense['score']:.4f}" in cli(command).out
    cli(f"{command} --metric map,bleu").fails_naming("bleu is no metric of rankings")


def test_a_system_that_lacks_a_query_scores_0_there():
    qrels = {"1": {"a": 1}, "2": {"a": 1}, "3": {"a": 1}}
    whole, part = {"1": {"a": 1.0}, "2": {"a": 1.0}}, {"1": {"a": 1.0}}
    with pytest.warns(InputWarning, match=r"lacks 1 query that others have \(2\)"):
        compared = hopefear.compare({"a": whole, "b": [part, whole]}, qrels, metric="mrr")
    assert np.allclose(compared.systems["b"]["MRR"].runs, [0.5, 1])
