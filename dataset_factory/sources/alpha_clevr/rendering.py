"""Render the images that the journal lacks, here or on a cluster, and save them in it."""

from collections.abc import Generator, Iterable, Iterator, Mapping
from contextlib import closing
from functools import partial
from itertools import product
from pathlib import Path

from ...parallel.cluster import spread
from ...parallel.progress import bar, note
from ...render.messages import Rendered, SampleTask
from ...render.scene.files import content_of, restore
from ...render.worker.pool import WORKERS_PER_GPU
from ...render.worker.renderer import Renderer
from .design import Design
from .journal import Journal
from .trials import try_scenes


def lacking_tasks(design: Design, first: int, journal: Journal) -> tuple[Iterator[SampleTask], int]:
    """The tasks that the journal has no render for, and their number."""
    labels, indices = range(len(design.classes)), range(first, design.images_per_class)
    saved = sum(index in indices for _, index in journal.places)
    if saved:
        note(f"Resuming: {saved:,} of {len(labels) * len(indices):,} images are rendered.")
    else:
        try_scenes(design)
    journal.begin(design.manifest())
    tasks = (design.task(*key) for key in product(labels, indices) if key not in journal.places)
    return tasks, len(labels) * len(indices) - saved


def save_renders(
    results: Generator[tuple[SampleTask, Rendered], None, None],
    count: int,
    total: int,
    journal: Journal,
) -> int:
    if count:
        with closing(results), bar("Rendering", total, total - count) as advance:
            for task, rendered in results:
                journal.add(task.key[1:], rendered)
                advance(1)
    return count


def render_on_ray(
    tasks: Iterable[SampleTask],
    design: Design,
    address: str,
    device: str,
    python: str | Path | None,
) -> Generator[tuple[SampleTask, Rendered], None, None]:
    """Ray counts no Metal devices, and hides the GPUs from a worker that asked for none."""
    device = "cpu" if device == "auto" else device
    gpus = 0 if device in ("cpu", "metal") else 1 / WORKERS_PER_GPU
    files = {name: content_of(name) for name in design.recipe.files()}
    yield from spread(address, partial(_on_a_node, files, device, python), tasks, gpus=gpus)


def _on_a_node(files: Mapping[str, bytes], device: str, python: str | Path | None) -> Renderer:
    restore(files)
    return Renderer(device, threads=1, python=python)
