"""Which columns of a table hold a box, and what their headings say about its numbers."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from ..schemas.object_fields import BoxFormat
from .labels.cells import bare

_CORNERS = ("xmin ymin xmax ymax", "minx miny maxx maxy", "x1 y1 x2 y2", "x0 y0 x1 y1")
_TOP_LEFT = ("xmin ymin", "left top", "xleft ytop", "x1 y1")
_CENTRES = ("cx cy", "xc yc", "xcenter ycenter", "centerx centery", "xcentre ycentre")
_SIZES = ("w h", "width height")
#: Best first. `x` and `y` may be the corner or the centre, so they state no convention.
_HEADINGS: dict[str, BoxFormat | None] = {
    **dict.fromkeys((*_CORNERS, "left top right bottom", "xtl ytl xbr ybr"), "xyxy"),
    **dict.fromkeys((f"{place} {size}" for place in _TOP_LEFT for size in _SIZES), "xywh"),
    **dict.fromkeys((f"{place} {size}" for place in _CENTRES for size in _SIZES), "cxcywh"),
    **dict.fromkeys(("x y w h", "x y width height", "", "boundingbox")),
    "xywh": "xywh",
    "xyxy": "xyxy",
    "cxcywh": "cxcywh",
}


class BoxColumns(NamedTuple):
    """Four columns, or one that holds lists."""

    names: list[str]
    convention: BoxFormat | None


def box_columns(headings: Iterable[str]) -> BoxColumns | None:
    """A heading may start with `box` or `bbox`, and such a one outranks one that doesn't."""
    ordered = sorted(filter(bare, headings), key=lambda name: "box" in bare(name))
    columns = {re.sub("^b?box", "", bare(name)): name for name in ordered}
    for words, convention in _HEADINGS.items():
        if all(word in columns for word in words.split(" ")):
            return BoxColumns([columns[word] for word in words.split(" ")], convention)
    return None
