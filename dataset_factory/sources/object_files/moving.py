"""From positions on a photo as a file describes it, to pixels of the upright photo as it is."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from PIL import ExifTags, Image, ImageOps

from ...folder.photos import StoredImage
from ...folder.run_lengths import decode_mask, encode_mask
from ...schemas import object_fields as keys
from ...schemas.objects import Object, Size
from .box_file import as_xywh, exact, without


def orientation_of(photo: Path) -> int:
    """A photo's EXIF orientation, from its header: 1 is upright, and from 5 on the sides swap."""
    with suppress(OSError, ValueError, SyntaxError), Image.open(photo) as image:
        # A PNG's own `getexif` would decode all its pixels.
        turn = Image.Image.getexif(image).get(ExifTags.Base.Orientation)
        turn = image.info.get("original_orientation") or turn  # HEIC
        return turn if isinstance(turn, int) and 1 <= turn <= 8 else 1
    return 1


@dataclass(frozen=True)
class Move:
    """Moves objects from a photo of the `stated` size, before its EXIF `turn`, to `size`."""

    stated: Size
    size: Size
    turn: int

    def __call__(self, one: Object) -> Object:
        if self.stated == self.size and self.turn == 1:
            return replace(one, mask=self._mask(one.mask)) if one.mask else one
        x, y, width, height = one.box
        x1, y1, x2, y2 = self._points([x, y, x + width, y + height])
        box = as_xywh((min(x1, x2), min(y1, y2), max(x1, x2), max(y1, y2)), "xyxy")
        # The area and the tools' own records are in the old positions, so the exports redo them.
        other = without(one.fields[keys.OTHER], "area")
        if points := list(other.get("keypoints") or ()):
            for at in (at for at in range(0, len(points) - 2, 3) if points[at + 2]):
                points[at : at + 2] = self._points(points[at : at + 2])
            other["keypoints"] = points
        return replace(
            one,
            box=box,
            polygons=list(map(self._points, one.polygons)),
            mask=one.mask and self._mask(one.mask),
            rotation=-one.rotation if self.turn in (5, 7) else one.rotation,
            fields={**without(one.fields, keys.CVAT, keys.LABEL_STUDIO), keys.OTHER: other},
        )

    def _points(self, flat: Sequence[float]) -> list[float]:
        before = self.size if self.turn == 1 else self.size[::-1]
        flat = [n * before[at % 2] / self.stated[at % 2] for at, n in enumerate(flat)]
        if self.turn != 1:
            xy = StoredImage(b"", self.size, self.turn).upright_points(np.reshape(flat, (-1, 2)))
            flat = xy.ravel().tolist()
        return list(map(exact, flat))

    def _mask(self, mask: Any) -> Any:
        if tuple(mask["size"]) != self.stated[::-1]:
            height, width = mask["size"]
            raise ValueError(f"a mask has the size {width} × {height}, which is not its photo's")
        if self.stated == self.size and self.turn == 1:
            return mask
        image = Image.fromarray(decode_mask(mask))
        image.getexif()[ExifTags.Base.Orientation] = self.turn
        upright = ImageOps.exif_transpose(image).resize(self.size, Image.Resampling.NEAREST)
        return encode_mask(np.asarray(upright))
