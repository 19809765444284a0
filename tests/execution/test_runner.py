import threading
import time

import pytest

from sparsedig.execution import Runner, Stopped
from sparsedig.execution.runner import CHUNK_WORK


def scaled(factor, number):
    time.sleep(0.002 * (number % 3))
    return factor * number


@pytest.mark.parametrize("workers", [1, 3])
@pytest.mark.parametrize("cost", [1, CHUNK_WORK, 100 * CHUNK_WORK])
def test_results_come_in_order(workers, cost):
    with Runner(workers) as runner:
        found = list(runner.map(scaled, 2, ((number, cost) for number in range(30))))
    assert found == [(number, 2 * number) for number in range(30)]


def test_tasks_run_at_the_same_time():
    meeting = threading.Barrier(2, timeout=30)
    with Runner(2) as runner:
        assert set(runner.each(lambda _: meeting.wait(), [0, 1], CHUNK_WORK)) == {0, 1}


def test_tasks_are_drawn_only_as_they_are_needed():
    numbers = iter(range(1000))
    with Runner(2) as runner:
        next(runner.map(scaled, 1, ((number, CHUNK_WORK) for number in numbers)))
    assert next(numbers) < 10


def test_stopping_ends_only_optional_work():
    with Runner(2) as runner:
        runner.deadline.expire()
        assert list(runner.map(scaled, 2, [(3, 1.0)])) == [(3, 6)]
        with pytest.raises(Stopped):
            list(runner.map(scaled, 2, [(3, 1.0)], optional=True))


def test_an_error_in_a_task_reaches_the_caller():
    with Runner(2) as runner, pytest.raises(ZeroDivisionError):
        list(runner.each(lambda number: 1 / number, [2, 1, 0], CHUNK_WORK))
