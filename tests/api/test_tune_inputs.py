"""What `tune` does with gaps, orders and conventions that its readers pass on."""

import json
from pathlib import Path

import pytest
from samples import batch_line, chat

import hopefear


@pytest.mark.parametrize("ids", [[0, 1, 0, 1], [1, 1, 0, 0]])
def test_gains_per_sentence_go_by_the_ids(ids):
    ranks = [ids[:at].count(key) for at, key in enumerate(ids)]
    rows = [{"id": key, "text": f"t{x}", "f": int(x == key)} for key, x in zip(ids, ranks)]
    tuning = hopefear.tune(rows, gain=[[1, 0], [0, 1]], method="mert")
    assert (tuning.score, hopefear.rerank(rows, tuning.weights)) == (100, ["t0", "t1"])


def test_a_later_round_sets_aside_what_lacked_a_score(cli, write):
    write("first", "0 ||| x ||| f= 1 ||| 0", "1 ||| y ||| f= 1 lm= -1 ||| 0")
    write("later", "0 ||| a ||| f= 0 lm= -5 ||| 0", "1 ||| b ||| f= 0 lm= -2 ||| 0")
    write("first", Path("first").read_text() + "1 ||| b ||| f= 0 lm= -2 ||| 0")
    write("ref", "a", "b"), write("init", "f 1", "lm 1")
    decoder = (
        "cmp -s {weights} seen || test ! -e seen && cp {weights} seen && cat first || cat later"
    )
    options = {"decoder": decoder, "init": "init", "metric": "wer", "method": "mert", "rounds": 2}
    with pytest.raises(hopefear.InputError, match="line 1: lm is missing"):
        hopefear.tune(None, "ref", output="one", **options)
    tuning = hopefear.tune(None, "ref", output="two", missing="worst", **options)
    assert (tuning.score, list(tuning.problem.lists.texts)) == (0, ["a", "y", "b"])


def test_a_failed_request_gets_the_worst_gain(cli, write):
    lines = [batch_line("q1", [chat("a", [-1]), chat("b", [-2])]), {"custom_id": "q2"}]
    write("list", *(json.dumps({"response": None} | x) for x in lines))
    write("ok", "q1 1 0", "q1 2 1")
    assert cli("tune list --gain ok --feature ok=ok --missing worst --json").json["score"] == 50


def test_a_batch_does_not_pair_by_line_unless_its_ids_are_numbered(cli, write):
    write("ref", "a", "b")
    for keys in (["q10", "q9"], ["second", "first"]):
        lines = (batch_line(x, [chat("x", [-2]), chat(y, [-1])]) for x, y in zip(keys, "ba"))
        write(keys[0], *map(json.dumps, lines))
    assert cli("tune q10 --ref ref --metric wer --json").json["score"] == 0
    cli("tune second --ref ref").fails_naming("any order", "custom_id text")


def test_kaldi_word_ids_are_named(cli, write):
    write("run/words", "u-1 7 8", "u-2 7"), write("run/lm_cost", "u-1 1", "u-2 2")
    cli("tune run --ref", write("ref", "u a b")).fails_naming("int2sym.pl")
    assert cli("tune run --json --ref", write("ref", "u 7")).json["score"] == 0


@pytest.mark.parametrize("case", [str.lower, str.upper])
def test_the_metrics_conventions_reach_a_language_model(cli, write, case):
    words = ["-9\t<unk>", "-99\t<s>", "-1\t</s>", case("-1\tyes"), case("-2\tno")]
    write("lm", "\\data\\", "ngram 1=5", "", "\\1-grams:", *words, "", "\\end\\")
    write("list", "id,text", "0,No.", "0,Yes!"), write("ref", "yes")
    options = "--metric wer --lowercase --strip-punctuation --feature lm=lm -o weights --json"
    assert cli(f"tune list --ref ref {options}").json["score"] == 0
    (winner,) = hopefear.rerank("list", "weights", features={"lm": "lm"}).records
    assert (winner["text"], winner["lm"]) == ("Yes!", -2)
