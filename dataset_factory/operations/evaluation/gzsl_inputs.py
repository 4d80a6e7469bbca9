"""What the evaluators read from a dataset folder: features and attribute names."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ...annotators.registry import DEFAULT_BACKBONE
from ...folder import Folder
from ...folder.stored_results import short_hash
from ...parallel.progress import note
from ...schemas.errors import DatasetFactoryError, listing
from ...schemas.labels import Labels
from ...schemas.manifest import DEFAULT
from ...schemas.vocabulary import Vocabulary, positions
from ...sources.text_files import read_names
from ..annotation.pooled import pooled_features, stored_features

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
        return stored_features(folder, ids), "imported"
    from ...annotators.features.backbone import Backbone

    found = Backbone.find(str(backbone or DEFAULT_BACKBONE), weights, device)
    return pooled_features(folder, found, ids), found.name


def describe_backbone(name: str, backbone: str | Path | None, weights: str | Path | None) -> str:
    """The features' `name`, and the hash of any weights that came from a file."""
    if not (backbone or weights):
        return name
    from ...annotators.features.backbone import Backbone

    digest = Backbone.find(str(backbone or name), weights).digest
    return f"{name} #{digest[:8]}" if digest else name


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
