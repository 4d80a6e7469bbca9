"""A scene as plain data: all that is needed to render one image."""

from typing import Annotated, Literal, Self

import numpy as np
from pydantic import ConfigDict, Field, ValidationError, model_validator

from ...schemas.errors import DatasetFactoryError
from ...schemas.record import Record, explain
from .shapes import Shape, mesh

SCENE_VERSION = 1
MIN_SIDE, MAX_SIDE = 32, 2048
#: A 35 mm lens on a 32 mm sensor, at 320 × 240.
_FOCAL_PIXELS = 320 * 35 / 32

QualityName = Literal["draft", "standard", "high", "clevr"]
Vector = tuple[float, float, float]
Share = Annotated[float, Field(ge=0, le=1)]
Byte = Annotated[int, Field(ge=0, le=255)]
Side = Annotated[int, Field(ge=MIN_SIDE, le=MAX_SIDE)]


class Finite(Record):
    model_config = ConfigDict(allow_inf_nan=False)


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


class Brick(Finite):
    """A brick on the floor at `x`, `y`, turned by `rotation` radians. `radius` is its half-size."""

    color: str
    shape: Shape
    material: str
    size: str
    rgb: tuple[Byte, Byte, Byte]
    radius: float = Field(gt=0)
    x: float
    y: float
    rotation: float

    @property
    def centre(self) -> Vector:
        return self.x, self.y, float(self.radius * mesh(self.shape).vertices[:, 2].max() / 2)

    def matrix(self) -> np.ndarray:
        """The 4 × 4 transform from its mesh to the world."""
        c, s = self.radius * np.cos(self.rotation), self.radius * np.sin(self.rotation)
        return np.array(
            [[c, -s, 0, self.x], [s, c, 0, self.y], [0, 0, self.radius, 0], [0, 0, 0, 1]]
        )


class Scene(Finite):
    """The camera and the lamps are positions, all aimed at the origin. `seed` is Cycles' own."""

    version: int = Field(default=SCENE_VERSION, le=SCENE_VERSION)
    width: Side
    height: Side
    quality: QualityName
    seed: int = Field(ge=0, lt=2**31)
    camera: Vector
    key_light: Vector
    fill_light: Vector
    back_light: Vector
    materials: dict[str, Material]
    bricks: tuple[Brick, ...] = Field(min_length=1, max_length=255)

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


def aimed_at_origin(position: Vector) -> np.ndarray:
    """The 4 × 4 transform of an upright camera or lamp, which looks along its -z."""
    back = np.divide(position, np.linalg.norm(position))
    right = np.array([-back[1], back[0], 0]) / np.hypot(back[0], back[1])
    return np.vstack([np.stack([right, np.cross(back, right), back, position], 1), [0, 0, 0, 1]])
