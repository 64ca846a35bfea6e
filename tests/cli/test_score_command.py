import gzip
import lzma

import pytest


@pytest.mark.parametrize(
    "reference", ["\ufeffa b c d", "a b\u2028c d", "a b\u00a0c d", "a b\rc d\r", " a\tb c d "]
)
def test_invisible_characters(cli, write, reference):
    write("hyp", "a b c d")
    write("ref", reference)
    assert cli("score hyp --ref ref --json").json["score"] == 100


@pytest.mark.parametrize(
    "content",
    [
        b"a b c d\ne f g h",
        b"a b c d\r\ne f g h\r\n",
        b"a b c d\re f g h\r",
        b"a b c d\ne f g h\n\n \n",
        b"\xef\xbb\xbfa b c d\n\xef\xbb\xbfe f g h\n",
        gzip.compress(b"a b c d\ne f g h\n", mtime=0),
        lzma.compress(b"a b c d\ne f g h\n"),
    ],
)
def test_files_as_people_save_them(cli, write, content):
    write("clean", "a b c d", "e f g h")
    write("saved", content)
    assert cli("score clean --ref saved --json").json["score"] == 100
    assert cli("score saved --ref clean --json").json["score"] == 100


def test_counts_differ(cli, write):
    write("hyp", "a", "b")
    write("ref", "a", "b", "c")
    cli("score hyp --ref ref").fails_naming("hyp has 2", "ref has 3")


@pytest.mark.parametrize(
    ("content", "line"), [(b"a\ncaf\xe9\n", 2), ("a\nb\n".encode("utf-16-le"), 1), (b"a\0\n\0", 1)]
)
def test_other_encodings_are_named(cli, write, content, line):
    write("hyp", "a", "b")
    write("ref", content)
    cli("score hyp --ref ref").fails_naming("ref", f"line {line}", "UTF-8")


def test_keyed_files_join_by_id(cli, write):
    write("hyp", "u2 c", "u1 a x", "u3")
    write("ref", "u1 a b", "u3 d", "u2 c")
    assert cli("score hyp --ref ref --metric wer --json").json["score"] == 50
    assert cli("score hyp --ref ref --metric wer --no-keyed --json").json["score"] > 50
    write("hyp", "u2 c", "u1 a x")
    cli("score hyp --ref ref").fails_naming("hyp", "u3")


@pytest.mark.parametrize(
    ("hypotheses", "references"),
    [
        (["a b", "c x"], ["a b", "c d"]),
        (["w1 w2", "w3 w9"], ["w1 w2", "w3 w4"]),
        (["1 2", "3 9"], ["1 2", "3 4"]),
        (["1. a", "2. x"], ["1. a", "2. b"]),
    ],
)
def test_first_words_of_plain_text_are_scored(cli, write, hypotheses, references):
    write("hyp", *hypotheses)
    write("ref", *references)
    assert cli("score hyp --ref ref --metric wer --json").json["score"] == 25


def test_mistakes_get_one_message(cli, write):
    write("hyp", "a")
    write("empty")
    cli("score hyp --ref absent").fails_naming("absent", "No such file")
    cli("score empty --ref empty").fails_naming("empty is empty")
    cli("score hyp --ref hyp --metric blue").fails_naming("blue", "bleu")
    cli("score hyp --ref hyp --tokenize moses").fails_naming("moses", "13a")
    cli("score hyp --ref hyp --threads 0").fails_naming("--threads")
