"""Time and memory of a command, for the benchmarks beside this file."""

import subprocess
import sys
from typing import NamedTuple

COMMAND = [sys.executable, "-m", "dataset_factory"]
#: A child's peak memory starts from its parent's, so a small process stands between.
_LAUNCHER = """
import resource, subprocess, sys, time
began = time.perf_counter()
status = subprocess.call(sys.argv[1:], stdout=sys.stderr)
print(time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
sys.exit(status)
"""


class Cost(NamedTuple):
    seconds: float
    peak_mb: float


def measure(*arguments: object) -> Cost:
    """Run `dataset-factory` in a fresh process, which must succeed."""
    command = [sys.executable, "-c", _LAUNCHER, *COMMAND, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{arguments} failed:\n{done.stderr}")
    seconds, peak = map(float, done.stdout.split())
    return Cost(seconds, peak * (1 if sys.platform == "darwin" else 1024) / 1e6)


def show(what: str, *arguments: object) -> None:
    """Measure a command, and print its cost."""
    cost = measure(*arguments)
    print(f"{what:<52}{cost.seconds:7.1f} s{cost.peak_mb:7.0f} MB", flush=True)
