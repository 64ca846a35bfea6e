"""Corpora and encodings as people hold them."""

import csv
import io
import json
import lzma
import subprocess
import sys

import pytest
from samples import PO, SOURCE, TARGET, TEST, TMX, XLIFF_1, XLIFF_2, pairs_of

import hopefear
from hopefear.errors import InputError
from hopefear.files.parallel_corpus import read_parallel
from hopefear.files.term_files import read_terms

PAIRS = [
    ("Guten Tag, Zoë.", "Good day, Zoë."),
    ('Sag "ja"; sofort', 'Say "yes"; now'),
    ("zwei Hunde", "two dogs"),
    ("a < b", "a < b"),
]
HEADERS = [
    [],
    [("de", "en")],
    [("Source", "TARGET")],
    [("German", "English")],
    [("de-DE", "en_US")],
]


def table(rows, delimiter, quoting=csv.QUOTE_MINIMAL):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, quoting=quoting).writerows(rows)
    return text.getvalue()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
@pytest.mark.parametrize("delimiter", "\t,;")
def test_tables(write, delimiter, quoting, encoding):
    for header in [*HEADERS, [("Our sentences", ""), ("", ""), ("de", "en")]]:
        rows = [*header, *PAIRS[:2], ("", ""), *PAIRS[2:]]
        text = table(rows, delimiter, quoting).rstrip("\r\n")
        assert pairs_of(read_parallel(write("corpus", text.encode(encoding)))) == PAIRS


def test_quotes_in_plain_tsv_are_text(write):
    pairs = [('"Halt', '"Stop'), ('"Ja."', '"Yes."'), *PAIRS]
    assert pairs_of(read_parallel(write("corpus", *map("\t".join, pairs)))) == pairs


@pytest.mark.parametrize("delimiter", "\t,")
@pytest.mark.parametrize("broken", [("zwei\nHunde", "two dogs"), ("zwei Hunde", "two\ndogs")])
def test_a_cell_may_span_lines(write, delimiter, broken):
    corpus = read_parallel(write("c", table([*PAIRS[:2], broken, PAIRS[3]], delimiter).encode()))
    assert (pairs_of(corpus), corpus.lines.tolist()) == (PAIRS, [1, 2, 3, 5])


def test_columns(write):
    numbered = [(at, *pair) for at, pair in enumerate(PAIRS)]
    assert pairs_of(read_parallel(write("a", table(numbered, ",").encode()))) == PAIRS
    write(
        "b", table([("note", "Target", "Source"), *(("n", y, x) for x, y in PAIRS)], ",").encode()
    )
    assert pairs_of(read_parallel("b")) == PAIRS
    write("e", table([("de", "Remarks", "en"), *((x, "n", y) for x, y in PAIRS)], ",").encode())
    assert pairs_of(read_parallel("e")) == PAIRS
    write("c", table([("Old", "Notes", "New"), *((y, "n", x) for x, y in PAIRS)], ";").encode())
    assert pairs_of(read_parallel("c", columns="new,old")) == PAIRS
    assert pairs_of(read_parallel("c", columns=[3, 1]))[1:] == PAIRS
    assert pairs_of(read_parallel(write("d", "a ||| x"), columns="2,1")) == [("x", "a")]
    for columns, words in [(None, "1, 2, 3.*--columns"), ("1,4", "no column 4"), ("1", "2,1")]:
        with pytest.raises(InputError, match=words):
            read_parallel("c", columns=columns)


@pytest.mark.parametrize(
    ("lines", "words"),
    [
        (["a,x", "b,y", "c, d,z"], "line 3: 3 fields"),
        (["a\tx", "b y", "c\tz"], "line 2: 1 field"),
        (["a,x", "b,y", '"c,z'], "line 3: .*quotation"),
        (["Only one side.", "Of a corpus, it is.", "Yes."], "second file"),
        (['{"de": "a", "en": "x"}', "[1]"], "line 2: expected a JSON object"),
        (["<tmx><body>", "<tu>", "</body></tmx>"], "line 3: not well-formed"),
        (["<tmx>", "<hi>" * 5000], "line 2: .*depth"),
        (['msgid "a"', 'msgstr "x"', "stray"], "line 3"),
    ],
)
def test_faults_are_named(write, lines, words):
    with pytest.raises(InputError, match=f"corpus.*{words}"):
        read_parallel(write("corpus", *lines))


def test_json(write):
    layouts = [
        [{"id": f"s{at}", "translation": {"de": x, "en": y}} for at, (x, y) in enumerate(PAIRS)],
        [{"target": y, "domain": "news", "source": x} for x, y in PAIRS],
    ]
    for records in layouts:
        assert pairs_of(read_parallel(write("lines", *map(json.dumps, records)))) == PAIRS
        assert pairs_of(read_parallel(write("whole", json.dumps(records, indent=1)))) == PAIRS


MEMORY = [("eine rote Tür", "a red door"), ("Hund & Katze", "dog & cat")]


@pytest.mark.parametrize(
    "content",
    [
        *(TMX.format(name).encode(name) for name in ("utf-8", "utf-16", "iso-8859-1")),
        *(text.encode("utf-8-sig") for text in (XLIFF_1, XLIFF_2, PO.replace("\n", "\r\n"))),
    ],
    ids=["tmx", "tmx-16", "tmx-latin", "xliff-1", "xliff-2", "po"],
)
def test_translation_memories(write, content):
    assert pairs_of(read_parallel(write("memory", content))) == MEMORY
    assert pairs_of(read_parallel("memory", columns="2,1")) == [pair[::-1] for pair in MEMORY]


def test_a_third_language_needs_a_choice(write):
    third = '<tuv lang="fr"><seg>chien</seg></tuv></tu>\n</body>'
    write("memory", TMX.format("utf-8").replace("</tu>\n</body>", third))
    with pytest.raises(InputError, match=r"de-de, en-us, fr.*--columns"):
        read_parallel("memory")
    assert pairs_of(read_parallel("memory", columns="fr,EN"))[1] == ("chien", "dog & cat")


def test_a_memory_cannot_read_other_files(write, tmp_path):
    declared = f'[<!ENTITY e SYSTEM "{(tmp_path / write("private", "secret")).as_uri()}">]'
    text = TMX.format("utf-8").replace('SYSTEM "tmx14.dtd"', declared).replace("dog", "&e;")
    with pytest.raises(InputError, match="not well-formed"):
        read_parallel(write("memory", text))


def test_a_real_memory(data):
    (path,) = data.glob("*/all.en-fr.tmx.xz")
    corpus = read_parallel(path)
    assert (len(corpus), corpus.columns) == (3071, ["en", "fr"])
    assert f"<seg>{corpus.target[0]}</seg>" in lzma.decompress(path.read_bytes()).decode()


@pytest.mark.filterwarnings("ignore::hopefear.errors.InputWarning")
def test_a_test_set_is_read_in_the_direction_of_the_corpus(cli, write):
    write("corpus", table([("de", "en"), *zip(SOURCE, TARGET)], ",").encode("cp1252"))
    write("test", table([("en", "de"), *zip(*TEST[::-1])], "\t").encode())
    command = "train corpus --test test --method none --json -o model"
    cli(command).fails_naming("corpus, line", "--encoding corpus=cp1252")
    assert cli(command, "--encoding", "corpus=cp1252").json["score"] == pytest.approx(100)


def test_encodings(cli, write):
    text = "日本 の 猫 と 犬\n"
    write("hyp", text.encode("shift_jis")), write("ref", text.encode("shift_jis"))
    assert hopefear.score("hyp", "ref", encoding="shift_jis").score == pytest.approx(100)
    write("ref", text.encode("utf-16"))
    assert hopefear.score("hyp", "ref", encoding={"./hyp": "sjis"}).score == pytest.approx(100)
    write("hyp", b"a\n\x81\n")
    cli("score hyp --ref ref --encoding hyp=cp1252").fails_naming("hyp, line 2", "not cp1252")
    cli("score hyp --ref ref --encoding zip").fails_naming("unknown encoding")
    write("list", "0 ||| a ||| é= 0 ||| 0\n0 ||| ü ||| é= 1 ||| 0\n".encode("latin-1"))
    assert hopefear.rerank("list", write("weights", "é 1"), encoding="latin-1") == ["ü"]


def test_a_table_from_a_pipe():
    command = [sys.executable, "-m", "hopefear", "align", "-"]
    given = "de,en\na b,x y\na,x\nb,y".encode("utf-16")
    links = subprocess.run(command, input=given, capture_output=True, check=True).stdout
    assert links == b"0-0 1-1\n0-0\n0-0\n"


@pytest.mark.parametrize("header", [[], [("Term", "Translation", "Note")], [("de", "en", "")]])
@pytest.mark.parametrize("delimiter", "\t,;")
def test_glossaries_from_a_spreadsheet(write, header, delimiter):
    text = table([*header, *((*pair, "") for pair in PAIRS)], delimiter)
    assert [term[:2] for term in read_terms(write("terms", text.encode("utf-16")), "")] == PAIRS
