"""`evaluate gzsl`: how well a config's class signatures serve zero-shot learning."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ..annotators.features.devices import check_device
from ..evaluation.gzsl import METHODS, GzslScores, load_methods, score_gzsl
from ..evaluation.gzsl.classifier import SCHEDULES
from ..evaluation.summary import interval_legend, seed_range, with_interval
from ..folder import FolderLike
from ..folder.stored_results import by_setup, describe_seeds, short_hash
from ..hub.access import open_dataset
from ..measuring.class_signatures import (
    MADE_FROM,
    check_signatures,
    chosen_signatures,
)
from ..measuring.gzsl_inputs import (
    Attributes,
    as_file,
    as_list,
    gzsl_rows,
    image_features,
)
from ..measuring.saving import record_result
from ..parallel.machine import check_workers
from ..parallel.progress import percent_bar
from ..schemas.errors import DatasetFactoryError, check_choice
from ..schemas.manifest import DEFAULT
from ..schemas.method_settings import settings_text
from ..schemas.metrics import GZSL_FIGURES
from ..schemas.record import Record
from ..schemas.remake import Command, remake_command
from ..schemas.result import Result, lines, text_table


class GzslEvaluation(Result, Record, rows="results"):
    """Each method's accuracies, in `results`.

    `semantics` says what described the classes, such as "24 attributes", and `signatures` where
    that came from. `tested` counts the test images. `twins` lists classes whose signatures are
    identical.
    """

    config: str
    semantics: str
    signatures: str
    features: str
    protocol: str
    schedule: str
    seen_classes: int
    unseen_classes: int
    tested: int
    twins: list[list[str]]
    results: dict[str, GzslScores]
    baseline: str | None = None
    baseline_results: dict[str, GzslScores] | None = None

    def describe(self) -> str:
        rows = []
        for method, scores in self.results.items():
            cells = (with_interval(dict(scores), scores.intervals, key) for key in GZSL_FIGURES)
            rows.append([method, *cells])
            if gain := scores.gain:
                cells = (
                    with_interval(gain.points, gain.intervals, key, "+") for key in GZSL_FIGURES
                )
                rows.append([f"  over {self.baseline}", *cells])
        return lines(
            f"{self.config}: {self.semantics} from {self.signatures}, {self.features} features",
            f"{self.protocol} protocol: {self.tested:,} test images of {self.seen_classes} seen "
            f"and {self.unseen_classes} unseen classes",
            text_table(["method", *GZSL_FIGURES.values()], rows),
            interval_legend(scores.seeds),
        )


def evaluate_gzsl(
    path: FolderLike,
    config: str = DEFAULT,
    *,
    methods: Sequence[str | type] | None = None,
    settings: Mapping[str, Any] | None = None,
    signatures: str | Path | None = None,
    features: str | Path | None = None,
    protocol: str = "strict",
    attributes: Attributes = "all",
    vectors: str | Path | None = None,
    baseline: str | None = None,
    baseline_attributes: Attributes = "all",
    seeds: int = 3,
    seed: int = 0,
    schedule: str = "default",
    backbone: str | Path | None = None,
    weights: str | Path | None = None,
    device: str = "auto",
    workers: int | None = None,
) -> GzslEvaluation:
    """Score class signatures by zero-shot learning.

    It trains GZSL methods with a config's class signatures, and tests them on seen and unseen
    classes.

    Args:
        path: A dataset folder or a Hub id.
        config: The config whose signatures are used. The result is stored with it.
        methods: "eszsl", "ale", "cada-vae", "tf-vaegan", or your own "package.module:Class". By
            default those four.
        settings: Settings of the methods. A KEY goes to every method that has it, and a METHOD.KEY
            to that one.
        signatures: What describes the classes: the config's "scores" or "labels", or a .npz,
            Parquet or CSV file with a row for each class. By default scores, if there are any.
        features: A .npz, Parquet or CSV file with a row for each image, in place of a backbone.
        protocol: "strict" tests no image that went into a signature, and "paper" tests all.
        attributes: The attributes to use: "all", "seen", "novel", "compound", a file of names, or
            names.
        vectors: A word2vec or GloVe file. The vectors of the class names are then the signatures.
        baseline: Also report the gain over this config, on the same rows and seeds.
        baseline_attributes: The baseline's attributes.
        seeds: How many seeds to run.
        seed: The first seed.
        schedule: "default" suits a laptop. "paper" runs the published sizes and epochs.
        backbone: The timm model or Hub id whose features are used. By default imported features, or
            else DINOv2-small.
        weights: The backbone's weights as a .safetensors file.
        device: Where networks run: "auto", "cpu", "cuda", "cuda:N" or "mps".
        workers: How many processes to use. By default the generative methods get one per core.

    Command (Measure):
        dataset-factory evaluate gzsl DIR

    Example:
        >>> found = evaluate_gzsl("cub", "factored", baseline="default")
        >>> found.results["ale"].gain.points["harmonic"]
    """
    if signatures is not None and signatures not in MADE_FROM:
        signatures = Path(signatures)
    arguments = dict(locals())
    methods = as_list(methods or METHODS)
    loaded = load_methods(methods, settings)
    _check(arguments)
    if baseline is None and baseline_attributes != "all":
        baseline = config
    folder = open_dataset(path)
    folder.manifest.require_fresh([config, baseline or config], results=False)
    rows = gzsl_rows(folder.labels(DEFAULT), folder.manifest.class_names, protocol)
    classes = np.unique(rows.label)
    sets = [chosen_signatures(folder, config, signatures, attributes, vectors, protocol, classes)]
    if baseline is not None:
        made_from = "labels" if signatures == "labels" else None
        sets.append(
            chosen_signatures(
                folder, baseline, made_from, baseline_attributes, None, protocol, classes
            )
        )
    twins = [check_signatures(folder, found.matrix, classes) for found in sets]
    if features is None:
        matrix, origin, described = image_features(folder, rows.ids, backbone, weights, device)
    else:
        from ..measuring.user_arrays import read_features

        matrix, origin = read_features(folder, Path(features), rows.ids), Path(features).name
        described = f"{origin} #{short_hash(matrix)}"
    score = partial(score_gzsl, matrix, rows.label, rows.split, methods=methods, settings=settings)
    score = partial(score, seeds=seeds, seed=seed, schedule=schedule, device=device)
    with percent_bar("Training GZSL methods", len(sets)) as progress:
        results, *others = (score(s.matrix, workers=workers, progress=progress) for s in sets)

    setup = {
        "signatures": sets[0].made_from,
        "attributes": sets[0].attributes,
        "features": described,
        "protocol": protocol,
        "seeds": describe_seeds(seed, seeds),
    }
    stored = dict(
        by_setup(
            scores.model_dump(exclude={"gain"}),
            {"method": name, **setup, "options": _options(schedule, loaded[name].settings)},
        )
        for name, scores in results.items()
    )
    record_result(path, folder, config, "gzsl", stored, _command(arguments, list(loaded)))
    seen = len(np.unique(rows.label[rows.split == "train"]))
    return GzslEvaluation(
        config=config,
        semantics=sets[0].semantics,
        signatures=sets[0].made_from,
        features=origin,
        protocol=protocol,
        schedule=schedule,
        seen_classes=seen,
        unseen_classes=len(classes) - seen,
        tested=int((rows.split != "train").sum()),
        twins=twins[0],
        results={m: s.against(others[0][m]) if others else s for m, s in results.items()},
        baseline=baseline,
        baseline_results=others[0] if others else None,
    )


def _check(given: Mapping[str, Any]) -> None:
    """Before features are extracted, which may take minutes."""
    check_choice(given["schedule"], SCHEDULES, "schedule")
    check_device(given["device"])
    check_workers(given["workers"])
    seed_range(given["seeds"], given["seed"])
    used = {name for name, value in given.items() if value is not None and value != "all"}
    clashes = [("vectors", "attributes"), ("vectors", "signatures")]
    clashes += [("features", "backbone"), ("features", "weights")]
    if isinstance(given["signatures"], Path):
        clashes.append(("signatures", "attributes"))
    for first, second in clashes:
        if {first, second} <= used:
            raise DatasetFactoryError(f"Give `{first}` or `{second}`, not both.")


def _options(schedule: str, settings: Mapping[str, Any]) -> str:
    texts = ["paper schedule" if schedule == "paper" else "", settings_text(settings)]
    return ", ".join(filter(None, texts))


def _command(arguments: Mapping[str, Any], methods: list[str]) -> Command:
    """What measures the stored result again, which the baseline is no part of."""
    files = {k: Path(v) for k in ("features", "vectors", "weights") if (v := arguments[k])}
    if (backbone := arguments["backbone"]) and Path(backbone).expanduser().exists():
        files["backbone"] = Path(backbone)
    changes = {
        "methods": methods,
        "attributes": as_file(arguments["attributes"]),
        "baseline": None,
        "baseline_attributes": "all",
    }
    return remake_command(evaluate_gzsl, "DIR", **{**arguments, **files, **changes})
