import threading
import time

import pytest

from bkmref.parallel import map_threads


@pytest.mark.parametrize("threads", [1, 2, 5, 40])
def test_results_keep_the_order_of_the_items(threads):
    assert map_threads(lambda n: time.sleep(0.001 * (n % 3)) or n * n, range(23), threads) == [
        n * n for n in range(23)
    ]


def test_threads_work_at_the_same_time():
    meeting = threading.Barrier(3, timeout=30)
    assert sorted(map_threads(lambda _: meeting.wait(), range(3), 3)) == [0, 1, 2]


@pytest.mark.parametrize("threads", [1, 2, 5])
def test_the_earliest_error_is_raised_even_if_a_later_one_comes_first(threads):
    def fail_from_seven(n):
        time.sleep(0.001)
        if n >= 7:
            raise ValueError(n)

    with pytest.raises(ValueError, match=r"^7$"):
        map_threads(fail_from_seven, range(20), threads)


def test_no_item_starts_after_ctrl_c():
    started = []

    def interrupt(n):
        started.append(n)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        map_threads(interrupt, range(100), 2)
    assert len(started) <= 2
