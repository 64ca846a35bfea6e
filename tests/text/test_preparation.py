import json
import lzma
import re
import sys
import unicodedata

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import hopefear
from hopefear.errors import InputError
from hopefear.files.parallel_corpus import read_lines
from hopefear.runtime.parallel import Workers
from hopefear.text import preparation
from hopefear.text.preparation import Preparation
from hopefear.text.preparation.patterns import segmenter
from hopefear.text.preparation.splitter import Splitter
from hopefear.text.store import Texts
from hopefear.text.vocabulary import Corpus

ENGLISH = [
    "The cat isn't Tom's, and the dog's here.",
    "Tom saw the cat's bowl. It's Mary's.",
    "It wasn't a cat, it was a man's dog.",
]
FRENCH = ["L'homme voit l'eau, l'air, l'or et l'île."]
WHOLE = ["ha'u", "ọ̀rọ̀", "%s", "%(name)s", "{0}", "a|b", "|||", "[X]", "<b>", "<s>", "<unk>", "3.14"]
WHOLE += ["https://example.org/a-b?c=1&d=%20", "me@example.org", "1,000", "हिन्दी", "می‌روم"]


def learnt(lines, tokenize=None, sources=None):
    return Preparation.learn(Texts.of(lines), tokenize, Workers(1), sources and Texts.of(sources))


def originals_by(side):
    return lambda texts: side.source_and_originals(texts)[1]


def applied(method, *lines):
    return method(*(Texts.of([line]) for line in lines))[0]


def tidied(line):
    return b" ".join(line.encode().split()).decode()


@pytest.mark.parametrize(
    ("corpus", "text", "tokens"),
    [
        (ENGLISH, 'The "well-known" cat...', 'the "￭ well ￭-￭ known ￭" cat ￭...'),
        (ENGLISH, "Tom's cat. It isn't (yet).", "Tom ￭'s cat ￭. it isn ￭'t (￭ yet ￭) ￭."),
        (ENGLISH, "Cats etc. and The Cat", "Cats etc ￭. ▁lower and The Cat"),
        (ENGLISH, "iPhone: 10\xa0km", "iPhone ￭: 10 ￭\xa0￭ km"),
        (FRENCH, "Voit l'eau", "voit l'￭ eau"),
        (["lower case"], "Stays so. here", "Stays so ￭. here"),
        (["我吃饭。"], "我是 Tom Lee，25岁", "我 是 ▁ Tom Lee ， 25 岁"),
        (["私は行く。"], "コーヒーを飲む", "コーヒー を 飲 む"),
        (["ฉันกินข้าว"], "ฉันกินข้าว ไปทำ", "ฉั น กิ น ข้า ว ▁ ไป ทำ"),
        (["我 喜欢 吃饭 。"], "我 喜欢 你", "我 喜欢 你"),
    ],
)
def test_tokens(corpus, text, tokens):
    side = learnt(corpus)
    assert applied(side.encode, text) == tokens
    assert applied(side.decode, tokens) == text


STEMS = [first + second for first in ("pa", "ti", "ku", "me", "wa") for second in "hkrtx"]


def spelt(form):
    return [f"{form.format(stem)} ne pe" for stem in STEMS]


@pytest.mark.parametrize(
    ("corpus", "text", "tokens"),
    [
        (spelt("{}+ya"), "p+h+a +ki yemek+, 2 + 2", "p+h+a +ki yemek+ ￭, 2 + 2"),
        (spelt("{}:ya"), "pa:ha ne: pe", "pa:ha ne ￭: pe"),
        (spelt("{0}'{0} ie'"), "ie' 'ik ha'u.", "ie' 'ik ha'u ￭."),
        (spelt("{0}'{0} 'ie'"), "'ik' ha'u", "'￭ ik ￭' ha'u"),  # quotation marks pair up
        (spelt("{0}+ne {0}"), "pah+ne", "pah ￭+￭ ne"),  # it joins words
        (spelt("{0}~ya {0}ya"), "pah~ya", "pah ￭~￭ ya"),  # an accelerator
        (spelt("{}+ya")[:10], "pah+ya", "pah ￭+￭ ya"),
    ],
)
def test_signs_that_the_corpus_spells_with_stay_in_their_words(corpus, text, tokens):
    side = Preparation.restored(*learnt(corpus).stored())
    assert applied(side.encode, text) == tokens
    assert applied(side.decode, tokens) == text


@pytest.mark.parametrize("word", WHOLE)
def test_words_that_other_tokenisers_break_stay_whole(word):
    side = learnt(["plain text"])
    assert applied(side.encode, f"({word}),").replace("￭", "") == f"( {word} ) ,"
    assert applied(originals_by(side), word) == applied(side.decode, word) == word


FRAGMENTS = [*"aAiIİıßǆ1.,!?'’\"-|%<>/_ \t\r\n\xa0\u3000\u0301\xad￭▁我コーกเั。", *WHOLE]
FRAGMENTS += ["The", "the", "It", "Tom", ". ", "▁lower", "▁joiner", "▁block", "www."]
LINES = st.lists(st.sampled_from(FRAGMENTS) | st.characters(codec="utf-8"), max_size=12).map(
    "".join
)


@pytest.mark.parametrize("name", ["spaced", "unspaced", "char", "zh", "ja"])
@settings(max_examples=100, deadline=None, derandomize=True, database=None)
@given(st.lists(LINES, max_size=8), st.sampled_from([None, "before", "after"]))
def test_any_text_comes_back(name, lines, clitics):
    if name == "ja":
        pytest.importorskip("fugashi")
    casing = learnt(ENGLISH, sources=ENGLISH).casing if name == "spaced" else None
    side = Preparation(Splitter(name, None, clitics), casing)
    texts, sources = Texts.of(lines), Texts.of(lines[::-1])
    assert list(side.decode(side.encode(texts, sources), sources)) == list(map(tidied, lines))
    looked_up, originals = (
        Corpus.of(cut(texts)) for cut in (side.encode_source, originals_by(side))
    )
    assert looked_up.sentences.starts.tolist() == originals.sentences.starts.tolist()


@pytest.mark.parametrize(
    ("path", "tokenize"),
    [
        ("tatoeba/raw/test.en.xz", None),
        ("tatoeba/raw/test.zh.xz", None),
        ("tatoeba/raw/test.zh.xz", "zh"),
        ("kyoto/test.ja.xz", None),
        ("kyoto/test.en.xz", None),
        ("fisher/raw/fisher_dev.en.0.xz", None),
        ("spelling/raw/emode_test.orig.xz", "char"),
    ],
)
def test_real_text_comes_back(data, path, tokenize):
    lines = list(read_lines(data / path, "").texts)
    side = learnt(lines, tokenize)
    assert list(side.decode(side.encode(Texts.of(lines)))) == list(map(tidied, lines))


def test_a_translation_memory_teaches_each_language_its_clitics(data):
    memory = lzma.decompress((data / "tico19/all.en-fr.tmx.xz").read_bytes()).decode()
    segments = re.findall("<seg>(.*?)</seg>", memory)
    for lines, clitics in ((segments[::2], "after"), (segments[1::2], "before")):
        side = learnt(lines)
        assert side.splitter.clitics == clitics
        assert list(side.decode(side.encode(Texts.of(lines)))) == list(map(tidied, lines))


def test_source_tokens_are_plain_and_their_originals_are_not():
    side = Preparation.learn_source(Texts.of(ENGLISH), None)
    text = "TOM’s （１０\xa0km) Zog-Zog"
    assert applied(side.encode_source, text) == "TOM 's ( 10 km ) zog - zog"
    assert applied(originals_by(side), text) == "TOM ￭’s （￭ １０ km ￭) Zog ￭-￭ Zog"


def test_copied_words_are_spaced_as_the_target_language_is():
    assert applied(learnt(["我吃饭。"]).decode, "我 是 Zog ￭-￭ Zog Lee 。") == "我是Zog-Zog Lee。"
    assert applied(learnt(ENGLISH).decode, "the 源 clan") == "The 源 clan"


def test_the_source_guides_the_first_capital_only_where_it_did_in_training():
    targets = ["And he went,", "and he saw.", "He went and saw."]
    verses = learnt(targets, sources=["And he wente,", "and he say.", "He wente and say."])
    speech = learnt(targets, sources=["y fue", "y vio", "fue y vio"])
    assert applied(verses.encode, "and he saw", "and he say") == "and he saw"
    for source, expected in (("“And", "And"), ("and", "and"), ("1", "And")):
        assert applied(verses.decode, "and", source) == expected
        assert applied(speech.decode, "and", source) == "And"


def test_terms_keep_their_case():
    side = learnt(ENGLISH)
    assert list(side.encode_terms(Texts.of(["The Hague", "oil"]))) == ["The Hague", "oil"]


def test_turkish_capitals():
    side = learnt(["İki ılık su.", "Ilık iki su."])
    assert applied(side.encode, "İki su. Ilık su") == "iki su ￭. ılık su"
    assert applied(side.decode, "iki su ￭. ılık su") == "İki su. Ilık su"


@pytest.mark.parametrize("tokenize", [None, "none", "char"])
@pytest.mark.parametrize(("corpus_form", "input_form"), [("NFD", "NFC"), ("NFC", "NFD")])
def test_input_takes_the_corpus_unicode_form(tokenize, corpus_form, input_form):
    known, typed = (unicodedata.normalize(form, "café") for form in (corpus_form, input_form))
    side = learnt([known], tokenize)
    assert applied(side.encode_source, typed) == applied(side.encode_source, known)
    assert applied(side.encode, typed) == applied(side.encode, known)
    assert applied(side.decode, typed) == known


def test_a_corpus_in_neither_form_is_left_as_written():
    line = "\u09df\u09be \u0995\u09cb"  # both forms would split the first letter
    side = learnt([line])
    assert applied(side.decode, applied(side.encode, line)) == line


def test_tokenised_text_is_left_alone():
    side, line = learnt(ENGLISH, "none"), "the ￭, ▁ cat's 10\xa0km"
    for method in (side.encode, side.decode, side.encode_source, originals_by(side)):
        assert applied(method, line) == line


def test_characters_keep_case_and_show_spaces():
    side = learnt(ENGLISH, "char")
    for method in (side.encode, side.encode_source):
        assert applied(method, "The  cat") == "T h e ▁ c a t"


@pytest.mark.parametrize(
    ("name", "package", "tokens"),
    [("zh", "rjieba", "我们 喜欢 Python 。"), ("ja", "fugashi", "京都 に 行く 。")],
)
def test_segmenters_apply_to_their_own_script(name, package, tokens):
    pytest.importorskip(package)
    text = tokens.replace(" ", "")
    assert applied(learnt([text], name).encode, text) == tokens
    assert learnt(ENGLISH, name).splitter.name == "spaced"


def test_a_missing_extra_is_named(monkeypatch):
    segmenter.cache_clear()
    monkeypatch.setitem(sys.modules, "rjieba", None)
    with pytest.raises(InputError, match=r"pip install .*\[zh\]"):
        applied(Preparation(Splitter("zh")).encode_source, "我")


def test_an_unknown_tokeniser_is_refused(tmp_path):
    with pytest.raises(InputError, match="choose from auto"):
        hopefear.train(ENGLISH, ENGLISH, output=tmp_path / "model", tokenize="moses")


@pytest.mark.parametrize("tokenize", [None, "none", "char"])
def test_storing_changes_nothing(tmp_path, tokenize):
    side = learnt(ENGLISH, tokenize)
    stored, arrays = side.stored()
    for name, array in arrays.items():
        np.save(tmp_path / name, array)
    mapped = {path.stem: np.load(path, mmap_mode="r") for path in tmp_path.iterdir()}
    again = Preparation.restored(json.loads(json.dumps(stored)), mapped)
    tokens = side.encode(Texts.of(ENGLISH))
    assert list(again.encode(Texts.of(ENGLISH))) == list(tokens)
    assert list(again.decode(tokens)) == ENGLISH


def test_shards_change_nothing(monkeypatch):
    texts = Texts.of([*ENGLISH, "", "and the rest"])
    whole = Preparation.learn(texts, None, Workers(1), texts).encode(texts, texts)
    monkeypatch.setattr(preparation, "_SHARD_BYTES", 10)
    side = Preparation.learn(texts, None, Workers(2), texts)
    assert list(side.encode(texts, texts, Workers(2))) == list(whole)
