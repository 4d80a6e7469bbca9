"""Worker processes on this machine, and how many of them fit."""

import os
import signal
import subprocess
import sys

import psutil
import pytest

from dataset_factory import DatasetFactoryError
from dataset_factory.parallel.machine import memory_bytes
from dataset_factory.parallel.processes import spread_locally

DRIVER = """
import os, time
from dataset_factory.parallel.processes import spread_locally

def work(seconds):
    time.sleep(seconds)
    return os.getpid()

try:
    for _, worker in spread_locally(lambda: work, [0, 600, 600], 2):
        print(worker, flush=True)
except KeyboardInterrupt:
    pass
"""


@pytest.mark.parametrize("workers", [1, 2])
def test_every_task_is_done_by_a_worker_that_started_once(workers):
    def start():
        token = os.urandom(8)
        return lambda number: (number**2, os.getpid(), token)

    done = dict(spread_locally(start, range(20), workers))
    assert {task: result[0] for task, result in done.items()} == {n: n**2 for n in range(20)}
    processes, tokens = ({result[i] for result in done.values()} for i in (1, 2))
    assert len(tokens) == len(processes) <= workers
    assert (os.getpid() in processes) == (workers == 1)


def test_an_error_in_starting_and_a_dead_worker_each_get_a_message():
    def refuse():
        raise DatasetFactoryError("no features")

    with pytest.raises(DatasetFactoryError, match="no features"):
        list(spread_locally(refuse, [1, 2], 2))
    with pytest.raises(DatasetFactoryError, match="fewer `workers`"):
        list(spread_locally(lambda: os._exit, [1, 2], 2))


@pytest.mark.skipif(sys.platform == "win32", reason="uses POSIX signals")
@pytest.mark.parametrize("stop", ["SIGINT", "SIGKILL"])
def test_busy_workers_end_with_their_parent(stop, tmp_path):
    """As on Windows, a worker here can't tell from its parent's id that the parent is gone."""
    (tmp_path / "sitecustomize.py").write_text("import os; os.getppid = lambda p=os.getppid(): p")
    command, env = [sys.executable, "-c", DRIVER], os.environ | {"PYTHONPATH": str(tmp_path)}
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=env) as driver:
        worker = psutil.Process(int(driver.stdout.readline()))
        driver.send_signal(getattr(signal, stop))
        assert driver.stdout.read() == b""  # the workers hold this pipe for as long as they live
    _, alive = psutil.wait_procs([worker], timeout=5)
    assert all(process.status() == psutil.STATUS_ZOMBIE for process in alive)


def test_a_cluster_jobs_memory_limit_counts(tmp_path):
    unlimited = memory_bytes(tmp_path)
    files = {
        "proc/self/cgroup": "0::/jobs/job_7/step_0\n",
        "sys/fs/cgroup/jobs/job_7/memory.max": "1000000\n",
        "sys/fs/cgroup/jobs/job_7/step_0/memory.max": "max\n",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert memory_bytes(tmp_path) == 1_000_000 < unlimited
