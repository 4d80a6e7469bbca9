import subprocess
import sys

from support.ray_cluster import two_nodes

DRIVER = """
import os, sys, tempfile, time
from dataset_factory import DatasetFactoryError
from dataset_factory.parallel.cluster import spread

workers, roll = int(sys.argv[3]), tempfile.TemporaryDirectory()
present = roll.name

def start():
    def square(number):
        open(os.path.join(present, str(os.getpid())), "w").close()
        while len(os.listdir(present)) < workers:  # however slow a node is to start, it gets work
            time.sleep(0.01)
        if number < 0:
            raise DatasetFactoryError("negative")
        time.sleep(0.05)
        gpus = repr(os.environ.get("CUDA_VISIBLE_DEVICES"))
        return number * number, os.getpid(), gpus, os.environ["HOME"]
    return square

try:
    for task, result in spread(sys.argv[1], start, eval(sys.argv[2])):
        print(task, *result, file=sys.__stdout__, flush=True)
except DatasetFactoryError as error:
    print("refused:", error)
"""


def drive(address, tasks, workers=1, env=None):
    command = [sys.executable, "-c", DRIVER, address, tasks, str(workers)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=env)


def test_a_lost_node_loses_no_task():
    with two_nodes() as cluster, drive(cluster.address, "range(60)", 2, cluster.env) as driver:
        lines, workers = [], set()
        for line in driver.stdout:
            lines.append(line.split())
            if len(workers) < 2:
                workers.add(lines[-1][2])
                if len(workers) == 2:
                    cluster.kill_second()
    assert len(workers) == 2
    assert sorted((int(a), int(b)) for a, b, *_ in lines) == [(n, n * n) for n in range(60)]


def test_local_workers_keep_the_home_folder_see_no_gpu_and_pass_errors_on(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    with drive("local", "[1, 2, 3, 4, 5, 6] * (os.cpu_count() or 1) + [-1]") as driver:
        first, *_, last = driver.stdout.read().splitlines()
    assert first.endswith(f"'' {tmp_path}")
    assert last == "refused: negative"
