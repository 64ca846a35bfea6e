import bz2
import gzip
import json

import numpy as np
import pytest

import hopefear
from hopefear.api.nbest_inputs import load_candidates
from hopefear.lists.loading import make_lists
from hopefear.lists.reading import ReaderOptions
from hopefear.runtime.parallel import Workers


def load(*paths):
    return make_lists(
        load_candidates(paths, ReaderOptions(), Workers(2)), ReaderOptions(), Workers(2)
    )


def read(*paths):
    """Return each candidate as (id, text, non-zero features)."""
    lists = load(*paths)
    names = lists.features.names
    table = np.array([lists.features.scores(axis) for axis in np.eye(len(names))]).T
    ids = np.repeat(lists.ids, np.diff(lists.starts)).tolist()
    values = [{name: value for name, value in zip(names, row) if value} for row in table.tolist()]
    return list(zip(ids, lists.texts, values))


@pytest.mark.parametrize(
    ("line", "text", "features"),
    [
        ("0 ||| a b ||| lm= -2 tm= 1 3 ||| -4", "a b", {"lm": -2, "tm[0]": 1, "tm[1]": 3}),
        ("0|||a b|||lm: -2 tm: 1 3|||-4", "a b", {"lm": -2, "tm[0]": 1, "tm[1]": 3}),
        ("0 ||| a ||| lm=-2 Glue=1 ||| -4", "a", {"lm": -2, "Glue": 1}),
        ("0 ||| a ||| lm=-2", "a", {"lm": -2}),
        ("0 ||| a ||| 1 2", "a", {"feature[0]": 1, "feature[1]": 2}),
        ("0 ||| 7 ||| 1", "7", {"feature": 1}),
        ("0 ||| a ||| 1 w_x= 5 2 ||| 0", "a", {"feature[0]": 1, "feature[1]": 2, "w_x": 5}),
        ("0 ||| a ||| lm: 1 lm: 2 ||| 0", "a", {"lm[0]": 1, "lm[1]": 2}),
        ("0 ||| a ||| f= 1 ||| 0 ||| 0-1=0 2=1 ||| 0-0 1-1", "a", {"f": 1}),
        ("0 ||| a ||| f=1 ||| -2 ||| 0.3", "a", {"f": 1}),
        ("0 ||| a ||| f= 1 ||| 0 ||| ", "a", {"f": 1}),
        ("0 ||| a ||| 0-0 ||| WordScores= -1 -2 ||| F0= -3 ||| -1", "a", {"F0": -3}),
        ("0 ||| a ||| 0.5,0.5 0.1,0.9 ||| F0=-3 ||| -1", "a", {"F0": -3}),
        ("0 ||| a ||| b ||| f= 1 ||| 0", "a ||| b", {"f": 1}),
        ("0 ||| a ||| 1-2 ||| f= 1 ||| 0", "a ||| 1-2", {"f": 1}),
        ("0 ||| | a | ||| f= 1 ||| 0", "| a |", {"f": 1}),
        ("0 |||  ||| f= 1 ||| 0", "", {"f": 1}),
        ("0 ||| a ||| f= -1e-05 g= +.5 h= 5. ||| -inf", "a", {"f": -1e-5, "g": 0.5, "h": 5}),
        ("0 ||| a ||| x=y=2 1e=3 ||| 0", "a", {"x=y": 2, "1e": 3}),
        (
            "0 ||| a ||| lm_0= -2 tm_pt= 1 3 w:é=1 ||| 0",
            "a",
            {"lm_0": -2, "tm_pt[0]": 1, "tm_pt[1]": 3, "w:é": 1},
        ),
    ],
)
def test_line_layouts(write, line, text, features):
    assert read(write("list", line)) == [("0", text, features)]


def test_numbers_parse_exactly_as_python_does(write):
    random = np.random.default_rng(0)
    values = (random.normal(size=2000) * 10.0 ** random.integers(-30, 30, 2000)).tolist()
    tokens = [format(x, random.choice(["", "g", ".3f", ".14e", ".15g", ".20g"])) for x in values]
    write("list", *(f"0 ||| {at} ||| f= {token} ||| 0" for at, token in enumerate(tokens)))
    assert [row.get("f", 0) for _, _, row in read("list")] == list(map(float, tokens))


def test_blocks_join_into_the_same_lists(write, monkeypatch):
    random = np.random.default_rng(1)
    expected = [
        (str(at // 7), f"t{at}", {f"s_{n}": n + 1.0 for n in random.choice(5, 4)} | {"d": at + 1.0})
        for at in range(200)
    ]
    lines = [
        f"{key} ||| {text} ||| {' '.join(f'{n}={v}' for n, v in values.items())} ||| 0"
        for key, text, values in expected
    ]
    write("list", *lines)
    assert read("list") == expected
    monkeypatch.setattr("hopefear.files.lines._BLOCK_BYTES", 50)
    assert read("list") == expected
    assert load("list").features.dense_names == ["d"]
    write("list", *lines, "stray")
    with pytest.raises(hopefear.InputError, match="line 201"):
        read("list")


def test_unsorted_ids_and_uneven_lists(cli, write):
    ids = [10, 2, 10, 0, 10, 1, *range(3, 10)]
    write("list", *(f"{key} ||| s{key} r{at} ||| f= {at} ||| 0" for at, key in enumerate(ids)))
    assert [text for _, text, _ in read("list")][:3] == ["s0 r3", "s1 r5", "s2 r1"]
    write("ref", *(f"s{key} r{ids.index(key) + 4 * (key == 10)}" for key in range(11)))
    assert cli("tune list --ref ref --metric wer --json").json["score"] == 0


def test_pooling_drops_only_equal_text_with_equal_features(write):
    write("one", "0 ||| a ||| f=0 s=1 t=2 ||| 0", "0 ||| b ||| f=1 ||| 0", "1 ||| b ||| f=1 ||| 0")
    write(
        "two",
        "1 ||| b ||| f=2 ||| 0",
        "0 ||| a ||| t=2 s=1 u=0 f=-0.0 ||| 9",
        "0 ||| c ||| f=1 ||| 0",
    )
    assert [row[:2] for row in read("one", "two")] == list(zip("00011", "abcbb"))


GOOD = ["0 ||| a ||| f= 1 tm= 1 2 ||| 0", "0 ||| b ||| f= 2 tm= 1 2 ||| 0"]


@pytest.mark.parametrize(
    ("line", "named"),
    [
        ("loading model", "id ||| text ||| features ||| total"),
        ("0 ||| a ||| f= 1 tm= 1", "id ||| text ||| features ||| total"),
        ("[info] 0 ||| a ||| f= 1 tm= 1 2 ||| 0", "id ||| text"),
        ("0 ||| a ||| f= 1 tm= 1 2 ||| total", "id ||| text"),
        ("0 ||| a ||| f= nan tm= 1 2 ||| 0", "f is 'nan'"),
        ("0 ||| a ||| f= -inf tm= 1 2 ||| 0", "f is '-inf'"),
        ("0 ||| a ||| f=1e999 tm= 1 2 ||| 0", "f is '1e999'"),
        ("0 ||| a ||| f= 1 tm= 1 2,5 ||| 0", "tm is '2,5'"),
        ("0 ||| a ||| f= 1 tm= 1 ||| 0", "tm has 1 value here but 2 on line 1"),
        ("0 ||| a ||| f= tm= 1 2 ||| 0", "f has 0 values"),
    ],
)
def test_bad_lines_are_named(cli, write, line, named):
    write("list", *GOOD, line)
    write("ref", "a")
    cli("tune list --ref ref -o out").fails_naming("list, line 3", named)
    cli("score out --ref ref").fails_naming("No such file")


def test_damaged_lines_never_crash_the_parser(write):
    random = np.random.default_rng(2)
    clean = "\n".join([*GOOD, "1 ||| é ||| f=1e-3 tm: 1 2 s=1 ||| 0"]).encode()
    outcomes = set()
    for _ in range(600):
        data = bytearray(clean)
        for at in random.integers(len(data) - 12, size=3):
            data[at : at + random.integers(4)] = random.choice(
                [b"|", b"|||", b"=", b"\n", b"e-", b" "]
            )
        try:
            outcomes.add(bool(read(write("list", bytes(data)))))
        except hopefear.InputError:
            outcomes.add(False)
    assert outcomes == {True, False}


def test_missing_id(cli, write):
    write("list", "0 ||| a ||| f= 1 ||| 0", "2 ||| c ||| f= 1 ||| 0")
    write("ref", "a", "b", "c")
    write("weights", "f 1")
    cli("tune list --ref ref").fails_naming("list", "id 1")
    cli("rerank list --weights weights").fails_naming("id 1")
    assert cli("rerank list --weights weights --output kaldi").out == "0 a\n2 c\n"


@pytest.mark.parametrize(
    ("other", "named"),
    [
        (["0 ||| a ||| f= 1 ||| 0"], "feature tm"),
        (["0 ||| a ||| f= 1 tm= 1 2 3 ||| 0"], "feature tm"),
        ([*GOOD, "1 ||| a ||| f= 1 tm= 1 2 ||| 0"], "id 1"),
    ],
)
@pytest.mark.parametrize("order", ["one two", "two one"])
def test_pools_that_disagree(cli, write, other, named, order):
    write("one", *GOOD)
    write("two", *other)
    write("ref", "a")
    cli(f"tune {order} --ref ref").fails_naming("one", "two", named)


@pytest.mark.parametrize(("suffix", "compress"), [("gz", gzip.compress), ("bz2", bz2.compress)])
def test_truncated_archive(cli, write, suffix, compress):
    packed = compress("".join(f"0 ||| a {n} ||| f= {n} ||| 0\n" for n in range(99)).encode())
    assert len(read(write(f"list.{suffix}", packed))) == 99
    write(f"list.{suffix}", packed[:-20])
    write("ref", "a")
    cli(f"tune list.{suffix} --ref ref").fails_naming(f"list.{suffix}", "truncated")


def test_fairseq(write):
    write(
        "out",
        "2026-01-01 | INFO | fairseq_cli.generate | {'task': 'translation'}",
        "S-1\tx",
        "T-1\ty",
        *["H-1\t-0.5\tb@@ c", "D-1\t-0.5\tbc", "P-1\t-1 -0.25 -0.25"],
        *["H-1\t-2\t", "D-1\t-2\t", "P-1\t-2"],
        *["H-0\t-1\ta", "D-0\t-1\ta", "P-0\t-1 -1"],
        "Generate test with beam=5: BLEU4 = 1.00",
    )
    assert read("out") == [
        ("0", "a", {"score": -1, "logprob": -2, "tokens": 2}),
        ("1", "bc", {"score": -0.5, "logprob": -1.5, "tokens": 3}),
        ("1", "", {"score": -2, "logprob": -2, "tokens": 1}),
    ]


def test_fairseq_keeps_its_sources_and_its_line_numbers(cli, write):
    write("out", "S-2\ty z", "H-2\t-1\tb", "S-0\tx", "H-0\t-1\ta"), write("weights", "score 1")
    assert load("out").field("source") == ["x", "y z"]
    cli("rerank out --weights weights").fails_naming("id 1")


def test_espnet_text_without_special_tokens(write):
    write("run/1best_recog/text", "u <en><asr> a"), write("run/1best_recog/score", "u -1")
    write("run/1best_recog/text_nospecial", "u a")
    assert read("run") == [("u", "a", {"score": -1})]


@pytest.mark.parametrize("job", ["archives.{0}/{1}", "{0}.{1}", "{1}.{0}"])
def test_kaldi_numbers_name_jobs_or_features(write, job):
    files = {"words_text": "a", "acwt": 1, "lmwt.interp.0.5": 2, "lmwt.interp.0.75": 3}
    for number, key in enumerate("uv", 1):
        for name, value in files.items():
            write("run/" + job.format(number, name), f"{key}-1 {value}")
    costs = {"acwt": -1, "lmwt.interp.0.5": -2, "lmwt.interp.0.75": -3}
    assert read("run") == [("u", "a", costs), ("v", "a", costs)]


def test_espnet_shards_and_ranks(write):
    for folder, texts, scores in [
        ("output.10/1best_recog", ["c C"], ["c -1"]),
        ("output.2/1best_recog", ["b B", "a"], ["a tensor(-2.)", "b tensor(-3, device='cuda:0')"]),
        ("output.2/10best_recog", ["b B10"], ["b -9"]),
        ("output.2/2best_recog", ["b B2"], ["b -4"]),
    ]:
        write(f"run/{folder}/text", *texts)
        write(f"run/{folder}/score", *scores)
    rows = [(key, text, values["score"]) for key, text, values in read("run")]
    assert rows == [
        ("b", "B", -3),
        ("b", "B2", -4),
        ("b", "B10", -9),
        ("a", "", -2),
        ("c", "C", -1),
    ]
    write("run/output.10/1best_recog/score", "d -1")
    with pytest.raises(hopefear.InputError, match="no line for d"):
        read("run")


def test_kaldi_costs_are_negated(write):
    write("nbest/archives.1/words_text", "u-a-1 x y", "u-a-10 z", "u-a-2")
    write("nbest/archives.1/words", "u-a-1 7", "u-a-10 9", "u-a-2")
    write("nbest/archives.1/ac_cost", "u-a-1 1", "u-a-2 2", "u-a-10 10")
    write("nbest/archives.1/lat.gz", gzip.compress(b"\0B\xff"))
    write("nbest/archives.2/words_text", "v-1 w")
    write("nbest/archives.2/ac_cost", "v-1 5")
    rows = [(key, text, values["ac_cost"]) for key, text, values in read("nbest")]
    assert rows == [("u-a", "x y", -1), ("u-a", "", -2), ("u-a", "z", -10), ("v", "w", -5)]


ROWS = [("u1", 'a, "b"', {"lm": -1.5}), ("u1", "", {"lm": 2}), ("u2", "c", {"lm": 1e-3})]


@pytest.mark.parametrize(
    "lines",
    [
        [json.dumps({"id": key, "text": text, "ok": True, **values}) for key, text, values in ROWS],
        ["id\ttext\tlm", 'u1\ta, "b"\t-1.5', "u1\t\t2", "u2\tc\t1e-3"],
        ["id\ttext\tlm", 'u1\t"a, ""b"""\t-1.5', "u1\t\t2", "u2\tc\t1e-3"],
        [",utt_id,hyp,lm", '0,u1,"a, ""b""",-1.5', "1,u1,,2", "", "2,u2,c,0.001", ",Total,,0.5"],
        [
            "\ufeffTitle;;\r",
            "ID;Text;lm\r",
            'u1;"a, ""b""";-1,5\r',
            "u1;;2\r",
            "u2;c;0,001\r",
            ";;",
        ],
    ],
)
def test_records(write, lines):
    assert read(write("list", *lines)) == ROWS


def test_quotes_in_raw_tsv_stay_text(write):
    write("list", "id\ttext\tlm", '0\t"a\t1', '0\tb"\t2', '0\t"c"\t3')
    assert [text for _, text, _ in read("list")] == ['"a', 'b"', '"c"']


@pytest.mark.parametrize(
    ("lines", "named"),
    [
        (["id,text,lm", "0,a,1", "0,b,"], "line 3: lm is ''"),
        (["id,text,lm", "0,a,1", "0,b,c,2"], "line 3: 4 fields"),
        (["id;text;lm", "0;a;1,234", "0;b;5"], "line 2: the comma"),
        (["id,text,lm,lm", "0,a,1,1"], "line 1: two columns"),
        (["id,text", "0,a"], "no numeric field"),
        (["0\ta\t1"], "line 1: expected"),
        (['{"id": 0, "text": "a", "lm": 1}', '{"id": 0, "text": "a", "lm": null}'], "line 2: lm"),
        (['{"id": 0, "text": "a", "lm": 1}', '{"id": 0, "text": "a", "lm": NaN}'], "line 2: lm"),
        (['{"id": 0, "text": "a", "lm": 1}', '{"id": 0, "lm": 1}'], "line 2: text is missing"),
        (['{"id": 0, "text": "a", "lm": 1}', '{"id": 0, "te'], "line 2: not JSON"),
        (["", " "], "list is empty"),
    ],
)
def test_bad_records_are_named(cli, write, lines, named):
    write("list", *lines)
    write("ref", "a")
    cli("tune list --ref ref").fails_naming("list", named)


@pytest.mark.parametrize(
    "odd",
    [{}, {"id": 2**70}, {"text": "2020-01-01"}, {"f": 3}, {"note": None}, {"note": {"a": "b"}}],
)
@pytest.mark.filterwarnings("ignore::hopefear.errors.InputWarning")
def test_json_lines_give_the_same_in_many_blocks_as_in_one(cli, write, monkeypatch, odd):
    scores = np.random.default_rng(0).integers(5, size=(200, 2)) + 0.5
    rows = [
        {"id": at // 7, "text": f'é "{at}"', "f": f, "g": g} | (odd if 90 < at < 120 else {})
        for at, (f, g) in enumerate(scores.tolist())
    ]
    lines = [*map(json.dumps, rows[:150]), "", *map(json.dumps, rows[150:])]
    write("lists", *lines), write("weights", "f 1", "g -1")
    commands = [f"rerank lists --weights weights {x}" for x in ("", "--output jsonl", "--top 2")]
    in_one = [cli(command) for command in commands]
    assert [outcome.status for outcome in in_one] == [0, 0, 0]
    monkeypatch.setattr("hopefear.files.lines._BLOCK_BYTES", 600)
    assert [cli(command) for command in commands] == in_one
    write("lists", *lines[:170], json.dumps(rows[170] | {"id": 1.5}), *lines[171:])
    cli(commands[0]).fails_naming("171", "id must be")
