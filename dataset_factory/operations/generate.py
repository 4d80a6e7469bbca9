"""`generate`: render a dataset, resuming or growing whatever an earlier run left."""

import re
import time
from collections.abc import Generator, Iterable, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice, pairwise, product
from pathlib import Path
from typing import Any, cast, get_args

import pyarrow as pa

from ..annotators.noise import check_rate
from ..editing import claimed, commit
from ..folder import Editor, Folder, FolderLike, transaction
from ..folder.edits.rows import append_rows
from ..folder.edits.step import Step
from ..folder.layout import absolute
from ..parallel.cluster import spread
from ..parallel.machine import check_workers
from ..parallel.progress import bar, note
from ..render.messages import Rendered, SampleTask
from ..render.qualities import QUALITIES
from ..render.scene.classes import design_classes
from ..render.scene.description import MAX_SIDE, MIN_SIDE, QualityName
from ..render.scene.files import content_of, plain_name, restore
from ..render.scene.masks import Pass
from ..render.scene.recipe import Recipe
from ..render.scene.sampling import Frame
from ..render.worker.pool import WORKERS_PER_GPU, render_locally
from ..render.worker.renderer import Renderer, check_device
from ..schemas.columns import arrow_schema
from ..schemas.errors import DatasetFactoryError, check_choice, check_seed, listing
from ..schemas.manifest import ASSETS, DEFAULT, SPLITS, Manifest, Provenance
from ..schemas.remake import remake_command
from ..schemas.result import Result, lines, text_table
from ..schemas.versions import versions
from ..sources.alpha_clevr.design import Design, differences, read_classes
from ..sources.alpha_clevr.journal import Journal, open_journal
from ..sources.alpha_clevr.recipes import load_recipe
from ..sources.alpha_clevr.rows import RowMaker
from ..sources.alpha_clevr.trials import try_scenes
from .noise import NoiseResult, noise

MAX_IMAGES = 1_000_000
MAX_ASPECT = 4
_BATCH_ROWS = 100


@dataclass(frozen=True)
class GenerateResult(Result):
    """`rendered` and `seconds` count this call alone. `devices` are all that rendered an image."""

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
    """Render α-CLEVR, or another recipe, into a dataset folder.

    An unfinished folder is resumed. A finished one gets the images and the rates that it lacks,
    and its rows keep their splits. Both need the other settings that they were begun with.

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
    design = _design(classes, images_per_class, seed, _frame(size, quality), load_recipe(recipe))
    design = replace(design, passes=_passes(passes), grown_from=_growth(grown_from, design))
    rendered = 0
    with claimed(root), open_journal(root) as journal:
        finished = Folder.open(root) if transaction.is_dataset(root) else None
        design, first = _continued(finished, design, path) if finished else (design, 0)
        if first < design.images_per_class:
            if journal.begun:
                _require_same(journal.begun, design, path, "an unfinished dataset")
            tasks, count = _lacking(design, first, journal)
            if ray:
                results = _render_on_ray(tasks, design, ray, device, python)
            else:
                results = render_locally(tasks, count, design.frame, device, workers, python)
            rendered = _save(results, count, len(design.classes) * design.images_per_class, journal)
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


def _frame(size: str | tuple[int, int], quality: str) -> Frame:
    check_choice(quality, QUALITIES, "quality")
    text = size if isinstance(size, str) else "x".join(map(str, size))
    if not (found := re.fullmatch(r"\s*(\d{1,9})\s*[xX×]\s*(\d{1,9})\s*", text)):
        raise DatasetFactoryError(f"A size is WIDTHxHEIGHT, such as 320x240; got {text!r}.")
    short, long = sorted(map(int, found.groups()))
    if short < MIN_SIDE or long > min(MAX_SIDE, MAX_ASPECT * short):
        raise DatasetFactoryError(
            f"Each side of an image must have {MIN_SIDE} to {MAX_SIDE} pixels, and at most "
            f"{MAX_ASPECT} times as many as the other; got {text}."
        )
    return Frame(int(found[1]), int(found[2]), cast(QualityName, quality))


def _design(
    classes: int | str | Path | None, images_per_class: int, seed: int, frame: Frame, recipe: Recipe
) -> Design:
    check_seed(seed)
    text = str(recipe.classes if classes is None else classes)
    if from_file := not re.fullmatch(r"[+-]?\d{1,18}", text):
        records = read_classes(Path(text).expanduser(), recipe)
    else:
        records = design_classes(recipe, int(text), seed)
    if not 1 <= len(records) * images_per_class <= MAX_IMAGES:
        raise DatasetFactoryError(
            f"`images_per_class` must be from 1 to {MAX_IMAGES // len(records):,}, since a dataset "
            f"holds up to {MAX_IMAGES:,} images; got {images_per_class:,}."
        )
    recipe = recipe.changed(classes=len(records))
    return Design(recipe, records, from_file, int(images_per_class), int(seed), frame)


def _passes(names: str | Iterable[str]) -> tuple[Pass, ...]:
    wanted = [names] if isinstance(names, str) else list(names)
    for name in wanted:
        check_choice(name, get_args(Pass), "pass")
    return tuple(name for name in get_args(Pass) if name in wanted)


def _growth(sizes: Iterable[int], design: Design) -> tuple[int, ...]:
    earlier = tuple(map(int, sizes))
    if any(a >= b for a, b in pairwise([0, *earlier, design.images_per_class])):
        raise DatasetFactoryError(
            f"`grown_from` must rise from 1 to below `images_per_class`; got {listing(earlier)}."
        )
    return earlier


def _require_same(found: Manifest, design: Design, path: object, what: str) -> None:
    if changes := differences(found, design.manifest(), path):
        raise DatasetFactoryError(
            f"{path} holds {what} with other settings: {'; '.join(changes)}. Give the same "
            "settings, choose another folder, or delete this one."
        )


def _continued(folder: Folder, design: Design, path: object) -> tuple[Design, int]:
    """The design as it follows on from a finished folder, and that folder's images per class."""
    _require_same(folder.manifest, design, path, "a dataset")
    config = folder.manifest.config(DEFAULT)
    for file in config.files:  # if one is missing or cut short, the folder isn't finished
        folder.path(file)
    settings: dict[str, Any] = folder.manifest.source.settings
    size, earlier = settings["images_per_class"], tuple(settings.get("grown_from", ()))
    if design.images_per_class < size:
        raise DatasetFactoryError(
            f"{path} holds more images: `images_per_class` is {size} there and "
            f"{design.images_per_class} here. Ask for at least as many, or choose another folder."
        )
    if design.images_per_class > size:
        earlier += (size,)
        if len(config.attributes) != len(design.vocabulary.attributes):
            raise DatasetFactoryError(
                f"{path} can't grow, since edits have added attributes to it."
            )
    if design.grown_from not in ((), earlier):
        raise DatasetFactoryError(f"{path} has grown in other steps. Leave out `grown_from`.")
    return replace(design, grown_from=earlier), size


def _lacking(design: Design, first: int, journal: Journal) -> tuple[Iterator[SampleTask], int]:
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


def _save(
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


def _render_on_ray(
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
