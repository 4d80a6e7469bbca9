"""A scene as plain data: all that is needed to render one image."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal, NamedTuple, Self

import numpy as np
from pydantic import Field, ValidationError, field_validator, model_validator

from ...schemas.errors import DatasetFactoryError
from ...schemas.record import explain
from . import shapes, textures
from .files import is_stored
from .lights import CLEVR_LIGHTS, MAX_LIGHTS, Light
from .values import Finite, Rgb, Share, Vector, aimed_at_origin, transformed, unit

SCENE_VERSION = 2
MIN_SIDE, MAX_SIDE = 32, 2048
#: A 35 mm lens on a 32 mm sensor, at 320 × 240.
_FOCAL_PIXELS = 320 * 35 / 32
#: Scenes of version 1 hold only the positions of CLEVR's first three lights, under these names.
_VERSION_1_LIGHTS = ("key_light", "fill_light", "back_light")

QualityName = Literal["draft", "standard", "high", "clevr"]
Pattern = Literal["plain", "striped", "dotted", "checked"]
Side = Annotated[int, Field(ge=MIN_SIDE, le=MAX_SIDE)]


class Gloss(Finite):
    """A reflection, in the brick's colour if `tinted` and else white."""

    weight: Share
    roughness: Share
    tinted: bool = True


class Material(Finite):
    """The weights of a matte base, a velvety sheen and any reflections."""

    matte: Share = 0
    sheen: Share = 0
    gloss: tuple[Gloss, ...] = Field(default=(), max_length=4)

    @model_validator(mode="after")
    def _reflects_a_share(self) -> Self:
        total = self.matte + sum(lobe.weight for lobe in self.gloss)
        if not 0 < total <= 1 + 1e-9:
            raise ValueError(f"matte and gloss weights must sum to over 0 and at most 1: {total:g}")
        return self


class Piece(Finite):
    """A mesh of `shapes.mesh`. `pose` is the top three rows of its transform within its brick."""

    mesh: str
    pose: tuple[float, ...] = Field(
        default=(1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0), min_length=12, max_length=12
    )

    @field_validator("mesh")
    @classmethod
    def _is_known(cls, name: str) -> str:
        if name not in shapes.BUILT_IN and not is_stored(name.partition("#")[0]):
            raise ValueError(f"there is no mesh {name!r}")
        return name


class Solid(NamedTuple):
    """A mesh in the world, under the 4 × 4 transform `matrix`."""

    mesh: str
    matrix: np.ndarray

    def vertices(self) -> np.ndarray:
        return transformed(shapes.mesh(self.mesh).vertices, self.matrix)

    def normals(self) -> np.ndarray:
        return unit(shapes.mesh(self.mesh).normals @ np.linalg.inv(self.matrix[:3, :3]))


class Brick(Finite):
    """An object or a part of one: what has one look, and one number in the mask.

    It stands at `x`, `y`, turned by `rotation` radians, and `radius` is its half-size. The parts
    of a figure share those four. Without `pieces`, it is the built-in mesh of its `shape`.
    A `pattern` is drawn in the colour `marks`.
    """

    color: str
    shape: str
    material: str
    size: str
    rgb: Rgb
    radius: float = Field(gt=0)
    x: float
    y: float
    rotation: float
    pattern: Pattern = "plain"
    marks: Rgb | None = None
    pieces: tuple[Piece, ...] = ()

    @model_validator(mode="after")
    def _can_be_drawn(self) -> Self:
        if not self.pieces and self.shape not in shapes.BUILT_IN:
            raise ValueError(f"the shape {self.shape!r} has no pieces")
        if self.pattern != "plain" and self.marks is None:
            raise ValueError("a pattern needs the colour of its marks")
        return self

    @property
    def centre(self) -> Vector:
        """The middle of its bounding box."""
        points = self.hull()
        x, y, z = ((points.min(axis=0) + points.max(axis=0)) / 2).tolist()
        return (x, y, z) if self.pieces else (self.x, self.y, float(points[:, 2].max() / 2))

    def solids(self) -> list[Solid]:
        """Its meshes, where they are in the world."""
        c, s = self.radius * np.cos(self.rotation), self.radius * np.sin(self.rotation)
        place = np.array(
            [[c, -s, 0, self.x], [s, c, 0, self.y], [0, 0, self.radius, 0], [0, 0, 0, 1]]
        )
        posed = [
            Solid(p.mesh, place @ np.r_[p.pose, 0, 0, 0, 1].reshape(4, 4)) for p in self.pieces
        ]
        return posed or [Solid(self.shape, place)]

    def hull(self) -> np.ndarray:
        """(V, 3) points of the world that reach as far as it does, in any direction."""
        return np.concatenate([transformed(shapes.hull(s.mesh), s.matrix) for s in self.solids()])


class Floor(Finite):
    """A picture on the floor, `size` wide, turned by `rotation`, and moved by `offset` pictures."""

    texture: str
    size: float = Field(gt=0)
    rotation: float = 0
    offset: tuple[float, float] = (0, 0)

    @field_validator("texture")
    @classmethod
    def _is_known(cls, name: str) -> str:
        if name not in textures.BUILT_IN and not is_stored(name):
            raise ValueError(f"there is no floor {name!r}")
        return name


class Scene(Finite):
    """What one image shows. A cell of the `scene` column is this record as JSON.

    Attributes:
        width, height, quality: Of the image.
        seed: Chooses Cycles' random numbers.
        camera: Its position. It is aimed at the origin, and z is up.
        lights: All light there is, since the sky is black.
        floor: Its picture, or None for CLEVR's grey.
        materials: By the names that the bricks use.
        bricks: In the order of `objects` and of the mask.

    Example:
        >>> scene = Scene.from_json(row["scene"])
        >>> lamp = Light(position=(0, -6, 2), energy=30)
        >>> renderer.render(scene.replace(lights=[*scene.lights, lamp]))
    """

    version: int = Field(default=SCENE_VERSION, le=SCENE_VERSION)
    width: Side
    height: Side
    quality: QualityName
    seed: int = Field(ge=0, lt=2**31)
    camera: Vector
    lights: tuple[Light, ...] = Field(min_length=1, max_length=MAX_LIGHTS)
    floor: Floor | None = None
    materials: dict[str, Material]
    bricks: tuple[Brick, ...] = Field(min_length=1, max_length=255)

    @model_validator(mode="before")
    @classmethod
    def _from_version_1(cls, fields: Any) -> Any:
        if not (isinstance(fields, dict) and fields.keys() >= set(_VERSION_1_LIGHTS)):
            return fields
        lights = [dict(light) for light in CLEVR_LIGHTS[:4]]
        for light, name in zip(lights, _VERSION_1_LIGHTS, strict=False):
            light["position"] = fields[name]
        rest = {name: value for name, value in fields.items() if name not in _VERSION_1_LIGHTS}
        return rest | {"version": SCENE_VERSION, "lights": lights}

    @model_validator(mode="after")
    def _materials_are_defined(self) -> Self:
        if unknown := {brick.material for brick in self.bricks} - set(self.materials):
            raise ValueError(f"undefined material {min(unknown)!r}")
        return self

    @classmethod
    def from_json(cls, text: str) -> Self:
        """Read a cell of the `scene` column."""
        try:
            return cls.model_validate_json(text)
        except ValidationError as error:
            if any(e["loc"] == ("version",) for e in error.errors()):
                problem = "The scene comes from a later release. Upgrade dataset-factory."
            else:
                problem = f"That is not a scene record: {explain(error)}"
            raise DatasetFactoryError(problem) from error

    @property
    def scale(self) -> float:
        """How much larger things look than at 320 × 240. Shapes other than 4:3 show more floor."""
        return min(self.width / 320, self.height / 240)

    @property
    def focal_pixels(self) -> float:
        return _FOCAL_PIXELS * self.scale

    def project(self, points: np.ndarray) -> np.ndarray:
        """(N, 3) world points as pixels right of and below the top left corner, and depth."""
        right, up, back = ((points - self.camera) @ aimed_at_origin(self.camera)[:3, :3]).T
        scale = self.focal_pixels / -back
        return np.stack([self.width / 2 + right * scale, self.height / 2 - up * scale, -back], 1)

    def rays(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """(rows, columns, 3) steps of depth 1 from the camera through a grid of pixel positions."""
        right, up, back = aimed_at_origin(self.camera)[:3, :3].T.astype(np.float32)
        across = ((x - self.width / 2) / self.focal_pixels).astype(np.float32)
        down = ((y - self.height / 2) / self.focal_pixels).astype(np.float32)
        return (across[:, None] * right - back) - down[:, None, None] * up

    def files(self) -> Iterator[str]:
        """The names of the stored meshes and pictures that it needs."""
        meshes = (piece.mesh.partition("#")[0] for brick in self.bricks for piece in brick.pieces)
        return filter(is_stored, [*meshes, self.floor.texture if self.floor else ""])
