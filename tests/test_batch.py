import itertools
import sys
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import get_context

import pytest

import bkmref
from bkmref import batch


def halve(number):
    if number % 2:
        raise bkmref.ArgumentError(f"{number} is odd")
    return number // 2


def test_outcomes_keep_their_order_and_a_bad_item_stops_no_other():
    calls = []
    outcomes = list(batch.map_items(halve, range(50), threads=3, progress=lambda *call: calls.append(call)))
    assert [outcome.item for outcome in outcomes] == list(range(50))
    assert [outcome.result() for outcome in outcomes[::2]] == list(range(25))
    with pytest.raises(bkmref.ArgumentError, match="7 is odd"):
        outcomes[7].result()
    assert calls == [(done, 50) for done in range(51)]


def test_a_bug_is_not_mistaken_for_bad_input():
    with pytest.raises(TypeError):
        list(batch.map_items(halve, [None]))


def test_items_are_drawn_only_a_little_ahead():
    items = itertools.count()
    next(batch.map_items(halve, items, threads=2))
    assert next(items) <= 16


def test_the_callers_executor_is_used_and_left_open():
    with ThreadPoolExecutor(1) as executor:
        assert [outcome.value for outcome in batch.map_items(halve, [2, 4], executor=executor)] == [1, 2]
        assert executor.submit(halve, 8).result() == 4


def test_errors_come_back_from_other_processes():
    with ProcessPoolExecutor(1, get_context("spawn")) as executor:
        (outcome,) = batch.map_items(bkmref.info, [b"\x89BKM"], executor=executor)
    assert isinstance(outcome.error, bkmref.TruncatedFileError)


def test_dask_reruns_the_work_of_a_lost_worker(cluster):
    values = []
    with batch.dask_executor(cluster.address) as executor:
        for outcome in batch.map_items(lambda n: time.sleep(0.03) or n * n, range(40), executor=executor):
            values.append(outcome.result())
            if len(values) == 3:
                cluster.stop_a_busy_worker()
    assert values == [n * n for n in range(40)]


def test_a_lost_scheduler_is_an_error_and_not_a_hang(cluster):
    with pytest.raises(bkmref.Error, match="lost the Dask"), batch.dask_executor(cluster.address) as executor:
        for _ in batch.map_items(time.sleep, [0.02] * 200, executor=executor):
            cluster.close()


def test_a_cluster_with_another_release_is_refused(cluster, monkeypatch):
    monkeypatch.setattr(bkmref, "__version__", "99")  # which the scheduler shares, and the workers do not
    monkeypatch.setattr(batch, "__version__", "99")
    with pytest.raises(bkmref.Error, match="need bkmref 99"), batch.dask_executor(cluster.address):
        pass


def test_without_dask_the_error_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(bkmref.Error, match=r"bkmref\[dask\]"), batch.dask_executor("tcp://127.0.0.1:1"):
        pass
