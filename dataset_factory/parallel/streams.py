"""Share PyTorch's threads among several small batches."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import torch

T = TypeVar("T")
R = TypeVar("R")

#: More batches than this at once would wait for Python's lock.
_MOST_STREAMS = 16


def stream_count() -> int:
    """The most batches that `side_by_side` runs at once."""
    return min(torch.get_num_threads(), _MOST_STREAMS)


def side_by_side(run: Callable[[T], R], batches: Sequence[T]) -> list[R]:
    """The result for each batch. Use it where much of a batch's work takes only one thread."""
    threads, streams = torch.get_num_threads(), min(stream_count(), len(batches))
    if streams < 2:
        return list(map(run, batches))
    try:
        with ThreadPoolExecutor(streams, "", torch.set_num_threads, (threads // streams,)) as pool:
            return list(pool.map(run, batches))
    finally:
        torch.set_num_threads(threads)
