import os
import threading

import jax
import pytest

from variorum.errors import InputError
from variorum.runtime import workers
from variorum.runtime.workers import in_threads, parallel_map


def test_processes_keep_the_order_and_pass_errors_on():
    results = parallel_map(lambda number: (number**2, os.getpid()), range(20), jobs=2)
    assert [square for square, _ in results] == [number**2 for number in range(20)]
    assert os.getpid() not in {process for _, process in results}
    with pytest.raises(ZeroDivisionError):
        parallel_map(lambda number: 1 / number, [1, 0, 2], jobs=2)


def test_one_job_stays_in_this_process():
    assert parallel_map(lambda _: os.getpid(), "ab", jobs=1, progress="letters") == [os.getpid()] * 2
    assert parallel_map(len, []) == []


def test_zero_jobs_are_refused():
    with pytest.raises(InputError, match="at least 1"):
        parallel_map(len, "ab", jobs=0)


def test_threads_keep_the_order_and_the_callers_precision():
    with jax.enable_x64():
        results = in_threads(lambda number: jax.numpy.asarray(number / 3), range(5))
    assert [x.item() for x in results] == [number / 3 for number in range(5)]


def test_later_work_is_rehearsed_only_while_the_block_waits_and_its_errors_are_dropped(monkeypatch):
    monkeypatch.setattr(workers, "_PATIENCE", 0)
    tried = threading.Event()

    def failing():
        tried.set()
        raise ValueError

    with workers.rehearsing(failing):
        assert tried.wait(60)
    tried.clear()
    monkeypatch.setattr(workers, "_PATIENCE", 600)
    before = set(threading.enumerate())
    with workers.rehearsing(failing):
        (timer,) = set(threading.enumerate()) - before
    timer.join()
    assert not tried.is_set()
