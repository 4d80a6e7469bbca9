"""Time and memory of a command, for the benchmarks beside this file."""

import os
import subprocess
import sys
import tempfile
import time
from typing import NamedTuple

COMMAND = [sys.executable, "-m", "dataset_factory"]


class Cost(NamedTuple):
    seconds: float
    peak_mb: float


def measure(*arguments: object) -> Cost:
    """Run `dataset-factory` in a fresh process, which must succeed."""
    began = time.perf_counter()
    with tempfile.TemporaryFile("w+") as log:
        process = subprocess.Popen([*COMMAND, *map(str, arguments)], stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = status
        if status:
            log.seek(0)
            sys.exit(f"{arguments} failed:\n{log.read()}")
    unit = 1 if sys.platform == "darwin" else 1024
    return Cost(time.perf_counter() - began, usage.ru_maxrss * unit / 1e6)
