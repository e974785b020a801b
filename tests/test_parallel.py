import os
from itertools import count, islice

import pytest

from pumpwatch.parallel import cores, map_on_cores


def process_of(_):
    return os.getpid()


@pytest.mark.parametrize("slow", [False, True])
@pytest.mark.parametrize("size", [0, 1, 64, 65, 300])
def test_results_come_in_order(size, slow):
    assert list(map_on_cores(str, range(size), slow=slow)) == list(map(str, range(size)))


def test_an_endless_source_is_read_only_a_little_ahead():
    source = count()
    assert list(islice(map_on_cores(abs, source), 200)) == list(range(200))
    assert next(source) < 2_000


@pytest.mark.skipif(cores() == 1, reason="one core")
def test_only_long_runs_start_processes():
    assert set(map_on_cores(process_of, range(20))) == {os.getpid()}
    assert set(map_on_cores(process_of, range(200))) > {os.getpid()}


def test_an_error_in_a_worker_reaches_the_caller():
    with pytest.raises(ValueError, match="oops"):
        list(map_on_cores(int, ["1"] * 100 + ["oops"]))
