"""What language models and neural translators hand over: batches, steps, tokens and bare lines."""

import json
from types import SimpleNamespace

import pytest
from samples import batch_line, chat

import hopefear

BY_SUM = {"logprob.sum": 1, "logprob.mean": 0, "tokens": 0}


def completion(text, scores):
    offsets = list(range(len(scores)))
    return {"text": text, "logprobs": {"token_logprobs": scores, "text_offset": offsets}}


def batch(choice=chat):
    """Requests 9 down to 1, in which the shorter answer is right and has the lower mean."""
    answers = [choice("long", [-0.5] * 3), choice("short", [-1.0])]
    return [batch_line(f"request-{at}", answers) for at in range(9, 0, -1)]


def references(write):
    return write("ref", *(f"request-{at} short" for at in range(1, 10)))


@pytest.mark.parametrize("choice", [chat, completion])
def test_batch_output(cli, write, choice):
    write("list", *map(json.dumps, batch(choice)))
    tuning = cli("tune list --metric ser -o weights --json --ref", references(write)).json
    assert (tuning["start"], tuning["score"], list(tuning["weights"])) == (100, 0, list(BY_SUM))
    assert cli("rerank list --weights weights").out.startswith("request-1 short\nrequest-2 short")
    record = hopefear.rerank("list", BY_SUM | {"logprob.sum": -1}).records[0]
    assert [record[name] for name in ("text", *BY_SUM)] == ["long", -1.5, -0.5, 3]


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"response": None, "error": {"code": "batch_expired", "message": "too late"}}, "too late"),
        ({"response": None, "error": "too long"}, "too long"),
        ({"response": {"status_code": 400, "body": None}, "error": "bad URL"}, "bad URL"),
        ({"response": {"status_code": 429, "body": {"error": {"message": "slow"}}}}, "slow"),
        (batch_line("request-2", []), "failed"),
        (batch_line("request-2", [chat(None, [])]), "message.content is missing"),
    ],
)
def test_a_failed_request(cli, write, change, named):
    lines = batch()
    lines[7] |= change
    write("list", *map(json.dumps, lines)), references(write), write("weights", json.dumps(BY_SUM))
    tune, rerank = "tune list --ref ref --metric ser --json", "rerank list --weights weights"
    for command in (tune, rerank):
        cli(command).fails_naming("list, line 8", named, "--missing worst")
    assert cli(tune, "--missing", "worst").json["score"] == pytest.approx(100 / 9)
    winners = cli(rerank, "--missing", "worst").out.splitlines()
    assert winners[:3] == ["request-1 short", "request-2 ", "request-3 short"]


def test_a_refusal_loses_even_without_scores():
    choices = [{"message": {"content": text}, "logprobs": None} for text in (None, "a b")]
    lines = [batch_line("q", choices)]
    assert hopefear.rerank(lines, {"words": -1}, add="words", missing="worst") == ["a b"]


def test_weights_of_format_one_rerank_a_batch_as_they_did(write):
    weights = {"response.status_code": 0.5, "response.body.created": 0.0, "chars": -1.0}
    settings = {"version": 1, "id": "custom_id", "add": ["chars"], "requires": list(weights)}
    write("weights", json.dumps(weights | {"hopefear settings": settings}))
    winners = hopefear.rerank(batch(), "weights")
    assert (winners.ids[0], set(winners)) == ("request-9", {"long"})


def said(text):
    return [{"role": "user", "content": "well?"}, {"role": "assistant", "content": text}]


@pytest.mark.parametrize(
    "layout",
    [
        lambda texts: [{"generated_text": text} for text in texts],
        lambda texts: [{"generated_text": said(text)} for text in texts],
        lambda texts: [{"translation_text": text} for text in texts],
        lambda texts: {"text": "prompt", "generated_text": texts},
        lambda texts: {"answer": "x", "sequences": texts},
        lambda texts: {"prompt": said("")[:1], "completions": [said(x)[1:] for x in texts]},
        lambda texts: {"hypotheses": [text.split() for text in texts], "scores": []},
    ],
)
@pytest.mark.parametrize("size", [20, 1 << 20])
def test_generated_texts(write, monkeypatch, layout, size):
    lists = [["a b", "c"], ["d", "e f"], ["g", "h i"]]
    lines = [json.dumps(layout(texts)) for texts in lists]
    monkeypatch.setattr("hopefear.files.lines._BLOCK_BYTES", size)
    winners = hopefear.rerank(write("list", *lines), {"words": 1}, add="words")
    assert (winners.ids, winners) == (["0", "1", "2"], ["a b", "e f", "h i"])


@pytest.mark.parametrize("name", ["scores", "step_rewards"])
def test_scores_per_step(name):
    steps = [[0.6, 0.1], [0.8, 0.1, 0.6]]
    nested = [{"id": 0, "completions": ["a", "b"], name: steps}]
    flat = [{"id": 0, "text": text, name: each} for text, each in zip("ab", steps)]
    for rows in (nested, flat):
        tuning = hopefear.tune(rows, ["b"], metric="ser", method="mert")
        assert list(tuning.weights) == [f"{name}.{x}" for x in ("sum", "mean", "min", "last")]
        expected = [0.7, 1.5, 0.35, 0.5, 0.1, 0.1, 0.1, 0.6]
        assert tuning.pool.features.dense.ravel().tolist() == pytest.approx(expected)
    # New lists are read as those were, even if their lengths happen to agree.
    flat[0][name] = [0.9, 0.9, 0.9]
    assert hopefear.rerank(flat, {f"{name}.min": 1}) == ["a"]
    for gap in ([], None, [0.9, float("nan")]):
        flat[0][name] = gap
        assert hopefear.rerank(flat, {f"{name}.min": -1}, missing="worst") == ["b"]


def test_scores_of_one_length_stay_columns():
    rows = [{"id": 0, "hyps": ["a", "b"], "scores": [[1, 0], [0, 1]]}]
    assert hopefear.rerank(rows, {"scores[0]": 0, "scores[1]": 1}) == ["b"]
    with pytest.raises(hopefear.InputError, match="1 value for 2 candidates"):
        hopefear.rerank([rows[0] | {"scores": [1]}], {"scores": 1})


@pytest.mark.parametrize(
    "line", ["{1} ||| {0}", "{1} ||| {0} ||| -1 -2", "{0}\t{1}", "{0} ||| 0-0 1-1\t{1}"]
)
def test_ctranslate2_and_opennmt_lines(cli, write, line):
    scored = [("a", -2.5), ("b c", -1), ("", 0), ("d", -3)]
    write("list", *(line.format(*each) for each in scored)), write("weights", "score 1")
    assert cli("rerank list --weights weights").status != 0
    assert cli("rerank list --weights weights --per-sentence 2").out == "b c\n\n"


def test_ctranslate2_scores_and_results(cli, write):
    write("list", "-2 ||| a", "-3 ||| b"), write("weights", "score 0", "back 1")
    cli("rerank list --weights weights").fails_naming("CTranslate2", "--per-sentence")
    write("back", "-0.9 ||| x y", "-0.1 ||| x y")
    assert cli("rerank list --weights weights --per-sentence 2 --feature back=back").out == "b\n"
    result = SimpleNamespace(hypotheses=[["a"], ["b", "5"]], scores=[-2.0, -1.0])
    assert hopefear.rerank([result], {"score": 1}) == ["b 5"]


@pytest.mark.parametrize(
    ("lines", "options", "named"),
    [
        (["-1.5\ta", "-2\tb"], "--per-sentence 2", "in place of a score"),
        (["id,text,f", *(f"{at // 3},a,1" for at in range(6))], "--per-sentence 2", "--id id"),
        (["id,prompt,text,f", "0,p,a,1", "1,p,b,2"], "", "--id prompt"),
        (['{"answers": ["x"], "sequences": ["a", "b"]}'], "", "--text"),
        (["0 ||| a ||| f=1;g=2 ||| 0"], "", "spaces between"),
    ],
)
def test_lists_that_would_be_misread(cli, write, lines, options, named):
    write("list", *lines)
    cli(f"export list {options}").fails_naming("list", named)


@pytest.mark.parametrize("name", ["speaker", "Spk", "docId", "session_no", "group", "is_correct"])
def test_groups_and_labels_are_no_features(name):
    rows = [{"id": 0, "text": text, name: at, "doc_score": at} for at, text in enumerate("ab")]
    options = {"metric": "ser", "method": "mert"}
    assert list(hopefear.tune(rows, ["b"], **options).weights) == ["doc_score"]
    assert list(hopefear.tune(rows, ["b"], fields=name, **options).weights) == [name]
