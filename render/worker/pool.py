"""Rendering on all of this machine's cores or GPUs."""

from collections.abc import Generator, Iterable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack
from itertools import islice
from pathlib import Path
from queue import SimpleQueue

from loky import cpu_count

from ...parallel.machine import affordable_workers
from ..messages import Rendered, SampleTask
from ..scene.sampling import Frame
from .renderer import Renderer

#: An image is many small renders and a denoising on the CPU, so one worker leaves a GPU idle.
WORKERS_PER_GPU = 4
_WORKER_BYTES, _PIXEL_BYTES = 450 << 20, 350


def render_locally(
    tasks: Iterable[SampleTask],
    count: int,
    frame: Frame,
    device: str,
    workers: int | None,
    python: str | Path | None,
) -> Generator[tuple[SampleTask, Rendered], None, None]:
    """Yield each of the `count` tasks with its image, as they finish."""
    cores = cpu_count()
    wanted = min(workers or _default_workers(cores, frame), count)
    threads = max(cores // wanted, 1)
    with ExitStack() as stack:
        executor = stack.enter_context(ThreadPoolExecutor(wanted))
        idle: SimpleQueue[Renderer] = SimpleQueue()
        first = stack.enter_context(Renderer(device, threads, python=python))
        if device != "cpu" and not workers and first.blender.device != "cpu":
            wanted = min(wanted, WORKERS_PER_GPU * len(first.blender.devices[first.blender.device]))
        idle.put(first)
        for slot in range(1, wanted):
            idle.put(stack.enter_context(Renderer(device, threads, slot, python=python)))

        def render(task: SampleTask) -> tuple[SampleTask, Rendered]:
            renderer = idle.get()
            try:
                return task, renderer(task)
            finally:
                idle.put(renderer)

        waiting = iter(tasks)
        running: set[Future[tuple[SampleTask, Rendered]]] = set()
        while running := running | {
            executor.submit(render, task) for task in islice(waiting, 2 * wanted - len(running))
        }:
            done, running = wait(running, return_when=FIRST_COMPLETED)
            yield from (future.result() for future in done)


def _default_workers(cores: int, frame: Frame) -> int:
    """A process per core, but CLEVR's long renders share all cores."""
    if frame.quality == "clevr":
        return -(-cores // 16)
    return affordable_workers(_WORKER_BYTES + _PIXEL_BYTES * frame.width * frame.height)
