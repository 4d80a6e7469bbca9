"""The small types and the bits of geometry that scenes and recipes share."""

from typing import Annotated

import numpy as np
from pydantic import ConfigDict, Field, StringConstraints

from ...schemas.record import Record

Vector = tuple[float, float, float]
Share = Annotated[float, Field(ge=0, le=1)]
Byte = Annotated[int, Field(ge=0, le=255)]
Rgb = tuple[Byte, Byte, Byte]
Name = Annotated[str, StringConstraints(pattern=r"^\w([\w -]{0,38}\w)?$")]
#: The weight of red, green and blue in the brightness of linear light (ITU-R BT.709).
LUMINANCE = (0.2126, 0.7152, 0.0722)


class Finite(Record):
    """A record that refuses NaN and infinity."""

    model_config = ConfigDict(allow_inf_nan=False)


def rounded(values: np.ndarray) -> Vector:
    """Three numbers to the four places that a scene stores."""
    x, y, z = values.round(4).tolist()
    return x, y, z


def unit(vectors: np.ndarray) -> np.ndarray:
    """Vectors along the last axis, scaled to length 1. One of no length stays as it is."""
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-30)


def rotation(axis: int, angle: float) -> np.ndarray:
    """The 4 × 4 transform that turns anticlockwise about x, y or z (0, 1 or 2), in radians."""
    matrix, plane = np.eye(4), [(axis + 1) % 3, (axis + 2) % 3]
    c, s = np.cos(angle), np.sin(angle)
    matrix[np.ix_(plane, plane)] = [[c, -s], [s, c]]
    return matrix


def translation(x: float, y: float, z: float) -> np.ndarray:
    """The 4 × 4 transform that moves by this much."""
    matrix = np.eye(4)
    matrix[:3, 3] = x, y, z
    return matrix


def transformed(points: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """(N, 3) points under a 4 × 4 transform."""
    return points @ matrix[:3, :3].T + matrix[:3, 3]


def aimed_at_origin(position: Vector) -> np.ndarray:
    """The 4 × 4 transform of an upright camera or lamp, which looks along its -z."""
    back = unit(np.array(position))
    right = unit(np.array([-back[1], back[0], 0])) if back[:2].any() else np.array([1.0, 0, 0])
    return np.vstack([np.stack([right, np.cross(back, right), back, position], 1), [0, 0, 0, 1]])
