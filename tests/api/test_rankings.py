"""Runs in every form, from reading to the ranking that is written."""

import json
import pickle
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest
import pytrec_eval
from runs import by_trec_eval, made_up, qrels_lines, rank_fusion, records_of, run_lines

import hopefear
from hopefear import InputError, InputWarning

RUNS, QRELS = made_up(queries=20, documents=30)
RECORDS = records_of(RUNS, QRELS)
TUNE = "tune dev.bm25.run dev.dense.run --ref qrels"


@pytest.fixture(scope="module")
def tuned():
    return hopefear.tune(RUNS, QRELS)


@pytest.fixture
def files(write):
    for name, run in RUNS.items():
        write(f"dev.{name}.run", *run_lines(run))
        write(f"test.{name}.run", *run_lines(run))
    write("qrels", *qrels_lines(QRELS))


@pytest.mark.usefixtures("files")
def test_from_runs_to_a_run(cli, tuned):
    result = cli(f"{TUNE} -o w --json --report r.html").json
    assert (result["metric"], result["weights"]) == ("nDCG@10", dict(tuned.weights))
    assert result["verdict"].count("reciprocal rank fusion") == 1
    assert "queries got better" in Path("r.html").read_text()
    printed = cli("rerank test.dense.run test.bm25.run --weights w --top 10 --output trec").out
    assert [line.split()[3] for line in printed.splitlines()[:11]] == [*"123456789", "10", "1"]
    run = pytrec_eval.parse_run(printed.splitlines())
    assert by_trec_eval(run, QRELS) == pytest.approx(result["score"])
    listed = cli("rerank test.bm25.run test.dense.run --weights w --output jsonl").out
    first = json.loads(listed.splitlines()[0])
    assert (first["place"], first["total"]) == (1, pytest.approx(run["1"][first["doc_id"]]))
    assert first["dense"] == RUNS["dense"]["1"][first["doc_id"]]
    Path("out.jsonl").write_text(listed)
    assert (
        cli("score out.jsonl --ref qrels --metric ndcg@10 --json").json["score"] == result["score"]
    )


@pytest.mark.usefixtures("files")
def test_runs_without_weights_are_fused_by_rank(cli):
    printed = cli("rerank dev.bm25.run dev.dense.run --rrf-k 5").out
    run, expected = pytrec_eval.parse_run(printed.splitlines()), rank_fusion(RUNS, 5)
    assert all(run[query] == pytest.approx(expected[query]) for query in expected)


def long_records():
    return [
        {"qid": int(query), "docno": name, "retriever": retriever, "rank": at, "score": score}
        for query in QRELS
        for retriever, run in RUNS.items()
        for at, (name, score) in enumerate(run[query].items())
    ]


def saved(name, save):
    save(name)
    return name


FORMS = {
    "records": lambda: RECORDS,
    "frame": lambda: pd.DataFrame(RECORDS),
    "absent fields": lambda: [{x: y for x, y in row.items() if y is not None} for row in RECORDS],
    "long": long_records,
    "csv": lambda: saved("a.csv", lambda x: pd.DataFrame(RECORDS).to_csv(x)),
    "spreadsheet": lambda: saved(
        "a.csv", lambda x: pd.DataFrame(RECORDS).to_csv(x, sep=";", decimal=",", na_rep="NA")
    ),
    "parquet": lambda: saved("a.parquet", pd.DataFrame(RECORDS).to_parquet),
    "jsonl": lambda: saved(
        "a.jsonl", lambda x: Path(x).write_text("\n".join(map(json.dumps, RECORDS)))
    ),
    "nested": lambda: [
        {
            "qid": x,
            "hits": [
                {"id": y["doc_id"], **{z: y[z] for z in RUNS}}
                for y in RECORDS
                if y["query_id"] == x
            ],
        }
        for x in QRELS
    ],
    "json runs": lambda: [
        saved(
            f"{x}.json",
            lambda path: Path(path).write_text(json.dumps(RUNS[Path(path).stem], indent=1)),
        )
        for x in RUNS
    ],
    "a frame each": lambda: {
        name: part.drop(columns="retriever")
        for name, part in pd.DataFrame(long_records()).groupby("retriever")
    },
    "pairs": lambda: {x: {y: list(z.items()) for y, z in run.items()} for x, run in RUNS.items()},
}


@pytest.mark.usefixtures("write")
@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same(form, tuned):
    tuning = hopefear.tune(FORMS[form](), QRELS, metric="ndcg@10")
    assert dict(tuning.weights) == pytest.approx(dict(tuned.weights))
    assert hopefear.rerank(FORMS[form](), tuned.weights) == hopefear.rerank(RUNS, tuned.weights)


def test_objects_like_ranx_s_runs(tuned):
    runs = [
        SimpleNamespace(name=name, to_dict=run.copy, get_doc_ids_and_scores=None)
        for name, run in RUNS.items()
    ]
    for given in runs, dict(zip(RUNS, runs)):
        assert dict(hopefear.tune(given, QRELS).weights) == dict(tuned.weights)


def test_forms_of_qrels(write):
    rows = [(x, name, grade) for x, found in QRELS.items() for name, grade in found.items()]
    tabbed = ["\t".join(map(str, row)) for row in rows]
    forms = [
        write("beir.tsv", "query-id\tcorpus-id\tscore", *tabbed),
        write("bare.tsv", *tabbed),
        write("twice", "# judged in May", *qrels_lines(QRELS), *qrels_lines(QRELS)),
        write("qrels.json", json.dumps(QRELS)),
        pd.DataFrame(rows, columns=["qid", "docno", "label"]),
    ]
    expected = pytest.approx(by_trec_eval(RUNS["bm25"], QRELS))
    assert [hopefear.score(RUNS["bm25"], x).score for x in forms] == [expected] * len(forms)
    assert hopefear.score({"q": ["a", "b"]}, {"q": {"b"}}, metric="mrr").score == 0.5


def test_labels_within_the_records():
    renamed = [{"stars" if x == "label" else x: y for x, y in row.items()} for row in RECORDS]
    renamed += [{"query_id": "unjudged", "doc_id": "a", "bm25": 1.0, "dense": 1.0, "stars": None}]
    by_name, usual = hopefear.tune(renamed, gain="stars"), hopefear.tune(RECORDS)
    assert dict(by_name.weights) == dict(usual.weights)
    assert (list(usual.weights)[:2], usual.oracle.score) == (["bm25", "dense"], pytest.approx(1))
    best = hopefear.rerank(renamed, by_name.weights, top=1).records[0]
    assert best["stars"] == QRELS["1"][best["doc_id"]]
    with pytest.raises(InputError, match="no relevance labels"):
        hopefear.tune(renamed)
    with pytest.raises(InputError, match="line 1: label is 'Exact'"):
        hopefear.tune([RECORDS[0] | {"label": "Exact"}])


def test_svmlight(cli, write):
    write(
        "a",
        "# logged",
        "2 qid:7 1:1 3:0.5 # docid = x inc = 1",
        "0 qid:7 2:4 #docid=y",
        "",
        "1 qid:3 3:1e-1",
    )
    ranked = hopefear.rerank("a", {"1": 1, "2": 1, "3": 2, "9": 5})
    assert (ranked.ids, ranked, ranked.totals) == (["3", "7", "7"], ["5", "y", "x"], [0.2, 4, 2])
    assert hopefear.score(ranked, "a", metric="mrr").score == 0.75
    assert cli("tune a --json").json["score"] == 1
    write("b", "1 qid:1 1:2 # 7555 rambo", "0 qid:1 1:3 # 1370 rambo")
    write("c", "1 qid:1 1:2 # seen twice", "0 qid:1 1:3 # seen once")
    assert [hopefear.rerank(x, {"1": 1}) for x in "bc"] == [["1370", "7555"], ["2", "1"]]
    for line, problem in [
        ("1 1:2", "qid:QUERY"),
        ("1 qid:1 1:nan", "'nan'"),
        ("1 qid:1 1 2", "qid:QUERY"),
        ("1 qid:1 99999:2", "2,000"),
    ]:
        cli("tune", write("bad", "0 qid:1 1:1", line)).fails_naming("bad, line 2", problem)


def test_distances_are_found_and_remembered(tuned, caplog):
    negated = {x: {name: -score for name, score in y.items()} for x, y in RUNS["dense"].items()}
    runs = RUNS | {"dense": negated}
    tuning = hopefear.tune(runs, QRELS)
    assert tuning.weights.settings["distances"] == ["dense"]
    assert dict(tuning.weights) == dict(tuned.weights)
    assert hopefear.rerank(runs, tuning.weights) == hopefear.rerank(RUNS, tuned.weights)


def test_runs_of_ranks_alone(write):
    for name, run in RUNS.items():
        ranked = ((x, enumerate(found, 1)) for x, found in run.items())
        write(f"{name}.tsv", *(f"{x}\t{doc}\t{at}" for x, hits in ranked for at, doc in hits))
    tuning = hopefear.tune(["bm25.tsv", "dense.tsv"], QRELS, metric="ndcg@10")
    assert dict(tuning.weights) == dict(hopefear.tune(RUNS, QRELS, fusion="ranks").weights)


def test_weights_by_hand_apply_to_scores_as_they_are():
    runs = {"a": {"q": {"x": 10.0, "y": 6.0, "w": 2.0}}, "b": {"q": {"z": 0.5}}}
    raw = hopefear.rerank(runs, {"a": 1, "b": 2})
    assert raw.as_run() == {"q": {"x": 11, "y": 7, "z": 3, "w": 3}}
    scaled = hopefear.rerank(runs, {"a": 1, "b": 2}, normalize="min-max")
    assert (scaled, scaled.totals) == (["z", "x", "y", "w"], [2, 1, 0.5, 0])
    started = hopefear.tune(runs, {"q": {"y": 1, "z": 0}}, init={"a": 1, "b": 2}, metric="mrr")
    assert started.start.score == 0.5


def test_the_written_order_survives_single_precision():
    ranked = hopefear.rerank(
        {"q": {name: 1 - at * 1e-12 for at, name in enumerate("acbd")}}, {"score": 1}
    )
    run = pytrec_eval.parse_run(ranked.formatted().splitlines())
    assert [by_trec_eval(run, {"q": {x: 1}}, "mrr") for x in "acbd"] == [1, 1 / 2, 1 / 3, 1 / 4]
    assert pickle.loads(pickle.dumps(ranked)).as_run() == run


def test_reranker(tuned):
    reranker, expected = (
        hopefear.Reranker(tuned.weights),
        hopefear.rerank(RUNS, tuned.weights, top=5),
    )
    found = {name: run["1"] for name, run in RUNS.items()}
    forms = [
        found,
        {name: list(hits.items()) for name, hits in found.items()},
        {name: [{"_id": x, "_score": y} for x, y in hits.items()] for name, hits in found.items()},
        {
            name: [SimpleNamespace(docid=x, score=y) for x, y in z.items()]
            for name, z in found.items()
        },
        [row for row in RECORDS if row["query_id"] == "1"],
        [list(hits.items()) for hits in found.values()],
        {name: zip(hits, hits.values()) for name, hits in found.items()},
        {name: pd.Series(hits) for name, hits in found.items()},
        {x: pd.DataFrame({"id": list(y), "score": y.values()}) for x, y in found.items()},
    ]
    for form in forms:
        ranked = reranker.rank(form, top=5)
        assert (ranked, ranked.totals) == (expected[:5], expected.totals[:5])
    assert reranker.rerank(RUNS, top=5) == expected
    assert reranker.rank(found | {"dense": None}) == list(found["bm25"])
    assert reranker.rank({"bm25": [], "dense": []}) == reranker.rank([]) == []
    by_hand = hopefear.Reranker({"bm25": 1, "dense": 0})
    assert by_hand.rank(found, top=3) == list(found["bm25"])[:3]
    assert hopefear.Reranker(fusion="ranks").rank({"a": ["x", "y"], "b": ["y"]}) == ["y", "x"]
    for wrong, problem in [
        ({"bm25": found["bm25"]}, "dense is missing"),
        (found | {"splade": []}, "no weight for splade"),
        (found | {"bm25": ["a", "b"]}, "give ids with scores"),
        (found | {"bm25": [("a", 1.0), ("a", 2.0)]}, "'a'.* is listed twice"),
        (found | {"bm25": [("a", float("nan"))]}, "not a finite number"),
    ]:
        with pytest.raises(InputError, match=problem):
            reranker.rank(wrong)


@pytest.mark.usefixtures("files")
@pytest.mark.parametrize(
    ("name", "line", "problem"),
    [
        ("dev.bm25.run", run_lines(RUNS["bm25"])[0], "of query 1 is listed twice"),
        ("dev.bm25.run", "1 Q0 new 1 nan tag", "the score is 'nan'"),
        ("dev.bm25.run", "1 Q0 a name 1 2.5 tag", "expected 6 fields"),
        ("qrels", qrels_lines(QRELS)[0][:-1] + "7", "judged twice"),
        ("qrels", "1 0 new yes", "the grade is 'yes'"),
    ],
)
def test_a_bad_line_is_named(cli, name, line, problem):
    lines = [*Path(name).read_text().splitlines(), line]
    Path(name).write_text("\n".join(lines))
    cli(TUNE).fails_naming(f"{name}, line {len(lines)}", problem)


@pytest.mark.usefixtures("files")
def test_inputs_that_do_not_match(cli, write):
    write("other", "q1 0 a 1")
    cli("tune dev.bm25.run --ref other").fails_naming("no query of dev.bm25.run", "'q1'")
    write("other", "1 0 a 1")
    cli("tune dev.bm25.run --ref other").fails_naming("no document of dev.bm25.run", "'a'")
    cli("tune qrels --ref dev.bm25.run --metric map").fails_naming("dev.bm25.run, line 1", "grade")
    cli("tune dev.bm25.run", write("empty"), "--ref", "qrels").fails_naming("empty is empty")
    cli(f"{TUNE} --metric bleu").fails_naming("--metric ndcg@10")
    cli(f"{TUNE} --metric map --add rank").fails_naming("--add is for lists of texts")
    cli(f"{TUNE} --distances knn").fails_naming("--distances knn", "bm25, dense")
    cli(f"{TUNE} -o w")
    cli("rerank test.bm25.run --weights w").fails_naming("dense is missing")


def test_a_run_that_lacks_a_query_found_nothing_there():
    runs = RUNS | {"dense": {x: found for x, found in RUNS["dense"].items() if x != "2"}}
    runs["bm25"] = runs["bm25"] | {"unjudged": {"a": 1.0}}
    with pytest.warns(InputWarning, match=r"dense has nothing for 1 of the 20 queries \(2\)"):
        tuning = hopefear.tune(runs, QRELS | {"unasked": {"a": 1}})
    assert tuning.start.score == pytest.approx(by_trec_eval(rank_fusion(runs), QRELS))


def test_a_run_with_other_ids_draws_a_warning():
    other = {
        x: {f"doc_{name}": y for name, y in found.items()} for x, found in RUNS["bm25"].items()
    }
    with pytest.warns(InputWarning, match="no document of bm25 is judged.*'doc_d"):
        hopefear.tune(RUNS | {"bm25": other}, QRELS)


def test_texts_that_mention_documents_are_no_rankings(write):
    assert (
        hopefear.score(write("a", "did the query pid"), write("b", "did the query pid")).score
        == 100
    )
    record = {"id": 1, "doc_id": 7, "source": "x" * 5000, "mt": [{"text": "a", "lm": 1.0}]}
    for lists in [record], write("c", json.dumps(record)):
        assert hopefear.rerank(lists, {"lm": 1}) == ["a"]


@pytest.mark.usefixtures("files")
def test_runs_of_several_formats_are_named_without_them(cli, write, tuned):
    write("dense.json", json.dumps(RUNS["dense"]))
    write("bm25.trec", *run_lines(RUNS["bm25"]))
    weights = cli("tune dense.json bm25.trec --ref qrels --json -o w").json["weights"]
    assert weights.keys() == tuned.weights.keys()
    # Where its file's name has no weight, a run goes by its tag.
    write("new", *run_lines(RUNS["bm25"], "bm25"))
    assert (
        cli("rerank dense.json new --weights w").out
        == cli("rerank dense.json bm25.trec --weights w").out
        != ""
    )


def test_scores_that_rise_draw_a_warning():
    rising = {"q": {f"d{at}": float(at) for at in range(10)}}
    with pytest.warns(InputWarning, match="knn rise down each list.*`distances`"):
        assert hopefear.rerank({"knn": rising})[0] == "d9"
    assert hopefear.rerank({"knn": rising}, distances="knn")[0] == "d0"
    with pytest.warns(InputWarning, match="rise down each list.*negate"):
        hopefear.score(rising, {"q": {"d0": 1}})


def test_fields_that_rank_nothing_do_not_weaken_the_start():
    extra = [
        x | {"user": int(x["query_id"]) % 8, "length": 3, "new": len(x["doc_id"]) % 2}
        for x in RECORDS
    ]
    tuning = hopefear.tune(extra, QRELS)
    assert tuning.start.score == pytest.approx(by_trec_eval(rank_fusion(RUNS), QRELS))
    assert list(tuning.weights) == [
        *("bm25", "dense", "length", "new"),
        *("bm25.rrf", "dense.rrf", "bm25.squared", "dense.squared"),
    ]
    assert tuning.grouped_by == ["user"]
    assert hopefear.score(hopefear.rerank(extra, tuning.weights), QRELS).score == tuning.score


def test_a_run_that_was_left_out_needs_no_weight():
    weights = hopefear.tune(RUNS, QRELS, fields="dense").weights
    assert hopefear.rerank(RUNS, weights, top=1) == [next(iter(x)) for x in RUNS["dense"].values()]


def test_a_square_is_of_the_min_max_score():
    runs = {"bm25": {"q": {"a": 9.0, "b": 7.0, "c": 5.0}}, "dense": {"q": {"d": 1.0}}}
    weights = {"bm25.squared": 1, "dense": 0.1}
    ranking = hopefear.rerank(runs, weights, normalize="min-max", output="trec")
    assert dict(zip(ranking, ranking.totals)) == {"a": 1, "b": 0.25, "d": 0.1, "c": 0}
    with pytest.raises(hopefear.InputError, match="square of a min-max score"):
        hopefear.rerank(runs, weights, output="trec")
