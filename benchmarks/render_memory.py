"""Peak and current memory of each process of a command, over the whole run.

python benchmarks/render_memory.py dataset-factory generate DIR --quality draft
"""

import sys
import time
from collections import defaultdict
from contextlib import suppress

import numpy as np
import psutil


def watch(command: list[str]) -> tuple[int, dict[int, list[float]]]:
    """The exit status, and each process's resident megabytes four times a second."""
    main, series = psutil.Popen(command), defaultdict(list)
    while main.poll() is None:
        with suppress(psutil.Error):
            for process in [main, *main.children(recursive=True)]:
                series[process.pid].append(process.memory_info().rss / 1e6)
        time.sleep(0.25)
    return main.returncode, series


if __name__ == "__main__":
    status, series = watch(sys.argv[1:])
    print("process    peak MB  median MB in each fifth of its life")
    for number, sizes in enumerate(s for s in series.values() if len(s) >= 5):
        fifths = " ".join(f"{np.median(part):5.0f}" for part in np.array_split(sizes, 5))
        print(f"{f'worker {number}' if number else 'main':10} {max(sizes):7.0f}  {fifths}")
    sys.exit(status)
