"""`generate`: render α-CLEVR, resuming whatever an earlier run left."""

import re
import time
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, cast

import pyarrow as pa

from ..annotators.noise import check_rate
from ..folder import Editor, Folder, transaction
from ..pages.editing import claimed, commit
from ..parallel.cluster import spread
from ..parallel.machine import check_workers
from ..parallel.progress import bar, note
from ..render.messages import Picture, Shot
from ..render.qualities import QUALITIES
from ..render.scene.classes import design_classes
from ..render.scene.description import MAX_SIDE, MIN_SIDE, QualityName
from ..render.scene.recipe import Recipe
from ..render.scene.sampling import Frame, sample_scene
from ..render.worker.pool import WORKERS_PER_GPU, render_locally
from ..render.worker.renderer import Renderer, check_device
from ..schemas.columns import arrow_schema
from ..schemas.errors import DatasetFactoryError, check_choice, check_seed
from ..schemas.manifest import DEFAULT, SPLITS, Config, Manifest, Provenance
from ..schemas.versions import versions
from ..sources.alpha_clevr.design import KIND, Design, differences, read_classes
from ..sources.alpha_clevr.journal import Journal, drop_journal, open_journal
from .noise import NoiseResult, noise

MAX_IMAGES = 1_000_000
MAX_ASPECT = 4
_BATCH_ROWS = 100


@dataclass(frozen=True)
class GenerateResult:
    """`rendered` and `seconds` count this call alone. `devices` are all that rendered an image."""

    path: str
    classes: int
    splits: dict[str, int]
    rendered: int
    seconds: float
    devices: tuple[str, ...]
    noise: tuple[NoiseResult, ...]


def generate(
    path: str | Path,
    *,
    classes: int | str | Path | None = None,
    images_per_class: int = 30,
    walr: float | Iterable[float] = (),
    seed: int = 0,
    quality: str = "standard",
    size: str | tuple[int, int] = "320x240",
    recipe: str | Path | Recipe | None = None,
    workers: int | None = None,
    device: str = "auto",
    ray: str | None = None,
) -> GenerateResult:
    """Render α-CLEVR into `path`, and add a config with wrong labels for each rate in `walr`.

    `classes` is a number, by default the recipe's 160, or the ZSLA authors' att_splits.mat.
    An unfinished folder is resumed, and a finished one only gets the rates that it lacks.
    Both need the settings that they were begun with.
    """
    began, root = time.monotonic(), Path(path).expanduser()
    rates = [check_rate(rate) for rate in (walr if isinstance(walr, Iterable) else [walr])]
    design = _design(classes, images_per_class, seed, _frame(size, quality), recipe)
    check_device(device)
    check_workers(workers, ray)
    rendered = 0
    with claimed(root):
        if transaction.is_dataset(root):
            _require_same(Folder.open(root).manifest, design, f"{path} holds a dataset")
        else:
            with open_journal(root) as journal:
                begun = journal.begin(design.manifest())
                _require_same(begun, design, f"{path} holds an unfinished dataset")
                rendered = _render(design, journal, workers, device, ray)
                _write(Editor(root, design.manifest()), design, journal)
        drop_journal(root)
        config = _intact_source(Folder.open(root))
    noisy = tuple(noise(root, rate) for rate in dict.fromkeys(rates))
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
    classes: int | str | Path | None,
    images_per_class: int,
    seed: int,
    frame: Frame,
    recipe: str | Path | Recipe | None,
) -> Design:
    check_seed(seed)
    if not isinstance(recipe, Recipe):
        recipe = Recipe() if recipe is None else Recipe.from_file(recipe)
    text = str(recipe.classes if classes is None else classes)
    if from_file := not re.fullmatch(r"[+-]?\d{1,18}", text):
        records = read_classes(Path(text).expanduser(), recipe.vocabulary())
    else:
        records = design_classes(recipe, int(text), seed)
    if not 1 <= len(records) * images_per_class <= MAX_IMAGES:
        raise DatasetFactoryError(
            f"--images-per-class must be from 1 to {MAX_IMAGES // len(records):,}, since a dataset "
            f"holds up to {MAX_IMAGES:,} images; got {images_per_class:,}."
        )
    recipe = recipe.replace(classes=len(records))
    return Design(recipe, records, from_file, int(images_per_class), int(seed), frame)


def _require_same(found: Manifest, design: Design, subject: str) -> None:
    if found.source.kind != KIND:
        raise DatasetFactoryError(f"{subject} that was not rendered. Choose another folder.")
    if changes := differences(found, design.manifest()):
        raise DatasetFactoryError(
            f"{subject} with other settings: {'; '.join(changes)}. Give the same settings, "
            "choose another folder, or delete this one."
        )


def _intact_source(folder: Folder) -> Config:
    """A folder whose files are missing or cut short must not pass for finished."""
    config = folder.manifest.config(DEFAULT)
    for file in config.files:
        folder.path(file)
    return config


def _render(
    design: Design, journal: Journal, workers: int | None, device: str, ray: str | None
) -> int:
    saved = journal.saved(design.images)
    done, count = saved.count(1), saved.count(0)
    if done:
        note(f"Resuming: {done:,} of {design.images:,} images are rendered.")
    else:
        _try_the_fullest_class(design)
    if count:
        shots = (design.shot(number) for number in range(design.images) if not saved[number])
        if ray:
            pictures = _render_on_ray(shots, ray, device)
        else:
            pictures = render_locally(shots, count, design.frame, device, workers)
        with closing(pictures), bar("Rendering", design.images, done) as advance:
            for shot, picture in pictures:
                journal.add(design.number(shot), picture)
                advance(1)
        journal.commit()
    return count


def _try_the_fullest_class(design: Design) -> None:
    """A recipe whose bricks don't fit should fail now, not after an hour."""
    label = max(range(len(design.classes)), key=lambda c: len(design.classes[c].attributes or ()))
    for index in range(min(design.images_per_class, 10)):
        shot = design.shot(label * design.images_per_class + index)
        sample_scene(shot.recipe, shot.kinds, shot.frame, shot.key)


def _render_on_ray(
    shots: Iterable[Shot], address: str, device: str
) -> Generator[tuple[Shot, Picture], None, None]:
    """Ray counts no Metal devices, and hides the GPUs from a worker that asked for none."""
    device = "cpu" if device == "auto" else device
    gpus = 0 if device in ("cpu", "metal") else 1 / WORKERS_PER_GPU
    yield from spread(address, partial(Renderer, device, threads=1), shots, gpus=gpus)


def _write(editor: Editor, design: Design, journal: Journal) -> None:
    used: set[tuple[str, str]] = set()

    def row(number: int) -> dict[str, Any]:
        picture = journal.picture(number)
        used.add((picture.device, picture.version))
        return design.row(number, picture)

    def tables() -> Iterator[tuple[str, pa.Table]]:
        for split in SPLITS:
            numbers = design.numbers(split)
            while rows := [row(number) for number in islice(numbers, _BATCH_ROWS)]:
                yield split, pa.Table.from_pylist(rows, arrow_schema(rows[0]))

    provenance = Provenance(
        kind="source",
        description="Exact labels, taken from the scenes that were rendered.",
        command=design.command,
        seed=design.seed,
    )
    config = editor.add_config(DEFAULT, tables(), provenance)
    devices, releases = (sorted(set(values)) for values in zip(*used, strict=True))
    provenance = provenance.replace(
        settings={"devices": devices, "render": QUALITIES[design.frame.quality].model_dump()},
        versions=versions("pillow") | {"bpy": ", ".join(releases)},
    )
    editor.put_config(DEFAULT, config.replace(provenance=provenance))
    commit(editor)
