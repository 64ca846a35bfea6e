"""Filling in XLIFF files, with a stand-in for the model."""

import re

import pytest
from samples import TMX, pairs_of

from hopefear.errors import InputError, InputWarning
from hopefear.files.documents.drafts import Draft
from hopefear.files.documents.xliff_filling import fill_xliff
from hopefear.files.parallel_corpus import read_parallel

STATE = 'state="needs-review-translation" state-qualifier="mt-suggestion"'
STATE_2 = 'state="translated" subState="hopefear:needs-review"'


def version_1(unit, attributes=""):
    return f"""<?xml version='1.0'?>
<!DOCTYPE xliff [<!-- it's > here --><!ENTITY app "a > b">]>
<xliff version='1.2' xmlns="urn:oasis:names:tc:xliff:document:1.2"
xmlns:sdl="sdl" xmlns:mq="MQXliff"><file source-language="en" target-language="de"><body >
<!-- <source> --><?pi <a> ?><trans-unit id="a>b"{attributes}>{unit}</trans-unit>
</body></file></xliff>"""


def version_2(unit, attributes="", language=' trgLang="de"'):
    root = f'<xliff xmlns="urn:oasis:names:tc:xliff:document:2.0" srcLang="en"{language}>'
    return f'{root}\n<file id="f"><unit id="1"{attributes}>{unit}</unit></file></xliff>'


def shout(text):
    parts = re.split(r"(</?[gx]\b[^>]*>)", text)
    shouted = "".join(x if at % 2 else x.upper() for at, x in enumerate(parts))
    return Draft(shouted, re.findall("R&D", text), re.findall("zogs", text), text == "known")


def fill(content, translate=shout, language=None, encoding="utf-8"):
    data = content.encode(encoding)
    written, result = fill_xliff(
        "x", data, lambda texts: {x: translate(x) for x in texts}, language
    )
    return written.decode(encoding), result


@pytest.mark.parametrize(
    "target",
    [None, "<target/>", "<target> </target>", "<target state='new'>a door</target>"],
)
def test_what_is_untranslated_in_version_1(target):
    unit = "\n  <source>a door</source>{}\n  <alt-trans><target/></alt-trans>".format
    written, result = fill(version_1(unit(f"\n  {target}" if target else "")))
    assert written == version_1(unit(f"\n  <target {STATE}>A DOOR</target>"))
    assert (result.filled, result.kept, fill(written)[0]) == (1, 0, written)


@pytest.mark.parametrize(
    "content",
    [
        version_1("<source> </source><target> </target>"),
        version_1("<source>OK</source><target>OK</target>"),
        version_1('<source>a</source><target state="needs-translation">a draft</target>'),
        version_1('<source>a</source><target state="final"/>'),
        *(
            version_1("<source>a</source>", x)
            for x in (' translate="no"', ' approved="yes"', ' mq:locked="locked"')
        ),
        version_1("<source>a</source>")
        .replace("<body ", '<body><group translate="no"')
        .replace("</body>", "</group></body>"),
        version_2("<segment><source>a</source></segment>", ' translate="no"', ""),
        version_2("<segment><source>a</source><target>a</target></segment>"),
    ],
)
def test_all_else_is_kept(content):
    written, result = fill(content)
    assert (written, result.filled, result.kept) == (content, 0, 1)


def test_version_2():
    before = """
      <originalData><data id="d">&lt;br></data></originalData>
      <segment>
        <source xml:space="preserve">R&amp;D <ph id="1" dataRef="d"/></source>
      </segment>
      <ignorable><source> </source></ignorable>
      <segment state='initial'><source>zogs</source><target order="3">zogs</target></segment>"""
    note = '<note category="hopefear" appliesTo="target">copied: R&amp;D; guessed: zogs</note>'
    after = f"""
      <notes>{note}</notes>
      <originalData><data id="d">&lt;br></data></originalData>
      <segment {STATE_2}>
        <source xml:space="preserve">R&amp;D <ph id="1" dataRef="d"/></source>
        <target xml:space="preserve">R&amp;D <ph id="1" dataRef="d"/></target>
      </segment>
      <ignorable><source> </source></ignorable>
      <segment {STATE_2}><source>zogs</source><target order="3">ZOGS</target></segment>"""
    written, result = fill(version_2(before, language=""), language="de")
    assert (written, result.filled, result.doubtful) == (version_2(after), 2, 2)
    with pytest.warns(InputWarning, match="--language"):
        assert 'trgLang="und"' in fill(version_2(before, language=""))[0]
    noted = fill(version_2(f"<notes><note>Ann's</note></notes>{before}"))[0]
    assert (noted.count("<notes>"), noted.count("</note>")) == (1, 2)


def test_notes_and_matches_in_version_1():
    assert (
        '</target><note from="hopefear">guessed: zogs</note></'
        in fill(version_1("<source>zogs</source>"))[0]
    )
    written, result = fill(version_1("<source>known</source>"))
    assert ('"leveraged-tm"' in written, "<note" in written, result.from_memory) == (True, False, 1)


def test_segments_of_version_1():
    marks = (
        '<g id="1"><mrk mtype="seg" mid="1">{}</mrk> <mrk mtype="seg" mid="2">{}</mrk></g>'.format
    )
    source = f'<source><g id="1">one two</g></source><seg-source>{marks("one", "two")}</seg-source>'
    whole = version_1(f"{source}<target {STATE}>{marks('ONE', 'TWO')}</target>")
    assert fill(version_1(source))[0] == fill(version_1(f"{source}<target/>"))[0] == whole
    half = version_1(
        f"{source}<target>{marks('eins', '')}</target>".replace('"2"></mrk>', '"2" />')
    )
    written, result = fill(half)
    assert (written, result.filled, result.kept) == (whole.replace("ONE", "eins"), 1, 1)
    locks = '<sdl:seg-defs><sdl:seg id="1" locked="true"/></sdl:seg-defs>'
    assert marks("", "TWO") in fill(version_1(source + locks))[0]


CODES = [
    (
        "a <g ctype='b' id='7'>b</g><x id='8' />",
        'a <g id="1">b</g><x id="2"/>',
        "A <g ctype='b' id='7'>B</g><x id='8' />",
    ),
    ('<g id="1"><g id="2">a</g></g>', "a", '<g id="1"><g id="2">A</g></g>'),
    (
        'a<bpt id="1">&lt;b></bpt>b<ept id="1">&lt;/b></ept>',
        'a<g id="1">b</g>',
        'A<bpt id="1">&lt;b></bpt>B<ept id="1">&lt;/b></ept>',
    ),
    ('<ph id="1">x<sub>y</sub></ph>a', '<x id="1"/>a', '<ph id="1">x<sub>y</sub></ph>A'),
    ('a <mrk mtype="protected">b</mrk>', 'a <x id="1"/>', 'A <mrk mtype="protected">b</mrk>'),
    ('a<mrk mtype="x-sdl-deleted">b</mrk><mrk mtype="x-sdl-added">c</mrk>', "ac", "AC"),
    (
        '<sc id="1"/>a<sc id="2"/>b<ec startRef="1"/>c<ec startRef="2"/>',
        '<g id="1">a<x id="2"/>b</g>c<x id="3"/>',
        '<sc id="1"/>A<sc id="2"/>B<ec startRef="1"/>C<ec startRef="2"/>',
    ),
    (
        'a<sm id="1" translate="no"/>b<em startRef="1"/>',
        'a<g id="1"><x id="2"/></g>',
        'A<sm id="1" translate="no"/>b<em startRef="1"/>',
    ),
    (
        "1 &lt; 2 &amp;&#13;<![CDATA[<b>]]> &app;",
        "1 < 2 &\r<b> a > b",
        "1 &lt; 2 &amp;&#13;&lt;B&gt; A &gt; B",
    ),
    ('&lt;x id="1"/>a<x id="1"/>', '<x id="1"/>a<x id="2"/>', '&lt;x id="1"/&gt;A<x id="1"/>'),
]


@pytest.mark.parametrize(("source", "seen", "target"), CODES, ids=range(len(CODES)))
def test_inline_codes(source, seen, target):
    written, _ = fill(version_1(f"<source>{source}</source>"), {seen: shout(seen)}.get)
    assert written == version_1(f"<source>{source}</source><target {STATE}>{target}</target>")


def test_a_protected_range_may_span_segments():
    sources = 'a<sm id="1" translate="no"/>b', "c", 'd<em startRef="1"/>e'
    written, _ = fill(
        version_2("".join(f"<segment><source>{x}</source></segment>" for x in sources))
    )
    assert re.findall("<target>(.*?)</target>", written) == [
        "A" + sources[0][1:],
        "c",
        sources[2][:-1] + "E",
    ]


@pytest.mark.parametrize(
    ("translation", "target"),
    [
        ("{x}{g}b{e}{y}", '<ex id="2"/><g id="1">b</g><bx id="3"/>'),
        ("{g}b{e}{x}", None),
        ("{g}b{e}{x}{x}{y}", None),
        ("{e}b{g}{x}{y}", None),
        ("{g}b{x}{y}", None),
        ("{g}b{e}{y}{x}", None),
        ("{g}{e} {x}{y}", None),
        ("{g}\a{e}{x}{y}", None),
    ],
)
def test_codes_may_move_but_must_survive(translation, target):
    content = version_1('<source><g id="1">a</g><ex id="2"/><bx id="3"/></source>')
    draft = Draft(translation.format(g='<g id="1">', e="</g>", x='<x id="2"/>', y='<x id="3"/>'))
    written, result = fill(content, lambda _: draft)
    if target:
        assert f">{target}</target>" in written
    else:
        assert (written, result.filled, result.failed) == (content, 0, [5])


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "iso-8859-1"])
def test_encodings_line_ends_and_prefixes_stay(encoding):
    def saved(unit):
        declared = f"'1.0' encoding='{encoding.removesuffix('-sig').removesuffix('-be')}'"
        text = version_1(unit).replace("'1.0'", declared).replace("xmlns=", "xmlns:x=")
        return re.sub(r"<(/?)(?=[a-z])", r"<\1x:", text).replace("\n", "\r\n")

    source, big = "\n <source>ü\nÿ</source>", "&#376;" if encoding == "iso-8859-1" else "Ÿ"
    written, _ = fill(saved(source), encoding=encoding)
    assert written == saved(f"{source}\n <target {STATE}>Ü\n{big}</target>")


def test_faults_are_named():
    with pytest.raises(InputError, match="line 5: not well-formed"):
        fill(version_1("<source>a & b</source>"))
    with pytest.raises(InputError, match=r"<tmx>.*--plain"):
        fill(TMX.format("utf-8"))
    with pytest.raises(InputError, match="entities that hold elements"):
        fill(version_1("<source>&app;</source>").replace("a > b", "<x/>"))
    with pytest.warns(InputWarning, match="language de, but the model writes fr"):
        fill(version_1("<source>a</source>"), language="fr")


def test_training_does_not_learn_from_unreviewed_drafts(write):
    for content in (
        version_1("<source>a</source>"),
        version_2("<segment><source>a</source></segment>"),
    ):
        written = fill(content)[0]
        with pytest.raises(InputError, match="no sentence pairs"):
            read_parallel(write("memory", written))
        reviewed = re.sub('state="[^"]*"', 'state="final"', written)
        assert pairs_of(read_parallel(write("memory", reviewed))) == [("a", "A")]


def test_a_memory_has_the_tags_that_its_files_get(write):
    source, target = '<g id="5">a</g> <x id="6"/>', '<x id="6"/> <g id="5">b</g>'
    write("memory", version_1(f"<source>{source}</source><target>{target}</target>"))
    memory = {x: Draft(y) for x, y in read_parallel("memory", with_codes=True).with_layout}
    assert f">{target}</target>" in fill(version_1(f"<source>{source}</source>"), memory.get)[0]
    write("memory", version_1(f"<source>{source}</source><target>b</target>"))
    corpus = read_parallel("memory", with_codes=True)
    assert (pairs_of(corpus), corpus.with_layout) == ([("a", "b")], [])
