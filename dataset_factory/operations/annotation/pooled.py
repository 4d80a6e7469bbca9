"""One feature vector an image: the dataset's own, or the mean of a backbone's cells."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError

from ...annotators.features.backbone import Backbone
from ...annotators.features.cache import checksum, content_key, places, writable_place
from ...annotators.features.cells import BACKBONE
from ...folder import Folder
from ...schemas.files import write_atomically
from ...schemas.labels import to_matrix
from ...schemas.manifest import DEFAULT
from ...schemas.vocabulary import positions
from .extraction import dataset_features, dataset_ids, feature_cache


def pooled_features(
    folder: Folder, backbone: Backbone, ids: Iterable[str], ray: str | None = None
) -> np.ndarray:
    """(rows, C) float32: the mean of each image's cells.

    They are kept under the shards' hashes, since finding them again would read every image.
    """
    shards = folder.manifest.config(DEFAULT).model_dump_json(include={"splits"})
    key, rows = content_key(shards.encode()), positions(ids, dataset_ids(folder), "ids")
    name = f"pooled-{key.hex()}.safetensors"
    home = feature_cache(folder) / (backbone.on_cluster() if ray else backbone).key
    for place in places(home):
        if (pooled := _intact(place / name, key)) is not None:
            return pooled[rows]
    pooled = dataset_features(folder, {BACKBONE: backbone}, ray).features.backbone.means()
    arrays = {"pooled": pooled, "checksum": np.frombuffer(checksum(key, pooled), np.uint8)}
    write_atomically(writable_place(home) / name, safetensors.numpy.save(arrays))
    return pooled[rows]


def stored_features(folder: Folder, ids: Iterable[str]) -> np.ndarray:
    """(rows, D) float32, from the dataset's `features` column."""
    row_of, features = {key: row for row, key in enumerate(ids)}, None
    for _, table in folder.batches(DEFAULT, ["id", "features"]):
        found = to_matrix(table["features"])
        if features is None:
            features = np.empty((len(row_of), found.shape[1]), np.float32)
        rows = np.array([row_of.get(key, -1) for key in table["id"].to_pylist()])
        features[rows[rows >= 0]] = found[rows >= 0]
    assert features is not None, "a config has rows"
    return features


def _intact(file: Path, key: bytes) -> np.ndarray | None:
    with suppress(OSError, SafetensorError, KeyError, TypeError):
        arrays = safetensors.numpy.load_file(file)
        pooled = arrays["pooled"]
        if pooled.dtype == np.float32 and arrays["checksum"].tobytes() == checksum(key, pooled):
            return pooled
    return None
