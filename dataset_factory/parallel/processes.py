"""Spreading tasks over this machine's cores, for work that holds the GIL."""

import os
import signal
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, as_completed
from contextlib import suppress
from functools import cache, partial
from multiprocessing.connection import Connection, Pipe
from typing import Any, TypeVar

from loky import BrokenProcessPool, ProcessPoolExecutor, cpu_count
from loky.process_executor import ShutdownExecutorError

from ..schemas.errors import DatasetFactoryError
from .machine import thread_limits

T = TypeVar("T")
R = TypeVar("R")

#: In a worker: gives the function that it applies.
_function: Callable[[], Callable[[Any], Any]]


def spread_locally(
    start: Callable[[], Callable[[T], R]], tasks: Sequence[T], workers: int
) -> Iterator[tuple[T, R]]:
    """Yield (task, result) as they finish, as `cluster.spread` does.

    Each worker calls `start` once, and applies what that returns. A lone worker is this process.
    """
    if (workers := min(workers, len(tasks))) <= 1:
        function = start()
        yield from ((task, function(task)) for task in tasks)
        return
    threads = thread_limits(max(cpu_count() // workers, 1))
    lifeline, own_end = Pipe(duplex=False)
    pool = ProcessPoolExecutor(workers, initializer=_begin, initargs=(start, lifeline), env=threads)
    try:
        with warnings.catch_warnings():
            # loky replaces a worker that has grown between tasks, and loses nothing by it.
            warnings.filterwarnings("ignore", "A worker stopped while some jobs")
            futures = {pool.submit(_apply, task): task for task in tasks}
            yield from ((futures[future], future.result()) for future in as_completed(futures))
    except BrokenProcessPool as error:
        raise DatasetFactoryError(
            "A worker process died. If memory is short, use fewer `workers`."
        ) from error
    finally:
        pool.shutdown(kill_workers=True)
        own_end.close()
        lifeline.close()


class Resident:
    """An object that lives in a process of its own, so that its work never holds this one's GIL.

    The process starts with the first call, and again after it has died. Its priority is lowered.
    """

    def __init__(self, make: Callable[[], object]) -> None:
        self._start = partial(_serve, make)
        self._lifeline, self._own_end = Pipe(duplex=False)
        self._lock = threading.Lock()
        self._pool: ProcessPoolExecutor | None = None
        self._last: Future[Any] | None = None

    def call(self, method: str, *arguments: Any) -> Any:
        """Run a method of the object there, and wait for its result."""
        with self._lock:
            if self._own_end.closed:
                raise DatasetFactoryError("The worker process has been stopped.")
            if self._pool is None:
                start = (self._start, self._lifeline)
                keep = {"LOKY_MAX_MEMORY_LEAK_SIZE": "1e15"}  # or loky replaces a worker that grows
                self._pool = ProcessPoolExecutor(1, initializer=_begin, initargs=start, env=keep)
            pool = self._pool
        try:
            self._last = call = pool.submit(_apply, (method, arguments))
            return call.result()
        except (BrokenProcessPool, ShutdownExecutorError) as error:
            self._pool = None
            raise DatasetFactoryError("A worker process died. Memory may be short.") from error

    def close(self) -> None:
        """End the process. It is killed only if it is at work, since it then can't clean up."""
        with self._lock:
            if self._pool is not None:
                self._pool.shutdown(kill_workers=not (self._last and self._last.done()))
            self._own_end.close()
            self._lifeline.close()


def _serve(make: Callable[[], object]) -> Callable[[tuple[str, tuple[Any, ...]]], Any]:
    if hasattr(os, "nice"):
        os.nice(3)
    served = make()
    return lambda call: getattr(served, call[0])(*call[1])


def _begin(start: Callable[[], Callable[[Any], Any]], lifeline: Connection) -> None:
    """`start` waits for the first task, so that its errors reach the caller."""
    global _function
    _function = cache(start)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent hears Ctrl-C, and ends its workers
    threading.Thread(target=_end_with, args=(lifeline,), daemon=True).start()


def _apply(task: Any) -> Any:
    return _function()(task)


def _end_with(lifeline: Connection) -> None:
    """The pipe closes when the parent dies. On Windows, the parent's id would stay as it was."""
    with suppress(EOFError, OSError):
        lifeline.recv()
    os._exit(1)
