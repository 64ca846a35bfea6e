import gc
import json
import os
from pathlib import Path
from typing import NamedTuple

import pytest

# Kernels do not check bounds in use, so the tests do it for them.
os.environ.setdefault("NUMBA_BOUNDSCHECK", "1")

from systems import HieroSystem, PhraseSystem

import hopefear
from hopefear.api.demo import generate_lists
from hopefear.cli.main import main
from hopefear.runtime import kernel

# Compiling makes millions of objects, and Python's collector would go over them again and again.
gc.set_threshold(200_000)

DATA = Path(__file__).parents[2] / "shared" / "data"


@pytest.fixture(autouse=True, scope="session")
def _kernels_get_what_they_declare():
    """Otherwise `hopefear compile` would leave something to compile."""
    usual = kernel.signature_for

    def declared(function, given):
        signature = usual(function, given)
        assert signature is not given, f"{function.__name__} does not declare {given}"
        return signature

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(kernel, "signature_for", declared)
        yield


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)

    def fails_naming(self, *words):
        assert self.status != 0
        assert self.out == ""
        message = self.err.splitlines()[-1]
        assert message.startswith("error: ")
        assert [word for word in words if word not in message] == [], message


@pytest.fixture(scope="session")
def data():
    if not DATA.is_dir():
        pytest.skip("needs the corpora in ../shared/data")
    return DATA


@pytest.fixture(scope="session")
def generated():
    return generate_lists(sentences=150, size=12, seed=0)


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Write a file into the test's working folder, from lines or from bytes."""
    monkeypatch.chdir(tmp_path)

    def write(name, *lines):
        path = Path(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(b"".join(x if isinstance(x, bytes) else f"{x}\n".encode() for x in lines))
        return name

    return write


@pytest.fixture
def cli(capsys, write):
    """Run a command line, given as words to split and then arguments to keep whole."""

    def run(command, *whole):
        status = main([*command.split(), *map(str, whole)])
        return Outcome(status, *capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def small_model(tmp_path_factory):
    """The folder of a random phrase-based model. Tests must not change it."""
    folder = tmp_path_factory.mktemp("system")
    hopefear.import_system(PhraseSystem(0).write(folder), folder / "model")
    return folder / "model"


@pytest.fixture(scope="session")
def small_hiero(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hiero")
    hopefear.import_system(HieroSystem(0).write(folder), folder / "model")
    return folder / "model"


@pytest.fixture(scope="session")
def multi30k_model(data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("multi30k")
    hopefear.import_system(data / "multi30k/moses/moses.ini", folder)
    return folder
