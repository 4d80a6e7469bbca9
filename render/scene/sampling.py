"""Seeded scenes. A scene is a function of the recipe, the size and its (seed, class, index)."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ...schemas.errors import DatasetFactoryError
from . import toy
from .description import Brick, Floor, Piece, QualityName, Scene
from .lights import Light
from .masks import instance_mask
from .recipe import Jitter, Property, Recipe
from .shapes import footprint
from .textures import PLAIN
from .values import LUMINANCE, Rgb, Vector, rounded

ATTEMPTS = 300
_SPOTS = 60
#: Sizes are drawn anew only this often, since doing so favours the ones that are easy to place.
_ATTEMPTS_PER_LOOK = 50
#: A pattern is light on colours of a lower luminance than this, and dark on the others.
_LIGHT_COLOUR, _LIGHT_MARKS, _DARK_MARKS = 100, (240, 240, 240), (6, 6, 6)

CAMERA = (7.481, -6.508, 5.344)

_NO_ROOM = "they don't fit in view. Lower `gap`, `sizes` or `bricks`, or raise `spread`"
_HIDDEN = "one stays too small or hidden. Lower `min_visible_pixels` or `bricks`, or raise `sizes`"


class Frame(NamedTuple):
    """The size and the quality of a dataset's images."""

    width: int
    height: int
    quality: QualityName


class Subject(NamedTuple):
    """An object to be shown. `looks` has, for each of its parts, the properties that are fixed."""

    shape: str
    looks: tuple[dict[Property, str], ...]


def sample_scene(
    recipe: Recipe, subjects: Sequence[Subject], frame: Frame, key: tuple[int, ...]
) -> tuple[Scene, np.ndarray]:
    """A scene in which all `subjects` are in frame and visible, and its mask."""
    failures: Counter[str] = Counter()
    for attempt in range(ATTEMPTS):
        rng = np.random.default_rng([attempt, *key])
        if attempt % _ATTEMPTS_PER_LOOK == 0:
            objects = [_object(recipe, subject, rng) for subject in subjects]
        scene = _placed(_staged(recipe, objects, frame, rng), objects, recipe, rng)
        if scene is None:
            failures[_NO_ROOM] += 1
            continue
        mask = instance_mask(scene)
        by_brick = np.bincount(mask.ravel(), minlength=len(scene.bricks) + 1)[1:]
        visible = np.add.reduceat(by_brick, np.cumsum([0, *map(len, objects[:-1])]))
        if visible.min() >= recipe.min_visible_pixels * scene.scale**2:
            return scene, mask
        failures[_HIDDEN] += 1
    raise DatasetFactoryError(
        f"{len(subjects)} objects could not be placed in {ATTEMPTS} attempts: "
        f"{failures.most_common(1)[0][0]} in the recipe."
    )


def is_visible(pixels: int, recipe: Recipe, scene: Scene) -> bool:
    """Whether a brick with this many pixels in the mask has labels. A whole object always does."""
    return not recipe.has_figures or pixels >= recipe.min_part_pixels * scene.scale**2


def _choice(values: Sequence[str], rng: np.random.Generator) -> str:
    """Draw one value. With only one to choose from, `rng` is not advanced."""
    return values[rng.integers(len(values))] if len(values) > 1 else values[0]


def _object(recipe: Recipe, subject: Subject, rng: np.random.Generator) -> list[Brick]:
    """The subject's parts, at the origin."""
    size = subject.looks[0].get("size") or _choice(recipe.values("size"), rng)
    # As in CLEVR, a cube is measured to its corners, so that it looks no larger than the rest.
    radius = round(recipe.sizes[size] / footprint(subject.shape), 4)
    bricks = []
    pieces = _pieces(recipe, subject.shape, rng)
    for part, fixed in zip(recipe.parts_of(subject.shape), subject.looks, strict=True):
        free: tuple[Property, ...] = "material", "color", "pattern"
        look: dict[str, Any] = {p: fixed.get(p) or _choice(recipe.values(p), rng) for p in free}
        rgb = recipe.colors[look["color"]]
        if look["pattern"] != PLAIN:
            look["marks"] = _LIGHT_MARKS if np.dot(rgb, LUMINANCE) < _LIGHT_COLOUR else _DARK_MARKS
        look |= {"rgb": _shaded(rgb, recipe.jitter.shade, rng), "pieces": pieces.get(part, ())}
        bricks.append(Brick(**look, shape=part, size=size, radius=radius, x=0, y=0, rotation=0))
    return bricks


def _pieces(recipe: Recipe, shape: str, rng: np.random.Generator) -> dict[str, tuple[Piece, ...]]:
    if shape in recipe.meshes:
        file = recipe.meshes[shape].file
        return {part: (Piece(mesh=f"{file}#{n}"),) for n, part in enumerate(recipe.parts_of(shape))}
    return toy.posed_toy(rng) if shape == toy.NAME else {}


def _shaded(rgb: Rgb, reach: float, rng: np.random.Generator) -> Rgb:
    if not reach:
        return rgb
    red, green, blue = (min(round(value * (1 + reach) ** rng.uniform(-1, 1)), 255) for value in rgb)
    return red, green, blue


def _staged(
    recipe: Recipe, objects: list[list[Brick]], frame: Frame, rng: np.random.Generator
) -> Scene:
    bricks = tuple(brick for parts in objects for brick in parts)
    return Scene(
        **frame._asdict(),
        seed=int(rng.integers(2**31)),
        camera=_jittered(CAMERA, recipe.jitter.camera, rng),
        lights=tuple(_varied(light, recipe.jitter, rng) for light in recipe.lights),
        floor=_floor(recipe, rng),
        materials={brick.material: recipe.materials[brick.material] for brick in bricks},
        bricks=bricks,
    )


def _jittered(position: Vector, reach: float, rng: np.random.Generator) -> Vector:
    return rounded(position + rng.uniform(-reach, reach, 3))


def _varied(light: Light, jitter: Jitter, rng: np.random.Generator) -> Light:
    changes: dict[str, Any] = {}
    if light.kind == "area":
        x, y, z = _jittered(light.position, jitter.lights, rng)
        changes["position"] = x, y, max(z, light.position[2] / 4)  # it stays above the floor
    if jitter.brightness:
        changes["energy"] = light.energy * round((1 + jitter.brightness) ** rng.uniform(-1, 1), 2)
    if jitter.tint:
        changes["color"] = rounded(light.color * rng.uniform(1 - jitter.tint, 1, 3))
    return light.replace(**changes)


def _floor(recipe: Recipe, rng: np.random.Generator) -> Floor | None:
    if (name := _choice(recipe.floors, rng)) == PLAIN:
        return None
    turn, right, up = rounded(rng.random(3) * (2 * np.pi, 1, 1))
    return Floor(texture=name, size=recipe.floor_size, rotation=turn, offset=(right, up))


def _placed(
    scene: Scene, objects: list[list[Brick]], recipe: Recipe, rng: np.random.Generator
) -> Scene | None:
    """Objects are put down in random order, so that an attribute says nothing about its place."""
    placed: dict[int, list[Brick]] = {}
    for index in rng.permutation(len(objects)).tolist():
        others = [parts[0] for parts in placed.values()]
        if (moved := _free_spot(scene, objects[index], others, recipe, rng)) is None:
            return None
        placed[index] = moved
    return scene.replace(bricks=[brick for index in sorted(placed) for brick in placed[index]])


def _free_spot(
    scene: Scene, parts: list[Brick], others: list[Brick], recipe: Recipe, rng: np.random.Generator
) -> list[Brick] | None:
    spots = rng.uniform(-recipe.spread, recipe.spread, (_SPOTS, 2)).round(4)
    for other in others:
        distance = np.hypot(*(spots - (other.x, other.y)).T)
        spots = spots[distance >= _reach(parts[0]) + _reach(other) + recipe.gap]
    for x, y in spots.tolist():
        turn = round(rng.uniform(0, 2 * np.pi), 4)
        moved = [part.replace(x=x, y=y, rotation=turn) for part in parts]
        if all(_in_frame(scene, part) for part in moved):
            return moved
    return None


def _in_frame(scene: Scene, brick: Brick) -> bool:
    seen = scene.project(brick.hull())
    return bool((seen > 0).all() and (seen[:, :2] < (scene.width, scene.height)).all())


def _reach(brick: Brick) -> float:
    return brick.radius * footprint(brick.shape)
