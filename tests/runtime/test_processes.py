"""Tasks in other processes."""

import os

import pytest

from hopefear.runtime.parallel import Workers
from hopefear.runtime.processes import interpreters


def test_results_come_in_order_from_other_processes():
    shards = [f"__import__('os').getpid(), {number}" for number in range(8)]
    processes, numbers = zip(*Workers(2).map_in_processes(eval, shards, ""))
    assert numbers == tuple(range(8))
    assert os.getpid() not in processes
    assert Workers(1).map_in_processes(eval, shards, "")[0] == (os.getpid(), 0)


def test_errors_and_deaths_reach_the_caller():
    with interpreters() as run:
        assert run(print, "this is no reply") is None
        with pytest.raises(ValueError, match="invalid literal"):
            run(int, "x")
        with pytest.raises(ChildProcessError, match="--threads 1"):
            run(os._exit, 1)
