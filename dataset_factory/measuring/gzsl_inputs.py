"""What the evaluators read from a dataset folder: features and attribute names."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..annotators.features.backbone import Backbone
from ..annotators.features.pretrained import Pretrained
from ..annotators.registry import DEFAULT_BACKBONE
from ..evaluation.gzsl import check_splits
from ..evaluation.signatures import protocol_rows
from ..folder import Folder
from ..folder.features import pooled_features, stored_features
from ..folder.stored_results import short_hash
from ..parallel.progress import note
from ..schemas.errors import DatasetFactoryError, listing
from ..schemas.labels import Labels
from ..schemas.manifest import DEFAULT
from ..schemas.vocabulary import Vocabulary, positions
from ..sources.text_files import read_names

#: Names, a file with a name on each line, or "all", "seen", "novel" or "compound".
Attributes = str | Path | Sequence[str]


class ImageFeatures(NamedTuple):
    """`described` adds to their `name` all else that tells them from other features."""

    matrix: np.ndarray
    name: str
    described: str


def image_features(
    folder: Folder,
    ids: np.ndarray,
    backbone: str | Path | None = None,
    weights: str | Path | None = None,
    device: str = "auto",
) -> ImageFeatures:
    """These rows' (N, D) features: the dataset's own, or a backbone's mean cell."""
    if "features" in folder.manifest.config(DEFAULT).columns and not (backbone or weights):
        return ImageFeatures(stored_features(folder, ids), "imported", "imported")
    found = Backbone.find(str(backbone or DEFAULT_BACKBONE), weights, device)
    return ImageFeatures(pooled_features(folder, found, ids), found.name, describe_backbone(found))


def describe_backbone(model: Pretrained) -> str:
    """Its name, the hash of any weights that came from a file, and any lower precision."""
    name = f"{model.name} #{model.digest[:8]}" if model.digest else model.name
    return name if model.dtype == "float32" else f"{name} in {model.dtype}"


def gzsl_rows(labels: Labels, class_names: Sequence[str], protocol: str) -> Labels:
    """The train rows and the tested ones."""
    rows = with_classes(labels)
    check_splits(rows.label, rows.split, class_names)
    _, tested = protocol_rows(rows.ids, rows.label, rows.split, protocol)
    rows = rows.take(tested | (rows.split == "train"))
    if "test_unseen" not in rows.split:
        raise DatasetFactoryError(
            "Each unseen class has one image, which can't both describe it and be tested. "
            'Add images, or give `protocol="paper"`.'
        )
    return rows


def as_list(given: Any) -> list[Any]:
    """Several values, or one that stands alone."""
    several = isinstance(given, Iterable) and not isinstance(given, str | type)
    return list(given) if several else [given]


def with_classes(labels: Labels) -> Labels:
    """The rows whose class is known. Zero-shot classifiers have no use for the others."""
    if unknown := int((labels.label < 0).sum()):
        note(f"Images of unknown class are left out: {unknown:,}.")
    return labels.take(labels.label >= 0)


def attribute_names(folder: Folder, config: str, attributes: Attributes) -> list[str]:
    """The chosen attributes of a config, in its own order."""
    vocabulary = folder.manifest.vocabulary_of(config)
    chosen = sorted(set(positions(_listed(vocabulary, attributes), vocabulary.names)))
    if not chosen:
        raise DatasetFactoryError(f"{attributes!r} selects no attribute of config {config!r}.")
    return [vocabulary.names[index] for index in chosen]


def describe_attributes(folder: Folder, config: str, names: Sequence[str]) -> str:
    """Text that tells this choice of attributes from every other."""
    for title, members in _named_sets(folder.manifest.vocabulary_of(config)).items():
        if tuple(names) == members:
            return f"all {len(names)}" if title == "all" else f"{len(names)} {title}"
    return f"{len(names)}: {listing(names, 4)} #{short_hash(list(names))}"


def _named_sets(vocabulary: Vocabulary) -> dict[str, tuple[str, ...]]:
    return {
        "all": vocabulary.names,
        "seen": vocabulary.seen,
        "novel": vocabulary.novel,
        "compound": tuple(a.name for a in vocabulary.attributes if a.compound),
    }


def _listed(vocabulary: Vocabulary, attributes: Attributes) -> Sequence[str]:
    if not isinstance(attributes, str | Path):
        return attributes
    sets = _named_sets(vocabulary)
    if attributes in sets:
        return sets[str(attributes)]
    if not (path := Path(attributes).expanduser()).is_file():
        raise DatasetFactoryError(
            f"Attributes are chosen by {listing(sets)} or a file of names, and {attributes} is "
            "none of these."
        )
    return read_names(path)


def as_file(attributes: Attributes) -> str | Path:
    """For a remake command, in which names and files stand as a placeholder."""
    named = isinstance(attributes, str) and attributes in ("all", "seen", "novel", "compound")
    return str(attributes) if named else Path("ATTRIBUTES")
