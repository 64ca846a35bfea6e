"""Filling in PO files, with a stand-in for the model and gettext's tools as the oracle."""

import gettext
import re
import shutil
import subprocess
from difflib import ndiff
from io import BytesIO

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hopefear.errors import InputError, InputWarning
from hopefear.files.documents.drafts import Draft
from hopefear.files.documents.po_filling import fill_po

needs_gettext = pytest.mark.skipif(not shutil.which("msgfmt"), reason="needs gettext")
RUSSIAN = "nplurals=3; plural=n%10==1 && n%100!=11 ? 0 : n%10>=2 && n%10<=4 ? 1 : 2;"


def catalogue(body, rule="nplurals=2; plural=n != 1;", charset="UTF-8"):
    fields = f'"Content-Type: text/plain; charset={charset}\\n"\n"Plural-Forms: {rule}\\n"'
    return f'msgid ""\nmsgstr ""\n{fields}\n\n{body}\n'


def german(text):
    draft = text.replace("file", "Datei").replace("door", "Tür").replace("zogs", "Öle")
    return Draft(draft, re.findall(r"Chicago", text), re.findall("zogs", text), text == "file")


def fill(content, translate=german, language=None):
    data = content if isinstance(content, bytes) else content.encode()
    return fill_po("x.po", data, lambda texts: {x: translate(x) for x in texts}, language)


def msgfmt(data):
    command = ["msgfmt", "--check", "--use-fuzzy", "-o", "-", "-"]
    return subprocess.run(command, input=data, capture_output=True)


def compiled(data):
    done = msgfmt(data)
    assert done.returncode == 0, done.stderr
    return gettext.GNUTranslations(BytesIO(done.stdout))


def changes(before, after):
    return [x for x in ndiff(before.splitlines(), after.decode().splitlines()) if x[0] in "+-"]


MESSAGES = catalogue(r"""#TODO ask Ann
#: a.c:1
msgid   "done"
msgstr  "f\303\274r"   "tig"

#, fuzzy
#| msgid "a file"
msgid "the file"
msgstr "eine Datei"

# hopefear copied: stale
# Ann's remark
#. A city
#: a.c:2
#, c-format
msgid "%d zogs in Chicago"
msgstr ""

#| msgid "files"
msgctxt "menu"
msgid "file"
msgstr ""

#, fuzzy
#~ msgid "old door"
#~ msgstr ""

msgid "\t\"door\"\\\n"
msgstr ""

#, fuzzy
msgid "door"
msgstr ""
""")


def test_only_what_is_untranslated_changes():
    written, result = fill(MESSAGES)
    assert changes(MESSAGES, written) == [
        "- # hopefear copied: stale",
        "+ # hopefear copied: Chicago; guessed: zogs",
        *("- #, c-format", "+ #, fuzzy, c-format", '- msgstr ""', '+ msgstr "%d Öle in Chicago"'),
        *("+ #, fuzzy", '- msgstr ""', '+ msgstr "Datei"'),
        *("+ #, fuzzy", '- msgstr ""', r'+ msgstr "\t\"Tür\"\\\n"'),
        *('- msgstr ""', '+ msgstr "Tür"'),
    ]
    assert "remark\n# hopefear copied: Chicago; guessed: zogs\n#. A" in written.decode()
    assert '#, fuzzy\n#| msgid "files"' in written.decode()
    assert (result.filled, result.from_memory, result.doubtful, result.kept) == (4, 1, 1, 2)
    again, result = fill(written)
    assert (again, result.filled, result.kept) == (written, 0, 6)


def test_line_ends_stay_and_marks_that_gettext_rejects_go():
    written = fill(MESSAGES)[0]
    assert fill(MESSAGES.replace("\n", "\r\n"))[0] == written.replace(b"\n", b"\r\n")
    assert fill(MESSAGES.rstrip())[0] == written.rstrip()
    assert fill(MESSAGES.encode("utf-8-sig"))[0] == fill(MESSAGES.encode("utf-16"))[0] == written


@needs_gettext
@settings(max_examples=25, deadline=None, derandomize=True)
@given(
    st.lists(st.text('ab ü表"\\\n\r\t\a\u2028', min_size=1, max_size=200), unique=True, min_size=1)
)
def test_gettext_reads_what_was_written(texts):
    def escaped(text):
        return "".join(x if x >= "a" else f"\\{ord(x):03o}" for x in text)

    body = "".join(f'msgid "{escaped(text)}" msgstr ""  ' for text in texts)
    written, _ = fill(catalogue(body), lambda text: Draft(text.upper(), [text]))
    assert list(map(compiled(written).gettext, texts)) == [text.upper() for text in texts]


@needs_gettext
def test_lines_are_wrapped_as_gettext_wraps_them():
    long = "the door and the file " * 9
    body = f'msgid "{long}\\nand\\n"\nmsgstr ""\n\n#, no-wrap\nmsgid "{long}"\nmsgstr ""'
    tidy = subprocess.check_output(["msgcat", "-"], input=catalogue(body).encode())
    written, _ = fill(tidy)
    assert subprocess.check_output(["msgcat", "-"], input=written) == written != tidy


def plural(one, many, flag="c-format", forms=("", "")):
    strings = "".join(f'\nmsgstr[{at}] "{text}"' for at, text in enumerate(forms))
    return f'#, {flag}\nmsgid "{one}"\nmsgid_plural "{many}"{strings}'


@needs_gettext
@pytest.mark.parametrize(
    ("rule", "one", "flag", "forms"),
    [
        ("nplurals=2; plural=n != 1;", "a file", "c", ["a Datei", "%d Dateis"]),
        ("nplurals=2; plural=n != 1;", "a file", "python", ["%d Dateis"] * 2),
        ("nplurals=2; plural=n != 1;", "a file in %s", "c", ["%d Dateis"] * 2),
        ("nplurals=2; plural=n > 1;", "a file", "c", ["%d Dateis"] * 2),
        ("nplurals=1; plural=0;", "%d file", "c", ["%d Dateis"]),
        (RUSSIAN, "%d file", "c", ["%d Datei", "%d Dateis", "%d Dateis"]),
        (RUSSIAN, "a file", "c", ["%d Dateis"] * 3),
        ("nplurals=3; plural=n>1 ? 2 : n;", "a file", "c", ["%d Dateis", "a Datei", "%d Dateis"]),
    ],
)
def test_plural_forms_follow_the_rule(rule, one, flag, forms):
    written, _ = fill(catalogue(plural(one, "%d files", f"{flag}-format"), rule))
    assert re.findall(r'msgstr\[\d\] "(.*)"', written.decode()) == forms
    compiled(written)


def test_a_singular_without_the_number_needs_no_flag_to_be_passed_over():
    written, _ = fill(catalogue(plural("a file", "{n} files", "no-wrap"), RUSSIAN))
    assert written.count(b'"{n} Dateis"') == 3


def test_a_form_that_somebody_wrote_stays():
    half = catalogue(plural("%d file", "%d files", forms=["%d Akte", ""]))
    assert changes(half, fill(half)[0]) == [
        *("- #, c-format", "+ #, fuzzy, c-format", '- msgstr[1] ""', '+ msgstr[1] "%d Dateis"')
    ]
    fuzzy = half.replace("#,", "#, fuzzy,")
    assert fill(fuzzy)[0] == fuzzy.encode()


TEMPLATE = catalogue(
    plural("%d door", "%d doors"), "nplurals=INTEGER; plural=EXPRESSION;", "CHARSET"
)


@needs_gettext
@pytest.mark.parametrize("template", [TEMPLATE, plural("%d door", "%d doors")])
@pytest.mark.parametrize(("language", "forms"), [("de", 2), ("pl", 3), ("zh-Hans", 1), ("ar", 6)])
def test_a_template_gets_the_header_that_gettext_needs(template, language, forms):
    written, _ = fill(template, language=language)
    assert written.count(b"msgstr[") == forms
    assert compiled(written).ngettext("%d door", "", 7) == "%d Türs"
    assert compiled(written).info()["language"] == language


@needs_gettext
def test_languages_that_are_unknown_or_differ():
    with pytest.warns(InputWarning, match="English's; pass --language"):
        compiled(fill(TEMPLATE)[0])
    polish = TEMPLATE.replace('"Content', '"Language: pl\\n"\n"Content')
    with pytest.warns(InputWarning, match="language pl, but the model writes de"):
        assert fill(polish, language="de")[0].count(b"msgstr[") == 3


@needs_gettext
@pytest.mark.parametrize(
    ("charset", "old", "new", "written_in"),
    [
        ("ISO-8859-1", "grün", "Tür", "ISO-8859-1"),
        ("ISO-8859-1", "grün", "„Tür“", "UTF-8"),
        ("ISO-8859-1", r"gr\374n", "„Tür“", "UTF-8"),
        ("ASCII", "green", "door!", "ASCII"),
        ("ASCII", "green", "Tür", "UTF-8"),
        ("SHIFT_JIS", "表", "ソ表", "SHIFT_JIS"),
        ("SHIFT_JIS", "表", "¥", "UTF-8"),
    ],
)
def test_the_charset_stays_if_it_can(charset, old, new, written_in):
    content = catalogue(f'msgid "a"\nmsgstr "{old}"\n\nmsgid "b"\nmsgstr ""', charset=charset)
    found = compiled(fill(content.encode(charset), lambda _: Draft(new))[0])
    assert found.charset() == written_in
    assert (found.gettext("a"), found.gettext("b")) == (old.replace(r"\374", "ü"), new)


@needs_gettext
@pytest.mark.parametrize(
    ("flag", "original", "translation", "is_sound"),
    [
        ("c", "%d in %s", "%s hat %d", False),
        ("c", "%d in %s", "%2$s hat %1$d", True),
        ("c", "%d in %s", "%2$s hat %d", False),
        ("c", "%.*s: %m", "%m: %.*s", True),
        ("c", "%lu", "%u", False),
        ("c", "%d%% done", "%d Prozent", True),
        ("c", "%d percent", "%d %", False),
        ("c", "%<PRIu64> a", "b %<PRIu64>", True),
        ("python", "%(a)s %(b)d", "%(b)d %(a)s", True),
        ("python", "%(a)s", "%(b)s", False),
        ("python-brace", "{a} {b}", "{b} {a} 5%", True),
        ("python-brace", "{a}", "{a} {", False),
        ("sh", "$a ${b}", "$a $c", False),
        ("qt", "%1 %2", "%2 %1", True),
        ("no-c", "5% done", "5 % fertig", True),
        ("no-c", r"a\n", "b", False),
    ],
)
def test_a_translation_that_would_break_the_program_is_not_used(
    flag, original, translation, is_sound
):
    content = catalogue(f'#, {flag}-format\nmsgid "{original}"\nmsgstr ""')
    written, result = fill(content, lambda _: Draft(translation))
    assert (result.filled, result.failed) == ((1, []) if is_sound else (0, [7]))
    assert (written != content.encode()) == is_sound
    by_hand = content.removesuffix('"\n') + f'{translation}"\n'
    assert (msgfmt(by_hand.encode()).returncode == 0) == is_sound


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (catalogue('msgid "a"\nmsgid_plural "b"\nmsgstr ""'), "line 6: .*msgid_plural"),
        (catalogue(plural("a", "b"), "nplurals=999999999; plural=n;"), "line 1: .*Plural-Forms"),
        (catalogue('msgid "a"\n<<<<<<< HEAD\nmsgstr ""'), "line 7: "),
    ],
)
def test_faults_are_named(content, words):
    with pytest.raises(InputError, match=words):
        fill(content)
