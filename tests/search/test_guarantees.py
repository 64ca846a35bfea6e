"""What a translation must keep, with trained models of both kinds and with one of format 1."""

import re
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from samples import NOUNS, SOURCE, TARGET, VERBS, corpus

import hopefear
from hopefear.search.second_pass.ranking import SecondPass
from hopefear.search.source import Sources
from hopefear.search.translations import Wanted, first_pass
from hopefear.search.translator import Translator
from hopefear.text.store import Texts

pytestmark = pytest.mark.filterwarnings("ignore::hopefear.errors.InputWarning")

FORMAT_1 = Path(__file__).parents[1] / "stored" / "1"
MEMORY = [
    *[("Das Haus.", "The home.")] * 2,
    ("Das Haus.", "The building."),
    ("%d Vögel auf %s", "%d birdies upon %s"),
    ("Be&enden", "&Quit"),
    ("Der Baum steht. Das Kind ruft.", "A tree stands there. Some child calls."),
    ("Ruf %s", "Call them"),
    ("eins\nzwei", "one two"),
    ("Die chica kapı.", "The girl door."),
    ("Es hat 50 nm und 5 MW und 106.", "It has 50 nm and 5 MW and 106."),
]


def unruly_pairs(random):
    """Translators who swap, drop and add what they should keep, so that rules could learn to."""
    for source, target in zip(*corpus(400, seed=2)):
        sides = source.split(), target.split()
        spans = random.choice(["%s", "%d", "{a}", "{b}", "--all", "7", "<x/>"], 3).tolist()
        for words in sides:
            for span in random.permutation(spans) if random.random() < 0.2 else spans:
                if random.random() < 0.95:
                    words.insert(random.integers(len(words) + 1), span)
        opener, closer = [("<b>", "</b>"), ("(", ")"), ("“", "”")][random.integers(3)]
        for words in sides:
            first, last = sorted(random.integers(len(words), size=2))
            words[first] = opener + words[first]
            words[last] += closer * (random.random() < 0.9)
        yield tuple(map(" ".join, sides))


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    pairs = [*zip(SOURCE, TARGET), *unruly_pairs(np.random.default_rng(0)), *MEMORY]
    found = {f"{kind}, format 1": FORMAT_1 / kind for kind in ("phrase", "hiero")}
    for kind in ("phrase", "hiero"):
        found[kind] = tmp_path_factory.mktemp(kind)
        sides = map(list, zip(*pairs))
        hopefear.train(*sides, output=found[kind], model=kind, method="none", protect=r"§\w+")
    return found


@pytest.fixture(params=["phrase", "hiero"])
def translator(models, request):
    return hopefear.load(models[request.param])


WORDS = [*NOUNS, *VERBS, "der", "den", "rot", "zog"]
ORDERED = ["%s", "%d", "%m", "%lld", "<x/>", '<img src="a b">']
FREE = ["{a}", "{b}", "--all", "-v", "7", "5 mW", "10⁶", "max_size", "a/b/c", "&amp;"]
PAIRS = [("<b>", "</b>"), ('<a href="x y">', "</a>"), ("(", ")"), ("“", "”")]


def random_text(random, depth=0):
    parts = []
    for _ in range(random.integers(1, 7 - 2 * depth)):
        kind = random.random()
        if kind < 0.15 and depth < 2:
            opener, closer = PAIRS[random.integers(len(PAIRS))]
            parts.append(opener + random_text(random, depth + 1) + closer)
        else:
            parts.append(random.choice(ORDERED if kind < 0.3 else FREE if kind < 0.45 else WORDS))
        parts.append(random.choice([" ", ", ", "\n", "\t", ". "], p=[0.8, 0.05, 0.05, 0.05, 0.05]))
    return "".join(parts[:-1])


def found(spans, text):
    return re.findall("|".join(map(re.escape, spans)), text)


def nests(text):
    waiting = []
    for mark in found([mark for pair in PAIRS for mark in pair], text):
        if mark in dict(PAIRS):
            waiting.append(dict(PAIRS)[mark])
        elif not waiting or waiting.pop() != mark:
            return False
    return not waiting


@pytest.mark.parametrize("name", ["phrase", "hiero", "phrase, format 1", "hiero, format 1"])
@pytest.mark.parametrize("options", [{}, {"drop_unknown": True, "pop_limit": 2}])
def test_every_candidate_keeps_every_span(models, name, options):
    random = np.random.default_rng(1)
    lines = [random_text(random) + random.choice(["", "\n"]) for _ in range(150)]
    weights = {"Distortion0": -0.3} if name.startswith("phrase") else {}  # it pays to reorder
    weights = {**hopefear.load(models[name]).weights, **weights}
    check_spans(lines, hopefear.load(models[name], weights=weights, **options).nbest(lines, 20))


def check_spans(lines, lists):
    tags = [*ORDERED, *(opener for opener, _ in PAIRS[:2])]
    for line, candidates in zip(lines, lists, strict=True):
        assert len({each.text for each in candidates}) == len(candidates) > 0
        for each in candidates:
            assert found(tags, each.text) == found(tags, line), (line, each.text)
            kept = [*FREE, "\n", "\t"]
            assert not Counter(found(kept, line)) - Counter(found(kept, each.text))
            assert len(found([*FREE[:3], "\n"], each.text)) == len(found([*FREE[:3], "\n"], line))
            assert nests(each.text), (line, each.text)
            assert each.text.count("(") >= line.count("(")


class Vandal:
    """In the networks' place. It drops, repeats and moves tokens, and likes best what it wrote."""

    def __init__(self, model):
        self.words, self.written = [x for x in model.target_vocabulary if x.isalpha()], set()

    def propose(self, sources, beam):
        random, found = np.random.default_rng(0), []
        for source in sources:
            kept = [x if x.startswith("▁") else random.choice(self.words) for x in source]
            outputs = [kept, kept[1:], kept + kept[-1:], random.permutation(kept).tolist()]
            found.append(
                [*outputs, [x for x in kept if x.startswith("▁")], ["a￭b"], [*kept, "”"], []]
            )
            self.written.update(map(tuple, found[-1]))
        return found

    def score(self, sources, outputs, starts):
        return {"Forward0": np.array([100.0 * (each in self.written) for each in outputs])}


def test_a_part_of_a_batch_translates_as_it_does_within_it(translator):
    random = np.random.default_rng(0)
    lines = Texts.of(f"{random_text(random)} Zork{at}" for at in range(12))
    decoding = translator.decoding
    sources = Sources.of(decoding.model, lines, decoding.search)

    def translated(batch):
        found = first_pass(decoding, batch, Wanted(traces=True)).objects()
        return [(each, each.alignment, each.unknown) for (each,) in found]

    assert translated(sources.part(slice(5, 9))) == translated(sources)[5:9]


def vandalised(folder, may_lose_words=True, **options):
    translator = hopefear.load(folder, **options)
    if may_lose_words:
        translator = Translator(
            replace(translator.model, word_groups=None),
            translator.workers,
            glossary=translator.glossary,
        )
    weights = hopefear.Weights({"Decoder0": 1.0, "ProposedNetworks0": 1.0, "Proposed0": 0.0})
    translator.second_pass = SecondPass(weights, Vandal(translator.model))
    return translator


@pytest.mark.parametrize("name", ["phrase", "hiero"])
def test_so_does_every_proposal(models, name):
    random = np.random.default_rng(1)
    lines = [random_text(random) + random.choice(["", "\n"]) for _ in range(100)]
    lists = vandalised(models[name]).nbest(lines, 20)
    assert sum(each[0].features["Proposed0"] > 0 for each in lists) > 30
    check_spans(lines, lists)
    for each in (each for found in lists for each in found):
        assert "￭" not in each.text
        assert all(i < len(each.source_tokens) and j < len(each.tokens) for i, j in each.alignment)


def test_no_proposal_empties_a_link(models):
    found = vandalised(models["phrase"]).nbest("<b>hund</b>", 99)
    assert any(each.features["Proposed0"] for each in found)
    assert not any("<b></b>" in each.text for each in found)


def test_no_proposal_loses_a_word_that_must_not_vanish(models):
    translator = vandalised(models["phrase"], may_lose_words=False)
    translator.second_pass.ensemble.propose = lambda *_: [[["a", "bird"], ["a", "small", "dog"]]]
    assert [x.text for x in translator.nbest("hund", 99) if x.features["Proposed0"]] == [
        "a small dog"
    ]


def test_proposals_keep_terms_and_names_and_yield_to_the_memory(models):
    translator = vandalised(models["phrase"], glossary={"katze": "tom cat"})
    free, term, name = translator.nbest([f"der hund sieht {x}" for x in ("zog", "katze", "Zog")], 9)
    assert "zog" not in free[0].text
    assert free[0].unknown == []
    assert all("tom cat" in each.text for each in term)
    assert all("Zog" in each.text and each.unknown == ["Zog"] for each in name)
    assert translator.translate("Das Haus.").text == "The home."


def test_wrapped_lines_keep_their_number(translator):
    random = np.random.default_rng(2)
    opening = "der hund sieht den katze und den (vogel"
    lines = [f"{opening}\nrot {random_text(random)}) {opening}\n  alt)" for _ in range(30)]
    for line, candidates in zip(lines, translator.nbest(lines, 10)):
        assert {each.text.count("\n") for each in candidates} == {line.count("\n")}


def test_tags_enclose_the_translation_of_what_they_enclosed(translator):
    line = 'Der hund sieht den <a href="help.html" class="box red">katze rot</a>.'
    assert re.search(r'box red">[^<]*red cat[^<]*</a>', translator.translate(line).text)


def test_quantities_stay_even_if_the_corpus_has_others_like_them(translator):
    text = translator.translate("Der hund hat 50 nM und 5 mW und 10⁶ und 10 000.").text
    assert sorted(found(["50 nM", "5 mW", "10⁶", "10 000"], text)) == sorted(
        ["50 nM", "5 mW", "10⁶", "10 000"]
    )


def test_sentences_and_white_space_stay_in_place(translator):
    one, other = "Der zog sieht den katze rot.", "Der zog malt den haus."
    first, second = (each.text for each in translator.translate([one, other]))
    assert translator.translate(f" {one}\n\n{other}\t").text == f" {first}\n\n{second}\t"


def test_windows_line_ends_are_no_white_space(models, cli, write):
    write("in", b"Das Haus. \r\n\r\n")
    assert cli("translate -i in", models["phrase"]).out == "The home. \n\n"


def test_capitals_and_accelerators(translator):
    plain = translator.translate("der zog sieht den katze").text
    assert translator.translate("DER ZOG SIEHT DEN KATZE").text == plain.upper()
    assert translator.translate("der zog sieht den kat&ze").text.replace("&", "") == plain
    assert translator.translate("_Beenden").text == "_Quit"


def test_a_word_in_capitals_is_a_word_of_its_own(tmp_path):
    sides = ["a file", "a FILE", "a URL", "a cat"], ["ein Akt", "ein AKT", "ein Link", "ein Tier"]
    hopefear.train(*sides, output=tmp_path, exact_matches=False)
    found = hopefear.load(tmp_path).translate(["a file", "a FILE", "a url", "a CAT"])
    assert [each.text for each in found] == sides[1]
    found = hopefear.load(tmp_path, glossary={"file": "x", "URL": "y"}).translate(["a FILE", "URL"])
    assert [each.text for each in found] == ["ein x", "Y"]


def test_turkish_capitals(tmp_path):
    hopefear.train(["kapı açık", "kapı", "kedi"], ["door open", "door", "cat"], output=tmp_path)
    assert [x.text for x in hopefear.load(tmp_path).translate(["KAPI", "KEDİ"])] == ["DOOR", "CAT"]


def test_doubt_is_listed_and_names_are_not_guessed(translator):
    result = translator.translate("Der gartenhaus sieht %s den Chicago.")
    assert (result.guessed, result.unknown) == (["gartenhaus"], ["Chicago"])
    assert "Chicago" in result.text
    assert "%s" in result.tokens
    assert translator.translate("Der chicago sieht.").guessed == ["chicago"]


def test_the_users_patterns_are_stored_and_added_to(models, cli, write):
    write("in", "Der §hund sieht den katze.")
    stored = cli("translate -i in", models["phrase"]).out
    added = cli("translate -i in --protect kat.e", models["phrase"]).out
    assert [found(["§hund", "katze", "cat"], x) for x in (stored, added)] == [
        ["§hund", "cat"],
        ["§hund", "katze"],
    ]
    cli("translate -i in --protect (", models["phrase"]).fails_naming("--protect", "regular")


def test_an_imported_model_protects_only_what_the_user_asks(small_model):
    assert "a" not in hopefear.load(small_model).translate("a b").tokens
    for each in hopefear.load(small_model, protect="a").nbest("a b xa", 20):
        assert [x for x in sorted(each.text.split()) if "a" in x] == ["a", "xa"]


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("Das Haus.", "The home."),
        (" Das  Haus.\n", " The home.\n"),
        ("%lu Vögel auf {place}", "%lu birdies upon {place}"),
        ("Be&enden", "&Quit"),
        ("Beenden", "Quit"),
        ("Das Kind ruft.\nDas Haus.", "Some child calls.\nThe home."),
        ("eins\nzwei", "one\ntwo"),
    ],
)
def test_a_sentence_of_the_corpus_gets_its_translation(translator, line, expected):
    best, *rest = translator.nbest(line, 3)
    assert (best.text, best.from_memory, best.unknown) == (expected, True, [])
    assert not any(each.from_memory or each.text == expected for each in rest)
    assert translator.translate(["zog", line])[1].text == expected


def test_a_match_within_a_paragraph(translator):
    result = translator.translate("Der zog sieht den katze. Das Haus.")
    assert result.text.endswith("cat. The home.")
    assert (result.from_memory, result.unknown) == (False, ["zog"])


def test_protection_outranks_the_glossary_which_outranks_the_memory(models):
    terms = {"Haus": "dwelling", "Vögel": "birdies", "max_size": "limit", "Hund 7": "Rex 7"}
    translator = hopefear.load(models["phrase"], glossary=terms)
    assert "%s" in translator.translate("Ruf %s").text
    assert "dwelling" in translator.translate("Das Haus.").text
    assert translator.translate("%d Vögel auf %s").from_memory
    assert "max_size" in translator.translate("Der max_size").text
    assert "Rex 7" in translator.translate("Der Hund 7 sieht").text


def test_matches_head_the_lists_of_the_command(models, cli, write):
    write("in", "zog", "Das Kind ruft.", "zog")
    rows = [
        x.split(" ||| ")
        for x in cli("translate -i in --nbest 2", models["phrase"]).out.splitlines()
    ]
    assert [row[0] for row in rows if row[1] != "zog"] == ["1", "1"]
    assert rows[1][1] == "Some child calls."
    assert (
        not hopefear.load(models["phrase"], exact_matches=False).translate("Das Haus.").from_memory
    )


def test_the_memory_flatters_no_held_out_score(tmp_path):
    test = [["Der hund sieht den katze."], ["Quite another thing is said here."]]
    sides = SOURCE + test[0] * 9, TARGET + test[1] * 9
    training = hopefear.train(
        *sides, output=tmp_path, method="none", test=test, max_phrase_length=1
    )
    assert hopefear.load(tmp_path).translate(test[0][0]).text == test[1][0]
    assert training.test.translations != test[1]
