import json
import os
import resource
import shutil
import signal
import subprocess
import sys
import unicodedata
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from samples import COLOURS, SOURCE, TARGET, TEST, model_files

import hopefear
from hopefear.files.output import claimed
from hopefear.models.guesses import Guesser
from hopefear.text.vocabulary import Vocabulary
from hopefear.training import building, material, pipeline
from hopefear.tuning import model_lists

pytestmark = pytest.mark.filterwarnings("ignore::hopefear.errors.InputWarning")


@pytest.fixture
def files(write):
    for name, lines in {"src": SOURCE, "tgt": TARGET, "tsrc": TEST[0], "tref": TEST[1]}.items():
        write(name, *lines)


@pytest.mark.usefixtures("files")
@pytest.mark.parametrize("options", ["", "--model hiero", "--features moses --method mert"])
def test_raw_text_in_and_out(cli, write, options):
    result = cli(f"train src tgt -o model --test tsrc tref --json {options}").json
    assert (result["score"], result["test"]["unknown_rate"]) == (pytest.approx(100), 0)
    assert cli("translate model -i tsrc").out.splitlines() == TEST[1]
    lines = ["Der Zog sieht den a|b.", "", "Der [X] malt den hund rot."]
    expected = ["The Zog sees a |||.", "", "The [X] paints a red dog."]
    assert cli("translate model -i", write("in", *lines)).out.splitlines() == expected
    glossary = hopefear.load("model", glossary={"zog": "oil", "hund": "Great Dane"})
    words = glossary.translate("Der zog sieht den hund.").text.removesuffix(".").split()
    assert sorted(words) == ["Dane", "Great", "The", "a", "oil", "sees"]
    assert not Path("model/unfinished").exists()


def test_the_corpus_decides_the_unicode_form(tmp_path):
    source, target = ([unicodedata.normalize("NFD", x) for x in side] for side in (SOURCE, TARGET))
    hopefear.train(source, target, output=tmp_path, method="none")
    result = hopefear.load(tmp_path).translate("Der café sieht den hund.")
    assert (result.text, result.unknown) == ("The cafe\u0301 sees a dog.", [])


def test_a_large_corpus_is_pruned_unless_told_otherwise(tmp_path, monkeypatch):
    def size(**options):
        hopefear.train(SOURCE, TARGET, output=tmp_path, method="none", **options)
        assert [x.text for x in hopefear.load(tmp_path).translate(TEST[0])] == TEST[1]
        return sum(map(len, model_files(tmp_path).values()))

    whole, pruned = size(), size(prune=True)
    assert pruned < whole
    monkeypatch.setattr(material, "_WORDS_WORTH_PRUNING", 1000)
    assert (size(), size(prune=False)) == (pruned, whole)


def test_long_sentences_with_long_jumps_change_the_search(tmp_path):
    rows = [np.random.default_rng(seed).permutation(60)[:24] for seed in range(200)]
    source = [" ".join(f"s{word:02}" for word in row) for row in rows]
    swapped = (row.reshape(-1, 2, 4)[:, ::-1].ravel() for row in rows)
    target = [" ".join(f"t{word:02}" for word in row) for row in swapped]
    for sides, search in [
        ((SOURCE, TARGET), {}),
        ((source, target), {"pop_limit": 100, "distortion_limit": 8}),
    ]:
        hopefear.train(*sides, output=tmp_path, method="none", tokenize="none")
        assert json.loads((tmp_path / "manifest.json").read_text())["search"] == search


@pytest.mark.parametrize(("options", "is_capped"), [({}, True), ({"rounds": 3}, False)])
def test_a_large_development_set_gets_fewer_rounds(tmp_path, monkeypatch, options, is_capped):
    monkeypatch.setattr(pipeline, "_MANY_WORDS", 100)
    monkeypatch.setattr(pipeline, "_ROUNDS_IF_MANY", 1)
    asked, usual = [], pipeline.LoopTuner
    monkeypatch.setattr(pipeline, "LoopTuner", lambda *x: asked.append(x[-1].rounds) or usual(*x))
    hopefear.train(SOURCE, TARGET, output=tmp_path, dev=TEST, **options)
    assert asked == [1 if is_capped else 3]


def test_characters(tmp_path):
    random = np.random.default_rng(0)
    old = [" ".join("".join(random.choice(list("abvyt"), 5)) for _ in range(3)) for _ in range(320)]
    new = [line.replace("y", "i").replace("av", "au") for line in old]
    training = hopefear.train(
        old[20:], new[20:], output=tmp_path, tokenize="char", test=[old[:20], new[:20]]
    )
    assert (training.test.score.metric, training.test.score.score) == ("CER", 0)
    assert hopefear.load(tmp_path, glossary={"y": "Z"}).translate("y ay").text == "Z ai"


def test_unspaced_text(tmp_path):
    words = {"我": "I", "你": "you", "看见": "see", "喜欢": "like", "猫": "cats", "狗": "dogs"}
    rows = [(x, y, z) for x in "我你" for y in ("看见", "喜欢") for z in "猫狗我你"][1:]
    sides = (
        ["".join(row) + "。" for row in rows],
        [" ".join(map(words.get, row)) + "." for row in rows],
    )
    hopefear.train(*sides, output=tmp_path / "a")
    assert hopefear.load(tmp_path / "a").translate("我看见猫。").text == "I see cats."
    hopefear.train(*sides[::-1], output=tmp_path / "b")
    assert hopefear.load(tmp_path / "b").translate("I see cats.").text == "我看见猫。"


def test_unknown_words_are_read_as_known_ones(tmp_path):
    vocabulary = Vocabulary.of(["garten", "haus", "hund", "sonne", "rot", "猫", "狗", "ab"])
    guesser = Guesser.of(vocabulary, np.ones(8, np.int32))
    expected = {"gartenhaus": "garten haus", "sonnenhunde": "sonne hund", "gartens": "garten"}
    expected |= {"haus-hund": "haus hund", "猫狗": "猫 狗", "rote": "", "hamburg": "", "haus2": ""}
    found = guesser.readings(list(expected), list(expected), False)
    assert [" ".join(vocabulary[x] for x in parts) for parts in found] == list(expected.values())
    nouns = ["gartenhaus", "gartens"], ["Gartenhaus", "Gartens"]
    assert [guesser.readings(*nouns, x) for x in (False, True)] == [[[], []], [[0, 1], []]]
    hopefear.train(SOURCE, TARGET, output=tmp_path, method="none")
    result = hopefear.load(tmp_path).translate("Der gartenhaus malt den hund.")
    assert result.text == "The garden house paints a dog."
    assert {(1, 1), (1, 2), (2, 3)} <= set(result.alignment)
    assert hopefear.load(tmp_path, guess_unknown=False).translate("gartenhaus").unknown == [
        "gartenhaus"
    ]


@pytest.mark.usefixtures("files")
@pytest.mark.parametrize("model", ["phrase", "hiero"])
def test_word_lists_and_further_text(cli, write, model):
    write("dictionary", "hund\tdog", "den hund\ta dog", "maus\tmouse")
    write("colours", *COLOURS), write("colors", "red"), write("more", "The mouse sees a cat.")
    options = "--dictionary dictionary --word-group colours colors --monolingual more"
    assert cli(f"train src tgt -o model --method none --model {model} {options}").status == 0
    translator = hopefear.load("model")
    assert translator.translate("Der maus sieht den katze.").text == "The mouse sees a cat."
    red, blue = translator.translate([f"Der kind malt den hund {x}." for x in ("rot", "blau")])
    assert (red.features["GroupColours0"], blue.features["GroupColours0"]) == (0, 1)
    assert red.features["Dictionary0"] == 1
    assert red.features["LM1"] < 0


def test_exported_tables_import_as_the_same_system(cli, write):
    write("src", *(line.replace(".", " .") for line in SOURCE if "a|b" not in line))
    write("tgt", *(line.replace(".", " .") for line in TARGET if "|||" not in line))
    command = "train src tgt --tokenize none --features moses,templates --method none"
    assert cli(command, "-o", "model", "--export", "tables").status == 0
    assert cli("import tables/moses.ini -o again").status == 0
    assert cli(command, "-o", "given", "--alignment", "tables/corpus.alignment").status == 0
    lines = Path("src").read_text("utf-8").splitlines()[:20]
    first, *others = (hopefear.load(x).translate(lines) for x in ("model", "again", "given"))
    for other in others:
        assert [x.score for x in other] == pytest.approx([x.score for x in first], abs=1e-3)
    cli("train tables/corpus.source tgt -o m --export tables").fails_naming("overwrite an input")


@pytest.mark.usefixtures("files")
def test_odd_pairs_are_skipped_and_counted(cli, write):
    write("src", *SOURCE[:50], "", "wort " * 5000, "maus", "ratte", *SOURCE[50:])
    write("tgt", *TARGET[:50], "blank", "word " * 5000, "mouse rat", "<range>", *TARGET[50:])
    write("dsrc", *SOURCE[:3], "Der maus"), write("dref", *TARGET[:3], "The mouse")
    outcome = cli("train src tgt -o model --dev dsrc dref --rounds 1")
    for words in ("line 52", "limit of 150", "3 of 4 development", "<range>", "empty side"):
        assert words in outcome.err
    assert cli("translate model -i tsrc").out.splitlines() == TEST[1]


@pytest.mark.usefixtures("files")
def test_mistakes_are_refused_before_any_work(cli, write):
    cli("train src tref -o model").fails_naming("300 lines", "30 lines")
    cli("train src tgt -o model --dev tsrc tgt").fails_naming("300 lines", "30 lines")
    cli("train src tgt -o model --dev tsrc").fails_naming("references")
    cli("train src tgt -o model --features x").fails_naming("'x'", "class-lm")
    cli("train src tgt -o model --epochs 2").fails_naming("maxvio")
    cli("train -o model", write("blank", " "), "blank").fails_naming("no usable")
    cli("train src tgt -o .").fails_naming("other files")
    assert not Path("model").exists()
    with claimed(Path("model")):
        cli("train src tgt -o model").fails_naming("another run")


def test_one_pair_is_enough(tmp_path):
    training = hopefear.train(["a b"], ["x y"], output=tmp_path)
    assert training.tuning is None
    assert hopefear.load(tmp_path).translate("a b").text == "x y"


@pytest.mark.usefixtures("files")
@pytest.mark.parametrize(
    ("module", "name"), [(building, "phrase_system"), (model_lists, "_of_shard")]
)
def test_a_stopped_run_resumes_and_spares_the_old_model(cli, write, monkeypatch, module, name):
    write("tgt", *(x.replace("sees", "looks at") if at % 3 else x for at, x in enumerate(TARGET)))
    command = "train src tgt --dev tsrc tref --rounds 2 -o"
    cli(command, "whole", "--threads", 3)
    cli("train tsrc tref -o model")
    before = model_files(Path("model"))

    def stop(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(module, name, stop)
        assert cli(command, "model").status == 130
    assert model_files(Path("model")) == before
    monkeypatch.setattr(building, "align_directions", stop)
    assert "resuming" in cli(command, "model", "--threads", 1).err
    assert model_files(Path("model")) == model_files(Path("whole"))


KILLED_AT_A_RENAME = """
import os, signal, sys
from hopefear.cli.main import main
left, rename = int(sys.argv[1]), os.replace
def dying(old, new):
    global left
    left -= "model" in os.path.relpath(new).split(os.sep)
    if left < 0:
        os.kill(os.getpid(), signal.SIGKILL)
    rename(old, new)
os.replace = dying
sys.exit(main(sys.argv[2:]))
"""


@pytest.mark.usefixtures("files")
def test_a_run_killed_before_any_of_its_results_ends_the_same(cli, write, monkeypatch):
    """Each result of each stage arrives by a rename, so this stops a run between every two.

    One run is really killed. For the others, a copy of the folder stands for what a kill leaves.
    """
    write("tgt", *(x.replace("sees", "looks at") if at % 3 else x for at, x in enumerate(TARGET)))
    command = "train src tgt --hold-out 30 --rounds 1 --method maxvio --folds 2 --epochs 1 -o model"
    killed = subprocess.run([sys.executable, "-c", KILLED_AT_A_RENAME, "8", *command.split()])
    assert killed.returncode == -signal.SIGKILL
    model, rename = Path("model"), os.replace
    remains = [model.rename("killed")]

    def copying(old, new):
        if "model" in Path(os.path.relpath(new)).parts:
            remains.append(shutil.copytree(model, Path(f"killed{len(remains)}")))
        rename(old, new)

    with monkeypatch.context() as patch:
        patch.setattr(os, "replace", copying)
        assert cli(command, "--threads", 1).status == 0
    whole = model_files(model)
    assert len(remains) > 15
    for each in remains:
        shutil.rmtree(model)
        each.rename(model)
        assert cli(command).status == 0
        assert model_files(model) == whole


@pytest.mark.usefixtures("files")
def test_a_full_disk_is_named_and_spares_the_old_model(cli):
    cli("train tsrc tref -o model")
    cli("train src tgt -o warm")
    before = model_files(Path("model"))
    limit = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (4096, 4096))
    command = [sys.executable, "-m", "hopefear", "train", "src", "tgt", "-o", "model"]
    outcome = subprocess.run(command, preexec_fn=limit, capture_output=True, text=True)
    assert outcome.returncode == 1
    assert outcome.stderr.splitlines()[-1].startswith("error: cannot write model")
    assert model_files(Path("model")) == before


@pytest.fixture
def german(cli, write):
    write("corpus.de", *SOURCE), write("corpus.en", *TARGET)
    assert cli("train corpus.de corpus.en --method none -o model").status == 0


@pytest.mark.usefixtures("german")
def test_a_glossary_is_read_in_the_languages_of_the_model(cli, write):
    command = "translate model --glossary terms -i", write("input", "Der zog sieht den hund.")
    for lines in (
        ["English;German", "oil;zog"],
        ["ID,de-AT,fr,en,note", "1,zog,x,oil,", "2,a,b,,"],
    ):
        write("terms", *lines)
        assert cli(*command).out == "The oil sees a dog.\n"
    assert cli(*command, "--columns", "de,fr").out == "The x sees a dog.\n"
    write("terms", "it,fr,es", "zog,x,y")
    cli(*command).fails_naming("it, fr, es", "--columns")
    cli("align corpus.de corpus.en --columns en,de").fails_naming("--columns", "one file")


@pytest.mark.usefixtures("german")
def test_acronyms_keep_to_their_case_and_terms_open_no_sentence():
    translator = hopefear.load("model", glossary={"HUND": "U.n.", "Katze": "puss"})
    assert translator.translate("Der HUND sieht den hund.").text == "The U.n. sees a dog."
    assert translator.translate("Der KATZE sieht den katze.").text == "The puss sees a puss."
