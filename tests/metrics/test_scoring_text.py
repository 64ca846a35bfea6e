"""How outputs and references are read and paired, and differences that nobody sees or speaks."""

import json
import re
import shutil
import subprocess
from itertools import product
from unicodedata import normalize

import numpy as np
import pandas as pd
import pytest
import sacrebleu

import hopefear

ORACLES = {"bleu": sacrebleu.BLEU, "chrf": sacrebleu.CHRF, "ter": sacrebleu.TER}
NAMES = ["".join(letters).title() for letters in product("bdklm", "aeio", "nrs")]
WORDS = {
    "numbers": ["12", "7", "5"],
    "a numbered list": ["1", "2", "3"],
    "a long numbered list": [str(number) for number in range(1, 61)],
    "a list with points": ["1.", "2.", "3."],
    "ordinals": ["1st", "2nd", "3rd"],
    "years": ["2023", "1999", "2004"],
    "decades": ["1990s", "1980s", "2000s"],
    "vitamins": ["B2", "B6", "B12"],
    "vitamins in lower case": ["b2", "b6", "b12"],
    "quarters": ["Q1", "Q2", "Q3"],
    "names with digits": ["COVID-19", "MP3", "H2O"],
    "amounts": ["1.5", "10km", "100000"],
    "times": ["08:30", "9:05", "12:00"],
    "dates": ["2023-01-05", "2021-11-30", "01/02/2020"],
    "identifiers": ["max_size", "file_name", "is_open"],
    "distinct words": NAMES,
}
IDS = {
    "counted": ["u1", "u2", "u3"],
    "with gaps": ["utt7", "utt12", "utt99"],
    "LibriSpeech": ["1272-128104-0000", "1272-128104-0001", "84-121123-0010"],
    "WSJ": ["4k0c0301", "4k0c0302", "011c0201"],
    "Switchboard": ["sw02001-A_000098-001156", "sw02001-B_001-002", "sw02005-A_01-02"],
    "AISHELL": ["BAC009S0764W0121", "BAC009S0764W0122", "BAC009S0765W0001"],
    "TIMIT": ["FDHC0_SI1559", "FDHC0_SX119", "MDAB0_SI1039"],
    "AN4": ["fash-an251-b", "fash-cen1-b", "fbbh-cen4-b"],
    "yesno": ["1_0_0_0", "1_0_0_1", "0_1_1_0"],
    "files": ["a.wav", "b.wav", "clips/c.wav"],
    "padded": ["0001", "0002", "0010"],
    "no digits": ["spk_a", "spk_b", "spk_c"],
}


def wer(cli, options=""):
    return cli(f"score hyp --ref ref --metric wer --json {options}").json["score"]


def rotated(lines):
    return lines[1:] + lines[:1]


@pytest.mark.parametrize(
    ("kind", "layout"),
    [
        *product(WORDS, ["{} {}", "{},{}"]),
        # In parentheses, `max_size` has the very form of sclite's ids.
        *((kind, "{1} now. ({0})") for kind in WORDS if kind != "identifiers"),
    ],
)
def test_words_like_ids_never_reorder_the_output(cli, write, kind, layout):
    lines = list(map(layout.format, WORDS[kind], (f"{x.lower()}ish things" for x in NAMES)))
    write("hyp", *rotated(lines)), write("ref", *lines)
    by_line = wer(cli, "--no-keyed")
    assert by_line > 0
    for command in ("score hyp", "compare --system hyp"):
        outcome = cli(f"{command} --ref ref --metric wer --json")
        if outcome.status:
            outcome.fails_naming("--keyed", "--no-keyed")
        else:
            assert outcome.json.get("systems", [outcome.json])[0]["score"] == by_line


def test_lines_that_open_with_numbers(cli, write):
    write("hyp", "12 apples", "7 pears", "5 cows"), write("ref", "7 pears", "12 apples", "5 cows")
    cli("score hyp --ref ref --metric wer").fails_naming("hyp", "ref", "--keyed")
    assert (wer(cli, "--no-keyed"), wer(cli, "--keyed")) == (pytest.approx(200 / 3), 0)
    write("hyp", "seven pears", "12 apples", "6 cows")
    assert wer(cli) == pytest.approx(100 / 3)


@pytest.mark.parametrize("kind", IDS)
@pytest.mark.parametrize("layout", ["{} {}", "{}\t{}", "{},{}", "{1} ({0})"])
def test_real_ids_need_no_option(cli, write, kind, layout):
    write("ref", *map(layout.format, IDS[kind], ["a b", "c d", "e"]))
    write("hyp", *rotated(list(map(layout.format, IDS[kind], ["a b", "c x", ""]))))
    assert wer(cli) == 40


def test_a_header_above_ids_is_no_sentence(cli, write):
    write("hyp", "utt_id text", "u1 a", "u2 x"), write("ref", "utt_id text", "u1 a", "u2 b")
    assert wer(cli) == 50


def test_one_line_pairs_with_a_named_trn_file(cli, write):
    write("hyp", "a x (ann)"), write("ref.trn", "a b (ann)")
    assert cli("score hyp --ref ref.trn --metric wer --json").json["edits"]["insertions"] == 0


def test_line_numbers_in_order_are_ids(cli, write):
    write("hyp", "1 a b", "2 c x"), write("ref", "1 a b", "2 c d")
    assert wer(cli) == 25


@pytest.mark.parametrize(
    ("lines", "named"),
    [
        (["u1 a", "u2 b", "u2 b", "u3 c"], "line 3: id u2 occurs twice"),
        (["u1 a", "loading model", "u2 b", "u3 c"], "loading"),
        (["utt1 a", "utt2 b", "utt3 c"], "utt1"),
        (["a (u1)", "b", "c (u3)"], "line 2"),
        (["a (u1)", "b (u1)", "c (u3)"], "line 2: id u1 occurs twice"),
        (["a (u1)", "{ b / c (u2)", "c (u3)"], "line 2"),
    ],
)
def test_an_odd_line_never_turns_ids_into_words(cli, write, lines, named):
    write("hyp", *lines), write("ref", "u1 a", "u2 b", "u3 c")
    cli("score hyp --ref ref").fails_naming(named)


def test_compare_looks_at_every_run(cli, write):
    (
        write("ref", "u1 a b", "u2 c d"),
        write("keyed", "u2 c d", "u1 a b"),
        write("bare", "a b", "c d"),
    )
    for systems in ("keyed,bare", "bare,keyed"):
        cli(f"compare --ref ref --system A={systems}").fails_naming("bare", "ids")


def test_numbered_lists_beside_references_that_open_with_numbers(cli, write):
    def lists(*texts):
        write("list", *(f"{key} ||| {text} ||| f= 1 ||| 0" for key, text in enumerate(texts)))

    write("ref", "2 apples", "0 pears", "1 cow")
    lists("2 apples", "0 pears", "1 cow")
    cli("tune list --ref ref").fails_naming("ref", "--keyed", "--no-keyed")
    assert cli("tune list --ref ref --metric wer --no-keyed --json").json["score"] == 0
    lists("pears", "cow", "apples")
    assert cli("tune list --ref ref --metric wer --json").json["score"] == 0
    write("ref", "utt1 pears", "utt2 cow", "utt3 apples")
    cli("tune list --ref ref").fails_naming("utt1", "0, 1, 2", "--no-keyed")
    write("ref", "2", "0", "1")
    lists("2", "0", "1")
    assert cli("tune list --ref ref --metric wer --json").json["score"] == 0


@pytest.mark.parametrize(
    "ids", [("-a_1", "-b_2", "-c_3"), ("al-one", "al-two", "bo-one"), ("ann", "bob", "cy"), "012"]
)
@pytest.mark.parametrize("comment", [[], [";; made today (by us)"]])
def test_trn_ids_of_any_shape(cli, write, ids, comment):
    write("ref", *comment, *map("{} ({})".format, ["a b", "c d", "e"], ids))
    write("hyp", *rotated(list(map("{} ({})".format, ["a b", "c x", ""], ids))))
    assert wer(cli) == 40
    rows = zip(ids * 2, ["a b", "c d", "e", "x", "x", "x"], [0, 0, 0, 1, 1, 1])
    write("list", *(json.dumps({"id": key, "text": text, "f": f}) for key, text, f in rows))
    assert cli("tune list --ref ref --metric wer --json").json["score"] == 0


def test_what_ends_a_line_in_parentheses_is_not_dropped(cli, write):
    write("hyp", "he left (laughs)", "we agree (applause)"), write("ref", "he left", "we agree")
    assert wer(cli) == 50
    (
        write("hyp", "u2 yes (noise)", "u1 no (laughs)"),
        write("ref", "u1 no (noise)", "u2 yes (laughs)"),
    )
    assert wer(cli) == 50


@pytest.mark.parametrize(
    ("reference", "hypothesis", "substitutions", "insertions", "deletions", "words"),
    [
        ("i (uh) { went / gone } home", "i went home", 0, 0, 0, 4),
        ("i (uh) { went / gone } home", "i uh gone home", 0, 0, 0, 4),
        ("i (uh) went", "i um went", 1, 0, 0, 3),
        ("x { a / b c / @ } y", "x y", 0, 0, 0, 2),
        ("x { a / b c / @ } y", "x b y", 0, 0, 1, 4),
        ("x { a / b c / @ } y", "x z y", 0, 1, 0, 2),
        ("x {a/b} and/or", "x b and/or", 0, 0, 0, 3),
        ("x { a / { b / (c) d } } y", "x d y", 0, 0, 0, 4),
        ("x y", "x { z / y }", 0, 0, 0, 2),
        ("(uh) a", "", 0, 0, 1, 2),
    ],
)
def test_trn_markup(cli, write, reference, hypothesis, substitutions, insertions, deletions, words):
    write("hyp", f"{hypothesis} (u1)"), write("ref", f"{reference} (u1)")
    result = cli("score hyp --ref ref --metric wer --json").json
    assert list(result["edits"].values()) == [substitutions, insertions, deletions, words]
    assert "|align:sclite|" in result["signature"]


def test_trn_markup_in_other_metrics_and_commands(cli, write):
    write("ref", "(Uh) { I / we } went, (u1)", "{ so / @ } no (u2)")
    write("hyp", "we went (u1)", "na (u2)")
    options = "--ref ref --lowercase --strip-punctuation --json --metric"
    for metric, expected in {"wer": 100 / 4, "ser": 50, "cer": 100 / 9}.items():
        assert cli(f"score hyp {options} {metric}").json["score"] == pytest.approx(expected)
    assert cli(f"compare --system hyp {options} wer").json["systems"][0]["score"] == 25
    assert "--metric wer" in cli(f"score hyp {options} bleu").err
    write("list", "id,text,f", "u1,uh i we went,1", "u1,i went,0", "u2,so so no,1", "u2,no,0")
    tuning = cli(f"tune list {options} wer").json
    assert (tuning["start"], tuning["score"]) == (40, 0)


def marked_up(random, depth=0):
    def part():
        word, chance = random.choice(list("abcd")), random.random()
        if chance < 0.25 and depth < 2:
            ways = (marked_up(random, depth + 1) or "@" for _ in range(random.integers(2, 4)))
            return f"{{ {' / '.join(ways)} }}"
        return f"({word})" if chance < 0.4 else word

    return " ".join(part() for _ in range(random.integers(3 if depth else 8)))


@pytest.mark.skipif(not shutil.which("sctk"), reason="needs sctk")
@pytest.mark.parametrize("both", [False, True])
def test_trn_matches_sclite(write, both):
    random = np.random.default_rng(0)
    references = [marked_up(random) for _ in range(400)]
    hypotheses = [
        marked_up(random) if both else " ".join(random.choice(list("abcd"), random.integers(8)))
        for _ in references
    ]
    lines = {
        name: [f"{text} (s_{at})" for at, text in enumerate(texts)]
        for name, texts in (("ref", references), ("hyp", hypotheses))
    }
    write("ref", ";; a comment", *lines["ref"]), write("hyp", *reversed(lines["hyp"]))
    command = ["sctk", "sclite", "-r", "ref", "-h", "hyp", "-i", "rm", "-D", "-o", "pra", "stdout"]
    report = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    found = re.findall(r"id: \(s_(\d+)\)\nScores: \(.*\) (.*)", report)
    assert len(found) == len(references)
    for at, counts in found:
        correct, substituted, deleted, inserted = map(int, counts.split())
        # The null word makes a sentence without markup align as the rest of its file does.
        write("one", lines["ref"][int(at)], "@ (s_x)"), write("two", lines["hyp"][int(at)], "(s_x)")
        edits = hopefear.score("two", "one", metric="wer", threads=1).edits
        expected = [substituted, inserted, deleted, correct + substituted + deleted]
        assert list(edits.values()) == expected, (references[int(at)], hypotheses[int(at)])


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("long-term sales—as", "long term sales as"),
        ("and/or wait...what,now", "and or wait what now"),
        ("'don’t,' «l'eau»", "don't l'eau"),
        ("1.5. (-5), −5; .5", "1.5 -5 -5 .5"),
        ("10-20 COVID-19 - 5 so--5", "10 20 COVID 19 5 so 5"),
        ("1,000,000", "1000000"),
    ],
)
def test_stripping_punctuation_separates_what_it_joined(text, words):
    result = hopefear.score([text], [words], metric="wer", strip_punctuation=True)
    assert (result.score, result.edits["words"]) == (0, len(words.split()))


@pytest.mark.parametrize(
    ("one", "other"),
    [("1.5", "15"), ("1.5", "1 5"), ("1,5", "15"), ("-5", "5"), (".5", "5"), ("we're", "were")],
)
def test_stripping_punctuation_keeps_meanings_apart(one, other):
    assert hopefear.score([one], [other], metric="ser", strip_punctuation=True).score == 100


def among_many(text):
    """One line of a thousand, in a place that no regular sample reaches."""
    lines = ["the café is open now"] * 1000
    lines[997] = f"it is {text} over there"
    return lines


UNSEEN = [
    (normalize("NFD", "café"), "café", "unicode:nfc", "Unicode form"),
    ("co\u00adoperate", "cooperate", "invisible:no", "invisible"),
    ("a\u200b \u200fb\ufeff", "a b", "invisible:no", "invisible"),
]


@pytest.mark.parametrize(("one", "other", "signed", "_"), UNSEEN)
@pytest.mark.parametrize("metric", ["wer", "cer", "per", "ser"])
def test_error_rates_ignore_what_nobody_sees(one, other, signed, _, metric):
    for pair in ((one, other), (other, one)):
        result = hopefear.score(*map(among_many, pair), metric=metric)
        assert result.score == 0
        assert f"|{signed}|" in result.signature


@pytest.mark.parametrize(
    ("one", "other", "_", "cause"),
    [*UNSEEN, ("[noise] fine", "fine", "", "tags"), ("ﬁne", "fine", "", "NFKC")],
)
@pytest.mark.parametrize("metric", ORACLES)
def test_translation_metrics_warn_and_equal_sacrebleu(one, other, _, cause, metric):
    hypotheses, references = among_many(one), among_many(other)
    with pytest.warns(hopefear.InputWarning, match=cause) as caught:
        result = hopefear.score(hypotheses, references, metric=metric)
    assert "sentence 998" in str(caught[0].message)
    expected = ORACLES[metric]().corpus_score(hypotheses, [references]).score
    assert result.score == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize(
    ("one", "other", "cause"),
    [
        ("fine", "[vocalized-noise] good", "tags"),
        ("<unk> fine", "fine", "tags"),
        ("می\u200cروم", "میروم", "invisible"),
        ("kapı", "KAPI", "Turkish"),
        ("straße", "STRASSE", "capitals"),
    ],
)
def test_every_command_names_what_error_rates_cannot_undo(cli, write, one, other, cause):
    write("hyp", *among_many(one)), write("ref", *among_many(other))
    write("list", *(f"{at} ||| {x} ||| f= 1 ||| 0" for at, x in enumerate(among_many(one))))
    for command in ("score hyp", "compare --samples 10 --system hyp --system B=hyp", "tune list"):
        err = cli(f"{command} --ref ref --metric wer --lowercase").err
        assert (cause in err, err.count("sentence 998")) == (True, 1), err


def test_turkish_capitals():
    result = hopefear.score(["ışık istanbul"], ["IŞIK İSTANBUL"], metric="wer", lowercase=True)
    assert (result.score, "|case:lc-tr|" in result.signature) == (0, True)
    assert hopefear.score(["kır"], ["kir"], metric="wer", lowercase=True).score == 100
    english = among_many("izmir i think"), among_many("İzmir I think")
    assert hopefear.score(*english, metric="wer", lowercase=True).score == 0
    with pytest.warns(hopefear.InputWarning, match="Turkish"):
        assert hopefear.score(["kapı"], ["KAPI"], metric="ter").score == 100


def test_one_side_without_case_or_punctuation(cli, write):
    write("hyp", "<unk> A B", "C D"), write("ref", "<unk> a b.", "c d.")
    err = cli("score hyp --ref ref --metric wer").err
    assert "--lowercase" in err
    assert "--strip-punctuation" in err


@pytest.mark.parametrize(
    ("name", "lines"),
    [
        ("ref", ["source,reference", 'x,"a, b"', "y,c d"]),
        ("ref", ["reference\tsource", "a, b\tx", "c d\ty"]),
        ("ref.csv", ["Reference", '"a, b"', "c d"]),
    ],
)
def test_a_header_without_ids_is_no_text(cli, write, name, lines):
    write("hyp", "a, b", "c x"), write(name, *lines)
    assert cli(f"score hyp --ref {name} --metric wer --json").json["score"] == 25


def test_two_fields_that_could_be_the_text(cli, write):
    write("both", json.dumps({"text": "a b", "output": "a x"}))
    cli("score both --ref both").fails_naming("text and output", "hypothesis")
    write("both", "id,text,translation", "u1,a b,a x")
    cli("score", write("hyp", "a b"), "--ref", "both").fails_naming("translation", "reference")
    write("both", json.dumps({"text": "x"}), json.dumps({"text": "y", "reference": "a"}))
    cli("score", write("hyp", "x", "y"), "--ref", "both").fails_naming("line 1", "reference")


def test_numbered_records_out_of_order_beside_plain_lines(cli, write):
    write("hyp", *(json.dumps({"id": key, "text": text}) for key, text in [(1, "b"), (0, "a")]))
    cli("score hyp --ref", write("ref", "a", "b")).fails_naming("hyp are not in order")


def test_blank_lines_that_end_both_files_are_no_sentences(cli, write):
    write("hyp", "a", "x", "", ""), write("ref", "a", "b", "", "")
    assert cli("score hyp --ref ref --metric ser --json").json["score"] == 50
    assert hopefear.score(["x", ""], ["b", ""], metric="ser").score == 50


def test_texts_that_name_files(write):
    write("data", "x"), write("test", "x")
    assert hopefear.score(["data", "test"], ["data", "best"], metric="wer").score == 50
    with pytest.raises(hopefear.InputError, match="names a file"):
        hopefear.score(["data"], ["x"])
    write("ref.0", "a", "b")
    with pytest.raises(hopefear.InputError, match=r"cannot read ref\.1"):
        hopefear.score(["a", "b"], ["ref.0", "ref.1"])


def test_pandas_objects_that_could_pair_in_two_ways():
    frame = pd.DataFrame({"id": [0, 1], "text": ["a", "b"], "f": [1, 1]})
    backwards = frame.text[::-1]
    assert hopefear.score(backwards, backwards, metric="wer").score == 0
    assert hopefear.score(["b", "a"], backwards, metric="wer").score == 0
    for call, named in [
        (lambda: hopefear.score(backwards, frame.text), "sort_index"),
        (lambda: hopefear.compare({"A": backwards}, [frame.text]), "sort_index"),
        (lambda: hopefear.tune(frame, backwards), "sort_index"),
        (lambda: hopefear.score(pd.Series(["x", "a"], ["u1", "u1"]), {"u1": "a"}), "u1 occurs"),
        (lambda: hopefear.score(frame[["text"]], ["text"]), "column"),
        (lambda: hopefear.score({"a", "b"}, ["a", "b"]), "no order"),
        (lambda: hopefear.score({"u1": None}, {"u1": "a"}), "must be strings"),
    ]:
        with pytest.raises(hopefear.InputError, match=named):
            call()
