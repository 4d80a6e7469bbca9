"""`generate`: render a dataset, resuming or growing whatever an earlier run left."""

import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any, cast

import pyarrow as pa

from ..annotators.noise import check_rate
from ..editing import claimed, commit
from ..folder import Editor, Folder, FolderLike, transaction
from ..folder.edits.rows import append_rows
from ..folder.edits.step import Step
from ..folder.layout import absolute
from ..parallel.machine import check_workers
from ..parallel.progress import note
from ..render.qualities import QUALITIES
from ..render.scene.files import content_of, plain_name
from ..render.scene.recipe import Recipe
from ..render.worker.pool import render_locally
from ..render.worker.renderer import check_device
from ..schemas.columns import arrow_schema
from ..schemas.errors import listing
from ..schemas.manifest import ASSETS, DEFAULT, SPLITS, Provenance
from ..schemas.remake import remake_command
from ..schemas.result import Result, lines, text_table
from ..schemas.versions import versions
from ..sources.alpha_clevr.design import Design
from ..sources.alpha_clevr.journal import Journal, open_journal
from ..sources.alpha_clevr.options import (
    continued,
    design_of,
    earlier_sizes,
    frame_of,
    passes_of,
    require_same,
)
from ..sources.alpha_clevr.recipes import load_recipe
from ..sources.alpha_clevr.rendering import lacking_tasks, render_on_ray, save_renders
from ..sources.alpha_clevr.rows import RowMaker
from .noise import NoiseResult, noise

_BATCH_ROWS = 100


@dataclass(frozen=True)
class GenerateResult(Result):
    """The rendered dataset, with the number of images in each of its `splits`.

    `rendered` and `seconds` count only this call. `devices` lists all that rendered any image.
    """

    path: str
    classes: int
    splits: dict[str, int]
    rendered: int
    seconds: float
    devices: tuple[str, ...]
    noise: tuple[NoiseResult, ...]

    def describe(self) -> str:
        rates = {"default": None} | {added.config: added.realised_walr for added in self.noise}
        rows = [(name, *self.splits.values(), rate) for name, rate in rates.items()]
        devices = " and ".join(self.devices)
        done = f"Rendered {self.rendered:,} images on {devices} in {self.seconds:,.0f} s."
        return lines(
            text_table(["config", *self.splits, "realised WALR"], rows),
            "",
            done if self.rendered else "All images were rendered already.",
        )


def generate(
    path: FolderLike,
    *,
    classes: int | str | Path | None = None,
    images_per_class: int = 30,
    walr: float | Iterable[float] = (),
    seed: int = 0,
    quality: str = "standard",
    size: str | tuple[int, int] = "320x240",
    recipe: str | Path | Recipe | None = None,
    passes: str | Iterable[str] = (),
    grown_from: Iterable[int] = (),
    workers: int | None = None,
    device: str = "auto",
    ray: str | None = None,
    python: str | Path | None = None,
) -> GenerateResult:
    """Render α-CLEVR, or another recipe.

    The same command resumes a run that was stopped. On a finished folder it adds the images and
    noise rates that are missing, and existing rows keep their splits. Either way, the other options
    must be those that the folder was begun with.

    Args:
        path: A new or empty folder, or one that this function began.
        classes: A number, by default the recipe's, or the ZSLA authors' att_splits.mat.
        images_per_class: In a seen class, a fifth of them go to `test_seen`.
        walr: For each rate, a config with that share of wrong training labels is added.
        seed: Decides the classes and the scenes.
        quality: "draft", "standard", "high" or "clevr".
        size: "WIDTHxHEIGHT" or (width, height), in pixels.
        recipe: "alpha-clevr", "patterns", "toys", a `Recipe`, a recipe file, or the folder of a
            rendered dataset, whose recipe, meshes and floors are used.
        passes: Further columns: "depth", "normal" or both.
        grown_from: Gives a new folder the splits of one that grew from these numbers of images
            per class.
        workers: Blender processes. By default one per core, as memory allows.
        device: "auto", "cpu", "optix", "cuda", "hip", "metal" or "oneapi".
        ray: The address of a Ray cluster to render on, or "local".
        python: The interpreter for Blender. By default this one, or one that is set up for it.

    Command (Make a dataset):
        dataset-factory generate DIR

    Example:
        >>> generate("toys", recipe="toys", images_per_class=10, passes=["depth"]).splits
        {'train': 600, 'test_seen': 150, 'test_unseen': 250}
    """
    began, root = time.monotonic(), absolute(path)
    rates = [check_rate(rate) for rate in (walr if isinstance(walr, Iterable) else [walr])]
    check_device(device)
    check_workers(workers, ray)
    design = design_of(
        classes, images_per_class, seed, frame_of(size, quality), load_recipe(recipe)
    )
    design = replace(design, passes=passes_of(passes), grown_from=earlier_sizes(grown_from, design))
    rendered = 0
    with claimed(root), open_journal(root) as journal:
        finished = Folder.open(root) if transaction.is_dataset(root) else None
        design, first = continued(finished, design, path) if finished else (design, 0)
        if first < design.images_per_class:
            if journal.begun:
                require_same(journal.begun, design, path, "an unfinished dataset")
            tasks, count = lacking_tasks(design, first, journal)
            if ray:
                results = render_on_ray(tasks, design, ray, device, python)
            else:
                results = render_locally(tasks, count, design.frame, device, workers, python)
            rendered = save_renders(
                results, count, len(design.classes) * design.images_per_class, journal
            )
            editor = Editor(root, finished.manifest if finished else design.manifest())
            _write(editor, design, first, journal)
            journal.places.clear()
        elif all(index < first for _, index in journal.places):
            journal.places.clear()  # a stop came between the commit and its removal
        config = Folder.open(root).manifest.config(DEFAULT)
    noisy = tuple(noise(root, rate) for rate in dict.fromkeys(rates))
    if rendered and (stale := Folder.open(root).manifest.stale_configs):
        note(f"These lack the new rows until `dataset-factory refresh DIR`: {listing(stale)}.")
    devices = tuple(cast(list[str], config.provenance.settings.get("devices", [])))
    seconds = time.monotonic() - began
    return GenerateResult(
        str(path), len(design.classes), config.rows, rendered, seconds, devices, noisy
    )


def _write(editor: Editor, design: Design, first: int, journal: Journal) -> None:
    """Commit the images from the index `first` on: as a new dataset, or as an edit that adds."""
    columns_of, ids, devices, releases = RowMaker(design.recipe), [], set(), set()

    def row(label: int, index: int) -> dict[str, Any]:
        rendered = journal.get((label, index))
        devices.add(rendered.device)
        releases.add(rendered.version)
        ids.append(f"{label:04}-{index:04}")
        return {"id": ids[-1], "label": label, **columns_of(rendered)}

    def tables() -> Iterator[tuple[str, pa.Table]]:
        for split in SPLITS:
            keys = design.keys(split, first)
            while rows := [row(*key) for key in islice(keys, _BATCH_ROWS)]:
                yield split, pa.Table.from_pylist(rows, arrow_schema(rows[0]))

    if step := Step(editor) if first else None:
        earlier = editor.manifest.config(DEFAULT).provenance
        devices.update(cast(list[str], earlier.settings.get("devices", [])))
        releases.update(filter(None, earlier.versions.get("bpy", "").split(", ")))
        append_rows(editor, tables())
    else:
        editor.add_config(DEFAULT, tables(), _provenance(design, devices, releases))
    config = editor.manifest.config(DEFAULT)
    editor.put_config(DEFAULT, config.replace(provenance=_provenance(design, devices, releases)))
    files = {
        n: editor.add_file(ASSETS, plain_name(n), content_of(n)) for n in design.recipe.files()
    }
    editor.manifest = editor.manifest.replace(source=design.manifest().source, source_files=files)
    if step:
        step.added = tuple(ids)
        summary = f"Grew from {first:,} to {design.images_per_class:,} images per class"
        step.finish("add", summary, rows=len(ids))
    commit(editor)


def _provenance(design: Design, devices: set[str], releases: set[str]) -> Provenance:
    name = design.recipe_name
    command = remake_command(
        generate,
        "DIR",
        classes=Path() if design.from_file else len(design.classes),
        images_per_class=design.images_per_class,
        walr=(),
        seed=design.seed,
        quality=design.frame.quality,
        size=f"{design.frame.width}x{design.frame.height}",
        recipe=None if name == "alpha-clevr" else name or Path(),
        passes=design.passes,
        grown_from=design.grown_from,
        python=None,
    )
    return Provenance(
        kind="source",
        description="Exact labels, taken from the scenes that were rendered.",
        command=command,
        seed=design.seed,
        settings={
            "devices": [*sorted(devices)],
            "render": QUALITIES[design.frame.quality].model_dump(),
        },
        versions=versions("pillow") | {"bpy": ", ".join(sorted(releases))},
    )
