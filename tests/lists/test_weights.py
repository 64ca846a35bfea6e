from pathlib import Path

import numpy as np
import pytest

import hopefear

EXPECTED = {"lm": 0.5, "tm[0]": -1.0, "tm[1]": 2e-3}
INI = """\
# a system
[feature]
KENLM name=lm path=lm.gz tuneable=false
PhraseDictionaryMemory name=tm tuneable-components=1,0
UnknownWordPenalty

[weight]
UnknownWordPenalty0= 1
lm= 0.5 # by hand
tm= -1 0.002

[threads]
8"""


@pytest.mark.parametrize(
    "lines",
    [
        ["lm 0.5", "tm[0] -1", "tm[1] 0.002"],
        ["# tuned", "", " lm\t0.5\r", "tm= -1 2e-3"],
        ["\ufefflm=0.5", "tm= -1", "tm= .002"],
        ["lm = 0.5  # by hand", "tm: −1 0.002"],
        ['{"lm": 0.5,', '"tm": [-1, 0.002]}'],
        ["[weight]", "lm= 0.5", "tm= -1 0.002"],
    ],
)
def test_spellings(write, lines):
    assert hopefear.read_weights(write("weights", *lines)) == EXPECTED


@pytest.mark.parametrize(
    "lines",
    [
        ["name,weight", "lm,0.33", "tm,0.33", "Total,0.66"],
        ["lm\t0.33", "tm\t0.33", "", "TOTAL\t0.66", ""],
        ["Feature;Weight", "lm;0,33", "tm;0,33", "Grand Total:;0,66", ";"],
        ["group,name,weight", "a,lm,0.33", "a,tm,0.33", "Total,,0.66"],
        ["name,weight", "lm,0.33", "tm,0.33", "Sum,0.67"],  # rounded only after adding
    ],
)
def test_a_table_s_closing_total_is_no_weight(write, lines):
    assert hopefear.read_weights(write("weights", *lines)) == {"lm": 0.33, "tm": 0.33}


@pytest.mark.parametrize(
    "lines",
    [
        ["name,weight", "lm,0.5", "tm,0.25", "total,0.8"],
        ["name,weight", "lm,0.5", "total,0.5", "tm,1"],
        ["name,weight", "total,0"],
        ["# lm, tm, total", "lm 0.5", "tm 0.25", "total 0.75"],
    ],
)
def test_a_feature_may_be_called_total(write, lines):
    assert "total" in hopefear.read_weights(write("weights", *lines))


@pytest.mark.parametrize("name", ["w.txt", "w.json", "w.ini", "w.gz"])
def test_names_and_values_survive_a_round_trip(write, name):
    names = [
        "lm_0",
        "tm_pt[0]",
        "tm_pt[1]",
        "w:é",
        "LM score",
        "#tag",
        "a=b",
        "x:",
        "7",
        '"',
        "a|||b",
    ]
    names += ["model 2", "[weight]", "{", "nan", "solo[1]", "a #b"]
    weights = dict(zip(names, np.random.default_rng(0).normal(size=len(names)).tolist()))
    hopefear.write_weights(weights, name)
    assert hopefear.read_weights(name) == weights


def test_a_moses_configuration_is_copied_and_obeyed(cli, write):
    write("moses.ini", INI)
    write("list", "0 ||| a ||| lm= 1 tm= 0 1 ||| 0", "0 ||| b ||| lm= 0 tm= 1 0 ||| 0")
    write("ref", "b")
    assert (
        cli("tune list --ref ref --metric wer --init moses.ini -o new.ini --json").json["score"]
        == 0
    )
    tuned = hopefear.read_weights("new.ini")
    assert tuned == {**EXPECTED, "UnknownWordPenalty0": 1, "tm[0]": tuned["tm[0]"]}
    written = Path("new.ini").read_text().splitlines()
    assert [x for x in written if "= " not in x] == [x for x in INI.split("\n") if "= " not in x]


def test_a_weight_file_section_adds_sparse_weights(write):
    write("system/sparse", "a_b 1", "c_d 2")
    write("system/moses.ini", "[weight-file]", "sparse", "[weight]", "c_d= 3")
    assert hopefear.read_weights("system/moses.ini") == {"a_b": 1, "c_d": 3}


@pytest.mark.parametrize(
    ("lines", "named"),
    [
        (["lm 1", "tm= 0.5"], ["tm", "3 values", "1 weight"]),
        (["lmm 1", "tm= 1 1 1"], ["feature lm ", "lmm"]),
        (["tm= 1 1 1"], ["feature lm "]),
        (["tm= 1 1 1", "lm= tm"], ["weights, line 2", "'tm'"]),
        (["lm nan"], ["weights, line 1", "nan"]),
        (["lm 1,500"], ["weights, line 1", "1,500"]),
        (["lm"], ["weights, line 1", "name value"]),
        (["lm 1", "lm 2"], ["weights, line 2", "already"]),
        (['{"lm": "high"}'], ["lm", "high"]),
        (['{"lm": 1,', "}"], ["weights, line", "JSON"]),
        (["1 2 3"], ["4 features", "3 weights"]),
        ([], ["no weights"]),
    ],
)
@pytest.mark.parametrize("command", ["rerank list --weights", "tune list --ref ref --init"])
def test_weights_that_do_not_fit(cli, write, lines, named, command):
    write("list", "0 ||| a ||| lm= 1 tm= 1 2 3 ||| 0")
    write("ref", "a")
    cli(command, write("weights", *lines)).fails_naming(*named)


def test_case_matters_only_if_names_differ_in_nothing_else(cli, write):
    write("list", "ID,Text,LM", "0,a,0", "0,b,1")
    assert cli("rerank list --weights", write("weights", "lm 1")).out == "b\n"
    write("list", "ID,Text,LM,lm", "0,a,0,0", "0,b,1,0")
    cli("rerank list --weights weights").fails_naming("feature LM")


def test_unnamed_features_pair_by_position(cli, write):
    write("list", "0 ||| a ||| 1 0", "0 ||| b ||| 0 1")
    write("ref", "b")
    write("params", "first model\t|||\t1\tFix\t-Inf\t+Inf", "LM ||| 0 Opt", "normalization = none")
    tuned = cli("tune list --ref ref --metric wer --init params -o out --json").json["weights"]
    assert tuned["first model"] == 1 < tuned["LM"]
    assert cli("rerank list --weights out").out == "b\n"
