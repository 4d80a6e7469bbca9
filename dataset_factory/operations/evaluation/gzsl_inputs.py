"""What the evaluators read from a dataset folder: features and class signatures."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ...annotators.registry import DEFAULT_BACKBONE
from ...annotators.word_vectors import WordVectors
from ...evaluation.arrays import twin_rows
from ...folder import Folder
from ...parallel.progress import note
from ...schemas.errors import DatasetFactoryError, listing
from ...schemas.labels import to_matrix
from ...schemas.manifest import DEFAULT
from ...schemas.vocabulary import Vocabulary, positions
from ...sources.xlsa.files import read_names

#: Names, a file with a name on each line, or "all", "seen", "novel" or "compound".
Attributes = str | Path | Sequence[str]


def image_features(
    folder: Folder,
    ids: np.ndarray,
    backbone: str | Path | None = None,
    weights: str | Path | None = None,
    device: str = "auto",
) -> tuple[np.ndarray, str]:
    """These rows' (N, D) features and their name: the dataset's own, or a backbone's mean cell."""
    if "features" in folder.manifest.config(DEFAULT).columns and not (backbone or weights):
        return _stored_features(folder, ids), "imported"
    from ...annotators.features.backbone import Backbone
    from ..annotation.extraction import pooled_features

    found = Backbone.find(str(backbone or DEFAULT_BACKBONE), weights, device)
    return pooled_features(folder, found, ids), found.name


def attribute_names(folder: Folder, config: str, attributes: Attributes) -> list[str]:
    """The chosen attributes of a config, in its own order."""
    vocabulary = folder.manifest.vocabulary_of(config)
    chosen = sorted(set(positions(_listed(vocabulary, attributes), vocabulary.names)))
    if not chosen:
        raise DatasetFactoryError(f"{attributes!r} selects no attribute of config {config!r}.")
    return [vocabulary.names[index] for index in chosen]


def attribute_signatures(folder: Folder, config: str, names: Sequence[str]) -> np.ndarray:
    """These columns of the config's class matrix: (classes, names), with NaN for unknown."""
    columns = positions(names, folder.manifest.config(config).attributes, f"attributes in {config}")
    return folder.class_matrix(config)[:, columns]


def word_signatures(folder: Folder, path: str | Path, classes: np.ndarray) -> np.ndarray:
    """(classes, D): the vector of each name among `classes`, and NaN for other classes."""
    names = [folder.manifest.class_names[index] for index in classes]
    vectors = WordVectors.read(path, names)
    found = vectors.embed(names)
    if unknown := vectors.unknown_words(names):
        note(f"{vectors.file_name} lacks these words, which are left out: {listing(unknown)}.")
    signatures = np.full((len(folder.manifest.classes), found.shape[1]), np.nan)
    signatures[classes] = found
    return signatures


def check_signatures(
    folder: Folder, signatures: np.ndarray, classes: np.ndarray
) -> list[list[str]]:
    """Refuse a class of which nothing is known. Say which classes share a signature."""
    names = np.array(folder.manifest.class_names, object)[classes]
    if len(blank := names[np.isnan(signatures[classes]).all(axis=1)]):
        raise DatasetFactoryError(
            f"No attribute is known of these classes: {listing(blank)}. Label them, or use the "
            "config of an annotator."
        )
    twins = [names[rows].tolist() for rows in twin_rows(np.nan_to_num(signatures[classes], nan=-9))]
    if twins:
        note(
            "These classes have one signature between them, so it can't tell them apart: "
            f"{listing(' = '.join(group) for group in twins)}."
        )
    return twins


def _stored_features(folder: Folder, ids: np.ndarray) -> np.ndarray:
    row_of, features = {key: row for row, key in enumerate(ids)}, None
    for _, table in folder.batches(DEFAULT, ["id", "features"]):
        found = to_matrix(table["features"])
        if features is None:
            features = np.empty((len(ids), found.shape[1]), np.float32)
        rows = np.array([row_of.get(key, -1) for key in table["id"].to_pylist()])
        features[rows[rows >= 0]] = found[rows >= 0]
    assert features is not None, "a config has rows"
    return features


def _listed(vocabulary: Vocabulary, attributes: Attributes) -> Sequence[str]:
    if not isinstance(attributes, str | Path):
        return attributes
    sets = {
        "all": vocabulary.names,
        "seen": vocabulary.seen,
        "novel": vocabulary.novel,
        "compound": tuple(a.name for a in vocabulary.attributes if a.compound),
    }
    if attributes in sets:
        return sets[str(attributes)]
    if not (path := Path(attributes).expanduser()).is_file():
        raise DatasetFactoryError(
            f"Attributes are chosen by {listing(sets)} or a file of names, and {attributes} is "
            "none of these."
        )
    return read_names(path)
