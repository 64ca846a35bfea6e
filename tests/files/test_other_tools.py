"""Files that other tools write: memories, catalogues, language models and configurations."""

import gzip
import json
import random
import re
import shutil
import subprocess
import unicodedata
from math import log
from pathlib import Path

import pytest
from samples import ARPA, RULES, edit, pairs_of
from systems import HieroSystem, PhraseSystem

import hopefear
from hopefear.errors import InputError, InputWarning
from hopefear.files.parallel_corpus import read_parallel
from hopefear.files.term_files import read_terms
from hopefear.text.characters import normalised


def tmx(*units):
    variant = '<tuv xml:lang="{}"><seg>{}</seg></tuv>'.format
    body = "".join(f"<tu>{''.join(variant(*x) for x in unit.items())}</tu>" for unit in units)
    return f'<tmx version="1.4"><header srclang="en"/><body>{body}</body></tmx>'


REGIONS = [{"en-US": "color", "de": "Farbe"}, {"en": "dog", "de-AT": "Hund"}]
REGIONS += [{"de": "Aufzug", "en-GB": "lift"}]
ENGLISH_GERMAN = [("color", "Farbe"), ("dog", "Hund"), ("lift", "Aufzug")]


@pytest.mark.parametrize("columns", ["en,de", "English,German", None])
def test_a_language_takes_all_its_regions(write, columns):
    corpus = read_parallel(write("memory", tmx(*REGIONS)), columns=columns)
    assert (pairs_of(corpus), corpus.columns) == (ENGLISH_GERMAN, ["en", "de"])


def test_regions_can_be_told_apart(write):
    write("memory", tmx({"en": "color", "en-GB": "colour"}, {"en-GB": "lift"}))
    assert pairs_of(read_parallel("memory", columns="en,en-GB")) == [
        ("color", "colour"),
        ("", "lift"),
    ]
    with pytest.raises(InputError, match="pt-br, pt-pt; name"):
        read_parallel(write("both", tmx({"en": "bus", "pt-BR": "ônibus", "pt-PT": "autocarro"})))


def xliff(target, above="", header=""):
    return f"""{above}<xliff version="1.2" xmlns="urn:oasis:names:tc:xliff:document:1.2"
    xmlns:mq="MQXliff"><file source-language="de" target-language="en"><header>{header}</header>
    <body><trans-unit id="1"><source>rote Tür</source><target>{target}</target></trans-unit>
    </body></file></xliff>"""


@pytest.mark.parametrize(
    "mark", ['"x-sdl-deleted"', '"x-sdl-feedback-deleted"', '"x-mq-tc" mq:tctype="del"']
)
def test_tracked_deletions_are_dropped(write, mark):
    target = f'<mrk mtype={mark}>b<g id="1">lu</g>e</mrk><mrk mtype="x-sdl-added">red</mrk> door'
    assert pairs_of(read_parallel(write("memory", xliff(target)))) == [("rote Tür", "red door")]


def test_an_initial_segment_is_untranslated(write):
    segment = '<segment state="{}"><source>{}</source><target>{}</target></segment>'.format
    unit = segment("initial", "neu", "neu") + segment("final", "alt", "old")
    write("memory", f'<xliff srcLang="de" trgLang="en"><file><unit>{unit}</unit></file></xliff>')
    assert pairs_of(read_parallel("memory")) == [("alt", "old")]


@pytest.mark.parametrize("megabytes", [8, 12])
def test_an_embedded_original_may_be_large(write, megabytes):
    original = f"<internal-file>{'QUJD' * (megabytes << 18)}</internal-file>"
    write("memory", xliff("red door", header=f"<reference>{original}</reference>"))
    assert pairs_of(read_parallel("memory")) == [("rote Tür", "red door")]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "above",
    [
        "<!-- By Ann <ann@example.org> -->\n",
        '<?xml version="1.0"?>\n<!-- <a> -->\n<!DOCTYPE xliff [<!ENTITY b "<b/>">]>',
    ],
)
def test_anything_may_stand_above_the_root(write, above, encoding):
    write("memory", xliff("red door", above).encode(encoding))
    assert pairs_of(read_parallel("memory")) == [("rote Tür", "red door")]


def test_xml_stays_within_bounds_and_other_kinds_are_named(write):
    nested = "".join(f'<!ENTITY e{at + 1} "{f"&e{at};" * 10}">' for at in range(8))
    with pytest.raises(InputError, match="not well-formed"):
        read_parallel(write("memory", xliff("&e8;", f'<!DOCTYPE x [<!ENTITY e0 "ha">{nested}]>')))
    deep = xliff(f"{'<g>' * 200}red door{'</g>' * 200}")
    assert pairs_of(read_parallel(write("memory", deep))) == [("rote Tür", "red door")]
    with pytest.raises(InputError, match=r"<TS>.*XLIFF"):
        read_parallel(write("qt", '<?xml version="1.0"?>', "<TS><a>x,y</a>", "<a>u,v</a></TS>"))


def catalogue(charset, body, rule="nplurals=2; plural=n != 1;"):
    fields = f"Content-Type: text/plain; charset={charset}\\nPlural-Forms: {rule}\\n"
    return f'msgid ""\nmsgstr "{fields}"\n\n{body}\n'.encode(charset)


ODD_ENTRIES = r"""#TODO ask Ann
#, fuzzy
#~ msgid "old"
#~ msgstr "alt"

  msgid"do" "or"
  msgstr "T\303" "\274r" # a remark
#,c-format,fuzzy
msgid "unsure"
msgstr "unsicher"
msgctxt "path" msgid "C:\\new\t\"x\"" msgstr "gr\xc3\xbc\
n"
"""
CATALOGUES = [
    (catalogue("UTF-8", ODD_ENTRIES), [("door", "Tür"), ('C:\\new\t"x"', "grün")]),
    (catalogue("ISO-8859-1", r'msgid "doors" msgstr "Tür T\374r"'), [("doors", "Tür Tür")]),
    (catalogue("KOI8-R", 'msgid "door"\nmsgstr "дверь"'), [("door", "дверь")]),
    # This character's second byte is that of a backslash.
    (catalogue("SHIFT_JIS", 'msgid "table"\nmsgstr "表"'), [("table", "表")]),
]


@pytest.mark.parametrize(("content", "pairs"), CATALOGUES, ids=range(len(CATALOGUES)))
def test_catalogues(write, content, pairs):
    assert pairs_of(read_parallel(write("po", content))) == pairs
    assert pairs_of(read_parallel(write("po", content.replace(b"\n", b"\r\n")))) == pairs


@pytest.mark.skipif(not shutil.which("msgcat"), reason="needs gettext")
@pytest.mark.parametrize(("content", "pairs"), CATALOGUES, ids=range(len(CATALOGUES)))
def test_msgcat_reads_catalogues_alike(write, content, pairs):
    command = ["msgcat", "--to-code=UTF-8", "--no-wrap", write("po", content)]
    plain = subprocess.run(command, capture_output=True, check=True).stdout.decode()
    entries = (x for x in plain.split("\n\n")[1:] if "fuzzy" not in x)
    found = (re.findall("^msg(?:id|str) (.*)", entry, re.MULTILINE) for entry in entries)
    assert [tuple(map(json.loads, each)) for each in found] == pairs


@pytest.mark.parametrize(
    ("rule", "forms", "one", "many"),
    [
        ("0", 1, 0, 0),
        ("n > 1", 2, 0, 1),
        ("n%10==0 || n%100>=11 && n%100<=19 ? 0 : n%10==1 && n%100!=11 ? 1 : 2", 3, 1, 2),
        ("n%10==1 && n%100!=11 ? 0 : n != 0 ? 1 : 2", 3, 0, 1),
        ("n==1 ? 0 : n>=2 && n<=4 ? 1 : 2", 3, 0, 2),
        ("n==0 ? 0 : n==1 ? 1 : n==2 ? 2 : n%100>=3 && n%100<=10 ? 3 : n%100>=11 ? 4 : 5", 6, 1, 4),
    ],
    ids=["Japanese", "French", "Latvian", "older Latvian", "Czech", "Arabic"],
)
def test_plurals_follow_the_headers_rule(write, rule, forms, one, many):
    entry = 'msgid "file"\nmsgid_plural "files"\n'
    entry += "".join(f'msgstr[{at}] "form {at}"\n' for at in range(forms))
    write("po", catalogue("UTF-8", entry, f"nplurals={forms}; plural=({rule});"))
    assert pairs_of(read_parallel("po")) == [("file", f"form {one}"), ("files", f"form {many}")]


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("n != 1", "n / 0", "line 1: .*Plural-Forms"),
        ("UTF-8", "KLINGON", "line 2: .*KLINGON"),
        ("UTF-8", "hex", "line 2: .*hex"),
        ('"x"', r'"\q"', "line 6: .*backslash"),
        ('"x"', r'"\374"', "line 6: .*UTF-8"),
        ('"x"', '"x', "line 6: .*quotation"),
        ('msgstr[0] "x"', "", "line 4: .*msgstr"),
    ],
)
def test_faults_of_a_catalogue_are_named(write, old, new, words):
    sound = catalogue("UTF-8", 'msgid "a"\nmsgid_plural "b"\nmsgstr[0] "x"')
    with pytest.raises(InputError, match=words):
        read_parallel(write("po", sound.replace(old.encode(), new.encode())))


def test_a_catalogue_saved_in_another_charset(write):
    text = catalogue("ISO-8859-1", 'msgid "door"\nmsgstr "Tür"').decode("latin-1")
    for marked in ("utf-8-sig", "utf-16"):
        assert pairs_of(read_parallel(write("po", text.encode(marked)))) == [("door", "Tür")]
    with pytest.warns(InputWarning, match="looks like UTF-8 .* ISO-8859-1"):
        read_parallel(write("po", text.encode()))


@pytest.mark.parametrize("first", [("AN", "An"), ("in", "In"), ("DE", "de")])
def test_one_word_in_two_cases_is_no_header(write, first):
    pairs = [first, ("VND", "Und"), ("vnto", "unto")]
    assert pairs_of(read_parallel(write("words", *map("\t".join, pairs)))) == pairs


def test_words_that_may_be_language_codes_need_a_choice(write):
    write("words", "an\tam", "vnd\tund")
    with pytest.raises(InputError, match=r"line 1: an, am .*--columns"):
        read_parallel("words")
    assert pairs_of(read_parallel("words", columns="an,am")) == [("vnd", "und")]
    assert len(read_parallel(write("headed", "source\ttarget", "an\tam", "vnd\tund"))) == 2
    assert len(read_parallel(write("usual", "de\ten", "Hund\tdog"))) == 1
    with pytest.warns(InputWarning, match="es, it may be .* taken for a header"):
        read_parallel(write("half", "es\tit", "Hund\tdog"))


def test_half_a_header_draws_a_warning(write):
    with pytest.warns(InputWarning, match="line 1: Englisch, Deutsch is read as text"):
        read_terms(write("terms", "Englisch,Deutsch", "dog,Hund"), "", None, ["de", "en"])


@pytest.mark.parametrize(
    ("header", "columns"),
    [("Term,Translation,Source", None), ("id,en,fr", None), ("de_text,de_notes,en", "de,en")],
)
def test_columns_that_are_in_doubt_are_not_guessed(write, header, columns):
    with pytest.raises(InputError, match="--columns"):
        read_parallel(write("corpus", header, "a b,c d,e f"), columns=columns)


def test_notes_and_inner_fields_never_stand_in_for_a_side(write):
    write("table", "de,de_notes,en", "Hund,,dog", ",unclear,cat")
    assert pairs_of(read_parallel("table", columns="de,en")) == [("Hund", "dog"), ("", "cat")]
    record = {"meta": {"source": "wiki"}, "source": "Hund", "target": "dog"}
    assert pairs_of(read_parallel(write("json", json.dumps(record)))) == [("Hund", "dog")]
    assert read_terms(write("terms", "1,Hund,dog", "2,Tür,door"), "")[1][:2] == ("Tür", "door")


def test_held_out_pairs_and_terms_keep_the_corpus_direction(write):
    write("test", "en-GB,de-AT", "a dog,ein Hund")
    for columns in (None, "1,2"):
        pairs = read_parallel("test", None, columns, like=["de-DE", "en-US"])
        assert pairs_of(pairs) == [("ein Hund", "a dog")]
    with pytest.raises(InputError, match="goes from en to fr, but the corpus from de to en"):
        read_terms(write("terms", "en,fr", "dog,chien"), "", None, ["de", "en"])


@pytest.mark.parametrize("form", ["NFC", "NFD", "NFKC"])
def test_long_runs_of_marks_are_normalised_as_usual(form):
    marks = "\u0301\u0316\u0323\u0344\u0f71\u0f73\u093e\u3099\uff9e\u0345"
    generator = random.Random(0)
    for _ in range(20):
        text = "".join(generator.choices(f"{marks * 20}aệか… ", k=2000))
        assert normalised(form, text) == unicodedata.normalize(form, text)


def test_marks_are_in_order_before_they_are_normalised(monkeypatch):
    """That is what keeps the time linear."""
    monkeypatch.setattr(unicodedata, "normalize", lambda _, text: text)
    assert normalised("NFC", "a" + "\u0301\u0316" * 500) == "a" + "\u0316" * 500 + "\u0301" * 500


@pytest.fixture
def moses(write):
    return PhraseSystem(0).write("system")


@pytest.mark.parametrize(
    "opening", [b"iARPA\n\n", b"\r\niARPA\r\n", b"qARPA 3 256 256 256\n", b"blmt 3 \0", b"Qblmt \0"]
)
def test_irstlms_own_forms_are_refused(moses, cli, write, opening):
    model = write("system/lm0", opening + Path("system/lm0").read_bytes())
    cli("import -o model", moses).fails_naming("lm0", "compile-lm")
    write("list", "0 ||| u ||| f= 1 ||| 0"), write("weights", "f 1", "lm 1")
    cli(f"rerank list --weights weights --feature lm={model}").fails_naming("lm0", "compile-lm")


@pytest.mark.parametrize(
    "section",
    [
        "[mark-unknown]\n1",
        "[mark-unknown]",
        "[drop-unknown]",
        "[consensus-decoding]\ntrue",
        "[lminimum-bayes-risk]\n1",
        "[early-distortion-cost]\n1",
        "[mbr-scale]\n0.5",
        "[weight-overwrite]\nLM0= 1 1",
        "[feature-overwrite]\nTM table-limit=1",
        "[placeholder-factor]\n1",
        "[report-segmentation]\n1",
        "[distortion-limt]\n3",
    ],
)
def test_moses_sections_that_we_lack_are_named(moses, cli, section):
    edit(moses, "[feature]", f"{section}\n[feature]")
    cli("import -o model", moses).fails_naming("moses.ini, line", section.split()[0])


@pytest.mark.parametrize(
    ("function", "option"),
    [
        ("name=LM0", "order=2"),
        ("name=LM0", "dub=1000"),
        ("UnknownWordPenalty", "prefix=UNK"),
        ("Distortion", "sparse=1"),
        ("PhrasePenalty", "per-phrase-table=true"),
        ("name=RO", "default-scores=1,1,1,1,1,1"),
    ],
)
def test_moses_options_that_we_lack_are_named(moses, cli, function, option):
    edit(moses, function, f"{function} {option}")
    cli("import -o model", moses).fails_naming("moses.ini, line", option)


def test_moses_settings_that_are_harmless_or_honoured(moses, cli):
    sections = "[mark-unknown]\nfalse\n[threads]\nall\n[stack]\n50\n[mbr-size]\n200\n[xml-input]"
    edit(moses, "[feature]", f"{sections}\n[feature]")
    edit(moses, "name=LM0", "name=LM0 order=5 lazyken=0")
    edit(moses, "UnknownWordPenalty", "UnknownWordPenalty drop=true")
    assert "[stack]" in cli("import -o model", moses).err
    assert hopefear.load("model").translate("zog").text == ""


@pytest.mark.parametrize(
    "setting",
    ["scfg_no_hiero_glue_grammar=false", "weights2=weights", "goal=X", "max_translation_beam=5"],
)
def test_cdec_settings_that_we_lack_are_named(cli, setting):
    path = HieroSystem(0).write("system")
    edit(path, "formalism=scfg", f"formalism=SCFG\ndensity_prune=100\n{setting}")
    cli("import -o model", path).fails_naming("line 3", setting)


def test_cdecs_switches_and_scores(cli, write):
    write("grammar", "[X] ||| a ||| b ; ||| One=1;Two=2 3"), write("weights", "PassThrough -1")
    write("ini", "grammar=grammar", "weights=weights", "add_pass_through_rules=false")
    with pytest.warns(InputWarning, match="line 3: .*turns them on"):
        hopefear.import_system("ini", "model")
    translated, copied = hopefear.load("model").nbest("a", 5)
    assert (translated.text, copied.text) == ("b ;", "a")
    assert [translated.features[x] for x in ("One", "Two", "PhraseModel_2")] == [1, 2, 3]


@pytest.fixture
def joshua(write):
    write("lm", *ARPA), write("grammar", *RULES)
    opening = "tm = thrax -owner pt -maxspan 12 -path grammar", "OOVPenalty 1"
    return lambda *lines: write("config", *opening, *lines)


def test_joshuas_defaults(joshua, write):
    write("weights", "lm_0 2", "tm_glue_0 5")
    functions = "OOVPenalty", "LanguageModel -oov_feature -lm_order 5 -lm_file lm"
    lines = (f"feature-function = {each}" for each in functions)
    hopefear.import_system(joshua(*lines, "weights-file = weights", "tm_glue_0 -1"), "model")
    translator = hopefear.load("model")
    assert [translator.weights[x] for x in ("lm_0", "tm_glue_0", "OOVPenalty")] == [2, -1, 1]
    assert translator.model.search["table_limit"] == 20
    features = translator.translate("a q").features
    assert (features["tm_glue_0"], features["lm_0_oov"]) == (2, 3)
    assert "WordPenalty" not in features


def test_an_older_joshua_has_its_penalties_unasked(joshua):
    hopefear.import_system(joshua("lm = kenlm 5 false false 100 lm"), "model")
    features = hopefear.load("model").translate("q").features
    assert (features["OOVPenalty"], features["WordPenalty"]) == pytest.approx((-100, -3 / log(10)))


@pytest.mark.parametrize(
    ("line", "word"),
    [
        ("mark-oovs = true", "mark-oovs"),
        ("lowercase = false", "lowercase"),
        ("search = stack", "stack"),
        ("oov-list = X 0.5", "oov-list"),
        ("weight-overwrite = lm_0 2", "weight-overwrite"),
        ("feature-function = LanguageModel -lm_file lm -class_map map", "-class_map"),
        ("feature-function = WordPenalty -value -1", "-value"),
        ("tm = thrax -owner other -maxspan 5 -path grammar", "-maxspan"),
        ("tm = thrax -owner glue -maxspan -1 -path grammar", "glue"),
    ],
)
def test_joshua_settings_that_we_lack_are_named(joshua, cli, line, word):
    cli("import -o model", joshua(line)).fails_naming("config, line 3", word)


def test_exported_words_are_ones_that_moses_can_read(cli, write):
    written = {"|": "&#124;", "home|help": "home&#124;help", "|||": "&#124;" * 3}
    written |= {"&#124;": "&amp;#124;"}
    written |= {word: word for word in ("[", "]", "[x]", "<", "&", "&apos;s")}
    for name, mark in (("src", "s"), ("tgt", "t")):
        write(name, *(f"{word}{mark * word.isalpha()}" for word in [*written, "a"] * 3))
    command = "train src tgt --tokenize none --features moses --method none -o model --export out"
    messages = cli(command).err
    assert "&#124; for each |" in messages
    assert "[x], but Moses and cdec" in messages
    expected = list(written.values())
    for name in ("phrase-table.gz", "reordering-table.gz"):
        lines = gzip.decompress(Path("out", name).read_bytes()).decode().splitlines()
        pairs = {tuple(line.split(" ||| ")[:2]) for line in lines}
        assert pairs == {("as", "at"), *zip(expected, expected)}
    assert Path("out/corpus.target").read_text().split()[: len(written)] == expected
    assert cli("import out/moses.ini -o again").status == 0
    ours = hopefear.load("model").translate(list(written))
    theirs = hopefear.load("again").translate(expected)
    assert [x.text for x in theirs] == expected
    assert [x.score for x in theirs] == pytest.approx([x.score for x in ours], abs=1e-3)
