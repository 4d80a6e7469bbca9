"""What describes the classes: a config's scores or labels, word vectors, or a user's file."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ...annotators.word_vectors import WordVectors
from ...evaluation.arrays import twin_rows
from ...evaluation.signatures import protocol_rows, score_signatures
from ...folder import Folder
from ...folder.class_matrix import ClassMeans
from ...folder.signatures import seen_classes
from ...parallel.progress import note
from ...schemas.errors import DatasetFactoryError, listing
from ...schemas.labels import Labels
from ...schemas.vocabulary import positions

SOURCES = ("scores", "labels")


def row_signatures(rows: Labels, seen: np.ndarray, source: str, protocol: str) -> np.ndarray:
    """(classes, A) from the "scores" or the "labels" of the rows that the protocol allows."""
    rows = rows.take(protocol_rows(rows.ids, rows.label, rows.split, protocol)[0])
    if source == "scores":
        return score_signatures(np.asarray(rows.scores), rows.label, seen)
    means = ClassMeans(len(seen), len(rows.names))
    means.add(rows.label, rows.attributes)
    return means.matrix


def config_signatures(
    folder: Folder,
    config: str,
    names: Sequence[str],
    source: str | None = None,
    protocol: str = "strict",
) -> tuple[np.ndarray, str]:
    """(classes, names), with NaN for unknown, and what they were made from.

    `source` is by default "scores" if the config has any. A class matrix that came with the
    dataset is taken as given, in place of "labels".
    """
    record = folder.manifest.config(config)
    scored = "scores" in record.columns
    source = source or ("scores" if scored else "labels")
    if source == "scores" and not scored:
        raise DatasetFactoryError(
            f'Config {config!r} has no scores. Give `signatures="labels"`, or an annotator\'s '
            "`config`."
        )
    if source == "labels" and record.own_matrix:
        return attribute_signatures(folder, config, names), "the source's matrix"
    columns = positions(names, record.attributes, f"attributes in {config}")
    matrix = row_signatures(folder.labels(config), seen_classes(folder.manifest), source, protocol)
    return matrix[:, columns], source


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
            f"No attribute is known of these classes: {listing(blank)}, in the images that may "
            "describe them. Label those, or use the config of an annotator."
        )
    twins = [names[rows].tolist() for rows in twin_rows(np.nan_to_num(signatures[classes], nan=-9))]
    if twins:
        note(
            "These classes have one signature between them, so it can't tell them apart: "
            f"{listing(' = '.join(group) for group in twins)}."
        )
    return twins
