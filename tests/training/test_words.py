"""Models of single words, as their users meet them."""

import re
import unicodedata
from itertools import chain, pairwise, product
from pathlib import Path

import numpy as np
import pytest
from samples import made_up_words, model_files, modernised, pronounced

import hopefear
from hopefear import InputError, InputWarning
from hopefear.cli.main import main

pytestmark = pytest.mark.filterwarnings("ignore:.*(distinguish|oracle):hopefear.InputWarning")

WORDS = made_up_words(460)
OLD, NEW = WORDS[:400], WORDS[400:]
FREQUENT = [("vnd", "und")] * 9 + [("das", "das")] * 227 + [("das", "dass")] * 73
ODD = [("zu vor", "zuvor"), ("zu", "zu"), ("vor", "vor"), ("&c.", "etc."), ("Vlm", "Ulm")]
SPELLINGS = [*((x, modernised(x)) for x in OLD), *FREQUENT, *ODD]
LEXICON = [*((x, pronounced(x)) for x in OLD), ("lit", "l i"), ("lit", "l i"), ("lit", "l i t")]


def train(folder, pairs, **options):
    return hopefear.train(*zip(*pairs), output=folder, tokenize="char", **options)


def trained(folder, pairs, **options):
    return hopefear.load(train(folder, pairs, method="none", **options).model)


def texts(model, lines):
    return [each.text for each in model.translate(lines)]


@pytest.fixture(scope="module")
def spelling(tmp_path_factory):
    return train(tmp_path_factory.mktemp("spelling"), SPELLINGS)


@pytest.fixture(scope="module")
def speller(spelling):
    return hopefear.load(spelling.model)


@pytest.fixture(scope="module")
def phones(tmp_path_factory):
    return train(tmp_path_factory.mktemp("phones"), LEXICON, hold_out=50).model


def test_a_list_with_repeats_is_tuned_and_the_commonest_answer_wins(spelling, speller):
    assert spelling.tuning.tuned.metric == "SER"
    assert spelling.tuning.tuned.sentences > 350
    assert [x.text for x in speller.nbest("das", 2)] == ["das", "dass"]
    assert texts(speller, NEW) == list(map(modernised, NEW))


@pytest.mark.parametrize(
    ("line", "wanted"),
    [
        ("vnd Vnd VND", "und Und UND"),
        ("  (Vylo),\tvnd/vnd  zu vor: 1543! ", "  (Uilo),\tund/und  zu vor: 1543! "),
        ("VAXY vaxy's", "UAKSI uaksi's"),
        ("zu vor", "zuvor"),
        ("das &c. DeLano", "das etc. DeLano"),
        ("Vlm vlm VLM", "Ulm ulm ULM"),
        ("dyжa ...", "diжa ..."),
        ("", ""),
        (" ", " "),
    ],
)
def test_running_text_goes_word_by_word(speller, line, wanted):
    assert speller.translate(line).text == wanted


def test_phones_are_whole_and_edges_are_known(phones):
    model = hopefear.load(phones)
    assert texts(model, NEW) == list(map(pronounced, NEW))
    assert model.translate(" Chaxout, bàlo! ").text == "t͡ʃ a k s uː b a l o"
    assert texts(model, ["ж", "baжlo"]) == ["", "b a l o"]
    assert model.translate("baжlo").unknown == ["ж"]


def test_links_join_letters_to_their_symbols(phones, speller):
    found = hopefear.load(phones).translate("xat, bo")
    assert (found.source_tokens, found.tokens) == (list("xat,▁bo"), list("ksabo"))
    assert found.alignment == [(0, 0), (0, 1), (1, 2), (5, 3), (6, 4)]
    assert speller.translate("xж y").alignment == [(0, 0), (0, 1), (1, 2), (2, 3), (3, 4)]


def test_lists_are_ordered_distinct_and_open_with_the_translation(tmp_path):
    noisy = [(x, pronounced(x if at % 9 else OLD[at - 1])) for at, x in enumerate(OLD)]
    model = trained(tmp_path, noisy)
    lines = [*NEW[:10], OLD[0], f"{NEW[0]} {NEW[1]}"]
    for best, found in zip(model.translate(lines), model.nbest(lines, 30)):
        assert (found[0].text, len({x.text for x in found})) == (best.text, 30)
        scores = [sum(model.weights[name] * x for name, x in y.features.items()) for y in found]
        assert [x.score for x in found] == pytest.approx(sorted(scores, reverse=True))
    sums = sorted((x.score + y.score for x, y in product(*model.nbest(NEW[:2], 30))), reverse=True)
    assert [x.score for x in found] == pytest.approx(sums[:30])


def test_a_lexicon_is_as_kaldi_and_mfa_read_it(cli, write, phones):
    write("words", "lit", f"{NEW[0]} lit", "", "ж")
    printed = cli("translate -i words --nbest 3 --lexicon", phones)
    assert re.search("lacks 1 word.*ж", printed.err)
    lines = printed.out.splitlines()
    assert lines[:2] == ["lit\t1.000000\tl i", "lit\t0.500000\tl i t"]
    assert lines[2] == f"{NEW[0]}\t1.000000\t{pronounced(NEW[0])}"
    assert all(re.fullmatch(rf"{NEW[0]}\t0\.\d{{6}}\t\S+( \S+)*", x) for x in lines[3:])
    assert all(float(line.split()[1]) > 0 for line in lines)


def test_a_lexicon_needs_a_word_model(cli, write, small_model):
    assert "word list" in cli("translate --lexicon -i", write("words", "a"), small_model).err


def test_hangul_is_read_and_written_by_its_letters(tmp_path):
    parts = product(zip("ᄀᄂᄆ", "knm"), zip("ᅡᅩᅵ", "aoi"), [("", ""), ("ᆫ", "n"), ("ᆯ", "l")])
    syllables = {
        unicodedata.normalize("NFC", a + b + c): x + y + z for (a, x), (b, y), (c, z) in parts
    }
    del syllables["몰"]
    pairs = [(a + b, x + y) for (a, x), (b, y) in product(syllables.items(), repeat=2)][::3]
    model = trained(tmp_path / "a", [(x, " ".join(y)) for x, y in pairs])
    assert texts(model, ["몰가", unicodedata.normalize("NFD", "몰가")]) == ["m o l k a"] * 2
    assert trained(tmp_path / "b", [x[::-1] for x in pairs]).translate("Molka").text == "몰가"


def test_capitals_may_be_letters_or_the_targets_alone(tmp_path):
    long_vowels = [(x.replace("y", "A"), x.replace("y", "ā")) for x in OLD]
    assert trained(tmp_path / "a", long_vowels).translate("Abala").text == "ābala"
    names = [(x, modernised(x).title()) for x in OLD]
    assert trained(tmp_path / "b", names).translate("vaxy").text == "Uaksi"


def test_the_output_has_the_corpus_form(tmp_path):
    model = trained(tmp_path, [(x.replace("y", "e\u0301"),) * 2 for x in OLD])
    assert model.translate("bélo").text == "be\u0301lo"


def test_entries_with_spaces_and_symbols_as_the_source(tmp_path):
    pairs = [(f"{x} {y}", f"{pronounced(x)} # {pronounced(y)}") for x, y in pairwise(OLD)]
    assert trained(tmp_path / "a", pairs).translate("bat dat").text == "b a # d a"
    backwards = [(" ".join(x), modernised(x)) for x in OLD]
    assert trained(tmp_path / "b", backwards).translate("v a x y").text == "uaksi"


def test_a_modern_word_list_says_which_words_exist(tmp_path):
    """Nothing in a word tells whether its y is i or ie."""
    random = np.random.default_rng(0)
    modern = {x: x.replace("y", random.choice(["i", "ie"])) for x in WORDS}
    pairs, new = [(x, modern[x]) for x in OLD], [x for x in NEW if "y" in x]
    right = [modern[x] for x in new]
    assert texts(trained(tmp_path / "a", pairs), new) != right
    text = [", ".join(modern.values()).title()]
    assert (
        texts(hopefear.load(train(tmp_path / "b", pairs, monolingual=[text]).model), new) == right
    )


def test_results_are_by_seen_and_unseen_with_several_references(cli, write):
    write("train.tsv", *map("\t".join, LEXICON))
    rows = ["lit\tl i t", "balo\tb a l u", "lit\tl i", "dimo\td i m o", "sat\ts a"]
    command = "train train.tsv --tokenize char --method none -o m --test"
    test = cli(f"{command} {write('test.tsv', *rows)} --json").json["test"]
    assert (test["metric"], test["score"], test["repeats"]) == ("SER", 25, 1)
    assert test["words"]["seen"] == {"words": 1, "wrong": 0, "symbol_errors": 0}
    unseen = {"words": 3, "wrong": 100 / 3, "symbol_errors": 10}
    assert test["words"]["unseen"] == pytest.approx(unseen)
    assert re.search(r"unseen +3 +33.33 +10.00", cli(f"{command} test.tsv").out)


def test_each_running_word_has_only_its_own_reference(tmp_path):
    test = ["das", "das"], ["das", "dass"]
    assert train(tmp_path, SPELLINGS, method="none", test=test).test.score.score == 50


def test_a_development_set_that_training_has_is_not_tuned_on(tmp_path):
    with pytest.warns(InputWarning, match="only 0 new words"):
        tuning = train(tmp_path, LEXICON[:150], dev=list(zip(*LEXICON[:30]))).tuning
    assert tuning.tuned.sentences == 150


def test_a_few_pairs_are_enough(tmp_path):
    assert train(tmp_path, [("vnd", "und")]).tuning is None
    assert hopefear.load(tmp_path).translate("Vnd dv").text == "Und du"
    with pytest.raises(InputError, match="leaves none of the 1 word"):
        train(tmp_path, [("vnd", "und")], hold_out=1)


def test_a_first_row_of_short_words_is_data(cli, write):
    write("pairs.tsv", "AN\tAn", *map("\t".join, SPELLINGS[:30]))
    assert cli("train pairs.tsv --tokenize char --method none -o m --json").json["pairs"] == 31


def test_the_thread_count_changes_no_byte(tmp_path):
    one, two = (train(tmp_path / str(x), LEXICON, hold_out=50, threads=x).model for x in (1, 2))
    assert model_files(one) == model_files(two)


def test_terms_and_dictionaries(tmp_path, spelling):
    model = hopefear.load(spelling.model, glossary={"vnd": "&", "vaxy das": "it", "vylo": "wheel"})
    assert model.translate("Vylo, vnd vaxy das vaxy").text == "Wheel, & it uaksi"
    assert trained(tmp_path, SPELLINGS, dictionary={"qq": "k"}).translate("Qq").text == "K"


def test_protected_spans_are_copied(tmp_path, phones):
    model = trained(tmp_path, SPELLINGS, protect="<[^>]*>")
    assert (
        model.translate("<y  x='e\u0301'>Vnd</y><y/> by").text == "<y  x='e\u0301'>Und</y><y/> bi"
    )
    assert hopefear.load(phones, protect="SIL").translate("bo SIL xa").text == "b o SIL k s a"


def test_unknown_letters_can_be_dropped(spelling):
    assert hopefear.load(spelling.model, drop_unknown=True).translate("dyжa").text == "dia"


def test_a_saved_model_is_tuned_reported_and_forced(tmp_path, phones):
    references = [f"{pronounced(x)} t" if x.endswith("t") else pronounced(x) for x in NEW]
    options = {"output": tmp_path / "w.txt", "report": tmp_path / "r.html", "method": "mert"}
    tuning = hopefear.tune(model=phones, source=NEW, references=references, **options)
    outputs = texts(hopefear.load(phones, weights=tmp_path / "w.txt"), NEW)
    assert tuning.tuned.score == hopefear.score(outputs, references, metric="ser").score
    assert tuning.tuned.score < tuning.start.score
    assert (tmp_path / "r.html").exists()
    forced = hopefear.force(phones, ["balo", "balo"], ["b a l o", "b a m o"])
    assert (forced.whole.tolist(), forced.covered.tolist()) == ([1, 0], [4, 2])


def test_commands_print_lists_links_and_files(cli, write, spelling):
    write("in", "Vnd xa", "", "das")
    command = f"translate {spelling.model} -i in"
    cli(f"{command} --nbest 2 -o lists")
    assert hopefear.rerank("lists", spelling.model / "weights.txt") == ["Und ksa", "", "das"]
    last = cli(f"{command} --alignment --tree").out.splitlines()[-1]
    assert last.startswith("das ||| d a s ||| d a s ||| 0-0 1-1 2-2 ||| (S{0-3} (X{0-1} d)")
    hopefear.load(spelling.model).translate_file("in", "out")
    assert Path("out").read_text() == "Und ksa\n\ndas\n"


def test_any_text_has_lists_whose_links_are_within_their_tokens(speller, phones):
    random, signs = np.random.default_rng(0), [*"vydatxVY  \t'-.,1ßİé몰ж▁￭|\u0301\xa0\u2028"]
    lines = ["".join(random.choice(signs, random.integers(12))) for _ in range(200)]
    for model in (speller, hopefear.load(phones)):
        lists = model.nbest(lines, 3)
        assert [found[0].text for found in lists] == [model.translate(x).text for x in lines]
        for each in chain(*lists):
            assert {j for _, j in each.alignment} == set(range(len(each.tokens)))
            assert each.tree.end == len(each.source_tokens)
    for line, text in zip(lines, texts(speller, lines)):
        assert re.findall(r"\s", text) == re.findall(r"\s", line)


def test_a_very_long_word_and_line(speller):
    assert speller.translate("by" * 5000).text == "bi" * 5000
    assert speller.nbest("vnd das " * 500, 3)[0].text == "und das " * 500


def test_features_of_rules_get_a_model_of_lines(tmp_path):
    assert trained(tmp_path, SPELLINGS[:50], features="default").model.kind == "phrase"


def test_short_unspaced_sentences_are_lines(tmp_path):
    assert (
        trained(tmp_path, [("我們來。", "我们来。"), ("來嗎？", "来吗？")]).model.kind == "phrase"
    )


def test_real_pronunciations(data, tmp_path):
    files = [data / f"g2p/ice.{part}.tsv.xz" for part in ("train", "dev")]
    options = {"output": tmp_path, "tokenize": "char", "method": "none"}
    assert hopefear.train(files[0], test=files[1], **options).test.score.score < 25


@pytest.mark.parametrize("options", [[], ["--nbest", "2", "--alignment"]])
def test_a_carriage_return_is_no_part_of_a_line(spelling, options, tmp_path):
    printed = []
    for end in (b"\n", b"\r\n"):
        (tmp_path / "in").write_bytes(b"vnd das" + end)
        files = ["-i", str(tmp_path / "in"), "-o", str(tmp_path / "out")]
        assert main(["translate", str(spelling.model), *files, *options]) == 0
        printed.append((tmp_path / "out").read_bytes())
    assert printed[0] == printed[1]
    assert b"und das" in printed[0]
