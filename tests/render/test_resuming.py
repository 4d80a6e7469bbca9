"""However a run is split or stopped, it ends with the same rows."""

import os
import signal
import sys
from contextlib import suppress
from unittest.mock import Mock

import psutil
import pytest

from dataset_factory import DatasetFactoryError, generate
from support import cli
from support.ray_cluster import two_nodes
from support.rendered import (
    OPTIONS,
    SMALL,
    has_ended,
    journal,
    launch,
    rows,
    saved_renders,
    start_generating,
    wait_until,
)

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="uses POSIX signals and limits")


def assert_resumes(root, rendered):
    saved = saved_renders(root)
    assert 0 < saved < 40
    assert generate(root, **SMALL, workers=2, device="cpu").rendered == 40 - saved
    assert rows(root) == rows(rendered)


@pytest.mark.parametrize("stop", ["SIGINT", "SIGKILL"])
def test_a_stopped_run_resumes(rendered, tmp_path, stop):
    root = tmp_path / "out"
    process = start_generating(root, "--workers", "1", start_new_session=True)
    workers = psutil.Process(process.pid).children()
    os.killpg(process.pid, getattr(signal, stop))
    _, errors = process.communicate()
    assert process.returncode and "Traceback" not in errors
    assert workers and all(map(has_ended, workers))
    with pytest.raises(DatasetFactoryError, match=r"unfinished.*`seed` is 0 there"):
        generate(root, **SMALL, seed=1)
    assert_resumes(root, rendered)


def test_damaged_renders_are_made_again(rendered, tmp_path, monkeypatch):
    root = tmp_path / "out"
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(
            "dataset_factory.operations.generate._write", Mock(side_effect=KeyboardInterrupt)
        )
        generate(root, **SMALL, workers=1)
    lines = journal(root).read_bytes().splitlines(keepends=True)
    start = lines[3].index(b'"image":"') + 200
    lines[3] = lines[3][:start] + b"AAAAAAAA" + lines[3][start + 8 :]  # still JSON and base64
    lines[5] = lines[5].replace(b'"color":"', b'"color":"x', 1)
    lines[7] = lines[7].replace(b" 1-1 ", b" 1-2 ")
    lines[9] = bytes(len(lines[9]))  # which also spoils the next
    lines[-1] = lines[-1][:-9]
    journal(root).write_bytes(b"".join(lines))
    assert generate(root, **SMALL, workers=1).rendered == 6
    assert rows(root) == rows(rendered)


def test_a_journal_of_nothing_but_damage_is_replaced(tmp_path):
    journal(tmp_path).parent.mkdir(parents=True)
    journal(tmp_path).write_bytes(bytes(range(256)) * 9)
    (mine := journal(tmp_path).with_name("notes.txt")).write_text("mine")
    assert generate(tmp_path, **SMALL | {"classes": 1, "images_per_class": 1}).rendered == 1
    assert list(mine.parent.iterdir()) == [mine]


def test_a_crashed_worker_is_replaced(rendered, tmp_path):
    process = start_generating(tmp_path / "out", "--workers", "1", "--device", "cpu")
    (worker,) = psutil.Process(process.pid).children()
    worker.kill()
    _, errors = process.communicate()
    assert process.returncode == 0, errors
    assert rows(tmp_path / "out") == rows(rendered)


def test_a_full_disk_loses_no_saved_render(rendered, tmp_path):
    import resource

    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    done = cli("generate", tmp_path / "out", *OPTIONS, ok=False, preexec_fn=limit_files)
    assert "free some space" in done.stderr
    assert_resumes(tmp_path / "out", rendered)


def test_two_ray_nodes_make_the_same_rows_though_one_is_killed(rendered, tmp_path):
    """Each node's Blender is paused as it appears, so the second is sure to die with a task."""
    root, paused = tmp_path / "out", {}

    def both_hold_a_task():
        for node in {0, 1} - paused.keys():
            for blender in cluster.running(node, "worker.child"):
                blender.suspend()
                paused[node] = blender
        return all(node in paused and cluster.running(node, "_Worker.apply") for node in (0, 1))

    with two_nodes() as cluster:
        process = launch(root, "--ray", cluster.address, env=cluster.env)
        try:
            wait_until(both_hold_a_task, process)
            paused[0].resume()
            wait_until(lambda: saved_renders(root), process)
            cluster.kill_second()
            _, errors = process.communicate()
        finally:
            for blender in paused.values():
                with suppress(psutil.NoSuchProcess):
                    blender.kill()
    assert process.returncode == 0, errors
    assert "A Ray worker was lost" in errors
    assert rows(root) == rows(rendered)
