"""Objects and their photos as they came in, whatever the file's format."""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

#: x, y, width and height in pixels, from the top left.
Box = tuple[float, float, float, float]
#: A photo's width and height in pixels.
Size = tuple[int, int]


@dataclass(frozen=True, slots=True)
class Photo:
    """A photo, with or without objects.

    Args:
        name: Its path within the folder of photos, with forward slashes.
        size: Its width and height as people see it, after any EXIF turn.
        split: `train`, `test`, `test_seen`, or "" to have one drawn.
        fields: Whatever else the user's file says of it, as JSON values.
    """

    name: str
    size: Size
    split: str = ""
    fields: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Object:
    """One object. All positions are pixels of its photo as people see it, after any EXIF turn.

    Args:
        id: The id of its row.
        photo: The name of its photo.
        box: Its box before any rotation. It may reach over the photo's edge.
        polygons: The outlines of its parts, each as x1, y1, x2, y2, and so on.
        mask: Its pixels in COCO's run-length form: the photo's `size` as [height, width], and
            `counts` as text or as a list.
        rotation: How far the box is turned about its centre, in degrees clockwise.
        crowd: Whether it stands for many objects.
        fields: Whatever else the user's file says of it, as JSON values.
    """

    id: str
    photo: str
    box: Box
    polygons: Sequence[Sequence[float]] = ()
    mask: Mapping[str, Any] | None = None
    rotation: float = 0
    crowd: bool = False
    fields: Mapping[str, Any] = field(default_factory=dict)

    @property
    def corners(self) -> list[tuple[float, float]]:
        """The four corners of the box, after its rotation."""
        x, y, width, height = self.box
        cos, sin = math.cos(math.radians(self.rotation)), math.sin(math.radians(self.rotation))
        steps = [(a * width / 2, b * height / 2) for a, b in ((-1, -1), (1, -1), (1, 1), (-1, 1))]
        return [
            (x + width / 2 + cos * right - sin * down, y + height / 2 + sin * right + cos * down)
            for right, down in steps
        ]

    def bbox(self, size: Size) -> Box:
        """The upright box around it, cut to a photo of this size. Outside it, it has no area."""
        left, top, width, height = self.box
        right, bottom = left + width, top + height
        if self.rotation:
            xs, ys = zip(*self.corners, strict=True)
            left, top, right, bottom = min(xs), min(ys), max(xs), max(ys)
        left, top = max(left, 0), max(top, 0)
        return left, top, max(min(right, size[0]) - left, 0), max(min(bottom, size[1]) - top, 0)

    def stored(self, position: int) -> str:
        """Its value in the column `as_imported`. `position` is its place among all objects."""
        optional = ("polygons", "mask", "rotation", "crowd", "fields")
        given = {name: value for name in optional if (value := getattr(self, name))}
        return json.dumps({"position": position, "box": self.box, **given}, separators=(",", ":"))

    @classmethod
    def from_stored(cls, row: str, photo: str, stored: str) -> tuple[int, Self]:
        """The opposite of `stored`: the position and the object."""
        found = json.loads(stored)
        return found.pop("position"), cls(row, photo, tuple(found.pop("box")), **found)


@dataclass(frozen=True)
class Objects:
    """Photos and their objects. `fields` is whatever else the user's file says, as JSON values."""

    photos: Sequence[Photo]
    objects: Sequence[Object]
    fields: Mapping[str, Any] = field(default_factory=dict)
