"""A stopped run resumes only if every input has the role and the content that it had."""

import json
import shutil
from pathlib import Path
from unittest.mock import patch

import pytest
from samples import LISTS, NOISY, SOURCE, TARGET, corpus, model_files, train_stored

import hopefear
from hopefear.files.output import LOCK
from hopefear.training import resuming
from hopefear.tuning import loop

pytestmark = pytest.mark.filterwarnings("ignore::hopefear.errors.InputWarning")

TRAIN = "train -o m --rounds 1 --features moses"
SHELL = "cat list; cat {weights} >> calls; ls -R $PWD/system $(cat <config.yml) >&2"
TUNE = "tune --init init --ref ref other -o w --method mert --decoder"


@pytest.fixture
def files(write):
    sides = {"c": (SOURCE[:210], TARGET[:210]), "d": corpus(8, 1), "t": corpus(8, 2)}
    for name, (source, target) in sides.items():
        twice = 1 if name == "c" else 2  # so that the corpus repeats none of them
        write(f"{name}.de", *(" ".join([x] * twice) for x in source))
        write(f"{name}.en", *(" ".join([x] * twice) for x in target))
    write("both.tsv", "de\ten", *(f"{x}\t{y}" for x, y in zip(SOURCE[:40], TARGET)))
    write("terms", "café\tcoffee"), write("colours", "rot"), write("colors", "red")
    write("list", *LISTS), write("init", "f 1", "g 0"), write("system/model", "1")
    write("ref", *["a b c d"] * 3), write("other", *["a b"] * 3)
    write("config.yml", "vocabulary"), write("vocabulary", "a")


def stop(cli, *command, rounds=0):
    add, calls = loop.GrowingPool.add, []

    def stopping(*arguments):
        if len(calls) == rounds:
            raise KeyboardInterrupt
        calls.append(None)
        return add(*arguments)

    with patch.object(loop.GrowingPool, "add", stopping):
        assert cli(*command).status == 130


@pytest.mark.usefixtures("files")
@pytest.mark.parametrize(
    ("before", "after", "named"),
    [
        ("c.de c.en", "c.en c.de", "the source in c.en"),
        ("both.tsv --hold-out 5", "both.tsv --hold-out 5 --columns en,de", "the source"),
        ("--dev d.de d.en --test t.de t.en", "--dev t.de t.en --test d.de d.en", "development"),
        ("--dev d.de d.en", "--test d.de d.en", "the test source"),
        ("--dev d.de d.en t.en", "--dev d.de t.en d.en", "development reference 2"),
        ("--word-group colours colors", "--word-group colors colours", "words of group 1"),
        ("--monolingual terms", "--dictionary terms", "the dictionary in terms"),
        ("--dictionary terms", "--dictionary terms --encoding terms=cp1252", "the encoding"),
    ],
)
def test_other_roles_start_afresh(cli, before, after, named):
    before, after = (f"c.de c.en {x}" if x[0] == "-" else x for x in (before, after))
    stop(cli, f"{TRAIN} {before}")
    (warning,) = (x for x in cli(f"{TRAIN} {after}").err.splitlines() if "starting afresh" in x)
    assert named in warning
    cli(f"{TRAIN} {after} -o fresh")
    assert model_files(Path("m")) == model_files(Path("fresh"))


@pytest.mark.usefixtures("files")
def test_a_first_run_resumes_without_its_lock_file_and_with_moved_inputs(cli):
    stop(cli, f"{TRAIN} c.de c.en --export tables")
    assert not Path("tables").exists()
    for lock in Path("m").rglob(LOCK):
        lock.unlink()
    Path("c.de").rename("moved.de")
    assert "resuming" in cli(f"{TRAIN} moved.de c.en --export tables").err
    assert len(Path("tables/corpus.source").read_text("utf-8").splitlines()) == 210


@pytest.mark.usefixtures("files")
@pytest.mark.parametrize("changed", [None, "list", "system/model", "vocabulary", "other"])
def test_the_files_of_a_decoder(cli, write, changed):
    stop(cli, TUNE, SHELL)
    if changed:
        write(changed, Path(changed).read_bytes().replace(b"a", b"a  ") + b" " * ("/" in changed))
    expected = f"{changed.split('/')[0]} changed" if changed else "resuming"
    assert expected in cli(TUNE, SHELL).err


@pytest.mark.usefixtures("files")
def test_swapped_references_or_source_start_afresh(cli, small_model):
    stop(cli, TUNE, SHELL)
    assert "reference 1 in other" in cli(TUNE.replace("ref other", "other ref"), SHELL).err
    command = "tune --rounds 1 -o x --work-dir d --model", small_model
    stop(cli, *command, "--source", "ref", "--ref", "other")
    assert "the source in other" in cli(*command, "--source", "other", "--ref", "ref").err


@pytest.mark.usefixtures("files")
def test_a_list_is_reused_only_under_the_weights_that_gave_it(cli, write):
    stop(cli, TUNE, SHELL, rounds=1)
    write("w.work/round2.weights.txt", "f 5", "g 7"), write("calls")
    assert "iteration 2 had other weights" in cli(TUNE, SHELL).err
    assert Path("calls").read_text() == Path("w.work/round2.weights.txt").read_text()


def as_format_1(folder, *inputs):
    record = {"inputs": dict([*inputs, ("the checkpoint format", "1")]), "finished": False}
    Path(folder, "hopefear-run.json").write_text(json.dumps(record))


# As the first release digested this module's files and commands.
OF_TUNE = {
    "an option": "15d3c5f1c552ab89ecf68924",
    "init": "5913d17829e6ef9492e02c6c",
    "ref": "b8f09407a3ee6e294dc9402d",
    "other": "d59998abe53617746040a9eb",
    "the command": "204852cb7b549407a20a8659",
}
OF_TRAIN = {
    "c.de": "541f9c9598ed5bcc540317ff",
    "c.en": "06c3f6124510f32a947c8802",
    "d.de": "45225bda1fa78baca35abdae",
    "d.en": "2fca060d5fe2e4366c04164f",
    "an option": "818c5ef3e4a265de5c500288",
}


@pytest.mark.usefixtures("files")
@pytest.mark.parametrize(("order", "said"), [("ref other", "resuming"), ("other ref", "the roles")])
def test_format_1_of_a_decoder(cli, order, said):
    stop(cli, TUNE, SHELL)
    as_format_1("w.work", *OF_TUNE.items())
    assert said in cli(TUNE.replace("ref other", order), SHELL).err


@pytest.mark.usefixtures("files")
@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ("c.de c.en --dev d.de d.en", "resuming"),
        ("c.en c.de --dev d.de d.en", "the roles of c.en, c.de"),
        ("c.de c.en --test d.de d.en", "--dev and --test"),
    ],
)
def test_format_1_of_training(cli, arguments, said):
    stop(cli, f"{TRAIN} c.de c.en --dev d.de d.en")
    as_format_1("m/unfinished", *OF_TRAIN.items())
    assert said in cli(f"{TRAIN} {arguments}").err
    cli(f"{TRAIN} {arguments} -o fresh")
    assert model_files(Path("m")) == model_files(Path("fresh"))


def test_format_1_stages_that_lack_the_test_pairs_are_not_saved(write):
    shutil.copytree(Path(__file__).parents[1] / "stored/1/stopped", "m")
    inputs = json.loads(Path("m/unfinished/hopefear-run.json").read_text())["inputs"]
    del inputs["the checkpoint format"]
    test = [SOURCE[:1], NOISY[:1]]
    with (
        patch.object(resuming, "format_1_digests", return_value=inputs),
        pytest.warns(hopefear.InputWarning, match="`test` repeats; starting afresh"),
    ):
        assert train_stored("m", features="moses", test=test).pairs == 40
