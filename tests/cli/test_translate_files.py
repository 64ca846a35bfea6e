"""`translate -i FILE -o FILE` and `translate_file`, with a real model."""

import gzip
import lzma
import os
import select
import subprocess
import sys
from pathlib import Path

import pytest
from samples import SOURCE, TARGET

import hopefear

SENTENCE, TRANSLATION = "Der zog sieht den hund.", "The zog sees a dog."
HEADER = 'msgid ""\nmsgstr "Content-Type: text/plain; charset=UTF-8\\n"\n\n'
PO = f'# Comments\n#\n{HEADER}msgid "{SENTENCE}"\nmsgstr ""\n'
XLIFF = "<!-- a -->\n<xliff><file><trans-unit><source>{}</source>{}</trans-unit></file></xliff>\n"
FILLED = (
    f'<target state="needs-review-translation" state-qualifier="mt-suggestion">{TRANSLATION}'
    '</target><note from="hopefear">copied: zog</note>'
)
FILES = {
    "text": (f"{SENTENCE}\n", f"{TRANSLATION}\n"),
    "po": (
        PO,
        f"# Comments\n#\n{HEADER}# hopefear copied: zog\n#, fuzzy\n"
        f'msgid "{SENTENCE}"\nmsgstr "{TRANSLATION}"\n',
    ),
    "xliff": (XLIFF.format(SENTENCE, ""), XLIFF.format(SENTENCE, FILLED)),
}


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    with pytest.warns(hopefear.InputWarning, match="discounts"):
        hopefear.train(SOURCE, TARGET, output=folder, method="none")
    return folder


def started(model):
    command = [sys.executable, "-m", "hopefear", "translate", model]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    return subprocess.Popen(command, bufsize=0, **pipes)


@pytest.mark.parametrize("kind", FILES)
def test_the_kind_is_told_from_the_content(cli, write, model, kind):
    content, expected = FILES[kind]
    write("in.txt", content.encode()), write("packed", lzma.compress(content.encode()))
    assert cli("translate -i in.txt", model).out == expected
    outcome = cli("translate -i packed -o new/out.gz", model)
    assert (outcome.out, gzip.decompress(Path("new/out.gz").read_bytes()).decode()) == (
        "",
        expected,
    )
    assert ("filled 1 " in outcome.err) == (kind != "text")
    result = hopefear.load(model).translate_file("packed", Path("out"))
    assert Path("out").read_text() == expected
    assert result == hopefear.FileTranslation(kind, filled=1, doubtful=1)


def test_a_catalogue_may_arrive_in_pieces(model):
    with started(model) as process:
        # More than a pipe holds, so that it takes several reads.
        comments = b"# A long list of translators\n" * 5000
        written, _ = process.communicate(comments + PO.encode())
    assert written == comments + FILES["po"][1].encode()


def test_a_line_like_a_comment_is_answered_but_syntax_never_is(model):
    with started(model) as process:
        process.stdin.write(b"# hund\n")
        assert select.select([process.stdout], [], [], 120)[0]
        assert process.stdout.readline().lower() == b"# dog\n"
        written, message = process.communicate(PO.encode())
    assert (process.returncode, written, b"PO or XML" in message) == (1, b"", True)


def test_text_that_looks_like_syntax(cli, write, model):
    write("in", '<?xml version="1.0"?>', "<a> hund </a>")
    cli("translate -i in", model).fails_naming("<a>", "--plain")
    assert "dog" in cli("translate -i in --plain", model).out
    with pytest.raises(hopefear.InputError, match="pass `plain`"):
        hopefear.load(model).translate_file("in", "out")
    assert cli("translate -i", write("prose", "hund", 'msgid "hund"'), model).out.count("dog") == 2
    cli("translate --nbest 2 -i", write("po", PO), model).fails_naming("--nbest", "PO")
    cli("translate -i po --language", 'd"e', model).fails_naming("--language")


def test_an_output_is_whole_or_untouched(cli, write, model):
    write("out", "old"), write("text", SENTENCE, b"\xff\n"), write("po", PO, 'msgid "a')
    for name in ("text", "po"):
        cli(f"translate -i {name} -o out", model).fails_naming(f"{name}, line")
        with pytest.raises(hopefear.InputError, match=f"{name}, line"):
            hopefear.load(model).translate_file(name, "out")
    assert (Path("out").read_text(), sorted(x.name for x in Path().iterdir())) == (
        "old\n",
        ["out", "po", "text"],
    )
    assert hopefear.load(model).translate_file("text", "out", encoding="cp1252").filled == 2


def test_an_output_never_replaces_an_input(cli, write, model):
    write("po", PO), write("terms", "zog\toil"), os.link("po", "link")
    translator = hopefear.load(model, glossary="terms")
    for output in ("po", "link", "terms", model / "weights.txt"):
        cli("translate -i po --glossary terms -o", output, model).fails_naming("an input")
        with pytest.raises(hopefear.InputError, match="an input"):
            translator.translate_file("po", output)


def test_a_model_knows_the_language_of_its_catalogue(cli, write):
    entries = (f'msgid "{x}"\nmsgstr "{y}"' for x, y in dict(zip(SOURCE, TARGET)).items())
    write("memory", HEADER.replace('"Content', '"Language: pl\\nContent'), *entries)
    cli("train memory -o model --method none")
    write("pot", 'msgid "hund"\nmsgid_plural "katze"\nmsgstr[0] ""\nmsgstr[1] ""')
    assert "nplurals=3" in cli("translate model -i pot").out
    assert "nplurals=1" in cli("translate model -i pot --language ja").out


@pytest.mark.parametrize("columns", ["de,en", "en,de"])
def test_a_memory_matches_with_and_without_its_inline_codes(cli, write, columns):
    unit = '<tu><tuv lang="de"><seg>{}</seg></tuv><tuv lang="en"><seg>{}</seg></tuv></tu>'.format
    bold = '<bpt i="1">&lt;b></bpt>{}<ept i="1">&lt;/b></ept>'.format
    sides = ["Der {} sieht den hund.", "Look, {} and hound!"], ["baum", "oak"]
    coded = unit(*(text.format(bold(word)) for text, word in zip(*sides)))
    write("memory", "<tmx>", *map(unit, SOURCE, TARGET), coded, "</tmx>")
    cli("train memory -o model --method none --columns", columns)
    translator = hopefear.load("model")
    for code in ("{}", '<g id="9">{}</g>'):
        texts = [text.format(code.format(word)) for text, word in zip(*sides)]
        source, target = texts if columns == "de,en" else texts[::-1]
        result = translator.translate_file(write("in", XLIFF.format(source, "")), "out")
        assert result.from_memory == 1
        assert f">{target}</target>" in Path("out").read_text()
