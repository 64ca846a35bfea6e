"""A real scheduler and worker processes on loopback, each in a folder of its own."""

import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import psutil
import pytest
from distributed import Client, get_worker
from samples import SOURCE, TARGET, TEST, model_files, wait_until
from systems import sentences

import hopefear
from hopefear.errors import InputError, InputWarning
from hopefear.runtime.cluster import running
from hopefear.runtime.cluster.running import connected
from hopefear.runtime.cluster.worker import pickled
from hopefear.runtime.parallel import Workers
from hopefear.runtime.residents import Residents

pytestmark = pytest.mark.filterwarnings("ignore::hopefear.errors.InputWarning")

LINES = sentences(0, 3000, 8)
QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
PRIVATE = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


def free_address():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return f"tcp://127.0.0.1:{server.getsockname()[1]}"


@pytest.fixture(scope="module")
def launch(tmp_path_factory):
    with ExitStack() as stack:

        def launch(*words):
            command = [sys.executable, "-m", "dask", *words, *PRIVATE]
            process = subprocess.Popen(command, cwd=tmp_path_factory.mktemp("dask"), **QUIET)
            stack.enter_context(process)
            stack.callback(process.kill)
            return process

        yield launch


@pytest.fixture(scope="module")
def client(launch):
    address = free_address()
    launch("scheduler", "--port", address.split(":")[-1])
    for _ in range(2):
        launch("worker", address, "--nthreads", "1", "--no-nanny")
    with Client(address, set_as_default=False) as client:
        client.wait_for_workers(2)
        yield client


def broadcasts(client):
    return client.run_on_scheduler(lambda dask_scheduler: len(dask_scheduler.worker_plugins))


def test_translations_are_the_same_and_the_model_travels_once(multi30k_model, client, monkeypatch):
    sent = []

    def measured(*arguments):
        sent.append(len(data := pickled(*arguments)))
        return data

    monkeypatch.setattr("hopefear.runtime.cluster.broadcasts.pickled", measured)
    lines = ["ein mann mit einem hut ."] * 400
    translator = hopefear.load(multi30k_model, scheduler=client)
    assert hopefear.load(multi30k_model).translate(lines) == translator.translate(lines)
    first = sum(sent)
    translator.translate(lines)
    assert sum(sent) - first < first / 20


@pytest.mark.parametrize(
    "options",
    [
        "--method mert",
        "--method xbleu --epochs 2 --folds 2 --min-count 1 --l1 0 --no-retune",
        "--method maxvio --epochs 2 --folds 2 --no-retune",
        "--method maxvio --epochs 1 --model hiero --guard leave-one-out --update risk",
    ],
)
def test_training_gives_the_same_bytes(cli, write, client, options):
    noisy = [x.replace("sees", "looks at") if at % 3 else x for at, x in enumerate(TARGET)]
    write("src", *SOURCE), write("tgt", *noisy), write("dsrc", *TEST[0]), write("dref", *TEST[1])
    command = f"train src tgt --dev dsrc dref --rounds 2 {options} -o"
    before = broadcasts(client)
    assert cli(command, "here").status == 0
    assert cli(command, "there", "--scheduler", client.scheduler.address).status == 0
    assert model_files(Path("there")) == model_files(Path("here"))
    assert broadcasts(client) == before


def test_residents_stay_with_their_workers(client):
    with connected(client, None, None) as cluster:
        kept = Residents.of(
            Workers(cluster=cluster), lambda n: [os.getpid(), bytes(n)], [10**7] * 4, ""
        )
        longer = kept.derived(lambda value, more: [value[0], value[1] + more], [b"x"] * 4)
        found = list(
            longer.map(lambda value, n: (value[0] == os.getpid(), len(value[1]) + n), range(4))
        )
        assert found == [(True, 10**7 + 1 + n) for n in range(4)]
        with pytest.raises(ZeroDivisionError):
            kept.derived(lambda _, n: 1 / n, range(4))


def test_a_killed_worker_changes_nothing_and_a_new_one_catches_up(client, launch, tmp_path):
    class Total:
        value = 0

        def update(self, change):
            self.value += change

    def add(shard):
        if shard == 3 and not (tmp_path / "killed").exists():
            (tmp_path / "killed").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        time.sleep(0.02)
        return total.value + shard, os.getpid()

    total = Total()
    with (
        connected(client, None, None) as cluster,
        Workers(cluster=cluster).sharing(total) as update,
    ):
        update(100)
        first = Workers(cluster=cluster).map(add, range(20), "", anywhere=True)
        assert (tmp_path / "killed").exists()
        update(20)
        newcomer = launch("worker", client.scheduler.address, "--nthreads", "1", "--no-nanny")
        client.wait_for_workers(2)
        second = Workers(cluster=cluster).map(add, range(20), "", anywhere=True)
    assert [x for x, _ in first + second] == [*range(100, 140)]
    assert newcomer.pid in {pid for _, pid in second}


@pytest.fixture
def limit_memory(client):
    """Gives a function that makes the worker that calls it pause, as one near its limit does."""

    def limit(dask_worker, size=1):
        dask_worker.memory_manager.memory_limit = size

    def statuses():
        return {x["status"] for x in client.scheduler_info(n_workers=-1)["workers"].values()}

    yield limit
    client.run(limit, size=1 << 50)
    wait_until(lambda: statuses() == {"running"})


def test_a_paused_workers_tasks_go_to_the_others(client, limit_memory, tmp_path):
    def double(shard):
        if shard == 0 and not (tmp_path / "paused").exists():
            (tmp_path / "paused").touch()
            limit_memory(get_worker())
            # Dask cannot steal a task that has begun.
            while not (tmp_path / "done").exists():
                time.sleep(0.05)
        return 2 * shard

    with (
        connected(client, None, None) as cluster,
        pytest.warns(InputWarning, match="paused .*127.0.0.1.*memory"),
    ):
        doubled = Workers(cluster=cluster).map(double, range(20), "", anywhere=True)
    (tmp_path / "done").touch()
    assert doubled == [*range(0, 40, 2)]


def test_a_run_stops_when_all_workers_stay_paused(client, limit_memory, small_model, monkeypatch):
    monkeypatch.setattr(running, "_SECONDS_TO_RESUME", 0.5)
    client.run(limit_memory)
    workers = client.scheduler_info
    wait_until(lambda: all(x["status"] == "paused" for x in workers()["workers"].values()))
    with pytest.raises(InputError, match=r"paused every worker.*--memory-limit 0"):
        hopefear.load(small_model, scheduler=client).translate(LINES)


def test_a_killed_driver_leaves_nothing_on_the_cluster(small_model, client):
    before = broadcasts(client)
    command = [sys.executable, "-m", "hopefear", "translate", small_model, "--scheduler"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([*command, client.scheduler.address], **pipes) as driver:
        driver.stdin.write(b"a b\n"), driver.stdin.flush()
        assert driver.stdout.readline().strip()
        assert broadcasts(client) > before
        driver.kill()
    wait_until(lambda: broadcasts(client) == before)


def test_local_workers_listen_on_loopback_alone(small_model):
    command = [sys.executable, "-m", "hopefear", "translate", small_model, "--workers", "2"]
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(command, text=True, **pipes) as driver:
        driver.stdin.write("a b\n"), driver.stdin.flush()
        assert driver.stdout.readline() == hopefear.load(small_model).translate("a b").text + "\n"
        family = [psutil.Process(driver.pid), *psutil.Process(driver.pid).children(recursive=True)]
        sockets = [each for process in family for each in process.net_connections()]
        assert {x.laddr.ip for x in sockets if x.status == psutil.CONN_LISTEN} == {"127.0.0.1"}
        out, err = driver.communicate("".join(f"{line}\n" for line in LINES))
    assert out.splitlines() == [each.text for each in hopefear.load(small_model).translate(LINES)]
    assert (driver.returncode, "Traceback" in err) == (0, False)


def test_mistakes_and_an_unreachable_scheduler_are_named(small_model, client, cli, write):
    command, address = f"translate {small_model} -i {write('in', 'a')}", free_address()
    cli(command, "--scheduler", address).fails_naming("cannot reach", address)
    cli(command, "--scheduler", address, "--workers", 2).fails_naming("not both")
    cli(command, "--workers", 0).fails_naming("--workers")
    write("in", "a", "a " * 600_000)
    cli(command, "--scheduler", client.scheduler.address).fails_naming("in, line 2", "limit")
