"""An ordered map on threads that reads only a little ahead."""

import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice
from typing import TypeVar

from loky import cpu_count

T = TypeVar("T")
R = TypeVar("R")

#: Threads slow down work that takes fewer seconds than this, such as reading a tiny file.
QUICK = 3e-4
#: After so many items on threads, the calling thread tries whether the work is quick.
_BETWEEN_TRIES = 1000


def thread_map(function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """For work that releases the GIL, such as decoding and hashing."""
    workers, items = min(cpu_count(), 8), iter(items)
    waiting: deque[Future[R]] = deque()
    with ThreadPoolExecutor(workers) as pool:
        while True:
            for item in islice(items, _BETWEEN_TRIES):
                waiting.append(pool.submit(function, item))
                if len(waiting) > 2 * workers:
                    yield waiting.popleft().result()
            while waiting:
                yield waiting.popleft().result()
            saved = 10 * QUICK  # so that one slow item among quick ones changes nothing
            for item in items:
                began = time.perf_counter()
                result = function(item)
                saved = min(saved + QUICK - (time.perf_counter() - began), 1000 * QUICK)
                yield result
                if saved < 0:
                    break
            else:
                return
