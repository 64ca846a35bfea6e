import numpy as np
import pytest

from hopefear.text.preparation.notation import escaped
from hopefear.text.protection.masking import Masker, Protection
from hopefear.text.protection.masks import ANY_MASK
from hopefear.text.protection.matching import (
    is_syntax,
    learn_protection,
    mask_pair,
    may_have_syntax,
)
from hopefear.text.protection.restoring import restored

MASKER = Masker(Protection(), "spaced", "en")


def named(text):
    return ANY_MASK.sub(lambda mask: f"<{escaped(mask[0])[1:]}>", text)


SPANS = r"""
%m | %lld | %(name)d | %1$s | %-*s | %.*s | %<PRIu64> | %@ | %1 | %% | %Y-%m-%d | %s:%d | %NAME%
%{name} | {0} | {} | {name!r:>8} | {{ user.name }} | {% if x %} | ${name} | $(CC) | $HOME | #{x}
<%= x %> | @PACKAGE@ | :name | <br/> | <img src="a b.png"> | <!-- a b --> | &#160; | &amp;
--save-headers | --color=auto | --[no-]track | -v | docs/adduser/copyright | /etc/passwd
~/.bashrc | C:\Users\me | main.c | max_size | getValue | a::b | free() | `git add` | [X] | \n
UTF-8 | x86 | https://example.org/a?b=1&c=%20 | me@example.org
50 nM | 5 mW | 10⁶ | 10 000 | 1,000.5 | 12:30 | 1-5 | -5 | 50% | $5.99 | 5 m/s
"""


@pytest.mark.parametrize("span", SPANS.strip().replace("\n", " | ").split(" | "))
def test_a_span_is_found_whole(span):
    for line in (f"Use {span} here.", f"用 {span} 吧"):
        (found,) = MASKER.mask(line).spans
        assert found.text == span
        assert may_have_syntax(line) or not is_syntax(found)


@pytest.mark.parametrize(
    "line",
    ["and/or I/O", "e.g. the U.S.", "well-known--or not", "R&D at AT&T", "it's the dogs' bone"],
)
def test_prose_has_no_spans(line):
    assert MASKER.mask(line).text == line


@pytest.mark.parametrize(
    ("line", "masked"),
    [
        ("%d of %s", "<count> of <argument>"),
        ("{a} of {b}", "<variable1> of <variable2>"),
        ("{a} of {}", "<argument> of <argument>"),
        ("<b>a (b</b>)", "<open-element>a (b<close-element>)"),
        ("<b><i>a</b>", "<open-element><tag>a<close-element>"),
        ("« a » 'b'", "<open-quote>a<close-quote> <open-quote>b<close-quote>"),
        (
            '"Go 1." Dr. Smith has 2.',
            "<open-quote>Go <number1>.<close-quote> <break> Dr. Smith has <number1>.",
        ),
        ("好。不", "好。 <break> 不"),
        ("-a    all\tof  it", "<option1> <break> all <break> of  it"),
        ("Cl&ose", "Close"),
        ("Save _As", "Save As"),
        ("call _start now", "call <code1> now"),
        (
            "{n, plural, one {# cat} other {# cats}}",
            " <break> <variable1> cat <break> <variable1> cats <break> ",
        ),
    ],
)
def test_masks(line, masked):
    assert named(MASKER.mask(line).text) == masked


def test_an_unchanged_translation_restores_the_line():
    pieces = [
        *"()[]\"'“”.,:\n\t",
        "  ",
        "<b>",
        "</b>",
        "<br/>",
        "%s",
        "{a}",
        "--x",
        "5 mW",
        "\U00100000",
    ]
    pieces += ["word", "Other", " ", " ", " ", ". "]
    random = np.random.default_rng(0)
    for _ in range(2000):
        line = "".join(random.choice(pieces, random.integers(12)))
        masked = MASKER.mask(line)
        assert restored(MASKER, masked.text, masked).replace(" ", "") == line.replace(" ", "")


@pytest.mark.parametrize(
    ("line", "output", "expected"),
    [
        ("the --all option", "die {0}-Option", "die --all Option"),
        ("3 of 4", "{0}.{1}", "3. 4"),
        ("32-bit", "{0}-Bit", "32-Bit"),
        ("file %s", "Datei{0} zu 100% %d da", "Datei %s zu 100 da"),
        ("he said", "er sagte: “ja.", "er sagte: “ja.”"),
        ("**a** b", "{0} x {1} y", "**x** y"),
        ("he said", "er sagte: “ja", "er sagte: ja"),
        ("he said", "er sagte: “ja”", "er sagte: “ja”"),
        ("“he said", "“er) sagte", "“er sagte"),
        ("4-byte", "-{0} Byte", "4 Byte"),
        ("“he said", "“er sagte", "“er sagte"),
        ("(a) b", "„{0}x“{1} y", "(x) y"),
        ("a <b>b</b>", "x{0} y {1}", "x <b>y</b>"),
        ("OPEN %s", "öffne {0}", "ÖFFNE %s"),
        ("E&xit", "Beenden", "&Beenden"),
        ("Cl_ose...", "关闭...", "关闭(_O)..."),
        ("a < b and c > 3", "a <b und c > {0}", "a < b und c > 3"),
        ("Save & close", "Speichern &schließen", "Speichern & schließen"),
        ("a:\nb", "\xa0 x\xa0{0} y ", "x\ny"),
        ("a<br/>Next", "x{0}dann", "x<br/>Dann"),
        (" a\n", "b", " b\n"),
        ("this line is so long that it was\nwrapped here", "aa bb cc dd", "aa bb cc\ndd"),
    ],
)
def test_restoring(line, output, expected):
    masked = MASKER.mask(line)
    masks = [span.mask for span in masked.spans]
    assert restored(MASKER, output.format(*masks), masked) == expected


@pytest.mark.parametrize(
    ("source", "target", "expected"),
    [
        (
            "1.5 of '%s'",
            "»%s«: 1,5",
            (
                "<number1> of <open-quote><argument><close-quote>",
                "<open-quote><argument><close-quote>: <number1>",
            ),
        ),
        ("%s in %d", "%2$d in %1$s", ("%s in %d", "in")),
        ("%s in %d", "%d in %s", ("%s in %d", "in")),
        (
            "{a} in {b}",
            "{b} hat {a}",
            ("<variable1> in <variable2>", "<variable2> hat <variable1>"),
        ),
        ("open %s", "„%s“ öffnen", ("open <argument>", "„<argument>“ öffnen")),
        ("3 cats", "drei Katzen", ("3 cats", "drei Katzen")),
        ("E&xit", "退出(&X)", ("Exit", "退出")),
    ],
)
def test_training_masks_what_both_sides_have(source, target, expected):
    masked, translation = mask_pair(MASKER, source, target)
    assert (named(masked.text), named(translation).strip()) == expected


def test_a_corpus_shows_what_translators_keep_and_how_they_quote():
    pairs = [("3 'cats' and 7 -v 5 mW", "drei »Katzen« und 7")] * 4
    masker = Masker(learn_protection(MASKER, pairs), "spaced")
    spans = masker.mask("3 “dogs” 7 -v 5 mW").spans
    assert [span.text for span in spans] == ["»", "«", "7", "-v", "5 mW"]
    assert [span.text for span in masker.mask('name="x"').spans] == ['"', '"']


@pytest.mark.parametrize(
    ("line", "masked"),
    [
        ("Show hi_dden files", "Show hidden files"),
        ("Show o_pen files", "Show open files"),
        ("Show file_name", "Show <code1>"),
        ("Show time_t", "Show <code1>"),
        ("Show max_size", "Show <code1>"),
        ("Show hi_dden.txt", "Show <code1>"),
        ("cannot find hi_dden", "cannot find <code1>"),
    ],
)
def test_known_words_tell_an_accelerator_from_code(line, masked):
    words = {"hidden", "hi", "open", "o", "pen", "file", "name", "filename", "timet"}
    assert named(Masker(Protection(), "spaced", "en", words=words).mask(line).text) == masked


def test_marks_that_translators_seldom_keep_are_left_to_the_rules():
    pairs = [("寺（てら）", "temple")] * 300 + [("寺（A）", "temple (A)")] * 200
    assert learn_protection(MASKER, pairs[1:]).translated == []
    protection = learn_protection(MASKER, pairs + [("「寺」", '"temple"')] * 500)
    masker = Masker(protection, "unspaced")
    masked = masker.mask("「寺（てら）」")
    assert named(masked.text) == "<open-quote>寺（てら）<close-quote>"
    opener, closer = ANY_MASK.findall(masked.text)
    assert restored(masker, f"{opener}temple (tera){closer}", masked) == '"temple (tera)"'
    assert restored(masker, f"{opener}temple (tera{closer}", masked) == '"temple tera"'
