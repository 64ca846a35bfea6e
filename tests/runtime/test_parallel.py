import threading

import pytest

from hopefear.runtime.parallel import Workers


def test_a_job_runs_beside_the_block():
    meeting = threading.Barrier(2, timeout=30)
    with Workers(2).beside() as begin:
        arrival = begin(meeting.wait)
        assert {meeting.wait(), arrival()} == {0, 1}


def test_one_thread_starts_no_other():
    with Workers(1).beside() as begin:
        assert begin(threading.get_ident)() == threading.get_ident()
    assert Workers(1).together(threading.get_ident, list) == [threading.get_ident(), []]


@pytest.mark.parametrize("threads", [1, 2])
def test_a_failure_is_raised_even_if_nobody_awaits_the_job(threads):
    with pytest.raises(ZeroDivisionError), Workers(threads).beside() as begin:
        begin(lambda: 1 / 0)
