"""Seeded scenes. A scene is a function of the recipe, the size and its (seed, class, index)."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...schemas.errors import DatasetFactoryError
from .description import Brick, QualityName, Scene, Vector
from .masks import instance_mask, outline
from .recipe import Recipe
from .shapes import Shape, footprint

ATTEMPTS = 300
_SPOTS = 60
#: Sizes are drawn anew only this often, since doing so favours the ones that are easy to place.
_ATTEMPTS_PER_LOOK = 50

CAMERA = (7.481, -6.508, 5.344)
LIGHTS = {
    "key_light": (6.447, -2.905, 4.258),
    "fill_light": (-4.671, -4.014, 3.011),
    "back_light": (-1.169, 2.646, 5.816),
}

_NO_ROOM = "they don't fit in view. Lower `gap`, `sizes` or `bricks`, or raise `spread`"
_HIDDEN = "one stays too small or hidden. Lower `min_visible_pixels` or `bricks`, or raise `sizes`"


class Frame(NamedTuple):
    width: int
    height: int
    quality: QualityName


def sample_scene(
    recipe: Recipe, kinds: Sequence[tuple[str, Shape]], frame: Frame, key: tuple[int, ...]
) -> tuple[Scene, np.ndarray]:
    """A scene with one brick of each (colour, shape), all in frame and visible, and its mask."""
    failures: Counter[str] = Counter()
    for attempt in range(ATTEMPTS):
        rng = np.random.default_rng([attempt, *key])
        if attempt % _ATTEMPTS_PER_LOOK == 0:
            bricks = [_brick(recipe, color, shape, rng) for color, shape in kinds]
        scene = _placed(_staged(recipe, bricks, frame, rng), recipe, rng)
        if scene is None:
            failures[_NO_ROOM] += 1
            continue
        mask = instance_mask(scene)
        visible = np.bincount(mask.ravel(), minlength=len(kinds) + 1)[1:]
        if visible.min() >= recipe.min_visible_pixels * scene.scale**2:
            return scene, mask
        failures[_HIDDEN] += 1
    raise DatasetFactoryError(
        f"{len(kinds)} bricks could not be placed in {ATTEMPTS} attempts: "
        f"{failures.most_common(1)[0][0]} in the recipe."
    )


def _brick(recipe: Recipe, color: str, shape: Shape, rng: np.random.Generator) -> Brick:
    size = list(recipe.sizes)[rng.integers(len(recipe.sizes))]
    return Brick(
        color=color,
        shape=shape,
        material=list(recipe.materials)[rng.integers(len(recipe.materials))],
        size=size,
        rgb=recipe.colors[color],
        # As in CLEVR, a cube is measured to its corners, so that it looks no larger than the rest.
        radius=round(recipe.sizes[size] / footprint(shape), 4),
        x=0,
        y=0,
        rotation=0,
    )


def _staged(recipe: Recipe, bricks: list[Brick], frame: Frame, rng: np.random.Generator) -> Scene:
    return Scene(
        **frame._asdict(),
        seed=int(rng.integers(2**31)),
        camera=_jittered(CAMERA, recipe.jitter.camera, rng),
        **{name: _jittered(at, recipe.jitter.lights, rng) for name, at in LIGHTS.items()},
        materials={brick.material: recipe.materials[brick.material] for brick in bricks},
        bricks=tuple(bricks),
    )


def _jittered(position: Vector, reach: float, rng: np.random.Generator) -> Vector:
    x, y, z = (position + rng.uniform(-reach, reach, 3)).round(4).tolist()
    return x, y, z


def _placed(scene: Scene, recipe: Recipe, rng: np.random.Generator) -> Scene | None:
    """Bricks are put down in random order, so that an attribute says nothing about its place."""
    placed: dict[int, Brick] = {}
    for index in rng.permutation(len(scene.bricks)).tolist():
        brick = _free_spot(scene, scene.bricks[index], list(placed.values()), recipe, rng)
        if brick is None:
            return None
        placed[index] = brick
    return scene.replace(bricks=[placed[index] for index in sorted(placed)])


def _free_spot(
    scene: Scene, brick: Brick, others: list[Brick], recipe: Recipe, rng: np.random.Generator
) -> Brick | None:
    spots = rng.uniform(-recipe.spread, recipe.spread, (_SPOTS, 2)).round(4)
    for other in others:
        distance = np.hypot(*(spots - (other.x, other.y)).T)
        spots = spots[distance >= _reach(brick) + _reach(other) + recipe.gap]
    for x, y in spots.tolist():
        moved = brick.replace(x=x, y=y, rotation=round(rng.uniform(0, 2 * np.pi), 4))
        seen = outline(scene, moved)
        if (seen > 0).all() and (seen[:, :2] < (scene.width, scene.height)).all():
            return moved
    return None


def _reach(brick: Brick) -> float:
    return brick.radius * footprint(brick.shape)
