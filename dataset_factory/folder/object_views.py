"""What the models see of an object: squares of its photo, in which the surroundings are faded.

Each model gets one picture, as it does of a photo. The text model gets a close view, since it
recognises an object best when that fills the picture. The backbone gets a wide one, whose margin
grows with the photo and hardly with the object. So a small part gets more of its surroundings than
a large object does, and how much of the square it fills tells its size.
"""

import math
from typing import NamedTuple, Self

from PIL import Image, ImageDraw

from ..schemas.objects import Object, Size
from .run_lengths import decode_mask

#: A part of the key of an object's cached features. Raise it whenever the view changes.
VIEW_VERSION = b"object-view-1"
#: The wide view's side is this many times the box's longer side, plus this share of the photo's
#: side. The close view's is the larger of those two.
MARGIN, SURROUNDINGS = 1.1, 0.1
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
    def around(
        cls, one: Object, size: Size, pixels: int | None = None, close: bool = False
    ) -> Self:
        x, y, width, height = one.bbox(size)
        lengths = MARGIN * max(width, height), SURROUNDINGS * math.sqrt(math.prod(size))
        side = math.ceil(max(lengths) if close else sum(lengths))
        pixels = pixels or min(max(side, _SIDES[0]), _SIDES[1])
        return cls(round(x + (width - side) / 2), round(y + (height - side) / 2), side, pixels)

    def view(self, one: Object, photo: Image.Image) -> Image.Image:
        plain = self.cut(photo, GREY)
        faded = Image.blend(plain, Image.new("RGB", plain.size, GREY), FADE)
        return Image.composite(plain, faded, self.mask(one))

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


class ObjectViews(NamedTuple):
    """An object as extractors take a photo.

    `place` has the logarithms of its width and height, then its centre's x and its bottom's y, all
    as shares of the photo. In a picture of a floor, the bottom tells how far away it is.
    """

    wide_view: Image.Image
    close_view: Image.Image
    place: tuple[float, ...]

    @classmethod
    def of(cls, one: Object, photo: Image.Image) -> Self:
        """`photo` is upright and in RGB."""
        squares = (Square.around(one, photo.size, close=close) for close in (False, True))
        wide, close = (square.view(one, photo) for square in squares)
        (x, y, width, height), side = one.bbox(photo.size), math.sqrt(math.prod(photo.size))
        size = (math.log(max(length, 1) / side) for length in (width, height))
        return cls(wide, close, (*size, (x + width / 2) / photo.width, (y + height) / photo.height))

    @property
    def content(self) -> bytes:
        return self.wide_view.tobytes() + self.close_view.tobytes() + repr(self.place).encode()

    def open(self) -> Image.Image:
        return self.wide_view
