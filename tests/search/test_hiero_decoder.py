import shutil
from math import log
from pathlib import Path

import pytest
from samples import ARPA, RULES
from systems import UNPRUNED, HieroSystem, check_lists, sentences

import hopefear


@pytest.mark.parametrize(
    ("seed", "orders", "span"),
    [(1, (3, 2), 4), (2, (1,), 3), (3, (4,), 10), (4, (10, 3), 5), (5, (), 2), (6, (5,), 10)],
)
def test_unpruned_search_equals_enumeration(seed, orders, span, tmp_path):
    system = HieroSystem(seed, orders, span)
    hopefear.import_system(system.write(tmp_path), tmp_path / "model")
    translator = hopefear.load(tmp_path / "model", **UNPRUNED)
    for line in sentences(seed, 8, 4, "aabbccd"):
        check_lists(translator, line, system.derivations(line.split()))


@pytest.mark.parametrize("options", [{}, {"pop_limit": 1}, {"table_limit": 1}, {"mbr": True}])
def test_pruned_search_gives_real_derivations(small_hiero, options):
    system, translator = HieroSystem(0), hopefear.load(small_hiero, **options)
    for line in sentences(7, 5, 4):
        naive = system.derivations(line.split())
        for each in [translator.translate(line), *translator.nbest(line, 5)]:
            assert any(
                text == each.text and abs(score - each.score) < 1e-4 for score, text in naive
            )


def test_brackets_bars_and_blank_lines_are_text(small_hiero, cli, write):
    lines = ["[X]", "", "[X,1] [note] [1]", "q|r |||", "<s> </s>"]
    outcome = cli("translate --span-limit 1", small_hiero, "-i", write("in", *lines))
    assert outcome.out.splitlines() == lines


def test_a_long_line_is_translated_in_pieces(small_hiero):
    line = " ".join(f"{words} name{at}" for at, words in enumerate(sentences(9, 1500)))
    result = hopefear.load(small_hiero).translate(line)
    assert sorted(x for x in result.tokens if x[0] == "n") == sorted(
        f"name{x}" for x in range(1500)
    )


def test_glossary_and_dropped_words(small_hiero):
    options = {"glossary": {"a b c a b": "t"}, "drop_unknown": True}
    assert hopefear.load(small_hiero, **options).translate("zog a b c a b").text == "t"


@pytest.fixture
def joshua(write):
    write("lm", *ARPA), write("grammar", *RULES)
    goal = [
        "<s> ||| <s> ||| 0",
        "[GOAL,1] [X,2] ||| [GOAL,1] [X,2] ||| -1",
        "[GOAL,1] </s> ||| [GOAL,1] </s> ||| 0",
    ]
    write("glue", *(f"[GOAL] ||| {rule}" for rule in goal))
    lines = ["tm = thrax -owner pt -maxspan 12 -path grammar", "tm = thrax glue -1 glue"]
    lines += ["feature-function = LanguageModel -lm_type kenlm -lm_file lm", "mark_oovs = false"]
    lines += ["feature-function = OOVPenalty", "feature-function = WordPenalty"]
    return write("config", *lines, "lm_0 1", "tm_pt_0 -1", "tm_glue_0 -1", "OOVPenalty 1")


def test_joshuas_conventions_and_the_tree(joshua, cli, write):
    assert cli("import -o model", joshua).status == 0
    result = hopefear.load("model").translate("a de b c q")
    assert (result.text, result.unknown) == ("B of A ( q", ["q"])
    assert result.alignment == [(0, 2), (1, 1), (2, 0), (3, 0), (4, 4)]
    expected = {"tm_pt_0": -1, "tm_pt_1": -5, "tm_glue_0": 2, "OOVPenalty": -100, "lm_0": -9.5}
    assert result.features == pytest.approx(expected | {"WordPenalty": -7 / log(10)})
    tree = "(S{0-5} (X{0-4} (X{2-4} B) of (X{0-1} A -LRB-)) (X{4-5} q))"
    assert (
        cli("translate model --tree -i", write("in", "a de b c q")).out
        == f"B of A ( q ||| {tree}\n"
    )
    listed = write("list", cli("translate model --nbest 3 --tree --alignment -i in").out)
    assert hopefear.rerank(listed, "model/weights.txt") == [result.text]


def test_cdec_takes_weights_and_a_folder_of_grammars(cli, write):
    write("lm", *ARPA), write("g/0", *RULES[:2]), write("g/1", "# a comment", *RULES[1:])
    write("cdec.ini", "formalism=scfg", "feature_function=KLanguageModel lm")
    cli("import cdec.ini -o model").fails_naming("--grammar")
    cli("import cdec.ini -o model --grammar g").fails_naming("--weights")
    assert (
        "3 rules" in cli("import cdec.ini -o model --grammar g --weights", write("w", "Glue 1")).err
    )
    # Without its pass-through rules, only a word that has no rule is copied.
    (result,) = hopefear.load("model").nbest("a q", 5)
    assert (result.text, result.features["PhraseModel_1"]) == ("A ( q", 2)


@pytest.mark.parametrize(
    ("rule", "words"),
    [
        ("[NP] ||| a ||| b ||| 1", ["[NP]", "tune --decoder"]),
        ("[X] ||| [NP,1] a ||| [1] ||| 1", ["[NP,1]"]),
        ("[X] ||| [X] ||| [1] b ||| 1", ["only a nonterminal"]),
        ("[X] ||| [X] a [X] b [X] ||| [1] [2] [3] ||| 1", ["over 2"]),
        ("[X] ||| [X] a ||| [2] ||| 1", ["differ"]),
        ("[X] ||| a ||| b ||| F=x", ["'x' is not a number"]),
        ("[X] a b", ["expected"]),
    ],
)
def test_bad_rules_are_named(joshua, cli, write, rule, words):
    write("grammar", *RULES, rule)
    cli("import -o model", joshua).fails_naming("grammar, line 4", *words)


def test_feature_functions_that_we_lack_are_refused(cli, write):
    write("cdec.ini", "formalism=scfg", "feature_function=RuleShape")
    cli("import cdec.ini -o model").fails_naming("line 2", "RuleShape", "tune --decoder")


def test_the_report_draws_a_tree(small_hiero, write):
    shutil.copytree(small_hiero, "model")
    lines = sentences(1, 20)
    references = [x.text for x in hopefear.load("model", pop_limit=1).translate(lines)]
    hopefear.tune(None, references, model="model", source=lines, rounds=1, report="r.html")
    assert "A derivation" in Path("r.html").read_text("utf-8")
