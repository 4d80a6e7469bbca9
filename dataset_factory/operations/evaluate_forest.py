"""`evaluate forest`: how well a config's scores tell the unseen classes apart."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ..access import open_dataset, record_result
from ..annotated import scored_config
from ..evaluation.arrays import binary_signatures, check_choice
from ..evaluation.forest import ZeroShotForest
from ..evaluation.forest_protocol import (
    METHODS,
    ForestScores,
    ForestTask,
    Scored,
    Setting,
    score_forests,
)
from ..evaluation.inputs import (
    Attributes,
    attribute_names,
    attribute_signatures,
    check_signatures,
    untrained_rows,
)
from ..evaluation.summary import percent_bar, variant_name
from ..folder import Folder
from ..schemas.errors import DatasetFactoryError
from ..schemas.labels import Labels
from ..schemas.manifest import DEFAULT
from ..schemas.record import Record


class ForestEvaluation(Record):
    """`twins` are unseen classes with one binary signature, and `saved` the forests' files."""

    config: str
    attributes: int
    unseen_classes: int
    validation_images: int
    shots: int
    twins: list[list[str]]
    results: dict[str, ForestScores]
    saved: list[str]


def evaluate_forest(
    path: str | Path,
    config: str | None = None,
    *,
    methods: Sequence[str] | None = None,
    attributes: Attributes = "all",
    truth: str = DEFAULT,
    threshold: float | None = None,
    validate_on: str = "train",
    trees: int = 100,
    flip: Setting = 0.0,
    shots: int = 0,
    signature_weight: Setting = "cv",
    seeds: int = 3,
    seed: int = 0,
    save: str | Path | None = None,
    overwrite: bool = False,
) -> ForestEvaluation:
    """Classify `test_unseen` from a config's `scores`, by default with all four methods.

    The config `truth` gives the validation images' labels and the class signatures, whose bits
    are 1 above `threshold`, by default the matrix's mean. `config` may be left out if only one has
    scores. The folder `save` gets each method's forest of the first seed.
    """
    methods = [methods] if isinstance(methods, str) else list(methods or METHODS)
    files = _forest_files(save, methods, overwrite)
    folder = open_dataset(path)
    config = scored_config(folder.manifest, config)
    names = attribute_names(folder, config, attributes)
    labels = folder.labels(config).select(names)
    task, test = _task(
        folder, labels, _validation(folder, config, labels, validate_on), truth, threshold
    )
    known = np.where(task.signatures < 0, np.nan, task.signatures)
    twins = check_signatures(folder, known, task.unseen)

    def keep(forest: ZeroShotForest) -> None:
        if forest.method in files and forest.seed == seed:
            forest.class_names = tuple(folder.manifest.class_names[i] for i in task.unseen)
            forest.attribute_names = labels.names
            files[forest.method].parent.mkdir(parents=True, exist_ok=True)
            forest.save(files[forest.method])

    with percent_bar("Growing forests") as progress:
        results = score_forests(
            task,
            test,
            methods=methods,
            seeds=seeds,
            seed=seed,
            trees=trees,
            flip=flip,
            shots=shots,
            signature_weight=signature_weight,
            keep=keep,
            progress=progress,
        )
    differences = {
        f"{len(names)} attributes": len(names) < len(folder.manifest.config(config).attributes),
        f"signatures of {truth}": truth != DEFAULT,
        f"threshold {threshold}": threshold is not None,
        f"validated on {validate_on}": validate_on != "train",
        f"{trees} trees": trees != 100,
        f"flip {flip}": flip != 0,
        f"{shots} shots, λ {signature_weight}": shots > 0,
    }
    variant = [text for text, differs in differences.items() if differs]
    stored = {
        variant_name(method, variant): found.model_dump() for method, found in results.items()
    }
    record_result(path, folder, config, "forest", stored)
    return ForestEvaluation(
        config=config,
        attributes=len(names),
        unseen_classes=len(task.unseen),
        validation_images=len(task.truth),
        shots=shots,
        twins=twins,
        results=results,
        saved=[str(file) for file in files.values()],
    )


def _forest_files(
    save: str | Path | None, methods: Sequence[str], overwrite: bool
) -> dict[str, Path]:
    if save is None:
        return {}
    files = {m: Path(save).expanduser() / f"{m}.safetensors" for m in methods if m != "dap"}
    for file in files.values():
        if file.exists() and not overwrite:
            raise DatasetFactoryError(f"{file} exists. Give another --save, or --overwrite.")
    return files


def _validation(folder: Folder, config: str, labels: Labels, split: str) -> np.ndarray:
    """The mask of the rows on which the detectors' error rates are measured."""
    check_choice(split, ("train", "test_seen"), "split to validate on called")
    rows = untrained_rows(folder, config, labels) if split == "train" else labels.split == split
    if rows.any():
        return rows
    raise DatasetFactoryError(
        f"The detectors of {config!r} learned from every train image, and error rates must come "
        "from others. Give --validate-on test_seen: the forest is scored on test_unseen alone."
        if split == "train"
        else "There are no test_seen images to validate on."
    )


def _task(
    folder: Folder, labels: Labels, validation: np.ndarray, truth: str, threshold: float | None
) -> tuple[ForestTask, Scored]:
    assert labels.scores is not None, "the config was chosen for its scores"
    scored = Scored(labels.scores, labels.label)
    test = scored.take(labels.split == "test_unseen")
    if len(unseen := np.unique(test.labels)) < 2:
        raise DatasetFactoryError(
            f"The forest needs images of 2 or more unseen classes, and there are {len(unseen)}."
        )
    matrix = attribute_signatures(folder, truth, labels.names)
    if threshold is not None and not np.nanmin(matrix) <= threshold < np.nanmax(matrix):
        raise DatasetFactoryError(
            f"The threshold {threshold} gives every class the same bits. The signatures run from "
            f"{np.nanmin(matrix):g} to {np.nanmax(matrix):g}."
        )
    true_labels = folder.labels(truth).align(labels.ids[validation]).select(labels.names)
    signatures = binary_signatures(matrix, threshold)
    return ForestTask(signatures, unseen, scored.take(validation), true_labels.attributes), test
