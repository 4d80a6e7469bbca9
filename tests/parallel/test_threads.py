import threading
import time

import pytest

from dataset_factory.parallel import threads


@pytest.mark.parametrize("count", [0, 1, 5, 6, 7, 40])
@pytest.mark.parametrize("quick", [0, 1e-4, 100])
def test_results_come_in_order_wherever_the_work_runs(monkeypatch, count, quick):
    monkeypatch.setattr(threads, "_BETWEEN_TRIES", 5)
    monkeypatch.setattr(threads, "QUICK", quick)

    def work(number):
        time.sleep(0.002 * (number % 7 == 0))
        return number, threading.current_thread() is threading.main_thread()

    found = list(threads.thread_map(work, range(count)))
    assert [number for number, _ in found] == list(range(count))
    in_place = [number for number, here in found if here]
    if quick == 0:
        assert in_place == list(range(5, count, 6))
    if quick == 100:
        assert in_place == list(range(5, count))
