"""One rule for a score that is not there, in every format; and scores in another order."""

import json
import tracemalloc

import numpy as np
import pandas as pd
import pytest

import hopefear

WEIGHTS = {"am": 1, "lm": 1}


def candidates(lacking):
    """Ten lists of five. Each list's best is its last that has `lm`, but 0 would beat them all."""
    return [
        {"id": row // 5, "text": f"t{row}", "am": -1.5}
        | ({} if row in lacking else {"lm": row % 5 - 9.5})
        for row in range(50)
    ]


def by_sentence(rows):
    return [rows[at : at + 5] for at in range(0, len(rows), 5)]


def as_json(write, rows):
    return write("list", *map(json.dumps, rows))


def as_nested(write, rows):
    return write("list", *(json.dumps({"candidates": each}) for each in by_sentence(rows)))


def as_holder(write, rows):
    scores = ({name: x[name] for name in WEIGHTS if name in x} for x in rows)
    return as_json(
        write, ({"id": x["id"], "text": x["text"], "scores": y} for x, y in zip(rows, scores))
    )


def as_strings(write, rows):
    return as_json(write, (x | {"lm": str(x["lm"]) if "lm" in x else None} for x in rows))


def as_csv(write, rows):
    return write("list", pd.DataFrame(rows).to_csv(index=False, na_rep="#N/A"))


def as_parquet(write, rows):
    pd.DataFrame(rows).to_parquet("list")
    return "list"


def as_moses(write, rows):
    scores = (" ".join(f"{name}= {x[name]}" for name in WEIGHTS if name in x) for x in rows)
    lines = (f"{x['id']} ||| {x['text']} ||| {y} ||| 0" for x, y in zip(rows, scores))
    return write("list", *lines)


def as_kaldi(write, rows):
    keys = [f"{x['id']}-{at % 5 + 1}" for at, x in enumerate(rows)]
    write("list/words_text", *(f"{key} {x['text']}" for key, x in zip(keys, rows)))
    for name in WEIGHTS:
        write(f"list/{name}", *(f"{key} {-x[name]}" for key, x in zip(keys, rows) if name in x))
    return "list"


LAYOUTS = [as_json, as_nested, as_holder, as_strings, as_csv, as_parquet, as_moses, as_kaldi]
GAPS = {"one": {7}, "a list": set(range(5, 10)), "most": set(range(50)) - set(range(3, 50, 10))}


def winners_without(lacking):
    lists = by_sentence(range(50))
    return [f"t{max(set(rows) - lacking, default=rows[0])}" for rows in lists]


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("gaps", GAPS)
def test_a_score_left_out_is_missing(cli, write, layout, gaps):
    layout(write, candidates(GAPS[gaps]))
    write("weights", "am 1", "lm 1"), write("ref", *(f"t{row}" for row in range(4, 50, 5)))
    for command in ("rerank list --weights weights", "tune list --ref ref"):
        cli(command).fails_naming("list", "lm", "--missing worst")
    assert hopefear.rerank("list", WEIGHTS, missing="worst") == winners_without(GAPS[gaps])
    assert len(hopefear.export("list")) == 50


@pytest.mark.parametrize("size", [50, 200, 1 << 20])
@pytest.mark.parametrize("layout", [as_json, as_moses])
def test_the_line_is_named_wherever_blocks_end(write, monkeypatch, layout, size):
    monkeypatch.setattr("hopefear.files.lines._BLOCK_BYTES", size)
    lacking = set(range(18, 33))
    layout(write, candidates(lacking))
    with pytest.raises(hopefear.InputError, match=r"list, line (19|33): lm is missing"):
        hopefear.rerank("list", WEIGHTS)
    assert hopefear.rerank("list", WEIGHTS, missing="worst") == winners_without(lacking)


@pytest.mark.parametrize("layout", [as_json, as_moses])
def test_a_feature_may_be_declared_sparse(write, layout):
    layout(write, candidates({7}))
    gains = [[0, 0, at == 1, 0, at != 1] for at in range(10)]
    hopefear.tune("list", gain=gains, zero_if_absent="l*", method="mert", output="weights")
    assert hopefear.rerank("list", "weights")[:2] == ["t4", "t7"]


@pytest.mark.parametrize("label", ["w_a= 2", "f.e|x|y= 2", "Glue=-2.5", "lm_0=-2.5"])
def test_sparse_labels_are_zero_where_absent(label):
    lines = [f"0 ||| {at} ||| f= {at} {label * (at != 3)} ||| 0" for at in range(50)]
    name, value = label.split("=")
    assert hopefear.rerank(lines, {"f": 1, name: -100 * float(value)}) == ["3"]


@pytest.mark.parametrize(
    "extras",
    [
        [{"hedges": 1}, {}, {}],
        [{"w_a": 1}, {}, {"w_a": 1}],
        [{"w_a": 2, "w_b": 1}, {}, {"w_a": 3}],
        [{f"topic{n}": 0.5 for n in range(20)}, {}, {}],
    ],
)
def test_sparse_fields_are_zero_where_absent(extras):
    rows = [{"id": 0, "text": x, "features": {"f": 1, **y}} for x, y in zip("abc", extras)]
    assert hopefear.rerank(rows, {"f": 1} | dict.fromkeys(extras[0], -1)) == ["b"]


@pytest.mark.parametrize("value", [4, -1, 0.5])
def test_a_rare_rating_is_no_sparse_feature(value):
    rows = [{"id": 0, "text": "a", "f": 1} for _ in range(10)]
    rows[0]["judge_score"] = value
    with pytest.raises(hopefear.InputError, match="line 2: judge_score is missing"):
        hopefear.rerank(rows, {"f": 1, "judge_score": 1})


def test_a_score_of_a_few_sentences_never_turns_sparse(write):
    rows = candidates(set(range(10, 50)))
    weights = hopefear.tune(rows, gain=[[0, 0, 0, 0, 1]] * 10, method="mert").weights
    assert hopefear.rerank(rows, weights)[:2] == ["t4", "t9"]
    with pytest.raises(hopefear.InputError, match="lm is missing"):
        hopefear.rerank(candidates(set(range(9, 50))), weights)
    with pytest.raises(hopefear.InputError, match="cannot be pooled"):
        hopefear.rerank([as_json(write, rows)] * 2, weights)


def test_weights_of_format_one_keep_their_features(write):
    """They know `w` as sparse, weigh fields that are now no features, and know nothing of `x`."""
    settings = {"version": 1, "requires": ["speaker", "scores[0]"]}
    weights = {"speaker": 1, "scores[0]": 0, "scores[1]": 0, "scores[2]": 1, "w": 1}
    write("weights", json.dumps(weights | {"hopefear settings": settings}))
    rows = [
        {"id": 0, "text": "a", "speaker": 1, "scores": [9, 9], "w": -2.5, "x": 0.5},
        {"id": 0, "text": "b", "speaker": 1, "scores": [9, 9]},
        {"id": 0, "text": "c", "speaker": 1, "scores": [9, 9, -0.5]},
    ]
    assert hopefear.rerank(rows, "weights") == ["b"]


@pytest.mark.parametrize("layout", [as_json, as_csv, as_moses])
def test_a_weighted_score_that_a_whole_file_lacks(cli, write, layout):
    layout(write, candidates(set(range(50)))), write("weights", "am 1", "lm 1")
    cli("rerank list --weights weights").fails_naming("no feature lm", "--feature", "--missing")
    assert cli("rerank list --weights weights --missing worst").out.split()[:2] == ["t0", "t5"]


def test_weights_that_tuning_passed_on_are_not_asked_for(cli, write):
    write("list", "0 ||| a ||| f= 0 w_a= 1 ||| 0", "0 ||| b ||| f= 1 ||| 0"), write("ref", "b")
    write("init", "f 1", "w_unseen 1", "UnknownWordPenalty0 1")
    assert cli("rerank list --weights init").out == "b\n"
    write("init", "f 1", "LM1 1")
    assert cli("tune list --ref ref --metric wer --init init -o weights").status == 0
    assert cli("rerank list --weights weights").out == "b\n"


@pytest.mark.parametrize("sign", [1, -1])
def test_no_value_is_made_up_when_all_lack_something(sign):
    nan = np.nan
    scores = {"f": [[nan, 1, 2], [nan, 1]], "g": [[0, nan, nan], [0, nan]], "h": [[0] * 3, [0, 1]]}
    weights = {"f": sign, "g": sign, "h": 1}
    lists = [list("abc"), list("de")]
    winners = hopefear.rerank(lists, weights, features=scores, missing="worst")
    assert winners == ["c" if sign > 0 else "b", "e"]


def test_fairseq_and_espnet_carry_on(write):
    write("log", "H-0\t-1\ta", "H-0\t-2\tb", "P-0\t-2")
    write("run/1best_recog/text", "u a"), write("run/1best_recog/score")
    write("run/2best_recog/text", "u b"), write("run/2best_recog/score", "u -2")
    for path, more in (("log", {"logprob": 1, "tokens": 0}), ("run", {})):
        with pytest.raises(hopefear.InputError, match="missing='worst'"):
            hopefear.rerank(path, {"score": 1} | more)
        assert hopefear.rerank(path, {"score": 1} | more, missing="worst") == ["b"]


@pytest.mark.parametrize(
    "scores",
    [
        np.ma.masked_equal([0, -1, 0, 0], 0),
        {"u": [None, -1]},
        ['{"id": "u", "score": 5}', '{"id": "u", "lm": -1}'],
        ["u 2 -1"],
    ],
)
def test_gaps_in_scores_from_elsewhere(write, scores):
    features = {"lm": write("lm", *scores) if isinstance(scores, list) else scores}
    write("list", "id,text", "u,a", "u,b", "v,c", "v,d")
    with pytest.raises(hopefear.InputError, match="worst"):
        hopefear.rerank("list", {"lm": 1}, features=features)
    assert hopefear.rerank("list", {"lm": 1}, features=features, missing="worst") == ["b", "c"]


def test_unranked_scores_cannot_have_gaps(write):
    write("list", "id,text", "u,a", "u,b")
    with pytest.raises(hopefear.InputError, match="unclear which"):
        hopefear.rerank("list", {"lm": 1}, features={"lm": write("lm", "u -1")}, missing="worst")


def test_blank_lines_between_lists_are_no_gaps(write):
    write("list", "id,text", "u,a", "u,b", "v,c", "v,d"), write("lm", 1, 2, "", 3, 4)
    assert hopefear.rerank("list", {"lm": 1}, features={"lm": "lm"}, missing="worst") == ["b", "d"]


@pytest.mark.parametrize("missing", ["error", "worst"])
@pytest.mark.parametrize("count", [9_000, 30_000])
def test_new_fields_on_every_row_take_little_memory(write, count, missing):
    rows = ({"id": at // 5, "text": "a", f"f{at}": -0.5} for at in range(count))
    as_json(write, rows)
    hopefear.rerank([{"id": 0, "text": "a", "f": 1}], {"f": 1})  # compile first
    tracemalloc.start()
    try:
        outcome = len(hopefear.rerank("list", {"f0": 1}, missing=missing))
    except hopefear.InputError as error:
        outcome = str(error)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert outcome == 1_800 if count == 9_000 else "limit of 10,000 distinct fields" in outcome
    assert peak < 100 << 20


def espnet(write, scores):
    for rank, column in enumerate(scores.T):
        keys = [f"u{at:03}" for at in range(len(column))]
        write(f"run/{rank + 1}best_recog/text", *(f"{key} r{rank}" for key in keys))
        write(f"run/{rank + 1}best_recog/score", *(f"{key} 0" for key in keys))
    return [f"r{rank}" for rank in scores.argmax(axis=1)]


def test_scores_by_utterance_beside_lists_by_rank(cli, write):
    random = np.random.default_rng(0)
    scores = random.normal(-50, 15, (40, 1)) + random.normal(0, 3, (40, 5))
    expected, command = espnet(write, scores), "rerank run --weights weights --feature lm=lm"
    write("weights", "score 0", "lm 1"), write("lm", *scores.ravel())
    cli(command).fails_naming("lm", "another order", "hopefear export")
    write("lm", *scores.T.ravel())
    result = cli(command, "--output", "text")
    assert (result.out.split(), result.err) == (expected, "")
    assert hopefear.rerank("run", "weights", features={"lm": scores}) == expected
    write("lm", *random.normal(size=200))
    assert "lm has no ids" in cli(command).err


@pytest.mark.filterwarnings("ignore:lm has no ids")
@pytest.mark.parametrize("scores", [np.eye(5)[[1] * 40], np.arange(200.0).reshape(40, 5)])
def test_regular_scores_in_the_right_order_pass(write, scores):
    expected = espnet(write, scores)
    features = {"lm": write("lm", *scores.T.ravel())}
    assert hopefear.rerank("run", {"score": 0, "lm": 1}, features=features) == expected
    rows = [{"id": at // 5, "text": f"r{at % 5}"} for at in range(200)]
    assert hopefear.rerank(rows, {"lm": 1}, features={"lm": scores.ravel()}) == expected


def test_texts_beside_scores_show_their_order(cli, write):
    write("list", "id,text", "u,a", "v,c", "u,b", "v,d"), write("weights", "lm 1")
    write("lm", "text,lm", "a,1", "b,2", "c,4", "d,3")
    cli("rerank list --weights weights --feature lm=lm").fails_naming("lm, line 3", "another order")


@pytest.mark.parametrize("ids", [[0, 1, 0, 1], [1, 1, 0, 0], [1, 0, 0, 1]])
def test_an_array_per_sentence_goes_by_the_ids(ids):
    rows = [{"id": key, "text": f"{key}{ids[:at].count(key)}"} for at, key in enumerate(ids)]
    for scores in ([[1, 0], [0, 1]], {1: [0, 1], 0: [1, 0]}):
        assert hopefear.rerank(rows, {"f": 1}, features={"f": scores}) == ["00", "11"]


def test_arrays_beside_ids_that_are_no_line_numbers():
    rows = [{"id": key, "text": text} for key, text in zip([7, 7, 3, 3], "abcd")]
    with pytest.raises(hopefear.InputError, match="mapping from ids"):
        hopefear.rerank(rows, {"f": 1}, features={"f": [[1, 0], [0, 1]]})
    assert hopefear.rerank(rows[:3], {"f": 1}, features={"f": [[0, 1], [5]]}) == ["c", "b"]


def test_an_underscore_does_not_make_a_score_sparse(cli, write):
    lines = [f"{at // 5} ||| t{at} ||| am= -1 lm_score= -{at}.5 w_a= 1 ||| 0" for at in range(50)]
    lines[7] = "1 ||| gap ||| am= -1 ||| 0"
    write("list", *lines)
    write("weights", "am 1", "lm_score 1")
    cli("rerank list --weights weights").fails_naming("line 8", "lm_score is missing")
    assert cli("rerank list --weights weights --missing worst").out.split()[1] == "t5"
