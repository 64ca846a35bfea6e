import os
import shlex
import shutil
import signal
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest
from samples import wait_until
from systems import PhraseSystem, sentences

import hopefear
from hopefear.files.output import claimed
from hopefear.learners.methods import METHODS

SOURCES = [*sentences(0, 60, 8), "", "a zog"]
# It ranks fixed lists by the weights, and gives only the best three.
DECODER = """
import sys
weights = dict(line.replace("=", "").split() for line in open(sys.argv[1]) if line[:1] in "fg")
rows = [("a b c x", 3, 0), ("a b x x", 2, -1), ("a b c d", 0, 3), ("a b c d e", 1, 2.5)]
rows.sort(key=lambda row: -row[1] * float(weights["f"]) - row[2] * float(weights["g"]))
with open(sys.argv[2], "w") if sys.argv[2:] else sys.stdout as out:
    for number in range(3):
        for text, f, g in rows[:3]:
            print(number, text, f"f= {f} g= {g}", 0, sep=" ||| ", file=out)
"""
PYTHON = shlex.quote(sys.executable)
RUN = f"{PYTHON} decoder.py {{weights}} {{nbest}}"
TUNE = "tune --init init --ref ref --method mert --decoder"


@pytest.fixture(scope="module")
def references(small_model):
    """What the model says under other weights, so that tuning has something to find."""
    weights = PhraseSystem(0).weights | {"WordPenalty0": -2.5, "TM[0]": 2.0, "Distortion0": 1.5}
    return [each.text for each in hopefear.load(small_model, weights=weights).translate(SOURCES)]


@pytest.fixture
def decoder(write):
    write("decoder.py", DECODER)
    write("init", "f 1", "g 0.1")
    write("ref", *["a b c d"] * 3)


@pytest.mark.parametrize("method", METHODS)
def test_every_learner_gains_and_the_best_weights_are_kept(
    small_model, references, method, tmp_path
):
    options = {"source": SOURCES, "rounds": 4, "nbest_size": 30, "output": tmp_path / "w"}
    tuning = hopefear.tune(None, references, model=small_model, method=method, **options)
    assert tuning.score == max(tuning.history) > tuning.start.score + 10
    output = hopefear.load(small_model, weights=tmp_path / "w").translate(SOURCES)
    assert hopefear.score([each.text for each in output], references).score == tuning.score
    assert tuning.weights["UnknownWordPenalty0"] == 0.02


@pytest.mark.parametrize("options", [{"method": "mert"}, {"method": "mira", "forests": True}])
@pytest.mark.parametrize("kind", ["small_model", "small_hiero"])
def test_forests_hold_more_than_short_lists(kind, options, request, tmp_path):
    model = request.getfixturevalue(kind)
    other = hopefear.load(model).weights.updated({"WordPenalty0": -2.5, "One": 2})
    references = [each.text for each in hopefear.load(model, weights=other).translate(SOURCES)]
    options = options | {"source": SOURCES, "rounds": 1, "nbest_size": 2, "output": tmp_path / "w"}
    lists, one, three = (
        hopefear.tune(None, references, model=model, **options | own)
        for own in ({"forests": False}, {"threads": 1}, {"threads": 3})
    )
    assert one.weights == three.weights
    assert one.score > lists.score


def test_the_model_gets_the_weights_and_keeps_the_old(small_model, references, cli, write):
    shutil.copytree(small_model, "model")
    write("src", *SOURCES), write("ref", *references)
    command = "tune --model model --source src --ref ref --rounds 2 --metric wer --json"
    with claimed(Path("model")):
        cli(command).fails_naming("another run")
    aside = cli(
        command, "--threads", 1, "-o", "w", "--fix", "TM[1]=0.25", "--report", "r.html"
    ).json
    assert aside["weights"]["TM[1]"] == 0.25
    assert aside["rounds"][0] == {
        "score": aside["start"],
        "length_ratio": aside["start_length_ratio"],
    }
    assert min(each["score"] for each in aside["rounds"]) == aside["score"]
    assert "length ratio of what the decoder wrote" in Path("r.html").read_text("utf-8")
    assert hopefear.load("model").weights == hopefear.load(small_model).weights
    result = cli(command, "--threads", 3, "--fix", "TM[1]=0.25").json
    assert dict(hopefear.load("model").weights) == result["weights"] == aside["weights"]
    assert result["score"] < result["start"]
    assert hopefear.read_weights("model/weights.previous.txt") == hopefear.load(small_model).weights


def test_a_metric_of_ones_own_sees_each_candidate_about_once(small_model, references, tmp_path):
    seen = []

    def exact(text, reference):
        seen.append(text)
        return text == reference

    options = {"source": SOURCES, "rounds": 3, "output": tmp_path / "w"}
    tuning = hopefear.tune(None, references, model=small_model, metric=exact, **options)
    assert tuning.score > tuning.start.score
    assert len(seen) < 1.2 * len(tuning.pool.features)


def test_mistakes_are_refused_before_any_work(small_model, cli, write):
    write("src", "a", "b"), write("ref", "u", "v", "w")
    cli("tune --source src --ref ref -o w --model", small_model).fails_naming("2 lines", "3 lines")
    cli("tune --ref ref -o w --model", small_model).fails_naming("--source")
    cli("tune --source src --ref ref -o src --model", small_model).fails_naming("overwrite")
    cli("tune --ref ref").fails_naming("--model", "--decoder")
    cli("tune src --ref ref --rounds 3").fails_naming("--rounds", "--model")
    cli("tune --ref ref -o w --decoder", "x {weights}").fails_naming("--init")


@pytest.mark.usefixtures("decoder")
@pytest.mark.parametrize(
    "tail", ["{weights} {nbest}", "'{weights}' \"{nbest}\"", "{weights}", "{weights} > {nbest}"]
)
def test_a_command_is_tuned_whatever_the_paths(cli, tail):
    result = cli(TUNE, f"{PYTHON} decoder.py {tail}", "--json", "-o", 'it\'s $a "dir"/w').json
    assert (result["start"], result["score"]) == (
        pytest.approx(45.18, abs=0.01),
        pytest.approx(100),
    )


@pytest.mark.usefixtures("decoder")
def test_an_ini_is_copied_but_for_its_tunable_weights(cli, write):
    lines = ["# mine", "[feature]", "X name=g tuneable=false", "[weight]", "UnknownWordPenalty0= 1"]
    write("init", *lines, "f= 1", "# and", "g= 0.10", "[threads]", "2")
    assert cli(TUNE, RUN, "-o", "tuned.ini", "--json").json["score"] == pytest.approx(100)
    for path in ["tuned.ini", *Path("tuned.ini.work").glob("*.ini")]:
        pairs = zip(*(Path(x).read_text().split("\n") for x in ("init", path)), strict=True)
        assert {old for old, new in pairs if old != new} <= {"f= 1"}


@pytest.mark.usefixtures("decoder")
def test_an_omitted_weight_starts_at_zero_but_a_misspelt_one_is_named(cli, write):
    write("decoder.py", DECODER.replace('weights["g"]', 'weights.get("g", 0)'))
    write("init", "f 1")
    assert cli(TUNE, RUN, "-o", "w", "--json").json["score"] == pytest.approx(100)
    write("init", "f 1", "gg 1")
    cli(TUNE, RUN, "-o", "w").fails_naming("feature g ", "gg")


@pytest.mark.usefixtures("decoder")
def test_a_failing_decoder_is_described(cli):
    outcome = cli(TUNE, "echo no $(echo model) >&2; exit 3 {weights}", "-o", "w")
    outcome.fails_naming("exit 3", "iteration 1", "no model", "w.work/round1.log")
    cli(TUNE, "true {weights}; exit 3", "-o", "w").fails_naming("status 3")
    cli(TUNE, "true {weights} {nbest}", "-o", "w").fails_naming("no n-best list")
    early = f"{PYTHON} decoder.py {{weights}} | head -6"
    cli(TUNE, early, "-o", "w").fails_naming("id 2", "iteration 1")
    assert not Path("w").exists()


def is_gone(pid_file):
    status = subprocess.run(
        ["ps", "-o", "stat=", Path(pid_file).read_text().strip()], capture_output=True
    )
    return status.stdout.strip()[:1] in (b"", b"Z")


@pytest.mark.usefixtures("decoder")
def test_no_child_survives_a_timeout(cli):
    command = "sleep 100 & echo $! > pid; wait; : {weights}"
    cli(TUNE, command, "-o", "w", "--timeout", 0.3).fails_naming("0.3 seconds")
    wait_until(lambda: is_gone("pid"))


@pytest.mark.usefixtures("decoder")
@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_run_leaves_no_child_and_resumes(cli, write, how):
    stall = "echo '0 ||| a' > {nbest}; sleep 100 & echo $! > p; mv p pid; wait"
    stall = f"case {{nbest}} in *round2*) if [ -e $PWD/stall ]; then {stall}; fi; esac"
    command = f"echo >> calls; {stall}; {RUN}"
    cli(TUNE, command, "-o", "whole")
    calls = len(Path("calls").read_text())
    Path("calls").unlink()
    write("stall", "")
    arguments = [sys.executable, "-m", "hopefear", *TUNE.split(), command, "-o", "w"]
    # A shell's background jobs, as these tests may be, inherit an ignored Ctrl-C.
    heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(arguments, stderr=subprocess.DEVNULL, preexec_fn=heed) as process:
        wait_until(Path("pid").exists)
        cli(TUNE, command, "-o", "w").fails_naming("another run")
        os.kill(process.pid, how)
    wait_until(lambda: is_gone("pid"))
    Path("stall").unlink(), Path("pid").unlink()
    shutil.copytree("w.work", "stale.work")
    assert "resuming" in cli(TUNE, command, "-o", "w").err
    assert Path("w").read_bytes() == Path("whole").read_bytes()
    assert len(Path("calls").read_text()) == calls + 1
    write("ref", *["a b x x"] * 3)
    assert "ref changed" in cli(TUNE, command, "-o", "stale").err
    assert hopefear.read_weights("stale") != hopefear.read_weights("whole")


@pytest.mark.usefixtures("decoder")
def test_someone_elses_files_are_not_overwritten(cli, write):
    write("runs/round1.nbest", "mine")
    cli(TUNE, RUN, "--work-dir", "runs").fails_naming("round1.nbest", "--work-dir")
    assert Path("runs/round1.nbest").read_text() == "mine\n"


@pytest.mark.usefixtures("decoder")
def test_a_piped_source_reaches_every_round(cli):
    reader, writer = os.pipe()
    os.write(writer, b"x\ny\nz\n")
    os.close(writer)
    tuning = cli(
        TUNE, f"wc -l >> counts; {RUN}", "--source", f"/dev/fd/{reader}", "-o", "w", "--json"
    )
    os.close(reader)
    assert Path("counts").read_text().split() == ["3"] * len(tuning.json["rounds"]) != ["3"]
