"""The plan of a rendered dataset: which images it has, and in which splits."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import JsonValue

from ...render.messages import SampleTask
from ...render.scene.built_in import RECIPES
from ...render.scene.classes import class_records, subjects_of
from ...render.scene.masks import Pass
from ...render.scene.recipe import MAX_BRICKS, MAX_CLASSES, Recipe
from ...render.scene.sampling import Frame
from ...schemas.errors import DatasetFactoryError
from ...schemas.manifest import ClassRecord, Manifest, Source
from ...schemas.vocabulary import Vocabulary
from ..xlsa.att_splits import read_mat

KIND = "alpha-clevr"
#: The kind of a dataset of a rendered one's objects.
OBJECTS_KIND = "rendered objects"
TEST_SHARE = 0.2
CITATIONS = (
    "Johnson et al. CLEVR: A Diagnostic Dataset for Compositional Language and Elementary Visual "
    "Reasoning. CVPR 2017.",
)


@dataclass(frozen=True)
class Design:
    """Everything that decides a rendered dataset's rows.

    `from_file` is set if the user gave the classes. `grown_from` lists the earlier sizes of a
    dataset that has grown, in images per class.
    """

    recipe: Recipe
    classes: tuple[ClassRecord, ...]
    from_file: bool
    images_per_class: int
    seed: int
    frame: Frame
    passes: tuple[Pass, ...] = ()
    grown_from: tuple[int, ...] = ()

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return self.recipe.vocabulary()

    @cached_property
    def recipe_name(self) -> str | None:
        """The name of the recipe, if it is a built-in one."""
        own = _recipe_fields(self.recipe)
        same = (n for n in RECIPES if _recipe_fields(Recipe.checked({"extends": n})) == own)
        return next(same, None)

    def manifest(self) -> Manifest:
        """The dataset's manifest, without configs."""
        settings: dict[str, JsonValue] = {
            "classes": "att_splits.mat" if self.from_file else len(self.classes),
            "images_per_class": self.images_per_class,
            "seed": self.seed,
            "quality": self.frame.quality,
            "size": f"{self.frame.width}x{self.frame.height}",
            "passes": list(self.passes),
            "grown_from": list(self.grown_from),
            "recipe": self.recipe.model_dump(mode="json"),
        }
        variant = self.recipe_name not in (None, "alpha-clevr")
        source = Source(
            kind=KIND,
            title=f"α-CLEVR {self.recipe_name}" if variant else "α-CLEVR",
            description=_description(self.recipe),
            citations=CITATIONS,
            settings=settings,
            shareable_images=True,
        )
        classes = self.classes
        if self.recipe.variation:  # then no attribute is sure to be in every image of a class
            classes = tuple(record.replace(attributes=None) for record in classes)
        return Manifest(source=source, vocabulary=self.vocabulary, classes=classes)

    def keys(self, split: str, first: int = 0) -> Iterator[tuple[int, int]]:
        """The (class, index) of a split's images, from the index `first` on.

        Each growth adds its images after the others. In a seen class, its last ones go to
        `test_seen`, as many as bring that split up to its share.
        """
        sizes = [0, *self.grown_from, self.images_per_class]
        for start, end in (pair for pair in pairwise(sizes) if pair[0] >= first):
            cut = end - (_tested(end) - _tested(start))
            indices = {"train": range(start, cut), "test_seen": range(cut, end)}
            for label, record in enumerate(self.classes):
                if record.seen == (split in indices):
                    yield from ((label, index) for index in indices.get(split, range(start, end)))

    def task(self, label: int, index: int) -> SampleTask:
        """What a worker needs to render this image of this class."""
        key = self.seed, label, index
        attributes = [self.vocabulary.attributes[a] for a in self.classes[label].attributes or ()]
        subjects = subjects_of(self.recipe, attributes, key)
        return SampleTask(
            recipe=self.recipe, subjects=subjects, frame=self.frame, key=key, passes=self.passes
        )


def _tested(images: int) -> int:
    return max(round(images * TEST_SHARE), int(images > 1))


def _description(recipe: Recipe) -> str:
    adjective = " or ".join(recipe.adjectives).replace("color", "colour")
    if recipe.has_figures:
        return (
            f"Figures rendered with Blender, one in each image. An attribute is a {adjective} with "
            "a part, and a class gives each part its usual look. In an image, a part departs from "
            f"that with probability {recipe.variation:g}. The labels of a hidden part are unknown."
        )
    varied = [p for p in ("material", "size") if p not in recipe.adjectives]
    return (
        f"Toy bricks rendered with Blender in the style of CLEVR. An attribute is a {adjective} "
        "with a shape, and a class is a set of attributes that its bricks have. "
        f"{', '.join([*varied, 'place']).capitalize()}, turn, lights and camera vary within a "
        "class."
    )


def stored_recipe(manifest: Manifest, where: object) -> Recipe:
    """The recipe of a rendered dataset. Fields that were added since have their defaults."""
    if manifest.source.kind != KIND:
        raise DatasetFactoryError(f"{where} holds a dataset that was not rendered.")
    return Recipe.checked(manifest.source.settings.get("recipe", {}), f"The recipe of {where}")


def differences(old: Manifest, new: Manifest, where: object) -> list[str]:
    """Describe how a folder's settings differ from those asked for, apart from its size."""
    before, after = _settings(old, where), _settings(new, where)
    found = [
        f"{name} is {before[name]} there and {value} here"
        for name, value in after.items()
        if before[name] != value
    ]
    # Edits may have renamed the classes, and added some.
    made, asked = ([(c.seen, c.attributes) for c in m.classes] for m in (old, new))
    return found or (["the classes are other ones"] if made[: len(asked)] != asked else [])


def _settings(manifest: Manifest, where: object) -> dict[str, str]:
    recipe = _recipe_fields(stored_recipe(manifest, where))
    given: dict[str, Any] = manifest.source.settings
    options = {f"`{name}`": str(given.get(name)) for name in ("classes", "seed", "quality", "size")}
    options["`passes`"] = " and ".join(given.get("passes", ())) or "none"
    return options | {f"recipe {name}": text for name, text in recipe.items()}


def _recipe_fields(recipe: Recipe) -> dict[str, str]:
    """Values as JSON, in which the order of a recipe's colours and sizes counts."""
    fields = Recipe.checked(recipe.model_dump(mode="json")).model_dump(mode="json")
    return {name: json.dumps(value) for name, value in fields.items() if name != "classes"}


def read_classes(path: Path, recipe: Recipe) -> tuple[ClassRecord, ...]:
    """The classes of the ZSLA authors' att_splits.mat, or of a file laid out like it."""
    if not path.is_file():
        raise DatasetFactoryError(
            f"`classes` takes a whole number or an att_splits.mat, and {path} does not exist."
        )
    if recipe.has_figures or len(recipe.adjectives) > 1:
        raise DatasetFactoryError(
            "Classes from a file need a recipe in which each attribute is one brick. Give "
            "`classes` a number."
        )
    vocabulary = recipe.vocabulary()
    fields, width = read_mat(path, "att"), len(vocabulary.attributes)
    att, seen = np.asarray(fields["att"]), np.ravel(fields.get("SeenClass", []))
    if att.dtype.kind not in "buif" or att.ndim != 2 or len(att) != width:
        raise DatasetFactoryError(
            f"{path} doesn't hold α-CLEVR classes: `att` must have one row of numbers for each "
            f"of the {width} attributes, but has the shape {att.shape}."
        )
    sets = [tuple(np.flatnonzero(column > 0).tolist()) for column in att.T]
    if len(set(sets)) < len(sets) or not all(1 <= len(s) <= MAX_BRICKS for s in sets):
        raise DatasetFactoryError(
            f"Each class in {path} must have 1 to {MAX_BRICKS} attributes, and no two the same."
        )
    if len(sets) > MAX_CLASSES:
        raise DatasetFactoryError(f"{path} has more than the limit of {MAX_CLASSES:,} classes.")
    if seen.dtype.kind not in "uif" or not 0 < len(set(seen) & set(range(len(sets)))) == len(seen):
        raise DatasetFactoryError(
            f"{path} must list its seen classes in `SeenClass`, once each and counted from 0."
        )
    return class_records(vocabulary, sets, seen.astype(int).tolist())
