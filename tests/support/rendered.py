"""The small α-CLEVR that the tests of `generate` share."""

import io
import subprocess
import sys
import time
from contextlib import suppress

import numpy as np
import psutil
from PIL import Image

from dataset_factory import Folder
from dataset_factory.render.scene.sampling import Subject

SMALL = {"classes": 8, "images_per_class": 5, "quality": "draft", "size": "64x48"}
OPTIONS = [word for k, v in SMALL.items() for word in (f"--{k.replace('_', '-')}", str(v))]


def rows(root):
    return [row for _, table in Folder.open(root).batches() for row in table.to_pylist()]


def journal(root):
    return root / ".dataset-factory/renders/journal"


def saved_renders(root):
    lines = journal(root).read_bytes().split(b"\n")[:-1] if journal(root).exists() else []
    return sum(b'{"scene"' in line for line in lines)


def pixels(png):
    return np.asarray(Image.open(io.BytesIO(png))).astype(float)


def bricks(*pairs):
    """The subjects of a scene, from (colour, shape)."""
    return [Subject(shape, ({"color": color},)) for color, shape in pairs]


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
    wait_until(lambda: saved_renders(root), process)
    return process
