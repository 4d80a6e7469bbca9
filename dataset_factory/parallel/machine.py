"""How many worker processes this machine has room for."""

import os
from contextlib import suppress
from pathlib import Path

from loky import cpu_count  # knows the limits of containers and of cluster jobs

from ..schemas.errors import DatasetFactoryError, check_range

MAX_WORKERS = 512
#: Where the size of the memory is not known, as on Windows.
ASSUMED_MEMORY = 8 << 30


def check_workers(workers: int | None, ray: str | None = None) -> None:
    if workers is not None:
        check_range(workers, 1, MAX_WORKERS, "`workers`")
    if workers and ray:
        raise DatasetFactoryError("`ray` uses all that the cluster has free. Leave out `workers`.")


def thread_limits(threads: int) -> dict[str, str]:
    """The environment in which a worker's numerical libraries start this many threads."""
    names = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
    return dict.fromkeys(names, str(threads))


def affordable_workers(bytes_each: int) -> int:
    """One per core, within half of the memory."""
    return min(cpu_count(), max(memory_bytes() // 2 // bytes_each, 1), MAX_WORKERS)


def memory_bytes(system: Path = Path("/")) -> int:
    """The machine's memory, or less where a container or a cluster job has a limit (cgroup v2)."""
    limits = []
    with suppress(AttributeError, ValueError):
        limits.append(os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"))
    with suppress(OSError):
        own = Path((system / "proc/self/cgroup").read_text().rpartition("0::/")[2].strip())
        for group in (own, *own.parents):
            with suppress(OSError, ValueError):  # a group without a limit says "max"
                limits.append(int((system / "sys/fs/cgroup" / group / "memory.max").read_text()))
    return min(limits, default=ASSUMED_MEMORY)
