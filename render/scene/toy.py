"""The figure of the `toys` recipe: a bird of spheres, cones and cylinders, on joints.

It faces along x, with z up. Its parts run from a body of thousands of pixels to eyes of a dozen.
"""

from collections.abc import Iterator

import numpy as np

from .description import Piece
from .shapes import mesh
from .values import Vector, rotation, transformed, translation

NAME = "toy"
PARTS = ("body", "head", "wing", "tail", "leg", "beak", "crest", "eye")
#: The share of toys that have fallen over, and may lie any way up.
_FALLEN = 0.2
_X, _Y, _Z = range(3)


def posed_toy(rng: np.random.Generator) -> dict[str, tuple[Piece, ...]]:
    """Each part's pieces in a random pose, over the origin and touching the floor."""
    roll = np.pi if rng.random() < _FALLEN else 0.2
    trunk = rotation(_X, rng.uniform(-roll, roll)) @ rotation(_Y, rng.uniform(-0.5, 0.4))
    solids = [(part, shape, trunk @ matrix) for part, shape, matrix in _solids(rng)]
    points = np.concatenate([transformed(mesh(shape).vertices, m) for _, shape, m in solids])
    x, y, _ = (points.min(axis=0) + points.max(axis=0)) / 2
    grounded = translation(-x, -y, -points[:, 2].min())
    return {
        part: tuple(
            Piece(mesh=shape, pose=(grounded @ matrix)[:3].round(4).ravel().tolist())
            for owner, shape, matrix in solids
            if owner == part
        )
        for part in PARTS
    }


def _solids(rng: np.random.Generator) -> Iterator[tuple[str, str, np.ndarray]]:
    def joint(axis: int, low: float, high: float) -> np.ndarray:
        return rotation(axis, rng.uniform(low, high))

    plump = rng.uniform(0.9, 1.1)
    yield "body", "sphere", _centred((0, 0, 0), (0.58, 0.4 * plump, 0.4 * plump))

    neck = translation(0.4, 0, 0.25) @ joint(_Z, -1.2, 1.2) @ joint(_Y, -0.4, 0.6)
    head = neck @ translation(0.1, 0, 0.23)
    yield "head", "sphere", head @ _centred((0, 0, 0), (0.27, 0.25, 0.25))
    bill = rng.uniform(0.12, 0.19)
    yield "beak", "cone", head @ rotation(_Y, 1.65) @ _centred((0, 0, 0.2 + bill), (0.1, 0.1, bill))
    for lean in (-0.7, -0.2, 0.3):
        yield (
            "crest",
            "sphere",
            head @ rotation(_Y, lean) @ _centred((0, 0, 0.3), (0.06, 0.04, 0.12)),
        )

    tail = translation(-0.48, 0, 0.05) @ joint(_Y, -0.2, 1) @ joint(_Z, -0.4, 0.4)
    fan = rng.uniform(0.15, 0.45)
    for turn in (-fan, 0, fan):
        yield (
            "tail",
            "sphere",
            tail @ rotation(_Z, turn) @ _centred((-0.3, 0, 0), (0.3, 0.09, 0.04)),
        )

    lift, sweep = rng.uniform(-0.6, 1), rng.uniform(0.1, 1)
    for side in (-1, 1):
        yield "eye", "sphere", head @ _centred((0.13, 0.18 * side, 0.07), (0.065, 0.065, 0.065))
        shoulder = translation(0.1, 0.3 * side, 0.14) @ rotation(_Z, sweep * side)
        wing = shoulder @ rotation(_X, (lift + rng.uniform(-0.3, 0.3)) * side)
        yield "wing", "sphere", wing @ _centred((0, 0.34 * side, 0), (0.22, 0.42, 0.05))
        hip = translation(0, 0.17 * side, -0.3) @ joint(_Y, -0.5, 0.5)
        yield "leg", "cylinder", hip @ _centred((0, 0, -0.2), (0.045, 0.045, 0.22))
        yield "leg", "sphere", hip @ _centred((0.07, 0, -0.42), (0.16, 0.1, 0.04))


def _centred(centre: Vector, radii: Vector) -> np.ndarray:
    """The transform that gives a built-in shape this centre, and these half-sizes."""
    return translation(*centre) @ np.diag([*radii, 1]) @ translation(0, 0, -1)
