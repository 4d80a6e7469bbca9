"""Load the recipe that a user names, and read its meshes and floor pictures."""

from pathlib import Path

import numpy as np

from ...folder import photos
from ...render.scene import textures
from ...render.scene.built_in import FIGURE_DEFAULTS, RECIPES
from ...render.scene.files import content_of, is_stored, store
from ...render.scene.png import to_png
from ...render.scene.recipe import Recipe
from ...render.worker.renderer import restore_from
from ...schemas.errors import DatasetFactoryError, listing
from .design import stored_recipe
from .meshes import stored_mesh

#: A larger picture for the floor is scaled down to this many pixels a side.
FLOOR_SIDE = 1024


def load_recipe(given: str | Path | Recipe | None) -> Recipe:
    """Take a `Recipe`, a built-in one's name, a recipe file, or a rendered dataset's folder."""
    if isinstance(given, Recipe):
        recipe = given
    elif given is None or given in RECIPES:
        recipe = Recipe.checked({"extends": given or "alpha-clevr"})
    elif (path := Path(given).expanduser()).is_dir():
        recipe = stored_recipe(restore_from(path), path)
    else:
        recipe = Recipe.from_file(given)
    meshes = {n: m if is_stored(m.file) else stored_mesh(m) for n, m in recipe.meshes.items()}
    recipe = recipe.changed(meshes=meshes, floors=[_stored_floor(name) for name in recipe.floors])
    for name in recipe.files():
        content_of(name)
    if recipe.has_figures:
        unset = FIGURE_DEFAULTS.keys() - recipe.model_fields_set
        recipe = recipe.changed(**{name: FIGURE_DEFAULTS[name] for name in unset})
    return recipe


def _stored_floor(name: str) -> str:
    built_in = [textures.PLAIN, *textures.BUILT_IN]
    if name in built_in or is_stored(name):
        return name
    if not (path := Path(name).expanduser()).is_file():
        raise DatasetFactoryError(
            f"The floor {name} does not exist. Give a picture, or one of {listing(built_in)}."
        )
    picture = photos.decode(path.read_bytes(), path)
    picture.thumbnail((FLOOR_SIDE, FLOOR_SIDE))
    return store("floor.png", to_png(np.asarray(picture)))
