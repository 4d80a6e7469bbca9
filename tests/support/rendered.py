"""The small α-CLEVR that the tests of `generate` share."""

import sqlite3
import subprocess
import sys
import time
from contextlib import closing, suppress

import psutil

from dataset_factory import Folder

SMALL = {"classes": 8, "images_per_class": 5, "quality": "draft", "size": "64x48"}
OPTIONS = [word for k, v in SMALL.items() for word in (f"--{k.replace('_', '-')}", str(v))]


def rows(root):
    return [row for _, table in Folder.open(root).batches() for row in table.to_pylist()]


def journal(root):
    return root / ".dataset-factory/renders/journal.sqlite"


def saved_renders(root):
    with closing(sqlite3.connect(journal(root))) as database:
        return database.execute("SELECT count(*) FROM pictures").fetchone()[0]


def launch(root, *options, **popen):
    command = [sys.executable, "-m", "dataset_factory", "generate", root, *OPTIONS, *options]
    pipe = subprocess.PIPE
    return subprocess.Popen(command, stdout=pipe, stderr=pipe, text=True, **popen)


def wait_until(condition, process):
    while not condition():
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.01)


def has_ended(process):
    """Waits for it. An orphan may stay a zombie, where nothing reaps those."""
    deadline = time.monotonic() + 60
    with suppress(psutil.NoSuchProcess):
        while process.status() != psutil.STATUS_ZOMBIE:
            if time.monotonic() > deadline:
                return False
            time.sleep(0.02)
    return True


def start_generating(root, *options, **popen):
    """The real command, once its first picture is safe on disk."""
    process = launch(root, *options, **popen)
    wait_until(lambda: has_a_picture(root), process)
    return process


def has_a_picture(root):
    """The writer locks the database. Its rollback file has no header between transactions."""
    path = journal(root)
    rollback = path.with_name(f"{path.name}-journal")
    try:
        return b'{"scene"' in path.read_bytes() and not any(rollback.read_bytes()[:8])
    except FileNotFoundError:
        return False
