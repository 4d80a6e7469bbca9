"""What a model sees of an object: a square of its photo, in which the surroundings are faded.

Models recognise an object best when it fills the picture, but a small part needs its surroundings.
So the backbone reads a wider square, and only its cells within the close one are kept.
"""

import math
from typing import NamedTuple, Self

from PIL import Image, ImageDraw

from ..schemas.objects import Object, Size
from .run_lengths import decode_mask

#: A part of the key of an object's cached features. Raise it whenever the view changes.
VIEW_VERSION = b"object-view-2"
#: The square's side is this many times the box's longer side, and at least this share of the
#: photo's side.
MARGIN, SURROUNDINGS = 1.1, 0.1
#: The wider square's side is this many times the box's longer side, within these shares of the
#: photo's side. It is never smaller than the close one.
WIDE_MARGIN, WIDE_SHARES = 2, (0.25, 0.5)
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
    def around(cls, one: Object, size: Size, pixels: int | None = None, wide: bool = False) -> Self:
        """A `wide` one has more of the surroundings, for people to look at."""
        x, y, width, height = one.bbox(size)
        lengths = MARGIN * max(width, height), SURROUNDINGS * math.sqrt(math.prod(size))
        side = math.ceil(sum(lengths) if wide else max(lengths))
        pixels = pixels or min(max(side, _SIDES[0]), _SIDES[1])
        return cls(round(x + (width - side) / 2), round(y + (height - side) / 2), side, pixels)

    def widened(self, side: float) -> Self:
        """A square with the same centre, at least as large, for the backbone."""
        more = max(round((side - self.side) / 2), 0)
        return type(self)(self.left - more, self.top - more, self.side + 2 * more, _SIDES[0])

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


class ObjectView(NamedTuple):
    """An object as extractors take a photo.

    `place` has the logarithms of its width and height, then its centre's x and its bottom's y, all
    as shares of the photo. In a picture of a floor, the bottom tells how far away it is. `image`
    shows the middle of `wider`, and has the share `middle` of its side.
    """

    image: Image.Image
    place: tuple[float, ...]
    wider: Image.Image
    middle: float

    @classmethod
    def of(cls, one: Object, photo: Image.Image) -> Self:
        """`photo` is upright and in RGB."""
        (x, y, width, height), side = one.bbox(photo.size), math.sqrt(math.prod(photo.size))
        size = (math.log(max(length, 1) / side) for length in (width, height))
        place = *size, (x + width / 2) / photo.width, (y + height) / photo.height
        close, (least, most) = Square.around(one, photo.size), WIDE_SHARES
        wide = close.widened(min(max(WIDE_MARGIN * max(width, height), least * side), most * side))
        return cls(close.view(one, photo), place, wide.view(one, photo), close.side / wide.side)

    @property
    def content(self) -> bytes:
        return self.image.tobytes() + self.wider.tobytes() + repr(self.place).encode()

    def open(self) -> Image.Image:
        return self.image
