"""Cells and their numbers, and every input that a spreadsheet may have saved."""

import csv
import io
import json
import os
import subprocess
import sys
from pathlib import Path
from random import Random

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import hopefear
from hopefear.files import tables
from hopefear.files.decimals import parse_numbers
from hopefear.files.dialects import Dialect
from hopefear.files.lines import Block
from hopefear.files.tables import read_table
from hopefear.text.store import Texts

LISTS = ["id,text,am", "u1,a,0", "u1,b,0", "u2,c,0", "u2,d,0"]
PIECES = ['"', '""', ",", " ", "\n", "\r\n", "a", "é", "b" * 31, "c," * 150]


@settings(derandomize=True, deadline=None, max_examples=600)
@given(st.lists(st.sampled_from(PIECES), max_size=14), st.integers(1, 3))
def test_cells_are_those_of_the_csv_module(pieces, width):
    text = "".join(pieces) + "\n"
    block, dialect = Block("", 1, text.encode()), Dialect(",", width, is_quoted=True)
    reader = csv.reader(io.StringIO(text.replace("\r", "")), skipinitialspace=True, strict=True)
    try:
        expected = [(cells or [""], reader.line_num + 1) for cells in reader]
    except csv.Error:
        with pytest.raises(hopefear.InputError, match="quotation marks"):
            read_table(block, dialect)
        return
    rows, ends = zip(*expected)
    # An empty line is a row of blanks.
    found = [(line, cells if any(cells) else []) for line, cells in read_table(block, dialect)]
    assert found == [(line, cells if any(cells) else []) for line, cells in zip([1, *ends], rows)]


@pytest.mark.parametrize("width", [1, 2, 3])
def test_a_stray_carriage_return_ends_no_row(width):
    block = Block("", 1, b'a\\,b\rc\r\n"d\re"\r,f\r\r\n')
    rows = read_table(block, Dialect(",", width, is_quoted=True))
    assert list(rows) == [(1, ["a\\", "b\rc"]), (2, ["d\re", "f\r"])]


@pytest.mark.parametrize("delimiter", ",\t")
@pytest.mark.parametrize(
    ("last", "named"),
    [("9,z,x", "f is 'x'"), ("9,z,1,1", "4 fields"), ('9,"z,1', "a quoted cell does not end")],
)
def test_lines_are_counted_past_cells_that_span_them(write, monkeypatch, delimiter, last, named):
    rows = ['"id",text,f', *(f'{at},"a\n\nb""",1' for at in range(9)), last]
    write("list", "Title", *(row.replace(",", delimiter) for row in rows))
    for size in (30, 47, 1000):
        monkeypatch.setattr("hopefear.files.lines._BLOCK_BYTES", size)
        with pytest.raises(hopefear.InputError, match=f"list, line 30: {named}"):
            hopefear.rerank("list", {"f": 1})


def test_late_decimal_commas_do_not_change_what_dropped_rows_meant(write, monkeypatch):
    monkeypatch.setattr("hopefear.files.lines._BLOCK_BYTES", 50)
    write("list", "id;text;f", "0;a;1.200", "0;b;3", *["1;c;1"] * 20, "2;d;0,5")
    with pytest.raises(hopefear.InputError, match="line 24: f '0,5' has a decimal comma"):
        hopefear.rerank("list", {"f": 1})


def test_words_stay_words_when_the_winners_have_numbers(write):
    rows = ["0,a,1,x", "0,b,1,y", "0,c,2,7", "1,d,0,x", "1,e,1,z"]
    winners = hopefear.rerank(write("list", "id,text,f,note", *rows), {"f": 1})
    assert [record["note"] for record in winners.records] == ["7", "z"]


def test_pyarrow_is_imported_only_for_tables_and_pandas_never(write):
    write("moses", "0 ||| a ||| am= 1 ||| 0", "0 ||| b ||| am= 2 ||| 0")
    write("weights", "am\t1", "lm\t0,5"), write("lm", "-1,5", "2"), write("ref", "a, b")
    pd.read_csv(write("csv", *LISTS)).to_parquet("parquet")
    script = """
import sys, hopefear
hopefear.rerank("moses", "weights", features={"lm": "lm"})
hopefear.score("ref", "ref", metric="wer")
assert "pyarrow" not in sys.modules
hopefear.rerank("csv", {"am": 1}), hopefear.rerank("parquet", {"am": 1})
assert "pyarrow" in sys.modules and "pandas" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_long_decimals_are_rounded_as_python_rounds_them():
    random = np.random.default_rng(0)
    values = (random.normal(size=50_000) * 10.0 ** random.integers(-4, 9, 50_000)).tolist()
    # Halfway between two floats, and just to either side.
    ties = [f"{(2**52 + at) * 10 + last}e-1" for at in range(500) for last in (4, 5, 6)]
    words = [*map(repr, values), *(f"{x:.17e}" for x in values), *ties, "9007199254740993"]
    lines = Texts.of_lines("".join(f"{word}\n" for word in words).encode())
    assert parse_numbers(lines).tolist() == list(map(float, words))


@pytest.mark.parametrize(
    ("cells", "other", "expected"),
    [
        (["-1.200,5", "3"], "1", [-1200.5, 3]),
        (["-1,200.5", "3"], "1", [-1200.5, 3]),
        (["-1,5", "2.000"], "1", [-1.5, 2000]),
        (["-9,512", "3"], "0,5", [-9.512, 3]),
        (["-1.200", "3"], "0.5", [-1.2, 3]),
        (["-1.25", "3"], "0,5", [-1.25, 3]),
        (["-9,512", "3"], "1", "comma in lm '-9,512'"),
        (["-1.200", "3"], "0,5", "point in lm '-1.200'"),
    ],
)
def test_marks_for_decimals_and_thousands(write, cells, other, expected):
    write("list", "id;text;lm;am", *(f"{at};a;{x};{other}" for at, x in enumerate(cells)))
    if isinstance(expected, str):
        with pytest.raises(hopefear.InputError, match=f"line 2: the {expected}"):
            hopefear.rerank("list", {"lm": 1, "am": 0})
    else:
        assert [x["lm"] for x in hopefear.rerank("list", {"lm": 1, "am": 0}).records] == expected


def test_options_find_a_header_in_any_case_and_a_loss_with_commas(cli, write):
    write("list", "Id;Text;LM;Err;Sample_idx", "1;a;-9,5;0,25;0", "1;b;-7,5;0,75;1")
    for options in ("", "--features lm"):
        tuning = cli(f"tune list --loss err --json {options}").json
        assert (tuning["score"], len(tuning["weights"])) == (25, 1)


@pytest.mark.parametrize(
    "scores",
    [
        ["-1,5", "2", "3", "-4", "", ""],
        ["Scores of the model", "", "lm", "-1.5", "2", "3", "-4"],
        [",0", "0,-1.5", "1,2", "2,3", "3,-4"],
        ["text,score", "a,-1.5", "b,2", "c,3", "d,-4"],
        ["text,score", "a a,-1.5", "b b,2", "c c,3", "d d,-4"],
        ["[-1.5, 2, 3, -4]"],
        ["  u2  1     3", "  u2  2    -4", "  u1  1  -1.5", "  u1  2     2"],
        ["Rank;LM;ID;Note", "2;-4;u2;x", "1;3;u2;", ";;;", "1;-1,5;u1;", "2;2;u1;"],
        ['"u2","2.0","-4",', '"u2","1.0","3",', '"u1","1.0","-1,5",', '"u1","2.0","2",'],
        ["u2-2,-4", "u2-1,3", "u1-2,2", "u1-1,-1.5"],
        ["u2 3", "u2 -4", "u1 -1,5", "u1 2"],
        ["u2\t1\t-4", "u2\t0\t3", "u1\t1\t2", "u1\t0\t-1,5", "u9\t0\t7"],
        [json.dumps({"ID": "u2", "Score": x}) for x in (3, -4)]
        + [json.dumps({"ID": "u1", "Score": x}) for x in (-1.5, 2)],
        [
            json.dumps({"ID": key, "Rank": rank, "Score": x})
            for key, rank, x in [("u1", 2, 2), ("u1", 1, -1.5), ("u2", 2, -4), ("u2", 1, 3)]
        ],
    ],
)
def test_files_of_scores(write, scores):
    features = {"lm": write("lm", *scores)}
    for sign, expected in ((1, [2, 3]), (-1, [-1.5, -4])):
        winners = hopefear.rerank(write("list", *LISTS), {"am": 0, "lm": sign}, features=features)
        assert [record["lm"] for record in winners.records] == expected


def test_ranks_are_not_taken_for_scores(write):
    features = {"lm": write("lm", "id,rank", "u1,1", "u1,2", "u2,1", "u2,2")}
    with pytest.raises(hopefear.InputError, match="lm, line 1: expected a column lm or score"):
        hopefear.rerank(write("list", *LISTS), {"am": 0, "lm": 1}, features=features)


@pytest.mark.parametrize("scores", [["", "-2", "3", "4"], ["u1\t2\t-2", "u1\t1\t", "u2\t2\t4"]])
def test_a_blank_score_is_missing(cli, write, scores):
    write("list", *LISTS), write("lm", *scores), write("weights", "am 0", "lm 1")
    command = "rerank list --weights weights --feature lm=lm --output text"
    cli(command).fails_naming("lm, line", "--missing worst")
    assert cli(command, "--missing", "worst").out == "b\nd\n"


@pytest.mark.parametrize(
    "references",
    [
        ['u2,"x, y"', "u1,a b"],
        ["u2;x, y", "u1;a b"],
        ['"u2"\t"x, y"', '"u1"\t"a b"'],
        ["u1\ta b", 'u2\t"x,\ty"'],
        ['u2\t"x, y"', "u1\ta b"],
        ["Test set", "", "ID\tText", "u1\ta b", "u2\tx, y"],
        ["source;reference;utt_id", "p;x, y;u2", ";;", "q;a b;u1"],
    ],
)
def test_references_as_a_table(cli, write, references):
    write("hyp", "u1 a b", "u2 x, z"), write("ref", *references)
    assert cli("score hyp --ref ref --metric wer --json").json["score"] == 25


@pytest.mark.parametrize("lines", [["1,000 men", "2,000 men"], ["2001, a year", "2002, a year"]])
def test_text_that_opens_with_a_number_is_no_table(write, lines):
    assert hopefear.score(lines, write("ref", *lines), metric="wer").score == 0


@pytest.mark.parametrize(
    "weights",
    [
        ["lm,0.5", "tm,-1"],
        ["Tuned weights;", ";", "Name;Value", '"lm";0,5', "tm;-1;"],
        ["feature\tweight", "lm\t0,5", "tm\t-1"],
        ['"lm"\t"0.5"', '"tm"\t"-1"'],
        ["lm 0,5", "tm -1"],
        ["Weight, Remarks, Feature", " 0.5 , a b, lm ", "-1,,tm"],
        ['{"lm": "0.5", "tm": -1}'],
    ],
)
def test_weights_as_a_table(write, weights):
    assert dict(hopefear.read_weights(write("weights", *weights))) == {"lm": 0.5, "tm": -1}


def test_groups_as_a_table(cli, write):
    write("list", "id,text,f,ok", *(f"u{at},{x},{x},{x}" for at in range(9) for x in (0, 1)))
    write("groups", "utterance_id,speaker", *(f"u{at},anna" for at in range(9)))
    assert "only 1 group" in cli("tune list --gain ok --group groups").out


def test_frames_with_gaps_and_sliced_strings():
    table = pa.table({"id": [9, 1, 1], "text": ["no", "é", "b"], "f": [0, 2, 1]}).slice(1)
    assert hopefear.rerank(table, {"f": 1}) == ["é"]
    gaps = {"id": [1, 1], "text": ["a", "b"], "f": [None, -5]}
    for frame in (pa.table(gaps), pd.DataFrame(gaps), pd.DataFrame(gaps).convert_dtypes()):
        assert hopefear.rerank(frame, {"f": 1}, missing="worst") == ["b"]


@pytest.mark.parametrize("kind", ["int8", "int32", "int64", "float32", "float64"])
def test_arrow_numbers_of_any_width_in_chunks(kind):
    scores = pa.chunked_array([[99, -3], [], [2, 1]], kind)
    table = pa.table({"id": [1] * 4, "text": list("abcd"), "f": scores}).slice(1)
    assert [(x["text"], x["f"]) for x in hopefear.rerank(table, {"f": 1}).records] == [("c", 2)]


def test_blank_lines_at_the_end_change_no_model_and_no_links(cli, write):
    write("text", "a b", "b"), write("links", "0-0", "0-0")
    expected = [cli(x).out for x in ("lm text", "align --forward links --reverse links")]
    write("padded", Path("links").read_text(), ""), write("text", "a b", "b", "", " ")
    assert [cli(x).out for x in ("lm text", "align --forward links --reverse padded")] == expected
    write("text", "a b", "b")
    assert cli("align text text --forward padded --reverse padded").out == expected[1]


@pytest.mark.parametrize("last", ["7,z,007,2.5,x", '7,"two\nlines",007,2.5,x', '7,z,007,"2,5",x'])
def test_blocks_join_into_the_same_table(write, monkeypatch, last):
    rows = (f"{at // 3},text {at},0{at},{at % 3},n" for at in range(21))
    write("list", "Title", "id ,text,speaker_id,f,note", *rows, last)
    whole = hopefear.rerank("list", {"f": 1}).records
    assert [(x["speaker_id"], x["f"]) for x in whole[-2:]] == [("020", 2), ("007", 2.5)]
    for size in range(40, 60):
        monkeypatch.setattr("hopefear.files.lines._BLOCK_BYTES", size)
        assert hopefear.rerank("list", {"f": 1}).records == whole


@pytest.mark.parametrize("threads", [1, 4])
def test_a_fault_late_in_a_pipe_is_not_taken_for_its_end(monkeypatch, threads):
    monkeypatch.setattr("hopefear.files.lines._BLOCK_BYTES", 50)
    reader, writer = os.pipe()
    with os.fdopen(reader, "rb"):
        with os.fdopen(writer, "wb") as pipe:
            pipe.write(b"id,text,f\n" + b"1,a,1\n" * 98 + b"2,caf\xe9,1\n")
        with pytest.raises(hopefear.InputError, match="line 100: not UTF-8"):
            hopefear.rerank(f"/dev/fd/{reader}", {"f": 1}, threads=threads)


@pytest.mark.parametrize("layout", ["csv", "parquet"])
@pytest.mark.parametrize("weights", [{"f": 1, "g": -1}, {"F": 1, "g": 0}, {"f": 0, "g": 0}])
def test_dropping_losers_while_reading_changes_no_winner(write, monkeypatch, layout, weights):
    monkeypatch.setattr("hopefear.files.lines._BLOCK_BYTES", 200)
    monkeypatch.setattr("hopefear.lists.readers.frames._ROWS_AT_A_TIME", 17)
    random = np.random.default_rng(0)
    ids = random.choice(list("abcdefg"), 40).repeat(random.integers(1, 9, 40))
    f, g = random.integers(4, size=(2, len(ids)))
    frame = pd.DataFrame(
        {"id": ids, "text": map("t{}".format, range(len(ids))), "f": f, "g": g / 2}
    )
    getattr(frame, f"to_{layout}")("list", index=False)
    assert hopefear.rerank("list", weights).records == hopefear.rerank(frame, weights).records
    frame.loc[60, "g"] = -np.inf
    getattr(frame, f"to_{layout}")("list", index=False)
    with pytest.raises(hopefear.InputError, match=f"line {61 + (layout == 'csv')}: [gG] is '-inf'"):
        hopefear.rerank("list", weights)


@pytest.mark.parametrize("delimiter", ["\t", ","])
@pytest.mark.parametrize("title", ["Test set", "WMT14 references, cased", "Test set{}"])
def test_a_title_above_rows_without_a_header_is_no_sentence(write, delimiter, title):
    rows = [f"u{at}{delimiter}a b" for at in range(1, 4)]
    plain, titled = write("plain", *rows), write("titled", title.format(delimiter), *rows)
    for output in (plain, titled):
        with pytest.raises(hopefear.InputError, match=r"titled, line 1: .* if a title"):
            hopefear.score(output, titled, metric="wer", missing="worst")


@pytest.mark.parametrize("first", ["u1 a b", "u1", "intro\ta b", "intro"])
def test_an_uneven_first_row_is_no_title(write, first):
    path = write("rows", first, "u2\tc d", "u3\te f")
    assert hopefear.score(path, path, metric="wer", keyed=True).score == 0


def test_a_column_of_notes_is_not_scored(write):
    output, rows = write("output", "u1 a b", "u2 c d"), ["u1\ta b\tchecked", "u2\tc d\tnew"]
    with pytest.raises(hopefear.InputError, match="noted, line 1: several columns"):
        hopefear.score(output, write("noted", *rows), metric="wer")
    for references in (["id\ttext\tnote", *rows], ["u1\ta\tb", "u2\tc\td"]):
        assert hopefear.score(output, write("clean", *references), metric="wer").score == 0


def test_the_quick_check_of_quoting_passes_only_what_the_full_one_does(monkeypatch):
    choices = Random(0).choices
    texts = ("".join(choices('"""a,, \n\r', k=size % 9)) + "\n" for size in range(5000))
    blocks = [Block("table", 1, text.encode()) for text in texts if '"' in text]
    passed = [x for x in blocks if tables._is_regularly_quoted(x.data, ord(","))]
    monkeypatch.setattr(tables, "_is_regularly_quoted", lambda *_: False)
    assert 100 < len(passed) < len(blocks)
    assert all(list(tables._cut_between_rows(iter([x]), ",")) == [x] for x in passed)


@pytest.mark.parametrize("lines", [("a,1", "b 2"), ("a 1", "b;2"), ("a;1,0", "b, 2")])
def test_typed_weights_may_stand_among_a_spreadsheets(write, lines):
    assert hopefear.read_weights(write("weights", *lines)) == {"a": 1, "b": 2}


def test_a_decimal_comma_after_an_equals_sign_is_no_delimiter(write):
    with pytest.raises(hopefear.InputError, match="line 1: the weight of lm is '0,5'"):
        hopefear.read_weights(write("weights", "lm=0,5", "tm=0,25"))
