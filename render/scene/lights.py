"""A scene's lights, as both Blender's stage and the glint prediction read them."""

from typing import Literal, Self

import numpy as np
from pydantic import Field, model_validator

from .values import Finite, Share, Vector, unit

MAX_LIGHTS = 16


class Light(Finite):
    """A light that is aimed at the origin.

    An `area` light is a square of the side `size`, with `energy` in watts. A `sun` shines from
    the direction of `position`, is `size` radians wide, and gives `energy` watts a square unit.
    """

    kind: Literal["area", "sun"] = "area"
    position: Vector
    energy: float = Field(gt=0, le=1e5)
    size: float = Field(default=0.5, gt=0, le=20)
    color: tuple[Share, Share, Share] = (1, 1, 1)

    @model_validator(mode="after")
    def _above_the_floor(self) -> Self:
        if self.position[2] <= 0:
            raise ValueError("a light must be above the floor")
        return self

    def direction_from(self, points: np.ndarray) -> np.ndarray:
        """The unit vectors from (N, 3) points towards the light."""
        return unit(self.position - (np.zeros_like(points) if self.kind == "sun" else points))

    @property
    def angular_size(self) -> float:
        """How wide it looks from the origin, in radians."""
        return self.size if self.kind == "sun" else self.size / float(np.linalg.norm(self.position))


#: CLEVR's key, fill and back light, and its sun.
CLEVR_LIGHTS = (
    Light(position=(6.447, -2.905, 4.258), energy=78.5, color=(1, 0.932, 0.817)),
    Light(position=(-4.671, -4.014, 3.011), energy=23.6, color=(0.762, 0.818, 1)),
    Light(position=(-1.169, 2.646, 5.816), energy=39.3, size=1),
    Light(kind="sun", position=(4.146, -1.946, 8.89), energy=0.45, size=0.2),
)
