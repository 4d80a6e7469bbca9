"""Spreading tasks over a Ray cluster. Tasks and results travel by Ray, not through files."""

import os
import sys
import tempfile
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, redirect_stdout
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Generic, TypeVar

from ..schemas.errors import DatasetFactoryError
from ..schemas.versions import installed
from .progress import note

T = TypeVar("T")
R = TypeVar("R")

_HOME = ("HOME", "USERPROFILE")
MAX_ATTEMPTS = 5
#: How long to wait for a worker while none is alive: a busy or autoscaling cluster needs time.
PATIENCE_SECONDS = 900


def spread(
    address: str,
    start: Callable[[], Callable[[T], R]],
    tasks: Iterable[T],
    *,
    cpus: float = 1,
    gpus: float = 0,
) -> Iterator[tuple[T, R]]:
    """Yield (task, result) as they finish, on as many workers as the cluster has room for.

    Each worker calls `start` once, and applies what that returns to its tasks. `address` is a
    Ray address, or "local" for a cluster on this machine. A lost worker's task is done again.
    """
    require_ray()
    with _connected(address) as ray:
        environment = {name: os.environ.get(name) for name in _HOME if address == "local"}
        if not gpus:  # Ray leaves a node's GPUs visible to a worker that asks for none.
            environment["CUDA_VISIBLE_DEVICES"] = ""
        actor = ray.remote(num_cpus=cpus, num_gpus=gpus)(_Worker)
        pool: _Pool[T, R] = _Pool(
            ray,
            lambda: actor.remote(environment),
            ray.put(start),
            {"CPU": cpus, "GPU": gpus},
            iter(tasks),
        )
        try:
            yield from pool.run()
        finally:
            pool.close()


def require_ray() -> None:
    if find_spec("ray") is None:
        raise DatasetFactoryError('`ray` needs Ray. In the checkout: pip install ".[ray]"')


@contextmanager
def private_ray_settings() -> Iterator[dict[str, str]]:
    """The environment in which to import Ray and start a cluster that talks to nobody else.

    Left alone, Ray listens on the network, reports that it was started, and asks cloud metadata
    services where it runs, unless it finds a cluster file in the home folder.
    """
    with tempfile.TemporaryDirectory() as home:
        (Path(home) / "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
        yield {
            **dict.fromkeys(_HOME, home),
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_USAGE_STATS_REPORT_URL": "",
        }


@contextmanager
def _connected(address: str) -> Iterator[Any]:
    """Ray, connected. A program that has connected already keeps its connection."""
    with redirect_stdout(sys.stderr), ExitStack() as stack:  # Ray prints news of lost nodes
        settings = stack.enter_context(private_ray_settings()) if address == "local" else {}
        before = {name: os.environ.get(name) for name in settings}
        _set_environment(settings)
        try:
            import ray

            if not ray.is_initialized():
                options: dict[str, Any] = {"include_dashboard": False} if settings else {}
                ray.init(address, logging_level="ERROR", log_to_driver=False, **options)
                stack.callback(ray.shutdown)
        except Exception as error:  # Ray raises a bare one when a busy node is slow to start.
            raise DatasetFactoryError(f"Can't use a Ray cluster at {address}: {error}") from error
        finally:
            _set_environment(before)
        yield ray


def _set_environment(values: Mapping[str, str | None]) -> None:
    for name, value in values.items():
        if value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value


class _Worker:
    """The Ray actor."""

    def __init__(self, environment: Mapping[str, str | None]) -> None:
        _set_environment(environment)

    def start(self, start: Callable[[], Callable[[Any], Any]], version: str | None) -> None:
        if (own := installed("dataset-factory")) != version:
            raise DatasetFactoryError(
                f"A node has dataset-factory {own}, not {version}. Install the same on all nodes."
            )
        self._apply = start()

    def apply(self, task: Any) -> Any:
        return self._apply(task)


@dataclass
class _Attempt(Generic[T]):
    task: T
    failures: int = 0


@dataclass
class _Pool(Generic[T, R]):
    """Hands tasks to Ray workers, but only to those that have started.

    Ray's own retries bind a task to its worker, which may wait for ever for a node.
    """

    ray: Any
    new_worker: Callable[[], Any]
    #: In the object store, so that a node's workers share one copy of the arrays that it holds.
    start: Any
    needs: dict[str, float]
    fresh: Iterator[T]
    queued: deque[_Attempt[T]] = field(default_factory=deque)
    idle: list[Any] = field(default_factory=list)
    #: Each call under way, with its worker and its task. A worker that is starting has no task.
    calls: dict[Any, tuple[Any, _Attempt[T] | None]] = field(default_factory=dict)
    failed_starts: int = 0

    def run(self) -> Iterator[tuple[T, R]]:
        last_work = time.monotonic()
        while self._has_queued() or self._working():
            self._hand_out()
            done, _ = self.ray.wait(list(self.calls), timeout=5)
            for call in done:
                yield from self._collect(call)
            if done or self._working():
                last_work = time.monotonic()
            elif time.monotonic() - last_work > PATIENCE_SECONDS:
                raise DatasetFactoryError(f"The Ray cluster has no node with {self.needs} free.")

    def close(self) -> None:
        for worker in [*self.idle, *(worker for worker, _ in self.calls.values())]:
            self.ray.kill(worker)

    def _working(self) -> bool:
        return any(attempt for _, attempt in self.calls.values())

    def _has_queued(self, count: int = 1) -> bool:
        while len(self.queued) < count:
            try:
                self.queued.append(_Attempt(next(self.fresh)))
            except StopIteration:
                return False
        return True

    def _hand_out(self) -> None:
        while self.idle and self._has_queued():
            worker, attempt = self.idle.pop(), self.queued.popleft()
            self.calls[worker.apply.remote(attempt.task)] = (worker, attempt)
        starting = sum(attempt is None for _, attempt in self.calls.values())
        for extra in range(1, self._room() - len(self.calls) - len(self.idle) + 1):
            if not self._has_queued(starting + extra):
                break
            worker = self.new_worker()
            call = worker.start.remote(self.start, installed("dataset-factory"))
            self.calls[call] = (worker, None)

    def _room(self) -> int:
        """How many workers fit. At least one is asked for, which wakes an autoscaler."""
        nodes = [node["Resources"] for node in self.ray.nodes() if node["Alive"]]
        needs = {kind: amount for kind, amount in self.needs.items() if amount}
        return max(1, sum(min(int(n.get(k, 0) / a) for k, a in needs.items()) for n in nodes))

    def _collect(self, call: Any) -> Iterator[tuple[T, R]]:
        worker, attempt = self.calls.pop(call)
        try:
            result = self.ray.get(call)
        except self.ray.exceptions.RayTaskError as error:
            raise error.cause from error
        except self.ray.exceptions.RayError as error:
            self.ray.kill(worker)
            self._lost(attempt, error)
            return
        self.idle.append(worker)
        if attempt:
            self.failed_starts = 0
            yield attempt.task, result

    def _lost(self, attempt: _Attempt[T] | None, error: Exception) -> None:
        if attempt:
            attempt.failures += 1
            self.queued.appendleft(attempt)
            note("A Ray worker was lost. Its work is done again.")
        else:
            self.failed_starts += 1
        if (
            max(attempt.failures if attempt else 0, self.failed_starts / self._room())
            >= MAX_ATTEMPTS
        ):
            raise DatasetFactoryError(
                f"Ray workers keep dying. Is dataset-factory installed on every node? {error}"
            ) from error
