"""`search`: the photos that fit a phrase, or look like one photo."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..annotators.features.devices import check_device
from ..folder import FolderLike
from ..hub.access import open_dataset
from ..labelling.searching import PhotoSearch
from ..schemas.errors import DatasetFactoryError
from ..schemas.result import Result, lines
from .curation.naming import rows_named


@dataclass(frozen=True)
class Match:
    """`similarity` is a cosine. It ranks the photos of one search, and is no probability."""

    id: str
    similarity: float


@dataclass(frozen=True)
class Matches(Result, rows="matches"):
    """The photos that were found, the best first."""

    matches: list[Match]

    @property
    def ids(self) -> list[str]:
        return [match.id for match in self.matches]

    def describe(self) -> str:
        return lines(*self.ids)


def search(
    path: FolderLike,
    text: str | None = None,
    *,
    like: str | None = None,
    count: int = 20,
    text_model: str | Path = "auto",
    backbone: str | Path | None = None,
    weights: str | Path | None = None,
    device: str = "auto",
) -> Matches:
    """Find photos by a phrase, or by likeness to one photo.

    It needs no labels, and changes nothing but the cache of features. It prints the ids, the best
    first, and always gives `count` of them, even if no photo fits.

    Args:
        path: A dataset folder or a Hub id.
        text: What to look for, such as "a striped shirt".
        like: Find the photos that look most like the one with this id or file name.
        count: The most photos to give.
        text_model: A SigLIP's Hub id or folder, "auto" for SigLIP 2, or "none".
        backbone: With `like`, compare this timm model's features instead of the text model's.
        weights: The backbone's weights, as a safetensors file.
        device: Where missing features are extracted.

    Command (Curate):
        dataset-factory search DIR [TEXT]

    Example:
        >>> dataset_factory.search("shoes", "red sandals", count=2).ids
        ['sandals/17.jpg', 'heels/4.jpg']
    """
    if (text is None) == (like is None):
        raise DatasetFactoryError("Give either a phrase to search for, or a photo as `like`.")
    if text is not None and (backbone or weights):
        raise DatasetFactoryError("A search for a phrase takes no `backbone` or `weights`.")
    if count < 1:
        raise DatasetFactoryError(f"`count` must be 1 or more; got {count}.")
    folder = open_dataset(path)
    photos = PhotoSearch(folder, text_model, backbone, weights, check_device(device))
    (example,) = [None] if like is None else rows_named(folder, [like], None)
    similarity = photos.by_text(str(text)) if example is None else photos.by_photo(example)
    ranked = np.argsort(-similarity, kind="stable")
    best = ranked[photos.ids[ranked] != example][:count]
    return Matches([Match(photos.ids[row], round(float(similarity[row]), 4)) for row in best])
