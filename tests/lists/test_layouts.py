"""JSON, NeMo, Parquet, data frames and rows without ids."""

import json

import pandas as pd
import pytest

import hopefear

LISTS = {"u1": [("a x", -1.0), ("a b", -2.0)], "u2": [("c", -3.0), ("c d", -4.0)]}
ROWS = [{"id": key, "text": text, "score": x} for key, beams in LISTS.items() for text, x in beams]


def objects(beams):
    return [{"text": text, "score": score} for text, score in beams]


def lines(records):
    return list(map(json.dumps, records))


@pytest.mark.parametrize(
    "content",
    [
        lines(ROWS),
        [json.dumps(ROWS)],
        [json.dumps(ROWS, indent=2)],
        lines({"id": x["id"], "text": x["text"], "scores": {"score": x["score"]}} for x in ROWS),
        lines(x | {"words": [{"text": "w"}], "answers": ["z"], "logprobs": [-1, -2]} for x in ROWS),
        lines({"id": key, "text": "ref", "nbest": objects(beams)} for key, beams in LISTS.items()),
        lines(
            {"qid": key, "rollouts": [x | {"id": 7} for x in objects(beams)]}
            for key, beams in LISTS.items()
        ),
        lines(
            {"utt_id": key, "hyps": [x for x, _ in beams], "score": [x for _, x in beams]}
            for key, beams in LISTS.items()
        ),
        [json.dumps({key: objects(beams) for key, beams in LISTS.items()}, indent=1)],
        [json.dumps([ROWS[:2], ROWS[2:]])],
        [pd.DataFrame(ROWS).to_json()],
        [pd.DataFrame(ROWS).to_json(orient="split")],
        lines(
            {
                "id": key,
                "choices": [
                    {"index": at, "message": {"content": text}, "score": x}
                    for at, (text, x) in enumerate(beams)
                ],
            }
            for key, beams in LISTS.items()
        ),
        [
            json.dumps(
                {
                    key: {"ref": "r", **dict(zip(["hyp_1", "hyp_2"], objects(beams)))}
                    for key, beams in LISTS.items()
                }
            )
        ],
    ],
)
def test_json_layouts(cli, write, content):
    write("list", *content)
    write("ref", "u2 c d", "u1 a b")
    tuned = cli("tune list --ref ref --metric wer -o weights --json")
    assert (tuned.json["start"], tuned.json["score"], list(tuned.json["weights"])) == (
        50,
        0,
        ["score"],
    )
    assert "features score" in tuned.err
    assert cli("rerank list --weights weights").out == "u1 a b\nu2 c d\n"


def test_a_column_may_change_kind_between_batches(monkeypatch):
    monkeypatch.setattr("hopefear.lists.readers.nested._ROWS_AT_A_TIME", 1)
    values = [1, 2**70, 0.5, 3]
    rows = [
        {"id": at, "text": "a", "f": x, "tag": [1.5, "x"][at // 2]} for at, x in enumerate(values)
    ]
    records = hopefear.rerank(rows, {"f": 1}, fields="f").records
    assert [(x["f"], x["tag"]) for x in records] == [(x["f"], x["tag"]) for x in rows]


def test_a_nemo_manifest_holds_beams_and_references(cli, write):
    entries = [
        {
            "audio_filepath": "a.wav",
            "duration": 1.5,
            "text": beams[1][0],
            "pred_text": beams[0][0],
            "beams": beams,
        }
        for beams in LISTS.values()
    ]
    write("manifest.json", *lines(entries))
    tuned = cli("tune manifest.json --ref manifest.json -o weights --json").json
    assert (tuned["metric"], tuned["start"], tuned["score"]) == ("WER", 50, 0)
    assert cli("score manifest.json --ref manifest.json --metric wer --json").json["score"] == 50
    write("out", cli("rerank manifest.json --weights weights --output jsonl").out)
    assert cli("score out --ref manifest.json --metric wer --json").json["score"] == 0


@pytest.mark.parametrize(
    "content",
    [
        [f"{x['text']}\t{x['score']}" for x in ROWS],
        ["hyp,score", *(f"{x['text']},{x['score']}" for x in ROWS)],
        lines({"text": x["text"], "score": x["score"]} for x in ROWS),
    ],
)
def test_rows_without_ids(cli, write, content):
    write("list", *content)
    write("ref", *lines([{"text": "a b"}, {"text": "c d"}]))
    cli("tune list --ref ref").fails_naming("--per-sentence")
    assert (
        cli("tune list --ref ref --metric wer --per-sentence 2 -o weights --json").json["score"]
        == 0
    )
    assert cli("rerank list --weights weights").out == "a b\nc d\n"
    write("list", *content, content[-1])
    cli("tune list --ref ref --per-sentence 3").fails_naming("5 rows", "--per-sentence 3")


def test_chosen_fields_are_remembered(cli, write):
    write("list", "q,said,text,a,b", "0,no,x,1,oops", "0,yes,x,0,2")
    write("ref", "yes")
    assert (
        cli("tune list --ref ref --metric wer --id q --text said --features a -o w.json").status
        == 0
    )
    assert cli("rerank list --weights w.json").out == "yes\n"
    cli("tune list --ref ref --id q --text said --features c").fails_naming("no feature c")


def test_data_frames_and_parquet(write):
    frame = pd.DataFrame(ROWS)
    frame.to_parquet("list")
    nested = frame.groupby("id").agg(list)
    nested.to_parquet("nested")
    for nbest in (frame, nested, "list", "nested"):
        winners = hopefear.rerank(nbest, {"score": -1})
        assert (winners.ids, winners) == (["u1", "u2"], ["a b", "c d"])
    with open("list", "r+b") as file:  # noqa: PTH123
        file.truncate(100)
    with pytest.raises(hopefear.InputError, match="truncated"):
        hopefear.rerank("list", {"score": -1})


@pytest.mark.parametrize("layout", ["kaldi", "trn", "jsonl"])
def test_keyed_output_is_scored_by_id(cli, write, layout):
    write("list", *lines(ROWS))
    write("ref", "u2 c d", "u1 a b")
    write("out", cli("rerank list --weights", write("weights", "score 1"), "--output", layout).out)
    result = cli("score out --ref ref --metric wer --json").json
    assert result["edits"] == {"substitutions": 1, "insertions": 0, "deletions": 1, "words": 4}


def test_pandas_objects_keep_their_labels():
    references = pd.Series({"u2": "c d", "u1": "a b"})
    assert hopefear.score({"u1": "a b", "u2": "c d"}, references, metric="wer").score == 0
    assert hopefear.tune(pd.DataFrame(ROWS), references, metric="wer").score == 0
    for columns in (["am", "lm"], ["lm", "am"]):
        features = pd.DataFrame({"am": [1, 0], "lm": [0, 1]})[columns]
        assert hopefear.rerank([["a", "b"]], {"am": 1, "lm": 0}, features=features) == ["a"]


def test_numeric_ids_with_keyed_references(cli, write):
    write("list", "id,text,f", "2,b,1", "1,a,1", "1,x,0")
    write("ref", "2 b", "1 a")
    assert "taken for its id" in cli("tune list --ref ref --metric wer -o weights").err
    assert cli("rerank list --weights weights").out == "1 a\n2 b\n"
    write("list", "id,text,f", "101,a,1", "205,b,1")
    cli("tune list --ref", write("ref", "a", "b")).fails_naming("not the line numbers", "id text")
    with pytest.raises(hopefear.InputError, match="not in order"):
        hopefear.tune({1: ["b"], 0: ["a"]}, ["b", "a"], features=[0, 1])


def test_ids_on_one_side_only_are_refused(cli, write):
    write("hyp", "u1 a", "u2 b", "u3 c")
    write("ref", "a", "b", "c")
    cli("score hyp --ref ref").fails_naming("hyp open with ids", "--no-keyed")


def test_answers_of_several_lines(cli, write):
    write("list", *lines([{"id": 7, "response": "one\ntwo", "reward": 1, "model": "m"}]))
    write("weights", "reward 1")
    assert json.loads(cli("rerank list --weights weights --output jsonl").out) == {
        "id": 7, "text": "one\ntwo", "rank": 1, "response": "one\ntwo", "model": "m", "reward": 1,
    }  # fmt: skip
    cli("rerank list --weights weights --output text").fails_naming("several lines", "jsonl")
    cli("export list").fails_naming("several lines", "jsonl")


@pytest.mark.parametrize("note", ['"plain"', "NaN", "1e400", '"\\ud800"'])
def test_json_lines_take_whatever_python_writes_in_an_unused_field(write, note):
    key = 10**30
    rows = [(key, "a", 1), (key, "b", 2), (key + 1, "c", 0)]
    write("list", *(f'{{"id": {x}, "text": "{y}", "f": {z}, "note": {note}}}' for x, y, z in rows))
    assert list(hopefear.rerank("list", {"f": 1}, fields=["f"])) == ["b", "c"]
