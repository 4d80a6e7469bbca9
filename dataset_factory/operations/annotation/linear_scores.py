"""`annotate --method linear`: scores from a logistic regression for each attribute."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from ...annotators.baselines.linear import PENALTIES, fit_classifiers
from ...evaluation.gzsl.task import HELD_OUT_IMAGES, share_of_each
from ...folder import Folder
from ...folder.held_out import held_out_extra
from ...pages.editing import edit
from ...parallel.progress import bar
from ...schemas.errors import DatasetFactoryError, check_seed
from ...schemas.labels import Labels, Locations
from ...schemas.manifest import DEFAULT, Provenance
from ...schemas.versions import versions
from ..evaluation.gzsl_inputs import attribute_names, image_features
from .storing import ScoredConfig, add_annotation, annotate_command, config_name

METHOD = "linear"


def linear_scores(
    path: str | Path,
    *,
    source: str = DEFAULT,
    name: str | None = None,
    all_attributes: bool = False,
    backbone: str | Path | None = None,
    weights: str | Path | None = None,
    device: str = "auto",
    seed: int = 0,
) -> ScoredConfig:
    """Add a config with scores for the seen attributes of `source`, or for all of them.

    The classifiers read the dataset's own features, or else a backbone's mean cell. A fifth of
    each class's train images is kept from them, for `evaluate forest` to measure their errors on.
    """
    check_seed(seed)
    folder, rng = Folder.open(path), np.random.default_rng(seed)
    config = config_name(folder, name, METHOD, source)
    given = folder.labels(source)
    given = given.select(attribute_names(folder, source, "all" if all_attributes else "seen"))
    rows = _training_rows(folder, given, rng)
    features, origin = image_features(folder, given.ids, backbone, weights, device)
    with bar("Training attribute classifiers", len(PENALTIES) + 1) as advance:
        classifiers = fit_classifiers(features[rows], given.attributes[rows], rng, advance)
    scores = classifiers.probabilities(features)
    attributes = (scores > 0.5).astype(np.int8)
    labels = replace(
        given, attributes=attributes, locations=Locations.empty(), scores=scores, peaks=None
    )
    options = ["--all-attributes"] * all_attributes + ["--weights", "WEIGHTS"] * bool(weights)
    options += ["--backbone", origin] * (origin != "imported") + ["--seed", str(seed)]
    provenance = Provenance(
        kind="annotation",
        description=(
            f"Model-labelled by one logistic regression for each attribute, on {origin} features, "
            f"from the labels that {source} gives to {rows.sum():,} train images."
        ),
        command=annotate_command(source, config, "--method", METHOD, *options),
        parent=source,
        settings={"method": METHOD, "features": origin, "chosen": {"penalty": classifiers.penalty}},
        seed=seed,
        versions=versions("scipy"),
    )
    held_out = (given.split == "train") & ~rows
    extras = held_out_extra(given.ids[held_out], scores[held_out])
    with edit(path) as editor:
        add_annotation(editor, folder, config, labels, provenance, labels.names, extras)
    return ScoredConfig(config, METHOD, len(labels.names), len(labels))


def _training_rows(folder: Folder, labels: Labels, rng: np.random.Generator) -> np.ndarray:
    allowed = np.array([record.detector != "none" for record in folder.manifest.classes])
    rows = (labels.split == "train") & allowed[labels.label]
    if rows.sum() < 5:
        raise DatasetFactoryError(f"There is too little to learn from: {rows.sum()} train images.")
    rows[np.flatnonzero(rows)[share_of_each(labels.label[rows], HELD_OUT_IMAGES, rng)]] = False
    return rows
