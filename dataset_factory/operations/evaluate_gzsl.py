"""`evaluate gzsl`: how well a config's class-attribute matrix serves zero-shot learning."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
from pydantic import JsonValue

from ..evaluation.gzsl import METHODS, GzslScores, check_options, check_splits, score_gzsl
from ..evaluation.summary import seed_range, variant_name
from ..hub.access import open_dataset, record_result
from ..schemas.errors import DatasetFactoryError
from ..schemas.manifest import DEFAULT
from ..schemas.record import Record
from .evaluation.gzsl_inputs import (
    Attributes,
    attribute_names,
    attribute_signatures,
    check_signatures,
    image_features,
    word_signatures,
)
from .evaluation.progress import percent_bar


class GzslEvaluation(Record):
    """`semantics` says what described the classes. `twins` have one signature between them."""

    config: str
    semantics: str
    features: str
    schedule: str
    seen_classes: int
    unseen_classes: int
    twins: list[list[str]]
    results: dict[str, GzslScores]
    baseline: str | None = None
    baseline_results: dict[str, GzslScores] | None = None


def evaluate_gzsl(
    path: str | Path,
    config: str = DEFAULT,
    *,
    methods: Sequence[str] | None = None,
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
    """Train GZSL methods, by default all four, on a config's class signatures, and score them.

    With `vectors`, a word2vec or GloVe text file, class names' vectors are the signatures instead.
    With a `baseline` config, each result also has its gain over that config's, on the same seeds.
    """
    methods = [methods] if isinstance(methods, str) else list(methods or METHODS)
    check_options(methods, schedule, workers)
    seed_range(seeds, seed)
    if vectors and attributes != "all":
        raise DatasetFactoryError("Give --vectors or --attributes, not both.")
    if baseline is None and baseline_attributes != "all":
        baseline = config
    folder = open_dataset(path)
    labels = folder.labels(DEFAULT)
    train = check_splits(labels.label, labels.split, folder.manifest.class_names)
    classes, names = np.unique(labels.label), attribute_names(folder, config, attributes)
    if vectors:
        matrices = [word_signatures(folder, vectors, classes)]
    else:
        matrices = [attribute_signatures(folder, config, names)]
    if baseline is not None:
        baseline_names = attribute_names(folder, baseline, baseline_attributes)
        matrices.append(attribute_signatures(folder, baseline, baseline_names))
    twins = [check_signatures(folder, matrix, classes) for matrix in matrices]
    features, source = image_features(folder, labels.ids, backbone, weights, device)
    score = partial(score_gzsl, features, labels.label, labels.split, methods=methods)
    score = partial(score, seeds=seeds, seed=seed, schedule=schedule, device=device)
    with percent_bar("Training GZSL methods", len(matrices)) as progress:
        results, *others = (score(m, workers=workers, progress=progress) for m in matrices)
    semantics = "word vectors" if vectors else f"{len(names)} attributes"
    whole = not vectors and len(names) == len(folder.manifest.config(config).attributes)
    variant = [semantics] * (not whole) + ["paper schedule"] * (schedule == "paper")
    stored: dict[str, JsonValue] = {
        variant_name(method, variant): scores.model_dump(exclude={"gain"}) | {"features": source}
        for method, scores in results.items()
    }
    record_result(path, folder, config, "gzsl", stored)
    seen = len(np.unique(labels.label[train]))
    return GzslEvaluation(
        config=config,
        semantics=semantics,
        features=source,
        schedule=schedule,
        seen_classes=seen,
        unseen_classes=len(classes) - seen,
        twins=twins[0],
        results={m: s.against(others[0][m]) if others else s for m, s in results.items()},
        baseline=baseline,
        baseline_results=others[0] if others else None,
    )
