"""Trying a few scenes without rendering them, so that a recipe fails now and not after an hour."""

import numpy as np

from ...render.scene.sampling import is_visible, sample_scene
from ...schemas.errors import DatasetFactoryError, listing
from .design import Design

_CROWDED_SCENES = 10
#: A part that shows in none of this many scenes is taken never to show.
_FIGURE_SCENES = 60


def try_scenes(design: Design) -> None:
    """Refuse a recipe whose objects don't fit in the scene, or with a part that never shows."""
    if design.recipe.has_figures:
        for label in range(min(len(design.recipe.shapes), len(design.classes))):
            _see_every_part(design, label)
        return
    label = max(range(len(design.classes)), key=lambda c: len(design.classes[c].attributes or ()))
    for index in range(min(design.images_per_class, _CROWDED_SCENES)):
        task = design.task(label, index)
        sample_scene(task.recipe, task.subjects, task.frame, task.key)


def _see_every_part(design: Design, label: int) -> None:
    recipe, shape = design.recipe, design.recipe.shapes[label]
    unseen = dict.fromkeys(recipe.parts_of(shape), 0)
    for index in range(_FIGURE_SCENES):
        task = design.task(label, index)
        scene, mask = sample_scene(recipe, task.subjects, task.frame, task.key)
        counts = np.bincount(mask.ravel(), minlength=len(scene.bricks) + 1)[1:].tolist()
        for brick, pixels in zip(scene.bricks, counts, strict=True):
            if is_visible(pixels, recipe, scene):
                unseen.pop(brick.shape, None)
            elif brick.shape in unseen:
                unseen[brick.shape] = max(unseen[brick.shape], pixels)
        if not unseen:
            return
    found = listing(f"{part!r} (at most {pixels} pixels)" for part, pixels in unseen.items())
    raise DatasetFactoryError(
        f"In {_FIGURE_SCENES} trial scenes, these parts of {shape!r} were never visible enough to "
        f"label: {found}. Join each to a neighbour in the mesh's `parts`, check its `up`, raise "
        "`sizes`, or lower `min_part_pixels`."
    )
