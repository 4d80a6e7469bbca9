"""The boxes and masks that a user gives a `Labeller` beside the images."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from PIL import Image

from ..folder.object_views import ObjectView
from ..folder.run_lengths import encode_mask
from ..schemas.errors import DatasetFactoryError, counted
from ..schemas.objects import Object

_FORM = "A box is x, y, width and height, in pixels from the top left."


class GivenBox(NamedTuple):
    """An object in the image at position `image`. Without a `box`, it fills that image."""

    image: int
    box: tuple[float, float, float, float] | None = None
    mask: Any = None

    def view(self, photo: Image.Image, name: object) -> ObjectView:
        mask = None if self.mask is None else np.asarray(self.mask) > 0
        if mask is not None and mask.shape != photo.size[::-1]:
            raise DatasetFactoryError(
                f"Mask {name} has the shape {mask.shape}, and its image {photo.size[::-1]}."
            )
        encoded = None if mask is None else encode_mask(mask)
        one = Object("", "", self.box or (0, 0, *photo.size), mask=encoded)
        if min(one.bbox(photo.size)[2:]) <= 0:
            raise DatasetFactoryError(
                f"Box {name}, {one.box}, has no area inside its image of {photo.width} × "
                f"{photo.height} pixels. {_FORM}"
            )
        return ObjectView.of(one, photo)


def read_boxes(boxes: Any, masks: Any, images: pd.Index) -> tuple[list[GivenBox], pd.Index]:
    """The objects, and the index of a table with a row for each.

    `boxes` has one box for each image, any number for a single image, or a list for each image.
    """
    index = boxes.index if isinstance(boxes, pd.Series | pd.DataFrame) else None
    listed = list(boxes.to_numpy() if index is not None else boxes)
    if listed and np.isscalar(listed[0]):
        listed, index = [listed], None
    nested = any(not len(entry) or not np.isscalar(entry[0]) for entry in listed)
    if len(listed) != len(images) and (nested or len(images) != 1):
        raise DatasetFactoryError(
            f"There are {counted(len(images), 'image')} and `boxes` has {len(listed):,} entries. "
            "Give a box or a list of boxes for each image."
        )
    if nested:
        owners = [image for image, entry in enumerate(listed) for _ in entry]
        numbers = [number for entry in listed for number in range(len(entry))]
        index = pd.MultiIndex.from_arrays([images[owners], numbers], names=["image", "box"])
        listed = [box for entry in listed for box in entry]
        masks = None if masks is None else [mask for entry in masks for mask in entry]
    elif len(listed) == len(images):
        owners, index = list(range(len(images))), images if index is None else index
    else:
        owners, index = [0] * len(listed), pd.RangeIndex(len(listed)) if index is None else index
    masks = [None] * len(listed) if masks is None else list(masks)
    if len(masks) != len(listed):
        raise DatasetFactoryError(f"There are {len(listed):,} boxes and {len(masks):,} masks.")
    return list(map(GivenBox, owners, _as_numbers(listed), masks)), index


def _as_numbers(boxes: Sequence[Any]) -> list[tuple[float, float, float, float]]:
    try:
        found = [(float(x), float(y), float(w), float(h)) for x, y, w, h in boxes]
    except (TypeError, ValueError) as error:
        raise DatasetFactoryError(f"`boxes` can't be read: {error}. {_FORM}") from error
    if not np.isfinite(found).all():
        raise DatasetFactoryError(f"`boxes` has a missing or infinite number. {_FORM}")
    if found and np.max(found) <= 1:
        raise DatasetFactoryError(f"`boxes` has only numbers up to 1, as shares would be. {_FORM}")
    return found
