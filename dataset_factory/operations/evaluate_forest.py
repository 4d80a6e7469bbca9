"""`evaluate forest`: how well a config's scores tell the unseen classes apart."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ..evaluation.forest import ZeroShotForest
from ..evaluation.forest_protocol import METHODS, ForestScores, Setting, score_forests
from ..evaluation.summary import interval_legend, with_interval
from ..folder import FolderLike
from ..folder.annotated import scored_config
from ..folder.stored_results import by_setup, describe_seeds
from ..hub.access import open_dataset
from ..measuring.class_signatures import check_signatures
from ..measuring.forest_inputs import forest_task
from ..measuring.gzsl_inputs import (
    Attributes,
    as_file,
    as_list,
    attribute_names,
    describe_attributes,
)
from ..measuring.saving import record_result
from ..parallel.progress import percent_bar
from ..schemas.files import refuse_existing, require_writable
from ..schemas.manifest import DEFAULT
from ..schemas.record import Record
from ..schemas.remake import remake_command
from ..schemas.result import Result, lines, text_table


class ForestEvaluation(Result, Record, rows="results"):
    """Each method's accuracy on the unseen classes, in `results`.

    `twins` lists unseen classes whose binary signatures are identical. `saved` lists the files of
    the forests.
    """

    config: str
    protocol: str
    attributes: int
    unseen_classes: int
    validation_images: int
    shots: int
    twins: list[list[str]]
    results: dict[str, ForestScores]
    saved: list[str]

    def describe(self) -> str:
        rows = []
        for method, scores in self.results.items():
            chosen = (
                ", ".join(dict.fromkeys(f"{run[key]:g}" for run in scores.settings if key in run))
                for key in ("flip", "signature_weight")
            )
            zsl = with_interval(dict(scores), scores.intervals, "zsl")
            rows.append([method, zsl, *(text or None for text in chosen)])
        return lines(
            f"{self.config}: {self.attributes} attributes, {self.unseen_classes} unseen classes, "
            f"{self.validation_images:,} validation images, {self.shots} shots, "
            f"{self.protocol} protocol",
            text_table(["method", "ZSL", "flip", "lambda"], rows),
            interval_legend(scores.seeds),
            *(f"Saved {file}" for file in self.saved),
        )


def evaluate_forest(
    path: FolderLike,
    config: str | None = None,
    *,
    methods: Sequence[str] | None = None,
    attributes: Attributes = "all",
    protocol: str = "strict",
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
    """Score detectors by the zero-shot forest and DAP.

    It classifies the images of `test_unseen` from a config's attribute scores, by default with all
    four methods.

    Args:
        path: A dataset folder or a Hub id.
        config: The config with the scores. Needed only if several have scores.
        methods: "dap", "signature", "roc" or "propagated". By default all four.
        attributes: The attributes to use: "all", "seen", "novel", "compound", a file of names, or
            names.
        protocol: "strict" tests no image that went into a signature, and "paper" tests all.
        truth: The config that gives the class signatures and the validation images' labels.
        threshold: A class has an attribute if its signature is above this. By default the mean of
            all signatures.
        validate_on: The images on which the detectors' error rates are measured: "train" for the
            train images that no detector learned from, or "test_seen".
        trees: How many trees to grow for each unseen class.
        flip: The share of a signature's 1s that images are assumed to lack, or "cv" to
            cross-validate it.
        shots: How many labelled images of each unseen class to learn from.
        signature_weight: How much the signatures count against those images, from 0 to 1, or "cv".
        seeds: How many seeds to run.
        seed: The first seed.
        save: A folder in which to save each method's forest of the first seed.
        overwrite: Replace saved forests that exist.

    Command (Measure):
        dataset-factory evaluate forest DIR

    Example:
        >>> evaluate_forest("awa", "linear").results["propagated"].zsl
    """
    arguments = {**locals(), "attributes": as_file(attributes), "save": None}
    methods = as_list(methods or METHODS)
    files = _forest_files(save, methods, overwrite)
    folder = open_dataset(path)
    config = scored_config(folder.manifest, config)
    folder.manifest.require_fresh([config, truth], results=False)
    names = attribute_names(folder, config, attributes)
    task, test = forest_task(folder, config, names, truth, threshold, validate_on, protocol)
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
        f"threshold {threshold}": threshold is not None,
        f"validated on {validate_on}": validate_on != "train",
        f"{trees} trees": trees != 100,
        f"flip {flip}": flip != 0,
        f"{shots} shots, λ {signature_weight}": shots > 0,
    }
    setup = {
        "signatures": f"labels of {truth}",
        "attributes": describe_attributes(folder, config, names),
        "protocol": protocol,
        "seeds": describe_seeds(seed, seeds),
        "options": ", ".join(text for text, differs in differences.items() if differs),
    }
    stored = dict(by_setup(s.model_dump(), {"method": m, **setup}) for m, s in results.items())
    command = remake_command(evaluate_forest, "DIR", **arguments | {"config": config})
    record_result(path, folder, config, "forest", stored, command, uses=[truth])
    return ForestEvaluation(
        config=config,
        protocol=protocol,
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
    require_writable(Path(save).expanduser())
    files = {m: Path(save).expanduser() / f"{m}.safetensors" for m in methods if m != "dap"}
    for file in files.values():
        refuse_existing(file, overwrite)
    return files
