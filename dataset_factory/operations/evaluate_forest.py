"""`evaluate forest`: how well a config's scores tell the unseen classes apart."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from pydantic import JsonValue

from ..evaluation.forest import ZeroShotForest
from ..evaluation.forest_protocol import METHODS, ForestScores, Setting, score_forests
from ..evaluation.summary import variant_name
from ..folder.annotated import scored_config
from ..hub.access import open_dataset, record_result
from ..schemas.files import refuse_existing
from ..schemas.manifest import DEFAULT
from ..schemas.record import Record
from .evaluation.forest_inputs import forest_task
from .evaluation.gzsl_inputs import Attributes, attribute_names, check_signatures
from .evaluation.progress import percent_bar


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
    task, test = forest_task(folder, config, names, truth, threshold, validate_on)
    known = np.where(task.signatures < 0, np.nan, task.signatures)
    twins = check_signatures(folder, known, task.unseen)

    def keep(forest: ZeroShotForest) -> None:
        if forest.method in files and forest.seed == seed:
            forest.class_names = tuple(folder.manifest.class_names[i] for i in task.unseen)
            forest.attribute_names = tuple(names)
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
    stored: dict[str, JsonValue] = {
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
        refuse_existing(file, overwrite)
    return files
