"""`rerank --top`, `export` with features, and `Reranker`."""

import inspect
import json
import pickle
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import naive
import numpy as np
import pandas as pd
import pytest

import hopefear
from hopefear.options.declaring import declared
from hopefear.options.lists import RerankerArguments


def objects(outcome):
    assert outcome.status == 0, outcome.err
    return list(map(json.loads, outcome.out.splitlines()))


@pytest.mark.parametrize("top", [1, 3, 99])
def test_the_top_matches_a_stable_sort(cli, write, top):
    random = np.random.default_rng(0)
    rows = [(random.integers(12), f"t{at}", *random.integers(3, size=2)) for at in range(80)]
    write("list", "id,text,a,b", *(",".join(map(str, row)) for row in rows))
    write("weights", "a 1", "b -0.5")
    expected = []
    for key in sorted({row[0] for row in rows}):
        own = [(text, a - b / 2) for other, text, a, b in rows if other == key]
        best = sorted(enumerate(own, 1), key=lambda each: -each[1][1])[:top]
        expected += [(key, text, at, x, rank) for at, (rank, (text, x)) in enumerate(best, 1)]
    found = objects(cli(f"rerank list --weights weights --top {top}"))
    assert [tuple(each.values())[:5] for each in found] == expected
    assert list(found[0]) == ["id", "text", "place", "total", "rank", "a", "b"]
    listing = pickle.loads(pickle.dumps(hopefear.rerank("list", "weights", top=top)))
    assert (listing.records, listing.totals) == (found, [each["total"] for each in found])
    lines = cli(f"rerank list --weights weights --top {top} --output kaldi").out
    assert lines == "".join(f"{key} {text}\n" for key, text, *_ in expected)


def test_the_top_has_repeats_once_and_gaps_last(cli, write):
    rows = [(7, "gap", None), (7, None, 9), (2, "z", 0), (7, "a", 1), (7, "a", 1), (7, "b", 2)]
    write("list", *(json.dumps({"id": key, "text": text, "total": x}) for key, text, x in rows))
    write("weights", "total 2")
    found = objects(cli("rerank list --weights weights --top 9 --missing worst"))
    shown = [(x["id"], x["text"], x["total"], x.get("input.total")) for x in found]
    assert shown == [(2, "z", 0, 0), (7, "b", 4, 2), (7, "a", 2, 1), (7, "gap", None, None)]
    cli("rerank list --weights weights --top 0").fails_naming("--top", "at least 1")


def test_export_lists_features_for_every_line_as_read(cli, write):
    rows = [(1, "a b", -4, "p"), (0, "z", -1, "q"), (1, "a b", -4, "r"), (1, "c", -3, "s")]
    write("list", "id,text,lm,note", *(",".join(map(str, row)) for row in rows))
    write("am", 1, 2, 1, 4)
    found = objects(cli("export list --add words,lm/words,consensus:text --feature am=am"))
    assert [x["note"] for x in found] == list("pqrs")
    assert found[2] == {"id": 1, "text": "a b", "rank": 2, "note": "r", "lm": -4, "am": 1} | {
        "words": 2,
        "lm/words": -2,
        "consensus:text": 2 / 3,
    }
    write("weights", "lm 1", "words 3")
    found = objects(cli("export list --weights weights --add words"))
    assert [x["total"] for x in found] == [2, 2, 2, 0]


@pytest.fixture
def tuned(write):
    """Lists of records, and weights for all that a reranker has to repeat."""
    random = np.random.default_rng(0)
    write("text", *(naive.sentence(random, 9, "abcde", 1) for _ in range(200)))
    with pytest.warns(hopefear.InputWarning, match="discounts"):
        hopefear.lm("text", order=3, output="lm.arpa")
    lists = [
        [
            {"q": key, "text": naive.sentence(random, 7, ["a", "B", "c", "d", "<s>", "zz"], 1)}
            | {"system": system, "am": random.normal() if random.random() < 0.6 else None}
            for system in "xyz"
        ]
        for key in range(60)
    ]
    records = [each for own in lists for each in own]
    options = {"id": "q", "lowercase": True, "missing": "min", "normalize": "am=z-score"}
    options |= {"features": {"lm": "lm.arpa"}, "add": "lm/words,consensus@lm", "metric": "wer"}
    references = [own[random.integers(3)]["text"] for own in lists]
    weights = hopefear.tune(records, references, method="pro", **options).weights
    assert all(weights.values())
    return lists, records, weights


@pytest.mark.filterwarnings("ignore:.*differ in tags", "ignore:lm.arpa lacks")
def test_a_reranker_agrees_with_rerank_on_any_thread(tuned):
    lists, records, weights = tuned
    assert any(all(each["am"] is None for each in own) for own in lists)
    expected = hopefear.rerank(records, weights, features={"lm": "lm.arpa"}, top=3)
    reranker = hopefear.Reranker(weights, features={"lm": Path("lm.arpa")})
    Path("lm.arpa").unlink()
    assert reranker.rerank(records, top=3).records == expected.records
    assert reranker.rerank(records) == expected[::3]
    with ThreadPoolExecutor(4) as threads:
        ranked = list(threads.map(reranker.rank, lists))
    assert [text for each in ranked for text in each] == expected
    assert [x for each in ranked for x in each.totals] == expected.totals
    assert reranker.rank(pd.DataFrame(lists[0]), top=1) == expected[:1]
    assert reranker.rank({"candidates": lists[0]}) == expected[:3]
    with pytest.raises(hopefear.InputError, match="no feature lm"):
        hopefear.Reranker(weights).rank(lists[0])


def test_one_list_is_never_a_path_or_several_lists(write):
    reranker = hopefear.Reranker({"n": 1, "am": 1}, features={"n": lambda xs: list(map(len, xs))})
    texts = ["0 ||| a ||| f= 1", write("file", "x"), "b"]
    ranked = reranker.rank(texts, features={"am": [-20, 0, 9]})
    assert (ranked, ranked.totals) == (texts[::-1], [10, 4, -4])
    documents = [{"id": "d1", "text": "a", "am": 0}, {"id": "d2", "text": "b", "am": 1}]
    assert [each["input.id"] for each in reranker.rank(documents).records] == ["d2", "d1"]


def test_a_reranker_of_systems_and_one_without_weights():
    outputs = {"A": ["a b", "c"], "B": ["a x", "c d"]}
    weights = hopefear.tune(outputs, ["a x", "c d"], format="systems", metric="wer").weights
    reranker = hopefear.Reranker(weights)
    assert reranker.rank({"A": "one", "B": "two"}) == ["two", "one"]
    assert reranker.rerank(outputs) == outputs["B"]
    assert hopefear.Reranker(add="consensus:text").rank(["a", "b", "b"]) == ["b", "a"]


def test_a_reranker_s_mistakes(write):
    with pytest.raises(hopefear.InputError, match="no ARPA model, hf:MODEL or function"):
        hopefear.Reranker({"lm": 1}, features={"lm": write("scores", 1, 2)})
    with pytest.raises(hopefear.InputError, match="give `weights`, or `add` consensus"):
        hopefear.Reranker()
    reranker = hopefear.Reranker({"n": 1}, features={"n": lambda texts: [1.0, 2.0]})
    calls = {
        "one or more": lambda: reranker.rank([]),
        "`top` must be at least 1": lambda: reranker.rank(["a", "b"], top=0),
        "computes n itself": lambda: reranker.rank(["a", "b"], features={"n": [1, 2]}),
        "n must hold numbers for 3 candidates": lambda: reranker.rank(["a", "b", "c"]),
    }
    for message, call in calls.items():
        with pytest.raises(hopefear.InputError, match=message):
            call()
    assert (
        inspect.signature(hopefear.Reranker).parameters.keys() == declared(RerankerArguments).keys()
    )


def test_a_model_in_another_case_is_noticed_once(write):
    with pytest.warns(hopefear.InputWarning, match="discounts"):
        hopefear.lm(write("text", "a b"), output="lm.arpa")
    reranker = hopefear.Reranker({"lm": 1}, features={"lm": "lm.arpa"})
    reranker.rank(["A B " * 400])
    with pytest.warns(hopefear.InputWarning, match="lacks 100%"):
        reranker.rank(["A B " * 400])
    reranker.rank(["A B " * 400])
