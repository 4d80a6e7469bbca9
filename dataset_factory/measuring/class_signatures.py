"""What describes the classes: a config's scores or labels, word vectors, or a user's file."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..annotators.word_vectors import WordVectors
from ..evaluation.arrays import twin_rows
from ..evaluation.signatures import protocol_rows, score_signatures
from ..folder import Folder
from ..folder.class_matrix import ClassMeans
from ..folder.signatures import seen_classes
from ..folder.stored_results import short_hash
from ..parallel.progress import note
from ..schemas.errors import DatasetFactoryError, listing
from ..schemas.labels import Labels
from ..schemas.vocabulary import Vocabulary, positions
from .gzsl_inputs import Attributes, attribute_names, describe_attributes

#: What a config's signatures can be made from.
MADE_FROM = ("scores", "labels")


class Signatures(NamedTuple):
    """A (classes, A) matrix, and the words for it. `attributes` is empty if it has no names."""

    matrix: np.ndarray
    made_from: str
    semantics: str
    attributes: str = ""


def chosen_signatures(
    folder: Folder,
    config: str,
    made_from: str | Path | None,
    attributes: Attributes,
    vectors: str | Path | None,
    protocol: str,
    classes: np.ndarray,
) -> Signatures:
    """The signatures that `evaluate gzsl`'s options ask for: from a config or a file."""
    names = attribute_names(folder, config, attributes)
    if vectors:
        file, matrix = Path(vectors), word_signatures(folder, vectors, classes)
        return Signatures(matrix, f"{file.name} #{short_hash(matrix)}", "word vectors")
    if isinstance(made_from, Path):
        from .user_arrays import read_signatures

        matrix = read_signatures(folder, made_from, classes)
        described = f"{made_from.name} #{short_hash(matrix)}"
        return Signatures(matrix, described, f"{matrix.shape[1]} dimensions")
    matrix, origin = config_signatures(folder, config, names, made_from, protocol)
    described = describe_attributes(folder, config, names)
    return Signatures(matrix, origin, f"{len(names)} attributes", described)


def row_signatures(
    rows: Labels, vocabulary: Vocabulary, seen: np.ndarray, made_from: str, protocol: str
) -> np.ndarray:
    """(classes, A) from the "scores" or the "labels" of the rows that the protocol allows."""
    rows = rows.take(protocol_rows(rows.ids, rows.label, rows.split, protocol)[0])
    if made_from == "scores":
        return score_signatures(np.asarray(rows.scores), rows.label, seen, vocabulary)
    means = ClassMeans(len(seen), len(rows.names))
    means.add(rows.label, rows.attributes)
    return means.matrix


def config_signatures(
    folder: Folder,
    config: str,
    names: Sequence[str],
    made_from: str | None = None,
    protocol: str = "strict",
) -> tuple[np.ndarray, str]:
    """A config's signatures (classes, names), with NaN for unknown, and what they came from.

    `made_from` is by default "scores" if the config has any, and else "labels". If the dataset came
    with its own class matrix, that is used in place of the labels.
    """
    record = folder.manifest.config(config)
    scored = "scores" in record.columns
    made_from = made_from or ("scores" if scored else "labels")
    if made_from == "scores" and not scored:
        raise DatasetFactoryError(
            f'Config {config!r} has no scores. Give `signatures="labels"`, or an annotator\'s '
            "`config`."
        )
    if made_from == "labels" and record.own_matrix:
        return attribute_signatures(folder, config, names), "the source's matrix"
    positions(names, record.attributes, f"attributes in {config}")  # refuses an unknown one
    rows, vocabulary = folder.labels(config).select(names), folder.manifest.vocabulary.select(names)
    seen = seen_classes(folder.manifest)
    return row_signatures(rows, vocabulary, seen, made_from, protocol), made_from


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
    """Refuse a class with no known attribute, and return the groups with identical signatures."""
    names = np.array(folder.manifest.class_names, object)[classes]
    if len(blank := names[np.isnan(signatures[classes]).all(axis=1)]):
        raise DatasetFactoryError(
            f"No attribute is known of these classes: {listing(blank)}, in the images that may "
            "describe them. Label those, or use the config of an annotator."
        )
    twins = [names[rows].tolist() for rows in twin_rows(np.nan_to_num(signatures[classes], nan=-9))]
    if twins:
        note(
            "These classes have the same signature, so no method can tell them apart: "
            f"{listing(f'({listing(group, 4)})' for group in twins)}."
        )
    return twins
