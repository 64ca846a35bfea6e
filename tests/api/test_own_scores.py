"""What users bring to rescoring: an ARPA model, a function, and answers inside their records."""

import gzip
import json
from pathlib import Path

import naive
import numpy as np
import pytest
from systems import TARGET, NaiveLm

import hopefear

QUESTIONS = [("2+2?", 4, ["5", "4"]), ("3+3?", 6, ["7", "6"])]
pytestmark = pytest.mark.filterwarnings("ignore:.*lacks")


def lm_scores(texts, path):
    winners = hopefear.rerank([[text] for text in texts], {"lm": 1}, features={"lm": path})
    return [record["lm"] for record in winners.records]


@pytest.mark.parametrize("order", [1, 2, 3, 5])
def test_an_arpa_model_scores_as_its_definition_says(write, order):
    random = np.random.default_rng(order)
    model = NaiveLm(random, order)
    model.write("lm")
    texts = [naive.sentence(random, 9, [*TARGET, "zog"]) for _ in range(150)]
    expected = pytest.approx([model.log10(text.split()) for text in texts], abs=1e-4)
    assert lm_scores(texts, "lm") == expected
    # Few texts keep few n-grams.
    assert [lm_scores([text], "lm")[0] for text in texts] == expected
    saved = Path("lm").read_text().replace("<unk>", "<UNK>").replace("\t", "  ")
    saved = saved.replace("\n-0.", "\n -0.0").replace("\n -0.0", "\n -000000000000000000000.")
    write("lm.gz", gzip.compress(f"Made by hand\n{saved}".replace("\n", "\r\n").encode()))
    assert lm_scores(texts, "lm.gz") == expected


def test_a_model_that_does_not_fit_is_named(cli, write):
    NaiveLm(np.random.default_rng(0), 2).write("lm")
    write("list", "0 ||| U V ||| f= 1 ||| 0"), write("weights", "f 1", "lm 1")
    assert "lacks 100%" in cli("rerank list --weights weights --feature lm=lm").err
    write("lm", b"mmap lm \0")
    cli("rerank list --weights weights --feature lm=lm").fails_naming("binarised", "ARPA")


@pytest.mark.parametrize("references", ["answer", "list"])
@pytest.mark.parametrize("answer", [str, int])
def test_references_within_the_records(cli, write, references, answer):
    rows = (
        {"prompt": prompt, "answer": answer(right), "response": text, "reward": at}
        for prompt, right, texts in QUESTIONS
        for at, text in enumerate(texts)
    )
    write("list", *map(json.dumps, rows))
    for grouping in ("--id prompt", "--per-sentence 2"):
        tuning = cli(f"tune list {grouping} --ref {references} --metric ser --json").json
        assert (tuning["start"], tuning["score"], list(tuning["weights"])) == (100, 0, ["reward"])


def test_json_references_need_a_known_field(cli, write):
    write("hyp", "4", "7")
    write("ref", *(json.dumps({"prompt": x, "solution": y}) for x, y, _ in QUESTIONS))
    assert cli("score hyp --ref ref --metric ser --json").json["score"] == 50
    write("ref", *(json.dumps({"prompt": x, "key": y}) for x, y, _ in QUESTIONS))
    cli("score hyp --ref ref").fails_naming("ref is JSON", "prompt, key", "--no-keyed")
    assert cli("score ref --ref ref --no-keyed --metric ser --json").json["score"] == 0


def test_a_function_is_a_metric_for_every_command(cli, write):
    write(
        "own.py",
        "def near(text, reference):",
        "    return 1 / (1 + abs(int(text) - int(reference)))",
    )
    write("ref", "4", "6"), write("one", "5", "7"), write("two", "4", "7")
    write("list", "id,text,f", "0,5,1", "0,4,0", "1,7,1", "1,6,0")
    options = "--ref ref --metric own.py:near --json"
    assert cli(f"score two {options}").json["score"] == 75
    assert cli(f"tune list {options}").json["score"] == 100
    for more, names in (("", ["near"]), ("--metric wer", ["near", "WER", "length"])):
        other = cli(f"compare --system one --system two {options} {more}").json["systems"][1]
        assert (other["difference"], list(other["metrics"])) == (25, names)
    assert other["metrics"]["length"]["score"] == 100
    with pytest.raises(hopefear.InputError, match="sentence 1, 'a'"):
        hopefear.score(["a"], ["a"], metric=lambda *_: float("nan"))


def test_export_gives_a_scorer_the_other_fields(write):
    write("list", json.dumps({"prompt": "2+2?", "responses": ["5"], "reward": [1]}))
    record = hopefear.export("list").records[0]
    assert record.items() >= {"id": 0, "text": "5", "rank": 1, "prompt": "2+2?"}.items()
