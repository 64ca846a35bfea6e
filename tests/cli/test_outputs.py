"""No run harms a file of the user's, or loses output in silence."""

import os
import resource
import shlex
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import pytest
from samples import LISTS, SOURCE, TARGET
from systems import PhraseSystem

import hopefear
from hopefear.models import folder as model_folder
from hopefear.runtime import storage
from hopefear.runtime.parallel import Workers

pytestmark = pytest.mark.filterwarnings("ignore::hopefear.errors.InputWarning")

HOPEFEAR = f"{shlex.quote(sys.executable)} -m hopefear"
TRAIN = "train src tgt --method none --features moses"


@pytest.fixture
def files(write, small_model):
    write("src", *SOURCE[:30]), write("tgt", *TARGET[:30]), write("three", "a", "b", "c")
    write("list", *LISTS), write("ref", *["a b c d"] * 3), write("init", "f 1", "g 0")
    write("near.py", "def near(text, reference):", "    return text == reference")
    write("cached.py", "from near import near")
    write("my lm", "mine"), write("table.gz", "mine"), write("tables/moses.ini", "mine")
    write("moses.ini", "[feature]", "X path=my lm a=1", "Y path=table", "[weight]", "f= 1", "g= 0")
    write("cdec.ini", "grammar=table.gz"), write("lm/lm0.arpa.gz", "mine")
    write("demo/train.old", "mine"), write("demo/report.html", "mine")
    write("w.work/round1.weights.txt", "f 1", "g 0")
    shutil.copytree(small_model, "m")
    shutil.copy("m/weights.txt", "m/weights.previous.txt")
    Path("soft").symlink_to("ref"), Path("hard").hardlink_to("ref"), Path("n").symlink_to("m")


def contents():
    paths = (x for x in Path().rglob("*") if "__pycache__" not in x.parts)
    return {path: path.is_file() and path.read_bytes() for path in paths}


def shell(line, **options):
    return subprocess.run(line, shell=True, capture_output=True, text=True, **options)


MODEL = "tune --model m --source three --ref ref"
DECODER = "tune --ref ref --init init --decoder"
CLASHES = [
    "tune list --ref ref -o soft",
    "tune list --ref ref -o hard",
    "tune list --ref soft --report ref",
    "tune list --ref ref --metric near.py:near -o near.py",
    "tune list --ref ref --metric=cached.py:near -o cached.py",
    "tune list --ref ref --metric cached.py:near -o near.py",
    "tune list --ref ref --feature x=three -o three",
    "tune list --ref ref -o a --report ./a",
    "tune list --ref ref -o a --report a/r.html",
    "tune list --ref ref --init moses.ini -o 'my lm'",
    f"{MODEL} --report m/weights.txt",
    f"{MODEL} --report n/weights.previous.txt",
    f"{MODEL} -o m/manifest.json",
    f"{MODEL} -o x --report m/weights.txt",
    f"{MODEL} --init m/weights.previous.txt",
    f"{MODEL} --work-dir d -o d/hopefear-run.json",
    f"{MODEL} --work-dir d -o d",
    f"{DECODER} 'cat {{weights}} list' -o list",
    f"{DECODER} 'x {{weights}} \"$(cat <three)\"' -o three",
    f"{DECODER} 'sh -c \"x --config=cdec.ini {{weights}}\"' -o table.gz",
    f"{DECODER} 'x m {{weights}}' -o m/weights.txt",
    f"{DECODER} 'x {{weights}} 2>ref' -o x",
    f"{DECODER} 'x {{weights}}' -o x --report x.work/round1.nbest",
    "tune --ref ref --init moses.ini --decoder 'x {weights}' -o table.gz",
    "tune --ref ref --init w.work/round1.weights.txt --decoder 'x {weights}' -o w",
    f"{TRAIN} -o m --report m/manifest.json",
    f"{TRAIN} -o new --report new/manifest.json",
    f"{TRAIN} -o new --report new/weights.txt",
    f"{TRAIN} -o new --report new",
    f"{TRAIN} -o new --report new/unfinished/stage.model/r.html",
    f"{TRAIN} -o new --export new/arrays.1",
    f"{TRAIN} -o new --export x --report x/moses.ini",
    f"{TRAIN} -o new --export tables",
    f"{TRAIN} -o new --export lm",
    f"{TRAIN} -o new --test three ref --report hard",
    f"{TRAIN} -o m --monolingual n/weights.previous.txt",
    "align src tgt -o tgt",
    "lm three ref -o soft",
    "import moses.ini --weights m/weights.previous.txt -o m",
    "demo -o demo",
]


@pytest.mark.usefixtures("files")
@pytest.mark.parametrize("command", CLASHES)
def test_a_clash_is_refused_before_any_work(cli, monkeypatch, command):
    monkeypatch.delitem(sys.modules, "near", raising=False)
    before = contents()
    outcome = cli("", *shlex.split(command))
    assert (outcome.status, outcome.out, contents()) == (1, "", before)
    assert "would overwrite" in outcome.err or "two results" in outcome.err


@pytest.mark.usefixtures("files")
@pytest.mark.parametrize("output", ["weight", "grammar"])
def test_the_headings_and_keys_of_a_configuration_name_no_file(cli, write, output):
    command = "cat list; : {weights} moses.ini cdec.ini"
    assert cli(DECODER, command, "-o", write(output, "f 1")).status == 0


@pytest.mark.usefixtures("files")
def test_the_demo_spares_a_corpus(cli):
    cli("demo --corpus -o demo").fails_naming("demo/train.old")
    assert [cli("demo --corpus -o verses").status for _ in range(2)] == [0, 0]


@pytest.mark.usefixtures("files")
@pytest.mark.parametrize(
    "command",
    [
        "tune - --ref ref -o list < list",
        "tune list --ref ref -o w >> soft",
        "tune list --ref ref -o three >> three",
        "rerank list --weights init >> list",
        "translate m < three >> three",
        "weights m >> m/weights.txt",
        "lm three -o /dev/stdout >> three",
    ],
)
def test_redirections_count(command):
    before, outcome = contents(), shell(f"{HOPEFEAR} {command}")
    assert (outcome.returncode, outcome.stderr[:7], contents()) == (1, "error: ", before)


@pytest.mark.usefixtures("files")
def test_standard_output_by_name_is_appended_to():
    assert shell(f"{HOPEFEAR} tune list --ref ref -o /dev/stdout >> three").returncode == 0
    assert Path("three").read_text().startswith("a\nb\nc\nf ")


@pytest.mark.usefixtures("files")
def test_ordinary_reruns_go_through_and_spare_other_files(cli, write):
    mine = ["notes", "arrays.7/notes", "unfinished/notes", "unfinished/stage.notes"]
    mine = [write(f"m/{name}", "mine") for name in [*mine, "unfinished/round1.notes"]]
    for extra in ("", "--init m/weights.txt", "--model hiero --features cdec"):
        command = TRAIN.removesuffix("--features moses") if "hiero" in extra else TRAIN
        assert cli(f"{command} -o m --export m/tables {extra}").status == 0
    assert [Path(each).read_text() for each in mine] == ["mine\n"] * 5
    assert len(list(Path("m/unfinished").iterdir())) == 3
    assert not Path("m/tables/moses.ini").exists()
    write("m/tables/corpus.source", "edited")
    cli(f"{TRAIN} -o m --export m/tables").fails_naming("m/tables/corpus.source")


@pytest.mark.usefixtures("files")
def test_an_unwritten_report_is_explained(cli):
    for command in (TRAIN, "train src tgt"):
        assert "r.html is not written" in cli(f"{command} -o new --report r.html").err


@pytest.mark.parametrize("command", ["rerank list --weights init", "export list", "lm list"])
def test_a_short_write_fails(write, command):
    write("list", *(f"{at} ||| {f'word{at} ' * 20} ||| f= 1 ||| 0" for at in range(500)))
    write("init", "f 1")
    limit = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (10_240, 10_240))
    outcome = shell(f"PYTHONUNBUFFERED=1 {HOPEFEAR} {command} > out", preexec_fn=limit)
    assert outcome.returncode == 1
    assert outcome.stderr.splitlines()[-1] == "error: cannot write standard output: File too large"


@pytest.mark.usefixtures("files")
@pytest.mark.parametrize(
    ("command", "status"),
    [
        ("--help >&-", 1),
        ("score ref --ref ref >&-", 1),
        ("translate m -i three >&-", 1),
        ("score - --ref ref <&-", 1),
        ("lm three -o x.arpa <&- >&- 2>&-", 0),
    ],
)
def test_closed_streams_give_no_traceback(command, status):
    outcome = shell(f"{HOPEFEAR} {command}")
    assert outcome.returncode == status
    assert (outcome.stderr.count("error: "), outcome.stderr.count("Traceback")) == (status, 0)


@pytest.mark.parametrize("step", ["verify", "_load", "read_weights"])
def test_loading_during_a_retrain_gets_one_whole_model(tmp_path, monkeypatch, step):
    model, usual = tmp_path / "m", getattr(model_folder, step)
    hopefear.train(["a"], ["old"], output=model)
    weights = hopefear.load(model).weights.updated({"LM0": 0.125})

    def retraining_first(*arguments):
        monkeypatch.setattr(model_folder, step, usual)
        hopefear.train(["a"], ["new"], output=model, init=weights)
        return usual(*arguments)

    monkeypatch.setattr(model_folder, step, retraining_first)
    translator = hopefear.load(model)
    assert (translator.translate("a").text, translator.weights["LM0"]) == ("new", 0.125)


def test_a_model_has_weights_at_every_step_of_their_replacement(tmp_path, monkeypatch):
    model, rename, seen = tmp_path / "m", os.replace, []
    hopefear.import_system(PhraseSystem(0).write(tmp_path), model)
    weights = hopefear.load(model).weights

    def looking(old, new):
        rename(old, new)
        seen.append((model / "weights.txt").exists())

    monkeypatch.setattr(os, "replace", looking)
    model_folder.replace_weights(weights, model)
    assert seen == [True] * 3


@pytest.mark.usefixtures("files")
@pytest.mark.parametrize("output", ["my run/w.txt", "w$(touch x).txt", 'it\'s `touch x` "*"/w'])
def test_paths_in_a_decoder_are_only_paths(cli, write, output):
    source = write("a b;touch x.txt", "a", "b", "c")
    uses = [
        "cat {weights} '{weights}' \"{weights}\" {source}",
        'test -n "$(cut -d" " -f2 {weights})"',
        'test -n "$(cat "{weights}" \'{source}\')"',
        'test -n "`cat {weights}`"',
        "sh -c 'cat {weights} \"{source}\"'",
        'eval "cat {weights}"',
        "cp list {nbest}.new && mv {nbest}.new {nbest}",
    ]
    outcome = cli(DECODER, " && ".join(uses), "--source", source, "-o", output, "--rounds", 1)
    assert outcome.status == 0, outcome.err
    assert Path(output).exists()
    assert not list(Path().glob("x*"))


def test_each_call_has_its_own_memory(generated):
    both, rooms = threading.Barrier(2, timeout=60), {}

    def run(memory):
        def gain(text, _):
            if memory not in rooms:
                both.wait()
                rooms[memory] = Workers(2).map(storage.room_for, [1 << 30] * 2, "")
                both.wait()
            return len(text)

        options = {"features": generated.features, "method": "maxent", "memory": memory}
        hopefear.tune(generated.candidates, generated.references, gain=gain, **options)

    with ThreadPoolExecutor(2) as threads:
        list(threads.map(run, ["5G", "7G"]))
    assert (rooms, storage.room_for(1 << 30)) == ({"5G": [5, 5], "7G": [7, 7]}, 3)
