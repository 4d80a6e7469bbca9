"""An object in its photo, as people see it on a page."""

from PIL import Image, ImageChops, ImageDraw, ImageFilter

from ..folder.object_views import GREY, Square
from ..schemas.objects import Object

_LINE, _SHADOW = (255, 220, 0), (0, 0, 0)


def close_up(one: Object, photo: Image.Image, edge: int, wide: bool = False) -> Image.Image:
    """The object, outlined. Unless it is `wide`, it is the square in which a model's peaks lie."""
    square = Square.around(one, photo.size, edge, wide)
    picture, inside = square.cut(photo, GREY), square.mask(one)
    width = 1 + edge // 400
    line = _grown(inside, width)
    picture.paste(_SHADOW, mask=ImageChops.subtract(_grown(line, 1), inside))
    picture.paste(_LINE, mask=ImageChops.subtract(line, inside))
    return picture


def whole_photo(one: Object, photo: Image.Image, edge: int) -> Image.Image:
    """The photo with no side over `edge`, and with the object's box."""
    picture = photo.copy()
    picture.thumbnail((edge, edge))
    scale = picture.width / photo.width
    corners = [(x * scale, y * scale) for x, y in one.corners]
    for colour, width in ((_SHADOW, 4), (_LINE, 2)):
        ImageDraw.Draw(picture).line([*corners, *corners[:2]], colour, width, joint="curve")
    return picture


def _grown(mask: Image.Image, pixels: int) -> Image.Image:
    return mask.filter(ImageFilter.BoxBlur(pixels)).point(lambda value: 255 * (value > 16))
