"""Check `generate`'s options, also against those that a folder was begun with."""

import re
from collections.abc import Iterable
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Any, cast, get_args

from ...folder import Folder
from ...render.qualities import QUALITIES
from ...render.scene.classes import design_classes
from ...render.scene.description import MAX_SIDE, MIN_SIDE, QualityName
from ...render.scene.masks import Pass
from ...render.scene.recipe import Recipe
from ...render.scene.sampling import Frame
from ...schemas.errors import DatasetFactoryError, check_choice, check_seed, listing
from ...schemas.manifest import DEFAULT, Manifest
from .design import Design, differences, read_classes

MAX_IMAGES = 1_000_000
MAX_ASPECT = 4


def frame_of(size: str | tuple[int, int], quality: str) -> Frame:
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


def design_of(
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


def passes_of(names: str | Iterable[str]) -> tuple[Pass, ...]:
    wanted = [names] if isinstance(names, str) else list(names)
    for name in wanted:
        check_choice(name, get_args(Pass), "pass")
    return tuple(name for name in get_args(Pass) if name in wanted)


def earlier_sizes(sizes: Iterable[int], design: Design) -> tuple[int, ...]:
    earlier = tuple(map(int, sizes))
    if any(a >= b for a, b in pairwise([0, *earlier, design.images_per_class])):
        raise DatasetFactoryError(
            f"`grown_from` must rise from 1 to below `images_per_class`; got {listing(earlier)}."
        )
    return earlier


def require_same(found: Manifest, design: Design, path: object, what: str) -> None:
    if changes := differences(found, design.manifest(), path):
        raise DatasetFactoryError(
            f"{path} holds {what} with other settings: {'; '.join(changes)}. Give the same "
            "settings, choose another folder, or delete this one."
        )


def continued(folder: Folder, design: Design, path: object) -> tuple[Design, int]:
    """Plan the growth of a finished folder. Also returns how many images each class has so far."""
    require_same(folder.manifest, design, path, "a dataset")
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
