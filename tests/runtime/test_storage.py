"""Going to disk changes where arrays are, and no result."""

import mmap
import resource
import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from samples import corpus, model_files

from hopefear.files import lines as files
from hopefear.runtime import storage
from hopefear.tuning.work_folder import remembered

pytestmark = pytest.mark.filterwarnings("ignore::hopefear.errors.InputWarning")


@pytest.fixture
def spilt(monkeypatch):
    """The sizes of the temporary files."""
    sizes, new_file = [], storage._new_file
    monkeypatch.setattr(storage, "_new_file", lambda size: sizes.append(size) or new_file(size))
    return sizes


@pytest.fixture
def lists(write, generated):
    write("ref", *generated.references)
    lines = []
    for sentence, at in np.ndindex(150, 12):
        dense = " ".join(
            f"{name}= {values[sentence, at]}" for name, values in generated.features.items()
        )
        text = generated.candidates[sentence][at]
        lines.append(f"{sentence} ||| é {text} ||| {dense} first_{text.split()[0]}= 1 ||| 0")
    return write("list", *lines, *lines[::7])


@pytest.mark.parametrize("options", ["", "--method pro --add words --add consensus --metric chrf"])
def test_tuning_gives_the_same_weights(cli, lists, spilt, monkeypatch, options):
    monkeypatch.setattr(files, "_BLOCK_BYTES", 60_000)
    command = f"tune {lists} --ref ref --json {options}"
    expected = cli(command).json
    assert not spilt
    assert cli(command, "--memory", "100K").json == expected
    assert len(spilt) > 5


@pytest.mark.parametrize("model", ["phrase", "hiero"])
def test_training_gives_the_same_bytes(cli, write, spilt, model):
    source, target = corpus(3000)
    write("src", *source), write("tgt", *target)
    command = f"train src tgt --hold-out 20 --rounds 1 --model {model} -o"
    assert (cli(command, "roomy").status, spilt) == (0, [])
    assert cli(command, "tight", "--memory", "50 kB").status == 0
    assert spilt
    assert model_files(Path("tight")) == model_files(Path("roomy"))
    assert {x.name for x in Path("tight").iterdir()} == {x.name for x in Path("roomy").iterdir()}


def test_released_pages_keep_their_values():
    with storage.within("1M"):
        values = storage.zeros(100_000, np.int64)
        shards = list(storage.spilling((np.arange(10_001) + at, "name") for at in range(5)))
    values[:] = np.arange(100_000)
    assert isinstance(values.base, mmap.mmap)
    storage._release()
    assert values.tolist() == list(range(100_000))
    assert [(array[-1], name) for array, name in shards] == [
        (10_000 + at, "name") for at in range(5)
    ]


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux takes pages back")
def test_resident_memory_stays_below_the_data():
    script = """
import time
from pathlib import Path
from hopefear.runtime import storage
with storage.within("400M"):
    values = storage.zeros(100_000_000)
    for part in values.reshape(100, -1):
        part.sum(), time.sleep(0.005)
print(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
"""
    peak = subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout
    assert int(peak) < 700_000


@pytest.mark.parametrize("size", ["4", "0G", "lots", "4X"])
def test_a_size_needs_its_unit(cli, lists, size):
    cli(f"tune {lists} --ref ref --memory", size).fails_naming("--memory", size)


def test_a_full_disk_is_named(lists):
    limit = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (4096, 4096))
    command = [sys.executable, "-m", "hopefear", "tune", lists, "--ref", "ref", "--memory", "100K"]
    outcome = subprocess.run(command, preexec_fn=limit, capture_output=True, text=True)
    assert outcome.returncode == 1
    assert outcome.stderr.splitlines()[-1].startswith("error: cannot write temporary files in")


@pytest.mark.parametrize("kept", [0, 100])
def test_a_damaged_checkpoint_is_computed_again(tmp_path, kept):
    path = tmp_path / "stage.npz"
    remembered(path, lambda: [np.arange(3)])
    assert remembered(path, list)[0].tolist() == [0, 1, 2]
    path.write_bytes(path.read_bytes()[:kept])
    assert remembered(path, lambda: [np.arange(2)])[0].tolist() == [0, 1]
