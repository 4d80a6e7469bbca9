"""Finding a dataset's photos by a phrase, or by likeness to one photo."""

from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path

import numpy as np

from ..annotators.features.backbone import Backbone
from ..annotators.features.cells import EMBEDDING, Features, joined
from ..annotators.features.text_model import TextModel
from ..annotators.prompts import plain_words
from ..annotators.registry import DEFAULT_BACKBONE, DEFAULT_TEXT_MODEL
from ..evaluation.arrays import unit_rows
from ..folder import Folder
from ..folder.features import dataset_features, pooled_features, stored_features
from ..folder.row_ids import dataset_ids
from ..schemas.errors import DatasetFactoryError
from ..schemas.manifest import DEFAULT
from ..schemas.vocabulary import positions
from .choices import is_rendered


class PhotoSearch:
    """Compares all of a dataset's photos with a query. Keep it to make further queries quickly.

    It reads the features that `annotate` caches, and extracts those that are missing. Each method
    gives a cosine similarity (N,) for each of the `ids`. The models are as for `annotate`.

    Example:
        >>> search = PhotoSearch(folder)
        >>> search.ids[np.argsort(-search.by_text("red shoes"))[:20]]
    """

    def __init__(
        self,
        folder: Folder,
        text_model: str | Path = "auto",
        backbone: str | Path | None = None,
        weights: str | Path | None = None,
        device: str = "auto",
    ) -> None:
        self.ids = np.array(dataset_ids(folder), object)
        self._folder = folder
        name = DEFAULT_TEXT_MODEL if text_model == "auto" else str(text_model)
        self._text_model = None if name == "none" else TextModel.find(name, device)
        self._backbone = Backbone.find(str(backbone or DEFAULT_BACKBONE), weights, device)
        # `annotate` uses no text model on rendered images, so only the backbone's cells are cached.
        rendered = text_model == "auto" and is_rendered(folder.manifest)
        self._by_backbone = bool(backbone or weights) or rendered or name == "none"

    def by_text(self, text: str) -> np.ndarray:
        """How well each photo fits a phrase, such as "a person in a striped shirt"."""
        if not (words := plain_words(text).rstrip(".")):
            raise DatasetFactoryError("The phrase to search for is empty.")
        phrase = words if words.startswith("a photo") else f"a photo of {words}"
        return self._cosines(self._embed([f"{phrase}."])[0, :-2])

    def by_photo(self, row_id: str) -> np.ndarray:
        """How much each photo looks like the one with this id."""
        (row,) = positions([row_id], self.ids, "ids")
        if self._looks is None:
            return self._cosines(self._features.take(slice(row, row + 1)).embeddings[0])
        return self._looks @ self._looks[row]

    def _cosines(self, embedding: np.ndarray) -> np.ndarray:
        batches = self._features.batches(4096)
        return joined(len(self.ids), (batch.embeddings @ embedding for batch in batches))

    @property
    def _model(self) -> TextModel:
        if self._text_model is None:
            raise DatasetFactoryError("A search for a phrase needs a `text_model`.")
        return self._text_model

    @cached_property
    def _embed(self) -> Callable[[Sequence[str]], np.ndarray]:
        return self._model.load_text()

    @cached_property
    def _features(self) -> Features:
        return dataset_features(self._folder, {EMBEDDING: self._model}).of(self.ids)

    @cached_property
    def _looks(self) -> np.ndarray | None:
        """The photos as unit vectors, or None where the text model's embeddings serve."""
        columns = self._folder.manifest.config(DEFAULT).columns
        if "features" in columns and "image" not in columns:
            return unit_rows(stored_features(self._folder, self.ids))
        if self._by_backbone:
            return unit_rows(pooled_features(self._folder, self._backbone, self.ids))
        return None
