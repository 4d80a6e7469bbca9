"""What a model sees of an object: a square of its photo, in which the surroundings are faded.

The margin grows with the photo and hardly with the object. So a small part gets more of its
surroundings than a large object does, and how much of the square it fills tells its size.
"""

import math
from typing import NamedTuple, Self

from PIL import Image, ImageDraw

from ..schemas.objects import Object, Size
from .run_lengths import decode_mask

#: A part of the key of an object's cached features. Raise it whenever the view changes.
VIEW_VERSION = b"object-view-1"
#: The square's side is this many times the box's longer side, plus this share of the photo's side.
MARGIN, SURROUNDINGS = 1.1, 0.08
#: How far the surroundings fade to grey, which also fills what lies outside the photo.
FADE, GREY = 0.5, (124, 124, 124)
#: The view keeps the photo's own resolution between these sides, in pixels.
_SIDES = 224, 512


class Square(NamedTuple):
    """The part of a photo around an object, and how many `pixels` its picture has on a side."""

    left: int
    top: int
    side: int
    pixels: int

    @classmethod
    def around(cls, one: Object, size: Size, pixels: int | None = None) -> Self:
        x, y, width, height = one.bbox(size)
        side = math.ceil(MARGIN * max(width, height) + SURROUNDINGS * math.sqrt(math.prod(size)))
        pixels = pixels or min(max(side, _SIDES[0]), _SIDES[1])
        return cls(round(x + (width - side) / 2), round(y + (height - side) / 2), side, pixels)

    def cut(self, image: Image.Image, fill: tuple[int, ...] | int) -> Image.Image:
        square = Image.new(image.mode, (self.side, self.side), fill)
        square.paste(image, (-self.left, -self.top))
        return square.resize((self.pixels,) * 2, Image.Resampling.BICUBIC, reducing_gap=3)

    def mask(self, one: Object) -> Image.Image:
        """White on the object: on its mask or its polygons if it has any, and else on its box."""
        if one.mask:
            mask = self.cut(Image.fromarray(decode_mask(one.mask)).convert("L"), 0)
        else:
            mask = self._filled([list(zip(p[::2], p[1::2], strict=False)) for p in one.polygons])
        return mask if mask.getbbox() else self._filled([one.corners])

    def _filled(self, polygons: list[list[tuple[float, float]]]) -> Image.Image:
        mask, scale = Image.new("L", (self.pixels,) * 2), self.pixels / self.side
        for points in (points for points in polygons if len(points) > 2):
            moved = [((x - self.left) * scale, (y - self.top) * scale) for x, y in points]
            ImageDraw.Draw(mask).polygon(moved, 255)
        return mask


def object_view(photo: Image.Image, one: Object) -> Image.Image:
    """The picture that a model gets for an object of this upright RGB photo."""
    square = Square.around(one, photo.size)
    view = square.cut(photo, GREY)
    faded = Image.blend(view, Image.new("RGB", view.size, GREY), FADE)
    return Image.composite(view, faded, square.mask(one))
