"""Turn a render into a row of the dataset, with labels taken from its scene."""

from typing import Any

import numpy as np

from ...render.messages import Rendered
from ...render.scene.recipe import Recipe
from ...render.scene.sampling import is_visible


class RowMaker:
    """Gives the columns of a render, but for `id` and `label`."""

    def __init__(self, recipe: Recipe) -> None:
        self._recipe, self._figures, self._parts = recipe, recipe.has_figures, recipe.parts
        attributes = recipe.vocabulary().attributes
        self._column = {(a.adjective, a.part): i for i, a in enumerate(attributes)}
        self._part_of = np.array([a.part for a in attributes])
        #: Otherwise `objects` says it all: the attribute of each is its colour with its shape.
        usual = recipe.adjectives == ("color",) and recipe.patterns == ("plain",)
        self._detailed = self._figures or not usual

    def __call__(self, rendered: Rendered) -> dict[str, Any]:
        scene, recipe = rendered.scene, self._recipe
        attributes = np.zeros(len(self._column), np.int8)
        locations, objects, details, points = [], [], [], {}
        for number, (brick, region) in enumerate(zip(scene.bricks, rendered.regions, strict=True)):
            own, point = [], dict(zip("xy", region.point, strict=True))
            if is_visible(region.visible_pixels, recipe, scene):
                own = [self._column[getattr(brick, p), brick.shape] for p in recipe.adjectives]
                attributes[own], points[brick.shape] = 1, point | {"visible": True}
            else:
                attributes[self._part_of == brick.shape] = -1
            locations += [{"attribute": column, **point} for column in own]
            objects.append(
                brick.model_dump(include={"color", "shape", "material", "size", "rotation"})
                | region.model_dump(include={"bbox", "visible_pixels"})
                | {"position": brick.centre}
            )
            instance = 0 if self._figures else number
            details.append({"instance": instance, "pattern": brick.pattern, "attributes": own})
        pictures = [("image", rendered.image), ("mask", rendered.mask), *rendered.passes.items()]
        row: dict[str, Any] = {name: {"bytes": content} for name, content in pictures}
        row |= {"attributes": attributes, "locations": locations, "objects": objects}
        if self._detailed:
            row["object_details"] = details
        if self._figures:
            hidden = {"x": 0, "y": 0, "visible": False}
            row["keypoints"] = [points.get(part, hidden) for part in self._parts]
        return row | {"scene": scene.model_dump_json()}
