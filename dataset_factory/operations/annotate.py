"""`annotate`: a config whose labels an annotator made."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import JsonValue

from ..annotators.features.backbone import Backbone
from ..annotators.features.devices import choose_device
from ..annotators.labeller import Labeller
from ..annotators.registry import DEFAULT_METHOD, method_class
from ..annotators.responses import top_responses
from ..folder import Folder
from ..folder.annotated import ANNOTATOR_FILE, RESPONSES_FILE
from ..folder.held_out import held_out_extra
from ..pages.editing import edit
from ..parallel.progress import bar, note
from ..schemas.errors import DatasetFactoryError, listing
from ..schemas.manifest import DEFAULT, Provenance
from ..schemas.versions import versions
from .annotation.extraction import dataset_features
from .annotation.job import Annotation, as_labels
from .annotation.storing import add_annotation, annotate_command, config_name


@dataclass(frozen=True)
class AnnotateResult:
    """Of the `attributes`, `seen` had labels to learn from and `synthesized` had none.

    `estimate` is the method's own guess at the quality of the synthesized labels, and
    `without_positives` names the seen attributes that no training image had.
    """

    config: str
    method: str
    rows: int
    attributes: int
    seen: int
    synthesized: int
    backbone: str | None = None
    estimate: dict[str, JsonValue] | None = None
    without_positives: list[str] = field(default_factory=list)


def annotate(
    path: str | Path,
    method: str = DEFAULT_METHOD,
    *,
    source: str = DEFAULT,
    name: str | None = None,
    backbone: str | Path | None = None,
    weights: str | Path | None = None,
    seen_groups: Iterable[int] | None = None,
    all_attributes: bool = False,
    locations: bool = True,
    keypoints: bool = True,
    unimodal: float | None = None,
    schedule: str = "auto",
    epochs: int | None = None,
    steps: int | None = None,
    vectors: str | Path | None = None,
    eta: float | None = None,
    per_attribute: bool = False,
    device: str = "auto",
    precision: str = "auto",
    ray: str | None = None,
    seed: int = 0,
) -> AnnotateResult:
    """Learn from the seen attributes of config `source`, and label every row of the dataset.

    The new config is called `name`, by default after the method. docs/annotators.md describes
    the options.
    """
    given = _changed(locals())
    _refuse_strays(method, given)
    if method in _SCORERS:
        return _score(path, method, given)
    folder = Folder.open(path)
    if "features" in (columns := folder.manifest.config(source).columns) and "image" not in columns:
        raise DatasetFactoryError(
            f"{method} needs images, and {path} has feature vectors only. Give --method linear."
        )
    chosen = Backbone.find(
        str(backbone or method_class(method).backbone), weights, device, precision
    )
    if ray is None:
        choose_device(device)
    job = Annotation.prepare(
        folder.manifest,
        method,
        source=source,
        backbone=chosen,
        seen_groups=seen_groups,
        all_attributes=all_attributes,
        vectors=vectors,
        locations=locations,
        keypoints=keypoints,
        unimodal=unimodal,
        schedule=schedule,
        epochs=epochs,
        steps=steps,
        seed=seed,
    )
    return _annotate(folder, job, source, name, ray)


#: The methods that fit no annotator, and the options that each takes.
_SCORERS = {
    "score-noise": {"source", "name", "seed", "eta", "per_attribute"},
    "linear": {"source", "name", "seed", "backbone", "weights", "device", "all_attributes"},
}


def _changed(arguments: dict[str, Any]) -> dict[str, Any]:
    """The options that differ from their defaults."""
    defaults = annotate.__kwdefaults__ or {}
    return {name: arguments[name] for name, usual in defaults.items() if arguments[name] != usual}


def _refuse_strays(method: str, given: Iterable[str]) -> None:
    taken = _SCORERS.get(method, set(given) - {"eta", "per_attribute"})
    if strays := [_flag(name) for name in given if name not in taken]:
        raise DatasetFactoryError(f"The method {method} doesn't take {listing(strays)}.")


def _flag(option: str) -> str:
    return f"--{'no-' * (option in ('locations', 'keypoints'))}{option.replace('_', '-')}"


def _score(path: str | Path, method: str, given: dict[str, Any]) -> AnnotateResult:
    if method == "linear":
        from .annotation.linear_scores import linear_scores

        made = linear_scores(path, **given)
    else:
        from .annotation.score_noise import score_noise

        if "eta" not in given:
            raise DatasetFactoryError("score-noise needs the noise's mean, such as --eta 0.2.")
        made = score_noise(path, **given)
    count = made.attributes
    return AnnotateResult(made.config, method, made.rows, count, seen=count, synthesized=0)


def _annotate(
    folder: Folder, job: Annotation, source: str, name: str | None, ray: str | None
) -> AnnotateResult:
    recipe, vocabulary = job.recipe, job.recipe.vocabulary
    config = config_name(folder, name, recipe.method, source)
    labels = folder.labels(source)
    if empty := job.without_positives(labels):
        note(
            f"No training image has these seen attributes: {listing(empty, 40)}. Their detectors "
            "can't be learned, and those synthesized from them will be weak."
        )
    features = dataset_features(folder, job.extractors, ray)
    training = job.training(labels, features)
    labeller = Labeller(recipe).fit(training, bar)
    held_out = training.labels.ids[training.validation]
    every = features.of(labels.ids)
    prediction = labeller.predict(every, bar)
    extras = {
        ANNOTATOR_FILE: labeller.to_bytes(),
        RESPONSES_FILE: top_responses(labeller, every, labels.ids, prediction.scores),
        **held_out_extra(held_out, labeller.validation_scores(training)),
    }
    predicted = as_labels(prediction, vocabulary.names, labels)
    provenance = _provenance(job, labeller, source, config, empty)
    with edit(folder.root) as editor:
        add_annotation(editor, folder, config, predicted, provenance, vocabulary.seen, extras)
        if labeller.estimate:
            editor.put_result(config, "estimate", labeller.estimate)
    counts = len(vocabulary.names), len(vocabulary.seen), len(vocabulary.novel)
    return AnnotateResult(
        config, recipe.method, len(labels), *counts, recipe.backbone, labeller.estimate, empty
    )


def _provenance(
    job: Annotation, labeller: Labeller, source: str, config: str, empty: Sequence[str]
) -> Provenance:
    recipe, vocabulary = job.recipe, job.recipe.vocabulary
    return Provenance(
        kind="annotation",
        description=(
            f"Model-labelled by {recipe.method} on {recipe.backbone} features. Detectors for "
            f"{len(vocabulary.seen)} seen attributes learned from the train labels of {source}, "
            f"and {len(vocabulary.novel)} more were synthesized without labels."
        ),
        command=annotate_command(source, config, *_options(job)),
        parent=source,
        settings={
            **recipe.model_dump(exclude={"format_version", "vocabulary", "settings"}),
            **recipe.settings.model_dump(exclude={"seed"}),
            "chosen": labeller.chosen,
            "without_positives": list(empty),
        },
        seed=recipe.settings.seed,
        versions=versions("torch", "timm", "pillow"),
    )


def _options(job: Annotation) -> list[str]:
    """The options that remake a job, with placeholders for local files."""
    recipe = job.recipe
    values = {
        "method": recipe.method,
        "backbone": recipe.backbone,
        "weights": recipe.weights_sha256 and "WEIGHTS",
        "precision": None if recipe.precision == "auto" else recipe.precision,
        "seen_groups": job.seen_groups and ",".join(map(str, job.seen_groups)),
        "all_attributes": job.all_attributes or None,
        "vectors": job.vectors and "VECTORS",
        **recipe.settings.model_dump(exclude_defaults=True),
    }
    words: list[str] = []
    for option, value in values.items():
        if value is not None:
            words += [_flag(option)] if isinstance(value, bool) else [_flag(option), str(value)]
    return words
