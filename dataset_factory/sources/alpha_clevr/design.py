"""α-CLEVR as a source of rows: which images there are, and what each row holds."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import JsonValue

from ...render.messages import Picture, Shot
from ...render.scene.classes import class_records
from ...render.scene.recipe import MAX_BRICKS, MAX_CLASSES, Recipe
from ...render.scene.sampling import Frame
from ...schemas.errors import DatasetFactoryError
from ...schemas.manifest import ClassRecord, Manifest, Source
from ...schemas.vocabulary import Vocabulary
from ..xlsa.att_splits import read_mat

KIND = "alpha-clevr"
TEST_SHARE = 0.2
CITATIONS = (
    "Johnson et al. CLEVR: A Diagnostic Dataset for Compositional Language and Elementary Visual "
    "Reasoning. CVPR 2017.",
)


@dataclass(frozen=True)
class Design:
    """All that decides a dataset's rows. `from_file` says that the classes were given."""

    recipe: Recipe
    classes: tuple[ClassRecord, ...]
    from_file: bool
    images_per_class: int
    seed: int
    frame: Frame

    @property
    def images(self) -> int:
        return len(self.classes) * self.images_per_class

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return self.recipe.vocabulary()

    @property
    def options(self) -> dict[str, JsonValue]:
        return {
            "classes": "att_splits.mat" if self.from_file else len(self.classes),
            "images_per_class": self.images_per_class,
            "seed": self.seed,
            "quality": self.frame.quality,
            "size": f"{self.frame.width}x{self.frame.height}",
        }

    @property
    def command(self) -> tuple[str, ...]:
        words = [w for k, v in self.options.items() for w in (f"--{k.replace('_', '-')}", str(v))]
        usual = Recipe(classes=self.recipe.classes).model_dump_json()
        recipe = () if self.recipe.model_dump_json() == usual else ("--recipe", "RECIPE")
        return "generate", "DIR", *words, *recipe

    def manifest(self) -> Manifest:
        source = Source(
            kind=KIND,
            title="α-CLEVR",
            description=(
                "Toy bricks rendered with Blender in the style of CLEVR. An attribute is a colour "
                "with a shape, and a class is a set of attributes with one brick for each. "
                "Material, size, place, turn, lights and camera vary within a class."
            ),
            citations=CITATIONS,
            settings={**self.options, "recipe": self.recipe.model_dump(mode="json")},
            shareable_images=True,
        )
        return Manifest(source=source, vocabulary=self.vocabulary, classes=self.classes)

    def numbers(self, split: str) -> Iterator[int]:
        """The images of a split. Image `index` of class `label` is label × per class + index."""
        each = self.images_per_class
        training = each - max(round(each * TEST_SHARE), each > 1)
        indices = {"train": range(training), "test_seen": range(training, each)}
        for label, record in enumerate(self.classes):
            if record.seen == (split in indices):
                yield from (label * each + index for index in indices.get(split, range(each)))

    def shot(self, number: int) -> Shot:
        label, index = divmod(number, self.images_per_class)
        attributes = [self.vocabulary.attributes[a] for a in self.classes[label].attributes or ()]
        kinds: Any = [(a.adjective, a.part) for a in attributes]
        return Shot(
            recipe=self.recipe, kinds=kinds, frame=self.frame, key=(self.seed, label, index)
        )

    def number(self, shot: Shot) -> int:
        _, label, index = shot.key
        return label * self.images_per_class + index

    def row(self, number: int, picture: Picture) -> dict[str, Any]:
        label, index = divmod(number, self.images_per_class)
        present = self.classes[label].attributes or ()
        return {
            "id": f"{label:04}-{index:04}",
            "image": {"bytes": picture.image},
            "label": label,
            "attributes": [int(a in present) for a in range(len(self.vocabulary.attributes))],
            "locations": [
                {"attribute": attribute, "x": seen.point[0], "y": seen.point[1]}
                for attribute, seen in zip(present, picture.sightings, strict=True)
            ],
            "objects": [
                brick.model_dump(include={"color", "shape", "material", "size", "rotation"})
                | seen.model_dump(include={"bbox", "visible_pixels"})
                | {"position": brick.centre}
                for brick, seen in zip(picture.scene.bricks, picture.sightings, strict=True)
            ],
            "mask": {"bytes": picture.mask},
            "scene": picture.scene.model_dump_json(),
        }


def differences(old: Manifest, new: Manifest) -> list[str]:
    """The settings in which a folder's dataset is not the one asked for."""
    before, after = _flat(old.source.settings), _flat(new.source.settings)
    found = [
        f"{name} is {before.get(name)} there and {value} here"
        for name, value in after.items()
        if before.get(name) != value
    ]
    return found or (["the classes are other ones"] if old.classes != new.classes else [])


def _flat(settings: dict[str, Any]) -> dict[str, str]:
    """Values as JSON, in which the order of a recipe's colours and sizes counts."""
    options = {f"--{k.replace('_', '-')}": str(v) for k, v in settings.items() if k != "recipe"}
    recipe = settings.get("recipe", {})
    return options | {f"recipe {k}": json.dumps(v) for k, v in recipe.items() if k != "classes"}


def read_classes(path: Path, vocabulary: Vocabulary) -> tuple[ClassRecord, ...]:
    """The classes of the ZSLA authors' att_splits.mat, or of a file laid out like it."""
    if not path.is_file():
        raise DatasetFactoryError(
            f"--classes takes a whole number or an att_splits.mat, and {path} does not exist."
        )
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
