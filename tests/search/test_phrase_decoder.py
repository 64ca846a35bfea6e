import lzma
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from systems import UNPRUNED, PhraseSystem, check_lists, sentences

import hopefear

COMMAND = [sys.executable, "-m", "hopefear", "translate"]


@pytest.mark.parametrize(
    ("seed", "orders", "limit"),
    [(1, (3, 2), 0), (2, (1,), 2), (3, (4,), 3), (4, (10, 2, 3), -1), (5, (), 2), (6, (3,), 1)],
)
def test_unpruned_search_equals_enumeration(seed, orders, limit, tmp_path):
    system = PhraseSystem(seed, orders)
    hopefear.import_system(system.write(tmp_path), tmp_path / "model")
    translator = hopefear.load(tmp_path / "model", distortion_limit=limit, **UNPRUNED)
    for line in sentences(seed, 6, 4 if limit < 0 else 5):
        check_lists(translator, line, system.derivations(line.split(), limit if limit >= 0 else 99))


def test_walls_and_dropped_words_equal_enumeration(small_model):
    options = {"monotone_at_punctuation": True, "drop_unknown": True}
    naive = PhraseSystem(0).derivations(["a", "b", ",", "c", "a"], 6, walls=(1, 2), drop=True)
    check_lists(hopefear.load(small_model, **options, **UNPRUNED), "a b , c a", naive)


def test_monotone_never_jumps(small_model):
    found = hopefear.load(small_model, monotone=True).nbest("a b c a", 50)
    assert {each.features["Distortion0"] for each in found} == {0}


@pytest.mark.parametrize("options", [{}, {"pop_limit": 1}, {"beam": 0}, {"table_limit": 1}])
def test_pruned_search_gives_real_derivations(small_model, options):
    system, translator = PhraseSystem(0), hopefear.load(small_model, **options)
    for line in sentences(7, 5, 4):
        naive = system.derivations(line.split(), 6)
        for each in translator.nbest(line, 5):
            assert any(
                text == each.text and abs(score - each.score) < 1e-4 for score, text in naive
            )


def test_rescaling_the_weights_changes_nothing(small_model):
    lines, weights = sentences(8, 40, 15), PhraseSystem(0).weights
    outputs = [
        [x.text for x in hopefear.load(small_model, weights=scaled).translate(lines)]
        for scaled in ({name: k * value for name, value in weights.items()} for k in (1, 1 / 64))
    ]
    assert outputs[0] == outputs[1]


def test_a_short_sentence_fills_its_list_beyond_the_beam(small_model):
    texts = {text for _, text in PhraseSystem(0).derivations(["a", "b", "c"], 6)}
    assert {x.text for x in hopefear.load(small_model).nbest("a b c", 1000)} == texts


def test_alignment_and_unknown_words(small_model):
    result = hopefear.load(small_model, monotone=True, phrase_limit=1).translate("a zog b")
    at = result.tokens.index("zog")
    assert result.alignment == [(0, at - 1), (1, at), (2, len(result.tokens) - 1)]
    assert result.unknown == ["zog"]
    dropped = hopefear.load(small_model, drop_unknown=True).translate("a zog b")
    assert (dropped.unknown, "zog" in dropped.text) == (["zog"], False)


@pytest.mark.parametrize("word", ["[X]", "[note]", "a|b", "|||", "<s>", "</s>", "%s"])
def test_reserved_looking_words_are_copied(small_model, cli, write, word):
    assert cli("translate", small_model, "-i", write("in", word)).out == f"{word}\n"
    listed = cli(
        "translate --nbest 2 --alignment", small_model, "-i", write("in", f"a {word}", "b")
    ).out
    best = hopefear.rerank(write("list", listed), small_model / "weights.txt")
    assert best == cli("translate", small_model, "-i", "in").out.splitlines()


def test_blank_lines_stay(small_model, cli, write):
    lines = cli("translate", small_model, "-i", write("in", "a", " ", "b")).out.split("\n")
    assert list(map(bool, lines)) == [True, False, True, False]


def test_files_as_editors_save_them(small_model, cli, write):
    clean = cli("translate", small_model, "-i", write("in", "a b", "c zog")).out
    assert (
        cli("translate", small_model, "-i", write("in", b"\xef\xbb\xbfa  b \r\nc\tzog")).out
        == clean
    )


def test_lines_before_bad_bytes_are_written(small_model, cli, write):
    outcome = cli("translate", small_model, "-i", write("in", b"a\nb\n\xff\nc\n"))
    assert (outcome.status, outcome.out.count("\n")) == (1, 2)
    assert "in, line 3: not UTF-8" in outcome.err


def test_an_endless_line_is_refused(small_model, cli, write):
    cli("translate", small_model, "-i", write("in", "a " * 600_000)).fails_naming("line 1", "limit")


def test_a_long_line_is_translated_whole(small_model):
    line = " ".join(f"{words} name{at}" for at, words in enumerate(sentences(9, 400)))
    result = hopefear.load(small_model).translate(line)
    assert sorted(x for x in result.tokens if x[0] == "n") == sorted(
        f"name{at}" for at in range(400)
    )


def test_threads_change_nothing(small_model, cli, write, capsys):
    lines = sentences(10, 1500, 12)
    one, several = (
        cli(f"translate --nbest 3 --threads {n}", small_model, "-i", write("in", *lines))
        for n in (1, 3)
    )
    assert one.out == several.out
    translator = hopefear.load(small_model)
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(translator.translate, lines[:200])) == translator.translate(
            lines[:200]
        )
    assert capsys.readouterr() == ("", "")


def test_lines_are_answered_at_once_and_a_closed_pipe_is_quiet(small_model):
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    hopefear.load(small_model).translate("a")
    with subprocess.Popen([*COMMAND, small_model], bufsize=0, **pipes) as process:
        process.stdin.write(b"z\n")
        assert process.stdout.readline() == b"z\n"
        process.stdout.close()
        process.stdin.write(b"a\n")
        process.stdin.close()
        assert b"rror" not in process.stderr.read()


def test_glossary(small_model, cli, write):
    write("terms", "zog\toil", "a b\tnew term\ta note", "a\tone", '"c"\t"say ""c"""')
    outcome = cli(
        "translate --monotone --glossary terms", small_model, "-i", write("in", "zog", "a b a c")
    )
    assert outcome.out == 'oil\nnew term one say "c"\n'
    long = hopefear.load(small_model, glossary={"a b c a b c a b": "t"})
    assert long.translate("zog a b c a b c a b").unknown == ["zog"]
    assert sorted(long.translate("zog a b c a b c a b").tokens) == ["t", "zog"]
    write("terms", "a\tx", "a\ty")
    cli("translate --glossary terms", small_model, "-i", "in").fails_naming("terms, line 2")
    write("terms", "a x")
    cli("translate --glossary terms", small_model, "-i", "in").fails_naming("terms, line 1", "tab")


def test_wrong_weights_are_named(small_model, cli, write):
    write("w", (small_model / "weights.txt").read_text().replace("Distortion0", "Distortion"))
    cli("translate --weights w", small_model, "-i", write("in", "a")).fails_naming("Distortion0")


def test_features_and_scores_equal_moses(multi30k_model, data):
    lines, best = (
        lzma.decompress((data / "multi30k" / name).read_bytes()).decode().splitlines()
        for name in ("test.de.xz", "moses/test.best.xz")
    )
    ours, shared, margin = hopefear.load(multi30k_model).translate(lines), 0, 0
    for found, line in zip(ours, best, strict=True):
        _, text, features, total = line.split(" ||| ")
        margin += found.score - float(total)
        values = pytest.approx([float(x) for x in features.split() if x[-1] != "="], abs=1e-3)
        if found.text == text.strip() and list(found.features.values())[1:] == values:
            assert found.score == pytest.approx(float(total), abs=1e-3)
            shared += 1
    assert shared > 950
    assert margin / len(lines) > -0.005
